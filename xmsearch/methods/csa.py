"""Canonical similarity analysis."""

import copy
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, NONNEGATIVE
from xmsearch.core.matcher import Matcher, Side
from xmsearch.core.measures import unit_rows
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.cca import CCA

MAX_SEARCHED_COMPONENTS = 256


class CSA(Matcher):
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
    adjustable: ClassVar[tuple[str, ...]] = ("n_components",)
    citation: ClassVar[str] = (
        "Li, Chinchali and Topcu, CSA: data-efficient mapping of unimodal features to multimodal features, ICLR 2025"
    )
    as_published: ClassVar[Mapping[str, Any]] = {"measure": "dot"}
    constraints: ClassVar = {"n_components": COUNT, "ridge": NONNEGATIVE}

    def __init__(self, *, n_components: int = 50, ridge: float = 1.0, measure: str = "dot") -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.measure = measure

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        self.cca_ = CCA(n_components=self.n_components, ridge=self.ridge, weighting=0.0).fit(data.X, data.Y)
        return self

    def adjusted(self, **params: Any) -> Self:
        return copy.copy(self).set_params(**params)

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        rows = self.check_rows(data, view)
        variates = self.cca_.embed(rows, view)[:, : self.n_components]
        return unit_rows(variates) * np.sqrt(self.cca_.correlations_[: self.n_components])

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        most = max(1, min(data.x.n_features, data.y.n_features, data.x.n_samples - 1, MAX_SEARCHED_COMPONENTS))
        return {"n_components": Range(min(4, most), most, log=True), "ridge": Range(1e-3, 30.0, log=True)}

    def peak_bytes(self, data: DataProfile) -> int:
        return CCA().peak_bytes(data)
