"""Eigentransformation: synthesise one view from the other, and match there."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import NONNEGATIVE
from xmsearch.core.matcher import Side, by_side
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.methods.counts import COUNT_OR_SHARE, resolve_count
from xmsearch.methods.subspace import MAX_SEARCHED_COMPONENTS, SubspaceMatcher, component_range
from xmsearch.solvers.principal import principal_scores

TARGETS = ("gallery", "x", "y")


class Eigentransformation(SubspaceMatcher):
    """Write a sample as a mixture of its view's training rows, and mix their partners alike: ŷ = Yᵀ X V Λ⁻¹ Vᵀ x.

    V and Λ are the leading eigenvectors and eigenvalues of XᵀX, so this is principal-component regression, and
    ``ridge`` times the mean eigenvalue is added to Λ. Samples are compared in the principal coordinates of the view
    ``target``: the gallery's, or always the same one.

    Parameters
    ----------
    n_components : int or float
        The most components to keep. A float is a share of the training samples.
    ridge : float
        Added to the diagonal of the matrix that is inverted, as a multiple of its mean eigenvalue.
    target : str
        The view that is synthesised and matched in: ``gallery``, ``x`` or ``y``.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = Eigentransformation().fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    multilabel: ClassVar[bool] = True
    adjustable: ClassVar[tuple[str, ...]] = ("n_components", "ridge", "target")
    citation: ClassVar[str] = "Tang and Wang, Face sketch recognition, IEEE TCSVT 2004"
    as_published: ClassVar[Mapping[str, Any]] = {"ridge": 0.0, "target": "gallery", "measure": "euclidean"}
    options: ClassVar[Mapping[str, tuple[Any, ...]]] = {"target": TARGETS}
    constraints: ClassVar = {"n_components": COUNT_OR_SHARE, "ridge": NONNEGATIVE}

    def __init__(
        self,
        *,
        n_components: int | float | None = 128,
        ridge: float = 0.1,
        target: str = "gallery",
        measure: str = "cosine",
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.target = target
        self.measure = measure

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        (basis_x, variances_x, x), (basis_y, variances_y, y) = principal_scores(data.X), principal_scores(data.Y)
        self.projections_ = [basis_x, basis_y]
        covariance = x.T @ y / len(x)
        self._work = len(x), [variances_x, variances_y], [covariance, covariance.T]
        self._adjust()
        return self

    def _adjust(self) -> None:
        n_samples, *views = self._work
        count = resolve_count(self.n_components, n_samples, MAX_SEARCHED_COMPONENTS)
        self.syntheses_ = []
        for basis, variances, covariance in zip(self.projections_, *views, strict=True):
            damped = variances[:count] + self.ridge * variances.mean()
            self.syntheses_.append(basis.leading(count).then(covariance[:count] / damped[:, None]))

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
