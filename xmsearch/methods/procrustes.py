"""Orthogonal Procrustes alignment."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, NONNEGATIVE, AnyOf
from xmsearch.core.matcher import Matcher, Side, by_side
from xmsearch.core.measures import unit_rows
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.subspace import component_weights
from xmsearch.solvers.eigen import leading_svd
from xmsearch.solvers.principal import column_means


class Procrustes(Matcher):
    """Rotate one view onto the other: with XᵀY = UΣVᵀ on centred rows of unit length, compare xU with yV.

    UVᵀ is the orthogonal W that minimises ‖XW − Y‖. Nothing is whitened, so the distances within each view survive,
    which suits pretrained encoders and few pairs. The views' widths may differ.

    Parameters
    ----------
    n_components : int or None
        The most singular directions to keep. ``None`` keeps all whose singular value is not 0.
    weighting : float
        Each direction is multiplied by its singular value to this power. 0 is as published.
    measure : str
        How embeddings are compared.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(20, 2))
    >>> Y = X @ [[0, 1], [-1, 0]]  # a quarter turn
    >>> Procrustes().fit(X, Y).similarity(X[:3], Y[:3]).diagonal()
    array([1., 1., 1.], dtype=float32)
    """

    multilabel: ClassVar[bool] = True
    adjustable: ClassVar[tuple[str, ...]] = ("n_components", "weighting")
    citation: ClassVar[str] = "Conneau et al., Word translation without parallel data, ICLR 2018"
    as_published: ClassVar[Mapping[str, Any]] = {"n_components": None, "weighting": 0.0, "measure": "cosine"}
    constraints: ClassVar = {"n_components": AnyOf(COUNT, None), "weighting": NONNEGATIVE}

    def __init__(self, *, n_components: int | None = None, weighting: float = 0.0, measure: str = "cosine") -> None:
        self.n_components = n_components
        self.weighting = weighting
        self.measure = measure

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        self.means_ = [column_means(data.X), column_means(data.Y)]
        x, y = unit_rows(data.X - self.means_[0]), unit_rows(data.Y - self.means_[1])
        self._work = leading_svd(x, y, min(self.n_features_))
        self._adjust()
        return self

    def _adjust(self) -> None:
        left, singular_values, right = self._work
        kept = slice(self.n_components)
        weights = component_weights(singular_values[kept], self.weighting)
        self.maps_ = [left[:, kept] * weights, right[:, kept] * weights]

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        rows = unit_rows(self.check_rows(data, view) - by_side(view, *self.means_))
        return rows @ by_side(view, *self.maps_)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        most = min(data.x.n_features, data.y.n_features, data.x.n_samples)
        return {"n_components": Range(min(4, most), most, log=True), "weighting": Range(0.0, 0.5)}

    def peak_bytes(self, data: DataProfile) -> int:
        return super().peak_bytes(data) + 48 * data.x.n_features * min(data.y.n_features, 2 * data.x.n_samples)
