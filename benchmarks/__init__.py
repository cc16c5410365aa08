"""xmsearch measured beside the best alternatives. Run ``python -m benchmarks``."""
