"""The asymmetric bilinear model of style and content."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from xmsearch.core.memo import shared
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.core.training import Training
from xmsearch.methods.subspace import (
    WEIGHTING,
    Eigenproblem,
    SpectralMatcher,
    component_range,
)
from xmsearch.solvers.eigen import leading_eigh
from xmsearch.solvers.principal import principal_scores


class Bilinear(SpectralMatcher):
    """Minimise ‖X − B Axᵀ‖² + ‖Y − B Ayᵀ‖²: a view is a style A, and a pair has one content, its row of B.

    The SVD of the two views side by side, each with a total variance of 1, gives the styles. A new sample's content is
    A⁺x, damped by ``ridge`` times the mean squared singular value of A.

    Parameters
    ----------
    n_components : int or float
        The most components to keep. A float is a share of the training samples.
    ridge : float
        Damps the inverse of a style, as a multiple of its mean squared singular value.
    weighting : float
        Each component is multiplied by its strength to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = Bilinear().fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    multilabel: ClassVar[bool] = True
    adjustable: ClassVar[tuple[str, ...]] = ("n_components", "ridge", "weighting")
    citation: ClassVar[str] = (
        "Tenenbaum and Freeman, Separating style and content with bilinear models, Neural Computation 2000"
    )
    as_published: ClassVar[Mapping[str, Any]] = {"ridge": 0.0, "weighting": 0.0, "measure": "cosine"}

    def __init__(
        self,
        *,
        n_components: int | float | None = 20,
        ridge: float = 0.1,
        weighting: float = 0.0,
        measure: str = "cosine",
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.weighting = weighting
        self.measure = measure

    def _problem(self, data: Training) -> Eigenproblem:
        (basis_x, _, x), (basis_y, _, y) = principal_scores(data.X), principal_scores(data.Y)
        both = np.hstack([x, y])
        return Eigenproblem([basis_x, basis_y], (both.T @ both / len(both),))

    def _solve(self, matrices: tuple[Any, ...], count: int) -> tuple[np.ndarray, np.ndarray]:
        variances, axes = _principal_styles(matrices[0], count)
        return np.sqrt(variances), axes

    def _directions(self, vectors: np.ndarray) -> np.ndarray:
        width_x = self._work.problem.bases[0].axes.shape[1]
        styles = np.split(vectors * self.strengths_, [width_x])
        return super()._directions(np.vstack([self._invert(style) for style in styles]))

    def _invert(self, style: np.ndarray) -> np.ndarray:
        left, values, right = np.linalg.svd(style, full_matrices=False)
        damped = values**2 + self.ridge * np.mean(values**2)
        return left * (values / np.where(values > 1e-7 * values[0], damped, np.inf)) @ right

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        components = component_range(data, n_features=max(data.x.n_features, data.y.n_features))
        return {"n_components": components, "ridge": Range(1e-3, 10.0, log=True), "weighting": WEIGHTING}


@shared
def _principal_styles(covariance: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The same for every ridge."""
    return leading_eigh(covariance, None, count)
