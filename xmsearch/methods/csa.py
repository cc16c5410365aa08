"""Canonical similarity analysis."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, NONNEGATIVE
from xmsearch.core.matcher import Side
from xmsearch.core.measures import unit_rows
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.cca import CCA
from xmsearch.methods.subspace import SubspaceMatcher

MAX_SEARCHED_COMPONENTS = 256


class CSA(SubspaceMatcher):
    """CCA with a weighted cosine: a pair scores Σᵢ ρᵢ uᵢ vᵢ / (‖u‖ ‖v‖).

    u and v are the leading canonical variates of x and y, and ρ the canonical correlations. The embedding is
    √ρ u / ‖u‖, so that a dot product gives the score.

    Parameters
    ----------
    n_components : int
        The most canonical variates to keep: the paper's s.
    ridge : float
        Added to the diagonal of each view's covariance, as a multiple of its mean eigenvalue.
    measure : str
        How embeddings are compared. ``dot`` is as published.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> Y = X @ np.triu(np.ones((4, 5)))
    >>> CSA().fit(X, Y).similarity(X[:3], Y).argmax(axis=1)
    array([0, 1, 2])
    """

    multilabel: ClassVar[bool] = True
    adjustable: ClassVar[tuple[str, ...]] = ("n_components", "ridge")
    citation: ClassVar[str] = (
        "Li, Chinchali and Topcu, CSA: data-efficient mapping of unimodal features to multimodal features, ICLR 2025"
    )
    as_published: ClassVar[Mapping[str, Any]] = {"measure": "dot"}
    constraints: ClassVar = {"n_components": COUNT, "ridge": NONNEGATIVE}

    def __init__(self, *, n_components: int = 25, ridge: float = 0.3, measure: str = "dot") -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.measure = measure

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        self._work = CCA(n_components=self.n_components, ridge=self.ridge, weighting=0.0).fit(data.X, data.Y)
        self._adjust()
        return self

    def _adjust(self) -> None:
        cca = self._work.adjusted(n_components=self.n_components, ridge=self.ridge)
        self.projections_, self.correlations_ = cca.projections_, cca.correlations_

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        return unit_rows(super().embed(data, view)) * np.sqrt(self.correlations_)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        most = max(1, min(data.x.n_features, data.y.n_features, data.x.n_samples - 1, MAX_SEARCHED_COMPONENTS))
        return {"n_components": Range(min(4, most), most, log=True), "ridge": Range(1e-3, 30.0, log=True)}
