"""The words that every layer shares: items, views, splits, spaces, matchers and errors."""
