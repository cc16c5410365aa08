"""What the methods that project each view linearly have in common."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.matcher import Matcher, Side, by_side
from xmsearch.core.space import DataProfile, Range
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

    def _set_projections(self, bases: Sequence[Projection], stacked: np.ndarray) -> None:
        """Cut directions in the two views' stacked coordinates into a projection for each."""
        parts = np.split(stacked, [bases[0].axes.shape[1]])
        self.projections_ = [basis.then(part) for basis, part in zip(bases, parts, strict=True)]


def component_range(data: DataProfile, *, by_class: bool = False, n_features: int | None = None) -> Range:
    """Embedding sizes worth trying. A method that works ``by_class`` has fewer components than classes."""
    most = min(n_features or min(data.x.n_features, data.y.n_features), MAX_SEARCHED_COMPONENTS)
    most = max(1, min(most, data.x.n_samples - 1, data.y.n_samples - 1, data.n_classes - 1 if by_class else most))
    if by_class or data.unseen_classes:  # telling many classes apart takes most of the components
        return Range((most + 1) // 2, most)
    return Range(min(4, (most + 1) // 2), most, log=True)


def component_weights(strengths: np.ndarray, power: float) -> np.ndarray:
    """Each component's strength relative to the first, to a power."""
    return (strengths / strengths[0]) ** power if strengths[0] else np.ones(1)
