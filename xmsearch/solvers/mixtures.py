"""Gaussian mixtures with full covariances, one for each class, and the Mahalanobis distances to their Gaussians."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from xmsearch.core.blocks import row_blocks
from xmsearch.core.memo import shared
from xmsearch.solvers.classes import class_members
from xmsearch.solvers.kernels import pick_landmarks
from xmsearch.solvers.principal import column_means, principal_axes

FLOOR = 1e-4
"""Added to every variance, as a share of the mean variance. Topic proportions, for one, have a singular covariance."""
ROWS_PER_GAUSSIAN = 3
MAX_CLASS_ROWS = 4096
"""A larger class's mixture is fitted to a sample of it."""
_PCA_ROWS = 1024


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    whiteners: np.ndarray
    """For each Gaussian, the triangular W with WᵀW = Σ⁻¹."""

    def distances(self, columns: np.ndarray) -> np.ndarray:
        """Gaussians × samples: squared Mahalanobis distances to the samples in ``columns``."""
        white = self.whiteners @ (columns - self.means[:, :, None])
        return np.einsum("kdn,kdn->kn", white, white)


def fit_mixture(
    rows: np.ndarray, start: np.ndarray, floor: float, *, tol: float = 1e-3, max_iter: int = 100
) -> Mixture:
    """EM from the clusters numbered in ``start``, until the mean log-likelihood gains less than ``tol``."""
    columns = np.ascontiguousarray(rows.T)
    ridge = floor * np.eye(len(columns))
    mixture = _maximise(columns, (np.unique(start)[:, None] == start).astype(np.float64), ridge)
    previous = -np.inf
    for _ in range(max_iter):
        heights = np.log(mixture.weights) + np.log(mixture.whiteners.diagonal(axis1=1, axis2=2)).sum(axis=1)
        joint = heights[:, None] - mixture.distances(columns) / 2
        peak = joint.max(axis=0)
        shares = np.exp(np.maximum(joint - peak, -200))
        total = shares.sum(axis=0)
        mixture = _maximise(columns, shares / total, ridge)
        likelihood = (peak + np.log(total)).sum() / len(rows)
        if abs(likelihood - previous) < tol:
            break
        previous = likelihood
    return mixture


def k_means(rows: np.ndarray, n_clusters: int, rng: np.random.Generator, *, max_iter: int = 20) -> np.ndarray:
    """Each row's cluster, from a k-means++ start. There are fewer clusters if there are too few distinct rows."""
    centres = [rows[rng.integers(len(rows))]]
    gaps = np.full(len(rows), np.inf)
    while len(centres) < n_clusters:
        gaps = np.minimum(gaps, np.square(rows - centres[-1]).sum(axis=1))
        if not gaps.any():
            break
        centres.append(rows[np.searchsorted(gaps.cumsum(), rng.random() * gaps.sum()).clip(max=len(rows) - 1)])
    means, nearest = np.array(centres), np.full(len(rows), -1)
    for _ in range(max_iter):
        previous, nearest = nearest, (np.square(means).sum(axis=1) / 2 - rows @ means.T).argmin(axis=1)
        if (previous == nearest).all():
            break
        members = np.arange(len(means))[:, None] == nearest
        means = members @ rows / np.maximum(members.sum(axis=1), 1)[:, None]
    return nearest


@shared
def class_mixture_distances(
    rows: np.ndarray, labels: np.ndarray, n_gaussians: int, max_dimensions: int | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Samples × Gaussians, and each Gaussian's class. A small class gets fewer than ``n_gaussians``."""
    rows = _reduce(rows, max_dimensions)
    rng = np.random.default_rng(seed)
    mixtures, owners = [], []
    for label, chosen in enumerate(class_members(labels)):
        if not len(chosen):
            continue
        if len(chosen) > MAX_CLASS_ROWS:
            chosen = rng.choice(chosen, MAX_CLASS_ROWS, replace=False)
        members = rows[chosen]
        count = min(n_gaussians, max(1, len(members) // ROWS_PER_GAUSSIAN))
        mixtures.append(fit_mixture(members, k_means(members, count, rng), FLOOR))
        owners += [label] * len(mixtures[-1].weights)
    distances = np.empty((len(rows), len(owners)))
    for block in row_blocks(len(rows), rows.shape[1], entries=2**16):
        columns = np.ascontiguousarray(rows[block].T)
        distances[block] = np.concatenate([mixture.distances(columns) for mixture in mixtures]).T
    return distances, np.array(owners)


def _maximise(columns: np.ndarray, shares: np.ndarray, ridge: np.ndarray) -> Mixture:
    counts = shares.sum(axis=1)
    shares = shares / counts[:, None]
    means = shares @ columns.T
    offsets = columns - means[:, :, None]
    covariances = (offsets * shares[:, None, :]) @ offsets.transpose(0, 2, 1) + ridge
    return Mixture(counts / columns.shape[1], means, np.array([_whitener(each) for each in covariances]))


def _whitener(covariance: np.ndarray) -> np.ndarray:
    # LAPACK directly: on matrices this small, NumPy's checks take longer than the arithmetic.
    return dtrtri(dpotrf(covariance, lower=True)[0], lower=True, overwrite_c=True)[0]


def _reduce(rows: np.ndarray, max_dimensions: int | None) -> np.ndarray:
    """Centred, at a mean variance of 1, and on the leading principal axes where there are too many features."""
    dimensions = min(len(rows), max_dimensions or len(rows))
    if rows.shape[1] > dimensions:
        sample = pick_landmarks(len(rows), max(_PCA_ROWS, 2 * dimensions))
        projection, _ = principal_axes(rows if sample is None else rows[sample], most=dimensions)
        rows = projection.transform(rows)
    rows = rows - column_means(rows)
    return rows / (np.sqrt(np.square(rows).mean()) or 1)
