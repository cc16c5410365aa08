"""Semantic correlation matching."""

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
from xmsearch.solvers.logistic import fit_logistic


class SCM(SubspaceMatcher):
    """CCA, then a multinomial logistic regression in each view. A sample's embedding is its class posteriors.

    Parameters
    ----------
    n_components : int, float or None
        CCA's components. A float is a share of the training samples. ``None`` takes one fewer than the classes, from 20
        to 128.
    ridge : float
        CCA's ridge.
    C : float
        The inverse strength of the regressions' L2 penalty.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = SCM().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.7
    True
    """

    needs_labels: ClassVar[bool] = True
    multilabel: ClassVar[bool] = True
    citation = (
        "Rasiwasia, Costa Pereira, Coviello, Doyle, Lanckriet, Levy and Vasconcelos, A new approach to cross-modal "
        "multimedia retrieval, ACM Multimedia 2010"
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
            classifier = fit_logistic(projection.transform(rows), data.labels_x, data.n_classes, self.C)
            self.projections_.append(projection.then(classifier.weights))
            self.intercepts_.append(classifier.intercepts)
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
