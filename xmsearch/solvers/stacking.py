"""A calibrated classifier: kernel experts, combined by a softmax that is fitted to their leave-one-out outputs."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from xmsearch.core.blocks import row_blocks
from xmsearch.core.memo import shared
from xmsearch.solvers.kernels import Landmarks, decay, fit_distances, pick_landmarks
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
    """Training rows × classes: each row's probabilities from experts that did not see it."""

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """Samples × classes."""
        blocks = self.panels[0].landmarks.blocks(rows)
        return np.concatenate([self.softmax.probabilities(self._scores(block)) for block in blocks])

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
    targets = (labels[:, None] == np.arange(n_classes) if soft_labels is None else soft_labels) - 1 / n_classes
    landmarks = pick_landmarks(len(rows), rank)
    checked = np.arange(len(rows)) if landmarks is None else landmarks
    panels, held_out, seen = [], [], []
    for kind in kinds:
        experts = SMOOTH_EXPERTS + (FURTHER_EXPERTS if kind == kinds[0] else ())
        marks, distances, mean = fit_distances(rows, kind, landmarks)
        fits = [_fit_expert(expert, distances, mean or 1, targets, landmarks) for expert in experts]
        panels.append(Panel(marks, mean or 1, experts, np.array([weights for weights, _ in fits], np.float64)))
        held_out += [scores for _, scores in fits]
        seen += panels[-1].scores(distances[checked])
    softmax = _calibrate(np.array(held_out), labels, np.array(seen), labels[checked])
    return Stack(panels, softmax, softmax.probabilities(np.array(held_out)))


def ridge_leave_one_out(kernel: np.ndarray, targets: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Kernel ridge weights, and each row's prediction by a fit to all the others. ``kernel`` is overwritten."""
    root = _inverse_root(kernel, ridge)
    weights = root.T @ (root @ targets.astype(root.dtype))
    return weights, targets - weights / np.einsum("ij,ij->j", root, root)[:, None]


def low_rank_leave_one_out(
    kernel: np.ndarray, landmarks: np.ndarray, targets: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """The same on Nyström features, from a samples × landmarks ``kernel``, which is overwritten."""
    whitener = _inverse_root(kernel[landmarks].astype(np.float64), _JITTER)
    features = _times_triangle(kernel, whitener)
    gram = np.zeros_like(whitener, order="C")
    for block in row_blocks(*features.shape):
        gram += features[block].T @ features[block]
    root = _inverse_root(gram, ridge)
    features = _times_triangle(features, root)
    coefficients = features.T @ targets.astype(features.dtype)
    leverage = np.vecdot(features, features)[:, None]
    return whitener.T @ (root.T @ coefficients), targets - (targets - features @ coefficients) / (1 - leverage)


def _calibrate(held_out: np.ndarray, labels: np.ndarray, seen: np.ndarray, seen_labels: np.ndarray) -> Softmax:
    """Fit the softmax to ``held_out`` scores. ``seen`` holds scores for rows that the experts were fitted to."""
    # A class's only sample cannot be predicted without itself, and would teach the softmax to distrust every expert.
    usable = np.bincount(labels)[labels] > 1
    full, plain = (fit_softmax(held_out[:, usable], labels[usable], confusion=on) for on in (True, False))
    # Where samples have twins in another class (a 6 and a 9, to features that ignore rotation), the confusion matrix
    # learns to swap those classes. That suits held-out rows, but embeds the training rows in the wrong class.
    overturned = plain.accuracy(seen, seen_labels) - full.accuracy(seen, seen_labels)
    return plain if overturned > _MAX_OVERTURNED else full


def _fit_expert(
    expert: Expert, distances: np.ndarray, mean: float, targets: np.ndarray, landmarks: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    if expert.shape == "vote":
        voters = np.arange(len(targets)) if landmarks is None else landmarks
        others = distances.copy()
        others[voters, np.arange(len(voters))] = 2 * distances.max() + mean  # nobody votes for themselves
        return targets[voters], expert.kernel(others, mean) @ targets[voters].astype(np.float32)
    if landmarks is None:
        return ridge_leave_one_out(expert.kernel(distances, mean), targets, expert.ridge)
    return low_rank_leave_one_out(expert.kernel(distances, mean), landmarks, targets, expert.ridge)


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
