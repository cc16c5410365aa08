"""Numerical building blocks. They know nothing of estimators or studies."""
