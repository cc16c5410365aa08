"""Saved models: storing, loading, indexing and matching."""
