"""Training and evaluating one setting. It knows nothing of Ray or of studies."""
