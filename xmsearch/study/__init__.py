"""A study: its file, plan, search, ledger and driver. The only importer of Optuna."""
