"""What the methods that project each view linearly have in common."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import NONNEGATIVE
from xmsearch.core.matcher import Matcher, Side, Training, by_side
from xmsearch.core.space import DataProfile, Range
from xmsearch.methods.counts import COUNT_OR_SHARE, as_shares, resolve_count, sample_count
from xmsearch.solvers.eigen import leading_eigh
from xmsearch.solvers.principal import Projection

MAX_SEARCHED_COMPONENTS = 128
WEIGHTING = Range(0.0, 2.0)
"""Powers of its strength by which a component may be weighted. The papers weight all alike, which is 0."""


class SubspaceMatcher(Matcher):
    """``fit`` leaves a projection for each view in ``projections_``."""

    projections_: list[Projection]

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        rows = self.check_rows(data, view)
        return by_side(view, *self.projections_).transform(rows)

    def peak_bytes(self, data: DataProfile) -> int:
        rank = sum(min(view.n_samples, view.n_features) for view in (data.x, data.y))
        return super().peak_bytes(data) + 64 * rank**2


class Eigenproblem(NamedTuple):
    """What a spectral method needs of the training data, in each view's principal coordinates."""

    bases: list[Projection]
    matrices: tuple[Any, ...]
    """The arguments of the method's ``_solve``."""


@dataclass
class _Work:
    problem: Eigenproblem
    n_samples: int
    n_classes: int
    n_solved: int = 0
    """How many components each solution was asked for."""
    solutions: dict[float, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    """By ridge."""


class SpectralMatcher(SubspaceMatcher):
    """Projects on the leading solutions of an eigenproblem, which is kept so that other settings cost little.

    A subclass writes ``_problem``. ``strengths_`` holds the components' eigenvalues.
    """

    adjustable: ClassVar[tuple[str, ...]] = ("n_components", "weighting")
    constraints: ClassVar = {"n_components": COUNT_OR_SHARE, "ridge": NONNEGATIVE, "weighting": NONNEGATIVE}

    n_components: int | float | None
    ridge: float
    weighting: float

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        self._work = _Work(self._problem(data), min(len(data.X), len(data.Y)), data.n_classes)
        self._adjust()
        return self

    def _adjust(self) -> None:
        work: _Work = self._work
        count = resolve_count(self.n_components, work.n_samples, default_components(work.n_classes))
        if count > work.n_solved:
            work.n_solved, work.solutions = count, {}
        if self.ridge not in work.solutions:
            work.solutions[self.ridge] = self._solve(work.problem.matrices, work.n_solved)
        strengths, vectors = work.solutions[self.ridge]
        self.strengths_ = strengths[:count]
        bases = work.problem.bases
        parts = np.split(self._directions(vectors[:, :count]), [bases[0].axes.shape[1]])
        self.projections_ = [basis.then(part) for basis, part in zip(bases, parts, strict=True)]

    def _problem(self, data: Training) -> Eigenproblem:
        raise NotImplementedError

    def _solve(self, matrices: tuple[Any, ...], count: int) -> tuple[np.ndarray, np.ndarray]:
        """Up to ``count`` strengths, largest first, and their vectors in the two views' stacked coordinates."""
        a, b = matrices
        return leading_eigh(a, b, count)

    def _directions(self, vectors: np.ndarray) -> np.ndarray:
        """The projection that the kept vectors give."""
        return vectors * component_weights(self.strengths_, self.weighting)


def default_components(n_classes: int, least: int = 10) -> int:
    """Enough components to tell the classes apart."""
    return min(max(n_classes - 1, least), MAX_SEARCHED_COMPONENTS)


def component_range(data: DataProfile, *, by_class: bool = False, n_features: int | None = None) -> Range:
    """Embedding sizes worth trying. A method that works ``by_class`` has fewer components than classes."""
    by_features = min(n_features or min(data.x.n_features, data.y.n_features), MAX_SEARCHED_COMPONENTS)
    by_samples = min(sample_count(data), data.n_classes) - 1 if by_class else sample_count(data) - 1
    most = max(1, min(by_features, by_samples))
    half = (most + 1) // 2
    if data.unseen_classes and by_samples < by_features:  # a fold has fewer components than the whole training set
        return as_shares(Range(half, most + 1), sample_count(data))
    if by_class or data.unseen_classes:  # telling many classes apart takes many components
        return Range(min(half, 16), most)
    return Range(min(4, half), most, log=True)


def component_weights(strengths: np.ndarray, power: float) -> np.ndarray:
    """Each component's strength relative to the first, to a power."""
    return (strengths / strengths[0]) ** power if strengths[0] else np.ones(1)
