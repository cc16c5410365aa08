"""Canonical correlation analysis from covariances, and the covariances of cluster CCA from class sums."""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.linalg import lapack

from xmsearch.core.measures import unit_rows


class Covariances(NamedTuple):
    xx: np.ndarray
    yy: np.ndarray
    xy: np.ndarray


class Canonical(NamedTuple):
    x: np.ndarray
    """Features × components."""
    y: np.ndarray
    correlations: np.ndarray


def class_indicator(labels: np.ndarray, n_classes: int) -> scipy.sparse.csc_array:
    """Classes × samples, with a 1 at each sample's class. Where it has k classes, each gets 1/√k."""
    if labels.ndim == 2:
        return scipy.sparse.csc_array(unit_rows(labels.astype(np.float32)).T)
    n = len(labels)
    return scipy.sparse.csc_array((np.ones(n, np.float32), labels, np.arange(n + 1)), shape=(n_classes, n))


def class_sums(rows: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Classes × features: the sum of each class's rows."""
    return class_indicator(labels, n_classes) @ rows


def cluster_covariances(
    x: np.ndarray, y: np.ndarray, labels_x: np.ndarray, labels_y: np.ndarray, n_classes: int
) -> Covariances:
    """Second moments over every same-class pair (GCDL Eq. 20–22), without listing the pairs. Nothing is centred.

    With several labels a sample, a pair counts by the cosine between its two rows of labels.
    """
    of_x, of_y = class_indicator(labels_x, n_classes), class_indicator(labels_y, n_classes)
    count_x, count_y = of_x @ np.ones(len(x)), of_y @ np.ones(len(y))
    n_pairs = float(count_x @ count_y)
    weighted_x = x * np.sqrt(of_x.T @ count_y / n_pairs).astype(x.dtype)[:, None]
    weighted_y = y * np.sqrt(of_y.T @ count_x / n_pairs).astype(y.dtype)[:, None]
    cross = ((of_x @ x).T @ (of_y @ y)).astype(np.float64) / n_pairs
    return Covariances(weighted_x.T @ weighted_x, weighted_y.T @ weighted_y, cross)


def whitener(covariance: np.ndarray, ridge: float) -> np.ndarray:
    """W with Wᵀ(Σ + κI)W = I, where κ is ``ridge`` times the mean variance, so that the data's scale is immaterial."""
    variances, axes = np.linalg.eigh(covariance.astype(np.float64))
    variances = variances + ridge * variances.mean()
    live = variances > 1e-12 * variances[-1]
    return axes * np.where(live, 1 / np.sqrt(np.where(live, variances, 1)), 0)


def cca(covariances: Covariances, ridge: float, n_components: int | None = None) -> Canonical:
    """The leading canonical directions, from the SVD of the whitened cross-covariance."""
    white_x, white_y = whitener(covariances.xx, ridge), whitener(covariances.yy, ridge)
    left, correlations, right = np.linalg.svd(white_x.T @ covariances.xy @ white_y, full_matrices=False)
    keep = slice(n_components)
    return Canonical(white_x @ left[:, keep], white_y @ right[keep].T, correlations[keep])


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    """The triangular W with WᵀMW = I, and so WWᵀ = M⁻¹, for a positive definite M."""
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return lapack.dtrtri(factor, overwrite_c=True)[0]


def correlated_cca(covariances: Covariances, ridge: float) -> Canonical:
    """The directions of ``cca`` whose correlation is above about 1e-4 of the first, several times faster.

    This is for inner loops: whitening is by Cholesky, so ``ridge`` must be positive, and the only eigenproblem has
    the size of the cross-covariance's rank. If nothing correlates, there is one direction, and it is zero.
    """
    if not covariances.xy.any():
        return Canonical(np.zeros((len(covariances.xx), 1)), np.zeros((len(covariances.yy), 1)), np.zeros(1))
    white_x, white_y = (
        inverse_root(within + ridge * within.diagonal().mean() * np.eye(len(within))) for within in covariances[:2]
    )
    cross = white_x.T @ covariances.xy @ white_y
    square = cross @ cross.T
    factor, order, rank, _ = lapack.dpstrf(square, tol=1e-8 * square.diagonal().max())
    root = np.triu(factor[:rank])[:, np.argsort(order)]
    squares, axes = np.linalg.eigh(root @ root.T)
    correlations = np.sqrt(squares[::-1])
    left = root.T @ axes[:, ::-1] / correlations
    return Canonical(white_x @ left, white_y @ (cross.T @ left / correlations), correlations)
