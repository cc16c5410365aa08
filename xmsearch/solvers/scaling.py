"""Puts a view on the scale for which the dictionary methods' penalties are stated."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from xmsearch.core.memo import shared


@dataclass(frozen=True)
class Scaling:
    mean: np.ndarray
    factor: np.ndarray

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.mean) * self.factor


@shared
def fit_scaling(rows: np.ndarray, standardise: bool | str) -> tuple[Scaling, np.ndarray]:
    """Centre, and scale to a root-mean-square row length of 1. Returns the map and the rows in float32.

    ``standardise`` first gives every feature the same variance; ``"auto"`` does so unless the features are principal
    components, whose last ones are noise.
    """
    mean = rows.mean(axis=0)
    centred = rows - mean
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(rows))
    live = spread > 1e-12 * np.abs(mean)  # centring leaves rounding noise in a constant feature
    if standardise == "auto":
        standardise = not _uncorrelated(centred[:, np.flatnonzero(live)[:16]])
    factor = live / np.where(live, spread, 1) if standardise else live.astype(np.float64)
    factor /= np.linalg.norm(factor * spread) or 1
    centred *= factor
    return Scaling(mean, factor), centred.astype(np.float32)


@shared
def row_space(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An orthonormal basis (as rows) that spans ``rows``, and their coordinates in it."""
    basis, triangle = scipy.linalg.qr(rows.T, mode="economic", check_finite=False)
    return basis.T, np.ascontiguousarray(triangle.T)


def _uncorrelated(columns: np.ndarray) -> bool:
    columns = columns / np.linalg.norm(columns, axis=0)
    return np.allclose(columns.T @ columns, np.eye(columns.shape[1]), atol=1e-3)
