"""Canonical correlation analysis of pairs, of class means, and of all same-class pairs."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.core.training import Training
from xmsearch.methods.subspace import (
    WEIGHTING,
    Eigenproblem,
    SpectralMatcher,
    component_range,
)
from xmsearch.solvers.eigen import leading_svd
from xmsearch.solvers.principal import Projection, principal_axes, principal_scores
from xmsearch.solvers.scatter import class_means

CLUSTER_CCA = "Rasiwasia, Mahajan, Mahadevan and Aggarwal, Cluster canonical correlation analysis, AISTATS 2014"


class Moments(NamedTuple):
    """A view in coordinates where its covariance is diagonal. Σxy is FxᵀFy for the two views' factors F."""

    basis: Projection
    variances: np.ndarray
    factor: np.ndarray


class CCA(SpectralMatcher):
    """Maximise wxᵀ Σxy wy subject to wᵀ(Σ + κI) w = 1 in each view.

    The correlations are left in ``correlations_``.

    Parameters
    ----------
    n_components : int or float
        The most components to keep. A float is a share of the training samples.
    ridge : float
        κ, as a multiple of the view's mean principal variance.
    weighting : float
        Each component is multiplied by its canonical correlation to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = CCA().fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    multilabel: ClassVar[bool] = True
    adjustable: ClassVar[tuple[str, ...]] = ("n_components", "ridge", "weighting")
    citation: ClassVar[str] = "Hotelling, Relations between two sets of variates, Biometrika 1936"
    as_published: ClassVar[Mapping[str, Any]] = {"weighting": 0.0, "measure": "cosine"}

    def __init__(
        self,
        *,
        n_components: int | float | None = 10,
        ridge: float = 0.1,
        weighting: float = 0.0,
        measure: str = "cosine",
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.weighting = weighting
        self.measure = measure

    @property
    def correlations_(self) -> np.ndarray:
        """The canonical correlations, largest first."""
        return self.strengths_

    def _problem(self, data: Training) -> Eigenproblem:
        x, y = self._moments(data)
        factors = x.factor, y.factor
        if len(x.factor) > len(y.variances):  # Σxy itself is smaller than its factors
            factors = y.factor.T @ x.factor, np.eye(len(y.variances))
        return Eigenproblem([x.basis, y.basis], (x.variances, y.variances, *factors))

    def _solve(self, matrices: tuple[Any, ...], count: int) -> tuple[np.ndarray, np.ndarray]:
        *variances, factor_x, factor_y = matrices
        white_x, white_y = ((view + self.ridge * view.mean()) ** -0.5 for view in variances)
        left, correlations, right = leading_svd(factor_x * white_x, factor_y * white_y, count)
        return correlations, np.vstack([white_x[:, None] * left, white_y[:, None] * right])

    def _moments(self, data: Training) -> list[Moments]:
        views = map(principal_scores, (data.X, data.Y))
        return [Moments(basis, variances, scores / np.sqrt(len(scores))) for basis, variances, scores in views]

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        components = component_range(data, by_class=not cls.needs_pairs)
        return {"n_components": components, "ridge": Range(1e-4, 10.0, log=True), "weighting": WEIGHTING}


class _CCAOfClasses(CCA):
    """CCA whose number of components follows the classes by default."""

    citation: ClassVar[str] = ""

    def __init__(
        self,
        *,
        n_components: int | float | None = None,
        ridge: float = 0.1,
        weighting: float = 0.0,
        measure: str = "cosine",
    ) -> None:
        super().__init__(n_components=n_components, ridge=ridge, weighting=weighting, measure=measure)


class MeanCCA(_CCAOfClasses):
    """CCA on the pairs of class means, every class counting alike. It needs no pairs.

    Parameters
    ----------
    n_components : int, float or None
        The most components to keep. A float is a share of the training samples. ``None`` takes one fewer than the
        classes, from 10 to 128.
    ridge : float
        κ, as a multiple of the view's mean principal variance.
    weighting : float
        Each component is multiplied by its canonical correlation to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = MeanCCA().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    needs_pairs: ClassVar[bool] = False
    citation: ClassVar[str] = CLUSTER_CCA

    def _moments(self, data: Training) -> list[Moments]:
        data = data.one_row_a_label()
        common = np.intersect1d(data.labels_x, data.labels_y)
        x = class_means(data.X, data.labels_x, data.n_classes)[common]
        y = class_means(data.Y, data.labels_y, data.n_classes)[common]
        return super()._moments(data._replace(X=x, Y=y))


class ClusterCCA(_CCAOfClasses):
    """CCA on every same-class (x, y), without listing them. It needs no pairs.

    Class c holds the share p_c ∝ n_c^x n_c^y of the pairs. Then Σxy = Σ_c p_c m_c^x m_c^yᵀ for class means m, and a
    sample of class c has the weight p_c / n_c in its own view's mean and covariance.

    Parameters
    ----------
    n_components : int, float or None
        The most components to keep. A float is a share of the training samples. ``None`` takes one fewer than the
        classes, from 10 to 128.
    ridge : float
        κ, as a multiple of the view's mean principal variance.
    weighting : float
        Each component is multiplied by its canonical correlation to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = ClusterCCA().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    needs_pairs: ClassVar[bool] = False
    citation: ClassVar[str] = CLUSTER_CCA

    def _moments(self, data: Training) -> list[Moments]:
        data = data.one_row_a_label()
        counts = [np.bincount(labels, minlength=data.n_classes) for labels in (data.labels_x, data.labels_y)]
        shares = counts[0] * counts[1] / (counts[0] @ counts[1])
        views = []
        for rows, labels, count in zip((data.X, data.Y), (data.labels_x, data.labels_y), counts, strict=True):
            basis, variances = principal_axes(rows, shares[labels] / count[labels])
            means = basis.transform(class_means(rows, labels, data.n_classes))
            views.append(Moments(basis, variances, np.sqrt(shares)[:, None] * means))
        return views
