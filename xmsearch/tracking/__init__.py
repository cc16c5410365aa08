"""Ledger → MLflow. The only importer of MLflow."""
