"""Semantic correlation matching."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from xmsearch.core.constraints import NONNEGATIVE, POSITIVE
from xmsearch.core.matcher import Side, by_side
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.cca import CCA
from xmsearch.methods.counts import COUNT_OR_SHARE, resolve_count
from xmsearch.methods.subspace import (
    SubspaceMatcher,
    component_range,
    default_components,
)


class SCM(SubspaceMatcher):
    """CCA, then a multinomial logistic regression in each view. A sample's embedding is its class posteriors.

    ``ridge`` is CCA's, and ``C`` the inverse strength of the regressions' L2 penalty.
    """

    needs_labels: ClassVar[bool] = True
    multilabel: ClassVar[bool] = True
    citation: ClassVar[str] = (
        "Rasiwasia et al., A new approach to cross-modal multimedia retrieval, ACM Multimedia 2010"
    )
    as_published: ClassVar[Mapping[str, Any]] = {"measure": "cosine"}
    constraints: ClassVar = {"n_components": COUNT_OR_SHARE, "C": POSITIVE, "ridge": NONNEGATIVE}

    def __init__(
        self, *, n_components: int | float | None = None, ridge: float = 0.1, C: float = 1.0, measure: str = "cosine"
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.C = C
        self.measure = measure

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        count = resolve_count(self.n_components, len(data.X), default_components(data.n_classes, least=20))
        cca = CCA(n_components=count, ridge=self.ridge).fit(data.X, data.Y)
        data = data.one_row_a_label()
        self.projections_, self.intercepts_ = [], []
        for projection, rows in zip(cca.projections_, (data.X, data.Y), strict=True):
            weights, intercepts = _logistic(projection.transform(rows), data.labels_x, self.C)
            self.projections_.append(projection.then(weights))
            self.intercepts_.append(intercepts)
        return self

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        return softmax(super().embed(data, view) + by_side(view, *self.intercepts_), axis=1)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {
            "n_components": component_range(data),
            "ridge": Range(1e-4, 3.0, log=True),
            "C": Range(1e-2, 100.0, log=True),
        }


def _logistic(rows: np.ndarray, labels: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """Features × classes weights and the intercepts, of logits for a softmax."""
    from sklearn.linear_model import LogisticRegression

    if not labels.any():
        return np.zeros((rows.shape[1], 1)), np.zeros(1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # one sample a class is normal for faces
        model = LogisticRegression(C=C, max_iter=1000).fit(rows, labels)
    if len(model.classes_) == 2:
        return model.coef_.T * [0, 1], model.intercept_ * [0, 1]
    return model.coef_.T, model.intercept_
