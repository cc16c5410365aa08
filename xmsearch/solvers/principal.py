"""Exact principal components, from the smaller of the two Gram matrices."""

from dataclasses import dataclass

import numpy as np

from xmsearch.memo import shared

BLOCK_ROWS = 2048
"""Rows centred at a time, so that no float64 copy of a tall matrix is made."""


@dataclass(frozen=True)
class Projection:
    """The affine map (rows − mean) · axes."""

    mean: np.ndarray
    axes: np.ndarray
    """Features × components."""

    def transform(self, rows: np.ndarray) -> np.ndarray:
        blocks = range(0, max(len(rows), 1), BLOCK_ROWS)
        return np.concatenate([(rows[start : start + BLOCK_ROWS] - self.mean) @ self.axes for start in blocks])

    def leading(self, count: int) -> "Projection":
        return Projection(self.mean, self.axes[:, :count].copy())


@shared
def principal_axes(rows: np.ndarray) -> tuple[Projection, np.ndarray]:
    """Every axis along which the rows vary, and the variances along them, largest first.

    Constant rows get one axis of zeros with variance 1, so that callers need no special case.
    """
    n, d = rows.shape
    mean = column_means(rows)
    if d > n:
        centred = rows - mean
        gram = centred @ centred.T
    else:
        gram = np.zeros((d, d))
        for start in range(0, n, BLOCK_ROWS):
            centred = rows[start : start + BLOCK_ROWS] - mean
            gram += centred.T @ centred
    energies, vectors = np.linalg.eigh(gram)
    live = np.flatnonzero(energies > 1e-13 * gram.trace())[::-1][: n - 1]
    if not live.size:
        return Projection(mean, np.zeros((d, 1))), np.ones(1)
    energies, axes = energies[live], vectors[:, live]
    if d > n:
        axes = centred.T @ (axes / np.sqrt(energies))
    # LAPACK builds disagree on signs.
    axes *= np.where(axes.max(axis=0) >= -axes.min(axis=0), 1, -1)
    return Projection(mean, axes), energies / n


def column_means(rows: np.ndarray) -> np.ndarray:
    """The mean row in float64. It is exact for a constant column, which therefore centres to exactly 0."""
    return np.clip(rows.mean(axis=0, dtype=np.float64), rows.min(axis=0), rows.max(axis=0))


def count_components(variances: np.ndarray, wanted: float) -> int:
    """How many leading components to keep: ``wanted`` of them if it is an ``int``, else that share of the variance."""
    if isinstance(wanted, int | np.integer):
        return min(int(wanted), len(variances))
    cumulative = variances.cumsum()
    return int(cumulative.searchsorted(wanted * cumulative[-1])) + 1
