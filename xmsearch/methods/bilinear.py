"""The asymmetric bilinear model of style and content."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, NONNEGATIVE
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.subspace import WEIGHTING, SubspaceMatcher, component_range, component_weights
from xmsearch.solvers.eigen import leading_eigh
from xmsearch.solvers.principal import principal_scores


class Bilinear(SubspaceMatcher):
    """Minimise ‖X − B Axᵀ‖² + ‖Y − B Ayᵀ‖²: a view is a style A, and a pair has one content, its row of B.

    The SVD of the two views side by side, each with a total variance of 1, gives the styles. A new sample's content is
    A⁺x, damped by ``ridge`` times the mean squared singular value of A.
    """

    multilabel: ClassVar[bool] = True
    citation: ClassVar[str] = (
        "Tenenbaum and Freeman, Separating style and content with bilinear models, Neural Computation 2000"
    )
    as_published: ClassVar[Mapping[str, Any]] = {"ridge": 0.0, "weighting": 0.0, "measure": "cosine"}
    constraints: ClassVar = {"n_components": COUNT, "ridge": NONNEGATIVE, "weighting": NONNEGATIVE}

    def __init__(
        self, *, n_components: int = 20, ridge: float = 0.1, weighting: float = 0.0, measure: str = "cosine"
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.weighting = weighting
        self.measure = measure

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        (basis_x, _, x), (basis_y, _, y) = principal_scores(data.X), principal_scores(data.Y)
        both = np.hstack([x, y])
        variances, axes = leading_eigh(both.T @ both / len(both), None, self.n_components)
        deviations = np.sqrt(variances)
        inverses = [self._invert(style) for style in np.split(axes * deviations, [x.shape[1]])]
        self._set_projections([basis_x, basis_y], np.vstack(inverses) * component_weights(deviations, self.weighting))
        return self

    def _invert(self, style: np.ndarray) -> np.ndarray:
        left, values, right = np.linalg.svd(style, full_matrices=False)
        damped = values**2 + self.ridge * np.mean(values**2)
        return left * (values / np.where(values > 1e-7 * values[0], damped, np.inf)) @ right

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        components = component_range(data, n_features=max(data.x.n_features, data.y.n_features))
        return {"n_components": components, "ridge": Range(1e-3, 10.0, log=True), "weighting": WEIGHTING}
