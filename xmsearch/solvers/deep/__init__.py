"""The solvers that import PyTorch. Methods import them only when they train."""
