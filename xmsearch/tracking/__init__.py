"""Ledger → MLflow. The only importer of MLflow.

``process`` starts a ``follower``, whose ``mirror`` works out the runs that the ledger calls for (``describe``,
``summaries``). ``experiment`` makes the store hold just those, through one of two backends: ``database`` writes to a
SQLite file, and ``client`` goes through MLflow's client.
"""
