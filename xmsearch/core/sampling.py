"""Draws of rows that are the same in every run, yet follow no pattern in the rows' order."""

import numpy as np


def fixed_order(n_rows: int) -> np.ndarray:
    """The row numbers, shuffled."""
    return np.random.default_rng(0).permutation(n_rows)


def fixed_sample(n_rows: int, most: int) -> np.ndarray:
    """At most so many row numbers, in order. Every k-th row would miss classes that take turns."""
    return np.sort(fixed_order(n_rows)[:most])
