"""Semantic matching: a logistic regression for each view."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import POSITIVE
from xmsearch.core.matcher import Matcher, Side, by_side
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.solvers.logistic import fit_logistic
from xmsearch.solvers.scaling import fit_scaling


class Logistic(Matcher):
    """Each view gets a logistic regression of its own, and a pair scores Σ_c p(c|x) p(c|y).

    That is the chance that the two share their class. With several labels a sample, each label gets a binary
    regression, and the score is the expected number of shared labels. No pairs are needed.

    Parameters
    ----------
    C_x, C_y : float
        The inverse strength of each view's L2 penalty, for rows centred and scaled to a mean squared length of 1.
    measure : str
        How the probabilities are compared.

    Examples
    --------
    >>> X, Y = [[0.0], [1.0], [5.0], [6.0]], [[9.0], [8.0], [2.0], [1.0]]
    >>> model = Logistic().fit(X, Y, ["cat", "cat", "dog", "dog"])
    >>> model.embed([[0.5], [5.5]], "x").argmax(axis=1)
    array([0, 1])
    """

    needs_pairs: ClassVar[bool] = False
    needs_labels: ClassVar[bool] = True
    needs_seen_classes: ClassVar[bool] = True
    multilabel: ClassVar[bool] = True
    citation: ClassVar[str] = (
        "Rasiwasia et al., A new approach to cross-modal multimedia retrieval, ACM Multimedia 2010"
    )
    constraints: ClassVar = {"C_x": POSITIVE, "C_y": POSITIVE}

    def __init__(self, *, C_x: float = 30.0, C_y: float = 30.0, measure: str = "dot") -> None:
        self.C_x = C_x
        self.C_y = C_y
        self.measure = measure

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        self.scalings_, self.classifiers_ = [], []
        for rows, classes, C in ((data.X, data.labels_x, self.C_x), (data.Y, data.labels_y, self.C_y)):
            scaling, scaled = fit_scaling(rows, False)
            self.scalings_.append(scaling)
            self.classifiers_.append(fit_logistic(scaled, classes, data.n_classes, C))
        return self

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        rows = self.check_rows(data, view)
        scaled = by_side(view, *self.scalings_).transform(rows)
        return by_side(view, *self.classifiers_).probabilities(scaled)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {"C_x": Range(0.3, 3e3, log=True), "C_y": Range(0.3, 3e3, log=True)}

    def peak_bytes(self, data: DataProfile) -> int:
        sizes = max(view.n_samples + 8 * view.n_features for view in (data.x, data.y))
        return super().peak_bytes(data) + 48 * data.n_classes * sizes
