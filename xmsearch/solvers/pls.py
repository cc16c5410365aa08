"""Partial least squares regression, linear and kernel, without NIPALS and without deflating the inputs.

Each component's direction is the top eigenvector of a targets × targets matrix, so a component costs one or two
products of a vector with the inputs. Those run in the inputs' precision, and all else in float64.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import scipy.linalg

from xmsearch.core.blocks import row_blocks
from xmsearch.core.memo import shared
from xmsearch.solvers.kernels import KernelMap, fit_kernel, kernel_gamma, kernel_values, pick_landmarks, square_root
from xmsearch.solvers.low_rank import Products, fit_landmarks, gram_root
from xmsearch.solvers.principal import column_means

KERNEL_FORMS = ("dual", "direct")
_MOST_RESTARTS = 50
"""By then the dense solver would have finished."""
_MAX_DENSE_EIGEN = 256


@dataclass(frozen=True)
class Components:
    """Scores are ``inputs @ rotations``, and ``scores @ loadings`` predicts the centred targets."""

    rotations: np.ndarray
    loadings: np.ndarray
    residuals: list[float]
    """The share of the targets' sum of squares that is left after each component."""

    def __len__(self) -> int:
        return len(self.loadings)


@dataclass(frozen=True)
class LinearRegression:
    """PLS components whose inputs are a sample's centred features."""

    mean: np.ndarray
    components: Components

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.mean) @ self.components.rotations


@dataclass(frozen=True)
class KernelRegression:
    """PLS components whose inputs are a sample's kernel values."""

    kernel: KernelMap
    components: Components

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return self.kernel.project(rows, self.components.rotations)

    def predict(self, rows: np.ndarray, n_components: int | None = None) -> np.ndarray:
        """The centred targets, from so many leading components."""
        return latent_scores(self, rows)[:, :n_components] @ self.components.loadings[:n_components]


@shared
def latent_scores(regression: LinearRegression | KernelRegression, rows: np.ndarray) -> np.ndarray:
    """``regression.scores(rows)``. The leading columns are the scores of a fit with fewer components."""
    return regression.scores(rows)


def pls(rows: np.ndarray, targets: np.ndarray, n_components: int) -> LinearRegression:
    """Linear PLS with an intercept."""
    mean = column_means(rows)
    return LinearRegression(mean, linear_pls(rows - mean, targets, n_components))


@shared
def kernel_pls(
    rows: np.ndarray, targets: np.ndarray, n_components: int, *, kind: str, width: float, form: str, rank: int | None
) -> KernelRegression:
    """``dual`` is PLS in the kernel's feature space; ``direct`` takes the kernel matrix itself as the features."""
    landmarks = pick_landmarks(len(rows), rank)
    if landmarks is not None:
        return _low_rank_pls(rows, targets, n_components, kind, width, form, landmarks)
    kernel_map, kernel = fit_kernel(rows, kind, width)
    if form == "dual":
        return KernelRegression(kernel_map, dual_pls(kernel, targets, n_components))
    return KernelRegression(kernel_map, linear_pls(kernel, targets, n_components, symmetric=True))


def _low_rank_pls(
    rows: np.ndarray, targets: np.ndarray, n_components: int, kind: str, width: float, form: str, landmarks: np.ndarray
) -> KernelRegression:
    """PLS sees its inputs K only through KᵀK and KᵀT, so a square root of KᵀK stands in for all the samples."""
    marks, mean_distance = fit_landmarks(rows, kind, landmarks)
    gamma = kernel_gamma(width, mean_distance)
    products, mean_target, total = Products.empty(len(landmarks), targets.shape[1]), column_means(targets), 0.0
    for block in marks.slices(len(rows)):
        centred = targets[block] - mean_target
        products.add(kernel_values(marks.distances(rows[block]), marks.kind, gamma), centred)
        total += np.vdot(centred, centred)
    means = products.sums / len(rows)
    root = gram_root(products.gram() - np.outer(products.sums, means)).astype(marks.rows.dtype)
    kernel_map = KernelMap(marks, gamma, means, square=False)
    if form == "direct":
        return KernelRegression(kernel_map, _pls2(root, products.cross, total, n_components))
    roots, axes = square_root(kernel_values(marks.distances(rows[landmarks]), marks.kind, gamma))
    basis = axes / roots  # from kernel values to Nyström's features
    found = _pls2((root @ basis).astype(root.dtype), basis.T @ products.cross, total, n_components)
    return KernelRegression(kernel_map, Components(basis @ found.rotations, found.loadings, found.residuals))


def linear_pls(inputs: np.ndarray, targets: np.ndarray, n_components: int, *, symmetric: bool = False) -> Components:
    """PLS2 on centred ``inputs``. It stops early once rounding error is all that is left to fit."""
    if targets.shape[1] <= len(targets):
        return _pls2(inputs, *_cross_products(inputs, targets), n_components, symmetric)
    # Wide targets span no more dimensions than there are samples, and a component costs the square of their number.
    axes, coordinates = np.linalg.qr((targets - column_means(targets)).T.astype(np.float64))
    found = linear_pls(inputs, coordinates.T, n_components, symmetric=symmetric)
    return replace(found, loadings=found.loadings @ axes.T)


def _pls2(
    inputs: np.ndarray, covariance: np.ndarray, total: float, n_components: int, symmetric: bool = False
) -> Components:
    """The same from XᵀY and ‖Y‖²."""
    cross = np.array(_narrow(covariance), order="F")
    forward, backward = _product(inputs, symmetric), _product(inputs if symmetric else inputs.T, symmetric)
    basis = _Scores(inputs, n_components)
    noise = _tolerance(inputs.dtype) * np.linalg.norm(cross)
    gram, fresh = np.zeros((1, 1)), 1.0
    while basis.has_room:
        if gram.trace() < 1e-5 * fresh:  # updates cancel its digits as it shrinks
            gram = cross.T @ cross
            fresh = gram.trace()
        weights = cross @ _top_eigenvector(gram)
        strength = np.linalg.norm(weights)
        if strength <= noise or not basis.add(forward(weights / strength), weights / strength):
            break
        image, loading = backward(basis.last_score), basis.last_rotation @ cross
        gram = _deflate_both_ways(gram, image @ cross - (image @ image) / 2 * loading, loading)
        cross = _deflate(cross, image, loading)
    return basis.components(basis.rotations @ covariance, total)


def dual_pls(kernel: np.ndarray, targets: np.ndarray, n_components: int) -> Components:
    """Rosipal and Trejo's kernel PLS on a centred kernel matrix. It stops early as ``linear_pls`` does."""
    centred = targets - column_means(targets)
    left = np.array(_narrow(centred), order="F")
    smoothed = (left.T.astype(kernel.dtype) @ kernel).T.astype(np.float64)
    gram = left.T @ smoothed
    times_kernel = _product(kernel, symmetric=True)
    basis = _Scores(kernel, n_components)
    while basis.has_room:
        direction = _top_eigenvector(gram)
        if not basis.add(smoothed @ direction, left @ direction):
            break
        score = basis.last_score
        image, loading = times_kernel(score), score @ left
        gram = _deflate_both_ways(gram, score @ smoothed - (score @ image) / 2 * loading, loading)
        left, smoothed = _deflate(left, score, loading), _deflate(smoothed, image, loading)
    return basis.components(basis.scores @ centred, np.vdot(centred, centred))


class _Scores:
    """Orthonormal score vectors, and the rotations that give each from the undeflated inputs."""

    def __init__(self, inputs: np.ndarray, n_components: int) -> None:
        n_samples, n_inputs = inputs.shape
        size = min(n_components, n_samples - 1, n_inputs)
        self._scores, self._rotations = np.zeros((size, n_samples)), np.zeros((size, n_inputs))
        self._tolerance, self._longest, self._count = _tolerance(inputs.dtype), 0.0, 0

    @property
    def has_room(self) -> bool:
        return self._count < len(self._scores)

    @property
    def scores(self) -> np.ndarray:
        return self._scores[: self._count]

    @property
    def rotations(self) -> np.ndarray:
        return self._rotations[: self._count]

    def add(self, score: np.ndarray, rotation: np.ndarray) -> bool:
        """Keep what is new in ``score``, unless that is only rounding error."""
        overlap = self.scores @ score
        score = score - overlap @ self.scores
        length = float(np.linalg.norm(score))
        self._longest = max(self._longest, length)
        if length <= self._tolerance * self._longest:
            return False
        self.last_score = self._scores[self._count] = score / length
        self.last_rotation = self._rotations[self._count] = (rotation - overlap @ self.rotations) / length
        self._count += 1
        return True

    def components(self, loadings: np.ndarray, total: float) -> Components:
        if not self._count:  # a constant view: one component, which predicts the mean
            return Components(np.zeros((self._rotations.shape[1], 1)), np.zeros((1, loadings.shape[1])), [1.0])
        residuals = np.maximum(1 - np.square(loadings).sum(axis=1).cumsum() / total, 0)
        return Components(self.rotations.T.copy(), loadings, residuals.tolist())


def _tolerance(dtype: np.dtype) -> float:
    return 1e-6 if dtype == np.float32 else 1e-11


def _narrow(matrix: np.ndarray) -> np.ndarray:
    """A matrix with the same dot products between rows, and no more columns than rows."""
    return np.transpose(np.linalg.qr(matrix.T, mode="r")) if matrix.shape[1] > len(matrix) else matrix


def _cross_products(inputs: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """XᵀY and ‖Y‖² for centred Y, which is never held whole."""
    mean, cross, total = column_means(targets), np.zeros((inputs.shape[1], targets.shape[1])), 0.0
    for block in row_blocks(*targets.shape):
        centred = targets[block] - mean
        cross += (centred.T.astype(inputs.dtype, copy=False) @ inputs[block]).T
        total += np.vdot(centred, centred)
    return cross, total


def _product(matrix: np.ndarray, symmetric: bool) -> Callable[[np.ndarray], np.ndarray]:
    """Multiplication by a vector. Memory traffic limits it, so a symmetric matrix has only one triangle read."""
    multiply = partial(scipy.linalg.get_blas_funcs("symv", (matrix,)), 1, matrix.T) if symmetric else matrix.__matmul__
    return lambda vector: multiply(vector.astype(matrix.dtype)).astype(np.float64, copy=False)


def _deflate(matrix: np.ndarray, column: np.ndarray, row: np.ndarray) -> np.ndarray:
    """``matrix`` less an outer product, in place."""
    return scipy.linalg.blas.dger(-1, column, row, a=matrix, overwrite_a=True)


def _deflate_both_ways(gram: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _deflate(_deflate(gram, first, second), second, first)


def _top_eigenvector(gram: np.ndarray) -> np.ndarray:
    size = len(gram)
    if size > _MAX_DENSE_EIGEN and gram.any():
        from scipy.sparse.linalg import ArpackNoConvergence, eigsh

        start = np.random.default_rng(0).random(size)
        with suppress(ArpackNoConvergence):  # it cannot part eigenvalues that are nearly equal
            return eigsh(gram, k=1, which="LA", v0=start, tol=1e-10, maxiter=_MOST_RESTARTS)[1][:, 0]
    return scipy.linalg.lapack.dsyevr(gram, range="I", il=size, iu=size)[1][:, 0]
