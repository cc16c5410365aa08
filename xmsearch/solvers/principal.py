"""Exact principal components, from the smaller of the two Gram matrices."""

from dataclasses import dataclass

import numpy as np

from xmsearch.core.memo import shared
from xmsearch.solvers.eigen import fix_signs, upper_eigh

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

    def then(self, matrix: np.ndarray) -> "Projection":
        return Projection(self.mean, self.axes @ matrix)


@shared
def principal_axes(
    rows: np.ndarray, weights: np.ndarray | None = None, most: int | None = None
) -> tuple[Projection, np.ndarray]:
    """The axes along which the rows vary, all or the ``most`` leading, and the variances along them, largest first.

    ``weights`` sum to 1. Constant rows get one axis of zeros with variance 1, so that callers need no special case.
    """
    n, d = rows.shape
    mean = column_means(rows, weights)
    roots = np.sqrt(np.full(n, 1 / n) if weights is None else weights)[:, None]
    if d > n:
        centred = (rows - mean) * roots
        gram = centred @ centred.T
    else:
        gram = np.zeros((d, d))
        for start in range(0, n, BLOCK_ROWS):
            centred = rows[start : start + BLOCK_ROWS] - mean
            centred *= roots[start : start + BLOCK_ROWS]
            gram += centred.T @ centred
    variances, vectors = upper_eigh(gram, None, most) if most else np.linalg.eigh(gram)
    live = np.flatnonzero(variances > 1e-13 * gram.trace())[::-1][: n - 1][:most]
    if not live.size:
        return Projection(mean, np.zeros((d, 1))), np.ones(1)
    variances, axes = variances[live], vectors[:, live]
    if d > n:
        axes = centred.T @ (axes / np.sqrt(variances))
    return Projection(mean, fix_signs(axes)), variances


@shared
def principal_scores(rows: np.ndarray) -> tuple[Projection, np.ndarray, np.ndarray]:
    """The map to principal coordinates that have a total variance of 1, their variances, and the rows in them.

    A linear method loses nothing by working there, and no longer depends on the data's scale or redundant features.
    """
    projection, variances = principal_axes(rows)
    projection = Projection(projection.mean, projection.axes / np.sqrt(variances.sum()))
    return projection, variances / variances.sum(), projection.transform(rows)


def column_means(rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The mean row in float64. It is exact for a constant column, which therefore centres to exactly 0."""
    mean = rows.mean(axis=0, dtype=np.float64) if weights is None else weights @ rows
    return np.clip(mean, rows.min(axis=0), rows.max(axis=0))


def count_components(variances: np.ndarray, wanted: float) -> int:
    """How many leading components to keep: ``wanted`` of them if it is an ``int``, else that share of the variance."""
    if isinstance(wanted, int | np.integer):
        return min(int(wanted), len(variances))
    cumulative = variances.cumsum()
    return int(cumulative.searchsorted(wanted * cumulative[-1])) + 1
