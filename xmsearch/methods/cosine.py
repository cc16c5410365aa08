"""No training: the features themselves are compared."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher, Side, by_side
from xmsearch.core.space import Choice, DataProfile, Space
from xmsearch.solvers.principal import column_means


class Cosine(Matcher):
    """A pair scores x·y / (‖x‖ ‖y‖).

    This is for views that already share a space, such as the two sides of CLIP or SigLIP, or one descriptor
    of sketches and of edge maps. Views of different widths are refused.

    Parameters
    ----------
    centre : bool
        First subtract each view's training mean, which removes a constant gap between the views.
    measure : str
        How the rows are compared.

    Examples
    --------
    >>> X, Y = [[1, 0], [0, 1]], [[3, 4], [0, 2]]
    >>> Cosine().fit(X, Y).similarity(X, Y)
    array([[0.6, 0. ],
           [0.8, 1. ]], dtype=float32)
    """

    needs_pairs: ClassVar[bool] = False
    multilabel: ClassVar[bool] = True
    adjustable: ClassVar[tuple[str, ...]] = ("centre",)
    citation: ClassVar[str] = "No training: the features themselves are compared"
    as_published: ClassVar[Mapping[str, Any]] = {"centre": False, "measure": "cosine"}
    options: ClassVar = {"centre": (False, True)}

    def __init__(self, *, centre: bool = False, measure: str = "cosine") -> None:
        self.centre = centre
        self.measure = measure

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        if reason := _unequal_widths(*self.n_features_):
            raise InputError(f"Cosine {reason}")
        self._work = [column_means(data.X), column_means(data.Y)]
        self._adjust()
        return self

    def _adjust(self) -> None:
        self.origins_ = [mean if self.centre else np.zeros(len(mean)) for mean in self._work]

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        return self.check_rows(data, view) - by_side(view, *self.origins_)

    def unsuited(self, data: DataProfile) -> str:
        if data.x.reduced or data.y.reduced:
            return "needs views that share their axes, but a PCA or an SVD gives a view its own; use procrustes or cca"
        return _unequal_widths(data.x.n_features, data.y.n_features)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {"centre": Choice((False, True))}


def _unequal_widths(width_x: int, width_y: int) -> str:
    if width_x == width_y:
        return ""
    return f"needs views of one width, but they have {width_x} and {width_y} features"
