"""Partial least squares regression, linear and kernel, without NIPALS and without deflating the inputs.

Each component's direction is the top eigenvector of a targets × targets matrix, so a component costs one or two
products of a vector with the inputs. Those run in the inputs' precision, and all else in float64.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from xmsearch.solvers.kernels import KernelMap, fit_kernel, kernel_features, pick_landmarks, row_blocks
from xmsearch.solvers.principal import column_means

KERNEL_FORMS = ("dual", "direct")
_MAX_DENSE_EIGEN = 256


@dataclass(frozen=True)
class Components:
    """Scores are ``inputs @ rotations``, and ``scores @ loadings`` predicts the centred targets."""

    rotations: np.ndarray
    loadings: np.ndarray
    residuals: list[float]
    """The share of the targets' sum of squares that is left after each component."""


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

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The centred targets."""
        return self.scores(rows) @ self.components.loadings


def pls(rows: np.ndarray, targets: np.ndarray, n_components: int) -> LinearRegression:
    """Linear PLS with an intercept."""
    mean = column_means(rows)
    return LinearRegression(mean, linear_pls(rows - mean, targets, n_components))


def kernel_pls(
    rows: np.ndarray, targets: np.ndarray, n_components: int, *, kind: str, width: float, form: str, rank: int | None
) -> KernelRegression:
    """``dual`` is PLS in the kernel's feature space; ``direct`` takes the kernel matrix itself as the features."""
    landmarks = pick_landmarks(len(rows), rank)
    if form == "dual" and landmarks is not None:
        features, inputs = kernel_features(rows, kind, width, rank)
        found = linear_pls(inputs, targets, n_components)
        rotations = features.basis @ found.rotations
        return KernelRegression(features.kernel, Components(rotations, found.loadings, found.residuals))
    kernel_map, kernel = fit_kernel(rows, kind, width, landmarks)
    return KernelRegression(kernel_map, (dual_pls if form == "dual" else linear_pls)(kernel, targets, n_components))


def linear_pls(inputs: np.ndarray, targets: np.ndarray, n_components: int) -> Components:
    """PLS2 on centred ``inputs``. It stops early once rounding error is all that is left to fit."""
    dtype, mean = inputs.dtype, column_means(targets)
    covariance, total = np.zeros((inputs.shape[1], targets.shape[1])), 0.0
    for block in row_blocks(len(inputs), targets.shape[1]):
        centred = targets[block] - mean
        covariance += inputs[block].T @ centred.astype(dtype, copy=False)
        total += np.vdot(centred, centred)
    cross = _narrow(covariance).copy()
    gram = cross.T @ cross
    basis = _Scores(*inputs.shape, n_components, dtype)
    noise = _tolerance(dtype) * np.linalg.norm(cross)
    while basis.has_room:
        weights = cross @ _top_eigenvector(gram)
        strength = np.linalg.norm(weights)
        if strength <= noise or not basis.add(inputs @ (weights / strength).astype(dtype), weights / strength):
            break
        cross -= np.outer(basis.last_score.astype(dtype) @ inputs, basis.last_rotation @ cross)
        gram = cross.T @ cross
    return basis.components(basis.rotations @ covariance, total)


def dual_pls(kernel: np.ndarray, targets: np.ndarray, n_components: int) -> Components:
    """Rosipal and Trejo's kernel PLS on a centred kernel matrix. It stops early as ``linear_pls`` does."""
    centred = targets - column_means(targets)
    left = np.array(_narrow(centred), order="F")
    smoothed = np.asfortranarray(kernel @ left.astype(kernel.dtype), np.float64)
    gram = left.T @ smoothed
    times_kernel = _symmetric_product(kernel)
    basis = _Scores(*kernel.shape, n_components, kernel.dtype)
    while basis.has_room:
        direction = _top_eigenvector(gram)
        if not basis.add(smoothed @ direction, left @ direction):
            break
        score = basis.last_score
        image, loading = times_kernel(score), score @ left
        overlap = np.outer(score @ smoothed - (score @ image) / 2 * loading, loading)
        gram -= overlap + overlap.T
        left = scipy.linalg.blas.dger(-1, score, loading, a=left, overwrite_a=True)
        smoothed = scipy.linalg.blas.dger(-1, image, loading, a=smoothed, overwrite_a=True)
    return basis.components(basis.scores @ centred, np.vdot(centred, centred))


class _Scores:
    """Orthonormal score vectors, and the rotations that give each from the undeflated inputs."""

    def __init__(self, n_samples: int, n_inputs: int, n_components: int, dtype: np.dtype) -> None:
        size = min(n_components, n_samples - 1, n_inputs)
        self._scores, self._rotations = np.zeros((size, n_samples)), np.zeros((size, n_inputs))
        self._tolerance, self._longest, self._count = _tolerance(dtype), 0.0, 0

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
    return np.linalg.qr(matrix.T, mode="r").T if matrix.shape[1] > len(matrix) else matrix


def _symmetric_product(matrix: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Reads one triangle only. Memory traffic is what limits the product."""
    symv = scipy.linalg.get_blas_funcs("symv", (matrix,))
    return lambda vector: symv(1, matrix.T, vector).astype(np.float64, copy=False)


def _top_eigenvector(gram: np.ndarray) -> np.ndarray:
    size = len(gram)
    if size > _MAX_DENSE_EIGEN and gram.any():
        from scipy.sparse.linalg import eigsh

        return eigsh(gram, k=1, which="LA", v0=np.random.default_rng(0).random(size), tol=1e-10)[1][:, 0]
    return scipy.linalg.lapack.dsyevr(gram, range="I", il=size, iu=size)[1][:, 0]
