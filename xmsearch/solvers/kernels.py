"""Centred kernels, and explicit feature maps for them.

Every kernel but ``linear`` is exp(−d / (width × the mean training d)), where d is the squared Euclidean distance
(``rbf``), the same between square roots (``hellinger``) or Σ (a − b)² / (a + b) (``chi2``). These are float32.
``linear`` is the dot product of centred rows over their mean squared length, in float64, and has no width.
``chi2`` and ``hellinger`` refuse negative training values, and read a negative value in a new row as 0.
``auto`` is ``chi2`` for non-negative training rows (``hellinger`` if they are wide), and ``rbf`` for others.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from xmsearch.core.blocks import row_blocks
from xmsearch.core.errors import InputError, unknown
from xmsearch.core.memo import shared
from xmsearch.core.sampling import fixed_sample
from xmsearch.core.space import ViewProfile
from xmsearch.solvers.eigen import fix_signs
from xmsearch.solvers.principal import column_means

KERNELS = ("linear", "rbf", "chi2", "hellinger", "auto")
HISTOGRAM_KERNELS = ("chi2", "hellinger")
MAX_CHI2_FEATURES = 1024
"""With more features ``auto`` takes Hellinger's distance, a matrix product, for χ², which is many times slower."""
MAX_EXACT = 4096
"""With more training rows than this, and no ``rank`` given, kernels are approximated."""
AUTO_RANK = 2000
MAX_ENTRIES = 2**31
_BLOCK = 2**22
_MANY_FEATURES = 256
_CACHED = 2**16  # entries that stay in the processor's cache over several passes


@dataclass(frozen=True)
class Landmarks:
    """The training rows that samples are compared with, shifted and scaled so that float32 loses nothing of note."""

    kind: str
    centre: np.ndarray
    scale: float
    rows: np.ndarray

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """Samples × landmarks, on the scale of ``fit_distances``."""
        return _new_distances(rows, self)

    def slices(self, n_rows: int) -> list[slice]:
        """Runs of samples whose distances are small enough to hold."""
        return row_blocks(n_rows, max(self.rows.shape), _BLOCK)

    def blocks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        return (rows[block] for block in self.slices(len(rows)))


@dataclass(frozen=True)
class KernelMap:
    """Turns samples into their centred kernel values against the landmarks."""

    landmarks: Landmarks
    gamma: float
    means: np.ndarray
    """The training mean of each landmark's kernel value."""
    square: bool
    """Every training row is a landmark, and both arguments of the kernel are centred."""

    def transform(self, rows: np.ndarray) -> np.ndarray:
        """Samples × landmarks, in float64."""
        kernel = np.concatenate(list(self._uncentred(rows))) - self.means
        return kernel - kernel.mean(axis=1, keepdims=True) if self.square else kernel

    def project(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """``transform(rows) @ weights``, a block of rows at a time."""
        weights = np.asarray(weights, np.float64)
        if self.square:
            weights = weights - weights.mean(axis=0)
        return np.concatenate([block @ weights for block in self._uncentred(rows)]) - self.means @ weights

    def _uncentred(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        for distances in map(self.landmarks.distances, self.landmarks.blocks(rows)):
            for block in row_blocks(len(distances), distances.shape[1], _CACHED):
                yield kernel_values(distances[block], self.landmarks.kind, self.gamma).astype(np.float64, copy=False)


@dataclass(frozen=True)
class KernelFeatures:
    """A map φ with mean zero on the training rows, whose dot products are the centred kernel (or approximate it)."""

    kernel: KernelMap
    basis: np.ndarray
    """Landmarks × features."""

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return self.kernel.project(rows, self.basis)


@shared
def map_rows(mapping: KernelMap | KernelFeatures, rows: np.ndarray) -> np.ndarray:
    """``mapping.transform(rows)``, which the settings that share a kernel need only once."""
    return mapping.transform(rows)


def kernel_choices(view: ViewProfile) -> list[str]:
    """The kernels worth searching for a view. Each stays valid whatever preprocessing does to the view."""
    return ["rbf", "auto"] if view.nonnegative else ["rbf"]


def resolve_kernel(kind: str, rows: np.ndarray) -> str:
    """The kernel that ``kind`` means for these training rows."""
    if kind != "auto":
        return kind
    if rows.min() < 0:
        return "rbf"
    return "chi2" if rows.shape[1] <= MAX_CHI2_FEATURES else "hellinger"


def streamed_kernel_bytes(view: ViewProfile, rank: int | None = None) -> int:
    """``kernel_bytes`` for a method that holds only a block of the low-rank kernel at a time."""
    count = landmark_count(view.n_samples, rank)
    if count == view.n_samples:
        return kernel_bytes(view, rank)
    return 16 * count * (4 * count + min(view.n_samples, 10_000)) + 16 * view.n_samples * view.n_features


def landmark_count(n_samples: int, rank: int | None = None) -> int:
    """How many training rows serve as landmarks. All of them means that the kernel is exact."""
    return min(n_samples, rank or (AUTO_RANK if n_samples > MAX_EXACT else n_samples))


def pick_landmarks(n_samples: int, rank: int | None = None) -> np.ndarray | None:
    """Row numbers for the low-rank path, or ``None`` for the exact one."""
    count = landmark_count(n_samples, rank)
    return None if count == n_samples else fixed_sample(n_samples, count)


def kernel_bytes(view: ViewProfile, rank: int | None = None) -> int:
    """A generous guess at the memory that one view's kernel takes while it is fitted."""
    count = landmark_count(view.n_samples, rank)
    return 16 * count * (view.n_samples + count + view.n_features) + 16 * view.n_samples * view.n_features


@shared
def fit_distances(rows: np.ndarray, kind: str, landmarks: np.ndarray | None) -> tuple[Landmarks, np.ndarray, float]:
    """The landmarks (by default every row), the distances from the rows to them, and the mean of those."""
    n_landmarks = len(rows if landmarks is None else landmarks)
    if len(rows) * n_landmarks > MAX_ENTRIES:
        raise InputError(f"a {len(rows)} × {n_landmarks} kernel is too large; set a lower rank")
    marks = make_landmarks(rows, kind, landmarks)
    if landmarks is None:
        distances = _distances(marks.rows, marks.rows, marks.kind)
    else:
        blocks = (_rescale(block, marks).astype(marks.rows.dtype) for block in marks.blocks(rows))
        distances = np.concatenate([_distances(block, marks.rows, marks.kind) for block in blocks])
    return marks, distances, float(distances.mean())


def decay(exponents: np.ndarray) -> np.ndarray:
    """exp(exponents) in place, kept from 0: products of smaller values would be subnormal, and very slow."""
    return np.exp(exponents.clip(-40, 0, out=exponents), out=exponents)


def fit_kernel(
    rows: np.ndarray, kind: str, width: float, landmarks: np.ndarray | None = None
) -> tuple[KernelMap, np.ndarray]:
    """The map and the centred training kernel: n × n, or n × m against the row numbers in ``landmarks``."""
    if not width > 0:
        raise InputError(f"the kernel width must be above 0, not {width!r}")
    marks, distances, mean = fit_distances(rows, kind, landmarks)
    gamma = kernel_gamma(width, mean)
    kernel = distances if distances.flags.writeable else np.empty_like(distances)  # shared distances are read-only
    means = np.zeros(kernel.shape[1])
    for block in row_blocks(len(kernel), kernel.shape[1], _CACHED):
        means += kernel_values(distances[block], marks.kind, gamma, out=kernel[block]).sum(axis=0)
    means /= len(kernel)
    across = np.array([np.ones_like(means), means], kernel.dtype)
    down = np.array([means - means.mean() if landmarks is None else np.zeros(len(rows)), np.ones(len(rows))])
    subtract = scipy.linalg.get_blas_funcs("gemm", (kernel,))  # both means in one pass
    kernel = subtract(-1, across.T, down, beta=1, c=kernel.T, overwrite_c=True).T
    return KernelMap(marks, gamma, means, landmarks is None), kernel


@shared
def kernel_features(
    rows: np.ndarray, kind: str, width: float, rank: int | None = None
) -> tuple[KernelFeatures, np.ndarray]:
    """φ and its values on the training rows: by kernel PCA (float64), or by Nyström's method (float32)."""
    landmarks = pick_landmarks(len(rows), rank)
    kernel_map, kernel = fit_kernel(rows, kind, width, landmarks)
    if landmarks is None:
        roots, axes = square_root(kernel)
        return KernelFeatures(kernel_map, axes / roots), axes * roots
    roots, axes = square_root((kernel[landmarks] + kernel_map.means).astype(kernel.dtype))
    basis = axes / roots
    return KernelFeatures(kernel_map, basis), (kernel @ basis.astype(kernel.dtype)).astype(np.float32, copy=False)


def square_root(kernel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Roots of the eigenvalues that stand above rounding error, largest first, and their vectors."""
    values, vectors = scipy.linalg.eigh(kernel, driver="evd", overwrite_a=True, check_finite=False)
    floor = 8 * np.finfo(kernel.dtype).eps * max(values[-1], len(values) ** 0.5)
    live = np.flatnonzero(values > floor)[::-1]
    if not live.size:  # a constant view has one feature, which is always 0
        return np.ones(1), np.zeros((len(values), 1))
    return np.sqrt(values[live], dtype=np.float64), fix_signs(vectors[:, live])


def make_landmarks(rows: np.ndarray, kind: str, landmarks: np.ndarray | None) -> Landmarks:
    """The training rows numbered in ``landmarks``, or all of them."""
    if kind not in KERNELS:
        raise InputError(unknown("kernel", kind, KERNELS))
    if kind in HISTOGRAM_KERNELS and rows.min() < 0:
        raise InputError(f"the {kind} kernel needs non-negative features, but one is {rows.min():.3g}; use rbf or auto")
    if landmarks is not None and len(landmarks) ** 2 > MAX_ENTRIES:
        raise InputError(f"a {len(landmarks)} × {len(landmarks)} kernel is too large; set a lower rank")
    return _landmarks(rows if landmarks is None else rows[landmarks], resolve_kernel(kind, rows))


def kernel_gamma(width: float, mean_distance: float) -> float:
    """The rate of decay for a width that is a multiple of the mean training distance. 0 if the rows are all alike."""
    return 1 / (width * mean_distance) if mean_distance > 0 else 0.0


def kernel_values(distances: np.ndarray, kind: str, gamma: float, out: np.ndarray | None = None) -> np.ndarray:
    """The uncentred kernel."""
    if kind == "linear":
        return np.positive(distances, out=out)
    return decay(np.multiply(distances, np.float32(-gamma), out=out))


def _warp(rows: np.ndarray, kind: str) -> np.ndarray:
    rows = np.asarray(rows, np.float64)
    if kind in HISTOGRAM_KERNELS:
        rows = np.maximum(rows, 0)
    return np.sqrt(rows) if kind == "hellinger" else rows


def _landmarks(rows: np.ndarray, kind: str) -> Landmarks:
    rows = _warp(rows, kind)
    centre = np.zeros(rows.shape[1]) if kind == "chi2" else column_means(rows)
    rows = rows - centre
    scale = float(np.linalg.norm(rows) / len(rows) ** 0.5) or 1.0
    return Landmarks(kind, centre, scale, (rows / scale).astype(np.float64 if kind == "linear" else np.float32))


def _distances(rows: np.ndarray, others: np.ndarray, kind: str) -> np.ndarray:
    """Between rescaled rows. For ``linear``, dot products stand in."""
    if kind == "linear":
        return rows @ others.T
    if kind == "chi2":
        from xmsearch.solvers.chi2 import chi2_distances

        return chi2_distances(rows, None if rows is others else others)
    others = others.astype(rows.dtype, copy=False)
    if rows.shape[1] > _MANY_FEATURES:
        distances = rows @ others.T  # half the work if they are the same rows
        distances *= -2
        distances += np.vecdot(rows, rows)[:, None]
        distances += np.vecdot(others, others)
        return distances.astype(np.float32, copy=False)
    # Two more columns put both squared lengths into the one matrix product.
    left = np.column_stack([-2 * rows, np.vecdot(rows, rows), np.ones(len(rows), rows.dtype)])
    right = np.column_stack([others, np.ones(len(others), rows.dtype), np.vecdot(others, others)])
    return (left @ right.T).astype(np.float32, copy=False)


def _rescale(rows: np.ndarray, marks: Landmarks) -> np.ndarray:
    return (_warp(rows, marks.kind) - marks.centre) / marks.scale


@shared
def _new_distances(samples: np.ndarray, marks: Landmarks) -> np.ndarray:
    # Computed in float64 and then rounded, so that a row's result does not depend on its place in the batch.
    return _distances(_rescale(samples, marks), marks.rows, marks.kind)
