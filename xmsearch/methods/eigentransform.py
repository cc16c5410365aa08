"""Eigentransformation: synthesise one view from the other, and match there."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, NONNEGATIVE
from xmsearch.core.matcher import Side, by_side
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.methods.subspace import SubspaceMatcher, component_range
from xmsearch.solvers.principal import principal_scores

TARGETS = ("gallery", "x", "y")


class Eigentransformation(SubspaceMatcher):
    """Write a sample as a mixture of its view's training rows, and mix their partners alike: ŷ = Yᵀ X V Λ⁻¹ Vᵀ x.

    V and Λ are the leading eigenvectors and eigenvalues of XᵀX, so this is principal-component regression, and
    ``ridge`` times the mean eigenvalue is added to Λ. Samples are compared in the principal coordinates of the view
    ``target``: the gallery's, or always the same one.
    """

    multilabel: ClassVar[bool] = True
    citation: ClassVar[str] = "Tang and Wang, Face sketch recognition, IEEE TCSVT 2004"
    as_published: ClassVar[Mapping[str, Any]] = {"ridge": 0.0, "target": "gallery", "measure": "euclidean"}
    options: ClassVar[Mapping[str, tuple[Any, ...]]] = {"target": TARGETS}
    constraints: ClassVar = {"n_components": COUNT, "ridge": NONNEGATIVE}

    def __init__(
        self, *, n_components: int = 128, ridge: float = 0.1, target: str = "gallery", measure: str = "cosine"
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.target = target
        self.measure = measure

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        views = principal_scores(data.X), principal_scores(data.Y)
        self.projections_ = [basis for basis, _, _ in views]
        self.syntheses_ = []
        keep = slice(self.n_components)
        for (basis, variances, scores), (_, _, partners) in (views, views[::-1]):
            damped = len(scores) * (variances[keep] + self.ridge * variances.mean())
            self.syntheses_.append(basis.leading(self.n_components).then((scores[:, keep] / damped).T @ partners))
        return self

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        """Rows in the space where queries from view x are compared."""
        return self.embed_for(data, view, "x")

    def embed_for(self, data: ArrayLike, view: Side, query: Side) -> np.ndarray:
        rows = self.check_rows(data, view)
        target = by_side(query, "y", "x") if self.target == "gallery" else self.target
        return by_side(view, *(self.projections_ if view == target else self.syntheses_)).transform(rows)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        components = component_range(data, n_features=max(data.x.n_features, data.y.n_features))
        return {"n_components": components, "ridge": Range(1e-3, 10.0, log=True), "target": Choice(TARGETS)}
