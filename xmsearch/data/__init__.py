"""Data sources, file readers and splits."""
