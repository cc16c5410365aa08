"""The χ² distance, compiled. It has a file to itself so that only its users wait for Numba."""

import numpy as np
from numba import boolean, float32, types, void

from xmsearch.solvers.compiling import compiled

_TILE = 512  # columns at a time, so that a tile stays in the cache while every row passes over it
_TINY = np.float32(1e-30)  # makes 0/0 zero without a branch
_INPUT = types.Array(float32, 2, "C", readonly=True)


@compiled(void(_INPUT, _INPUT, boolean, float32[:, ::1]), nogil=True)
def _accumulate(rows: np.ndarray, columns: np.ndarray, symmetric: bool, out: np.ndarray) -> None:
    # The inner loop runs along the output, so it vectorises without reordering any sum.
    for tile in range(0, columns.shape[1], _TILE):
        stop = min(tile + _TILE, columns.shape[1])
        for i in range(stop if symmetric else len(rows)):
            start = max(tile, i - i % 32) if symmetric else tile
            total = out[i, start:stop]
            for k in range(rows.shape[1]):
                value, others = rows[i, k], columns[k, start:stop]
                padded = value + _TINY
                for j in range(len(total)):
                    gap = value - others[j]
                    total[j] += gap * gap / (padded + others[j])
    if symmetric:
        for tile in range(0, len(rows), 32):
            for i in range(tile + 32, len(rows)):
                for j in range(tile, tile + 32):
                    out[i, j] = out[j, i]


def chi2_distances(rows: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
    """Σ (a − b)² / (a + b) in float32, between non-negative ``rows`` and ``others`` (by default ``rows`` again)."""
    columns = np.ascontiguousarray((rows if others is None else others).T, np.float32)
    out = np.zeros((len(rows), columns.shape[1]), np.float32)
    _accumulate(np.ascontiguousarray(rows, np.float32), columns, others is None, out)
    return out
