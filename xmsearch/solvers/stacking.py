"""A calibrated classifier: kernel experts, combined by a softmax that is fitted to their leave-one-out outputs."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from xmsearch.core.blocks import row_blocks
from xmsearch.core.memo import shared
from xmsearch.solvers.classes import membership
from xmsearch.solvers.kernels import Landmarks, decay, fit_distances, pick_landmarks
from xmsearch.solvers.low_rank import Products, fit_landmarks
from xmsearch.solvers.softmax import Softmax, fit_softmax


@dataclass(frozen=True)
class Expert:
    """Kernel ridge regression to the classes (``laplace``, ``gauss``), or a ``vote`` of the nearest samples."""

    shape: str
    width: float
    ridge: float = 0.0

    def kernel(self, distances: np.ndarray, mean: float) -> np.ndarray:
        """Samples × landmarks, from distances whose training mean is ``mean``."""
        relative = distances / np.float32(mean)
        if self.shape == "laplace":
            relative += _ROUNDING_GUARD
            np.sqrt(relative.clip(min=0, out=relative), out=relative)
        if self.shape == "vote":
            relative -= relative.min(axis=1, keepdims=True)
        relative /= -self.width
        kernel = decay(relative)
        if self.shape == "vote":
            kernel /= kernel.sum(axis=1, keepdims=True)
        else:
            kernel += 1  # the intercept
        return kernel


SMOOTH_EXPERTS = (Expert("laplace", 0.5, 0.1), Expert("gauss", 3.0, 0.03))
"""For every distance."""
FURTHER_EXPERTS = (Expert("laplace", 0.5, 1.0), Expert("vote", 0.03))
"""For the first distance only."""
_ROUNDING_GUARD = 1e-4  # a square root would magnify the rounding error in a distance near 0
_JITTER = 1e-2
_MAX_OVERTURNED = 0.02
MAX_HELD_OUT = 10_000
"""On the low-rank path, the softmax is fitted to a sample of at most so many rows."""


@dataclass(frozen=True)
class Panel:
    """The experts that share a distance."""

    landmarks: Landmarks
    mean: float
    experts: tuple[Expert, ...]
    weights: np.ndarray
    """Experts × landmarks × classes."""

    def scores(self, distances: np.ndarray) -> list[np.ndarray]:
        pairs = zip(self.experts, self.weights, strict=True)
        return [expert.kernel(distances, self.mean) @ weights for expert, weights in pairs]


@dataclass(frozen=True)
class Stack:
    panels: list[Panel]
    softmax: Softmax
    held_out: np.ndarray
    """Training rows (at large sizes, a sample) × classes: probabilities from experts that did not see the row."""

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """Samples × classes."""
        blocks = self.panels[0].landmarks.blocks(rows)
        return np.concatenate([self.softmax.probabilities(self._scores(block)) for block in blocks])

    def training_probabilities(self, rows: np.ndarray) -> np.ndarray:
        """``held_out`` for every training row. Among so many rows that it is a sample, one row has little pull."""
        if len(self.held_out) == len(rows):
            return self.held_out
        probabilities = self.probabilities(rows)
        probabilities[pick_landmarks(len(rows), len(self.held_out))] = self.held_out
        return probabilities

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([panel.scores(panel.landmarks.distances(rows)) for panel in self.panels])


@shared
def fit_stack(
    rows: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    kinds: tuple[str, ...],
    rank: int | None,
    soft_labels: np.ndarray | None = None,
) -> Stack:
    """A classifier on the distances named in ``kinds``. The experts learn ``soft_labels``, if there are any."""
    targets = (membership(labels, n_classes) if soft_labels is None else soft_labels) - 1 / n_classes
    landmarks = pick_landmarks(len(rows), rank)
    sample = None if landmarks is None else pick_landmarks(len(rows), max(MAX_HELD_OUT, len(landmarks)))
    sample = np.arange(len(rows)) if sample is None else sample
    places = sample if landmarks is None else sample.searchsorted(landmarks)  # of the landmarks in the sample
    panels, held_out, seen = [], [], []
    for kind in kinds:
        experts = SMOOTH_EXPERTS + (FURTHER_EXPERTS if kind == kinds[0] else ())
        products = {}
        if landmarks is None:
            marks, distances, mean = fit_distances(rows, kind, None)
        else:
            marks, mean = fit_landmarks(rows, kind, landmarks)
            distances = np.concatenate([marks.distances(block) for block in marks.blocks(rows[sample])])
            products = _sum_products(experts, marks, mean or 1, rows, targets)
        fits = [_fit_expert(expert, distances, mean or 1, targets[sample], places, products) for expert in experts]
        panels.append(Panel(marks, mean or 1, experts, np.array([weights for weights, _ in fits], np.float64)))
        held_out += [scores for _, scores in fits]
        seen += panels[-1].scores(distances[places])
    softmax = _calibrate(np.array(held_out), labels[sample], np.array(seen), labels[sample[places]])
    return Stack(panels, softmax, softmax.probabilities(np.array(held_out)))


def ridge_leave_one_out(kernel: np.ndarray, targets: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Kernel ridge weights, and each row's prediction by a fit to all the others. ``kernel`` is overwritten."""
    root = _inverse_root(kernel, ridge)
    weights = root.T @ (root @ targets.astype(root.dtype))
    return weights, targets - weights / np.einsum("ij,ij->j", root, root)[:, None]


def low_rank_leave_one_out(
    products: Products, kernel: np.ndarray, landmarks: np.ndarray, targets: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """The same on Nyström features, from the ``products`` of all the training rows.

    ``kernel`` and ``targets`` belong to the rows to predict, and ``landmarks`` are row numbers among those.
    """
    root = _inverse_root(products.gram() + ridge * kernel[landmarks].astype(np.float64), ridge * _JITTER)
    weights = root.T @ (root @ products.cross)
    held_out = np.empty_like(targets)
    for block in row_blocks(*kernel.shape):
        values = kernel[block].astype(np.float64)
        residuals = targets[block] - values @ weights
        whitened = _times_triangle(values, root)
        leverage = np.vecdot(whitened, whitened)[:, None]
        held_out[block] = targets[block] - residuals / (1 - leverage)
    return weights, held_out


def _sum_products(
    experts: tuple[Expert, ...], marks: Landmarks, mean: float, rows: np.ndarray, targets: np.ndarray
) -> dict[Expert, Products]:
    """For each kernel that is regressed on. Experts that differ only in their ridge share one."""
    kernels = {replace(expert, ridge=0.0) for expert in experts if expert.shape != "vote"}
    products = {expert: Products.empty(len(marks.rows), targets.shape[1]) for expert in kernels}
    for block in marks.slices(len(rows)):
        distances = marks.distances(rows[block])
        for expert, sums in products.items():
            sums.add(expert.kernel(distances, mean), targets[block])
    return products


def _calibrate(held_out: np.ndarray, labels: np.ndarray, seen: np.ndarray, seen_labels: np.ndarray) -> Softmax:
    """Fit the softmax to ``held_out`` scores. ``seen`` holds scores for rows that the experts were fitted to."""
    # A class's only sample cannot be predicted without itself, and would teach the softmax to distrust every expert.
    usable = np.bincount(labels)[labels] > 1 if labels.ndim == 1 else np.ones(len(labels), bool)
    full, plain = (fit_softmax(held_out[:, usable], labels[usable], confusion=on) for on in (True, False))
    # Where samples have twins in another class (a 6 and a 9, to features that ignore rotation), the confusion matrix
    # learns to swap those classes. That suits held-out rows, but embeds the training rows in the wrong class.
    overturned = plain.accuracy(seen, seen_labels) - full.accuracy(seen, seen_labels)
    return plain if overturned > _MAX_OVERTURNED else full


def _fit_expert(
    expert: Expert,
    distances: np.ndarray,
    mean: float,
    targets: np.ndarray,
    landmarks: np.ndarray,
    products: dict[Expert, Products],
) -> tuple[np.ndarray, np.ndarray]:
    """Its weights and held-out scores. There are no ``products`` where every row is a landmark."""
    if expert.shape == "vote":
        others = distances.copy()
        others[landmarks, np.arange(len(landmarks))] = 2 * distances.max() + mean  # nobody votes for themselves
        return targets[landmarks], expert.kernel(others, mean) @ targets[landmarks].astype(np.float32)
    kernel = expert.kernel(distances, mean)
    if not products:
        return ridge_leave_one_out(kernel, targets, expert.ridge)
    return low_rank_leave_one_out(products[replace(expert, ridge=0.0)], kernel, landmarks, targets, expert.ridge)


def _inverse_root(matrix: np.ndarray, ridge: float) -> np.ndarray:
    """The lower triangular R with RᵀR = (matrix + ridge·I)⁻¹, in the memory of the symmetric ``matrix``."""
    matrix[np.diag_indices_from(matrix)] += ridge
    cholesky, invert = get_lapack_funcs(("potrf", "trtri"), (matrix,))
    factor, failed = cholesky(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the kernel matrix is not positive definite")
    return invert(factor, lower=True, overwrite_c=True)[0]


def _times_triangle(rows: np.ndarray, lower: np.ndarray) -> np.ndarray:
    """``rows @ lower.T``, in the memory of ``rows``."""
    return get_blas_funcs("trmm", (rows,))(1, lower, rows.T, lower=True, overwrite_b=True).T
