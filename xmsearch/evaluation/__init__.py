"""From embeddings to scores: ranking, relevance and metrics."""
