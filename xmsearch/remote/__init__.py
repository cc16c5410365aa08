"""Sending a study to a cluster, and bringing its ledger back, with no disk in common."""
