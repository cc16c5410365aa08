"""Multi-view discriminant analysis, without and with view consistency."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import scipy.linalg

from xmsearch.core.constraints import NONNEGATIVE, Number
from xmsearch.core.measures import unit_rows
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.core.training import Training
from xmsearch.methods.subspace import (
    Eigenproblem,
    SpectralMatcher,
    component_range,
)
from xmsearch.solvers.cca import class_sums
from xmsearch.solvers.principal import principal_scores


class MvDA(SpectralMatcher):
    """LDA on the samples (x, 0) and (0, y): solve S_B w = λ S_W w, and scale each w to length 1. It needs no pairs.

    Each view is centred and has a total variance of 1. ``ridge`` times the mean eigenvalue of S_W is added to it.

    Parameters
    ----------
    n_components : int, float or None
        The most components to keep. A float is a share of the training samples. ``None`` takes one fewer than the
        classes, from 10 to 128.
    ridge : float
        Added to the diagonal of the matrix that is inverted, as a multiple of its mean eigenvalue.
    weighting : float
        Each component is multiplied by its eigenvalue to this power, from −1. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = MvDA().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    needs_pairs: ClassVar[bool] = False
    multilabel: ClassVar[bool] = True
    citation: ClassVar[str] = "Kan, Shan, Zhang, Lao and Chen, Multi-view discriminant analysis, ECCV 2012"
    as_published: ClassVar[Mapping[str, Any]] = {"ridge": 1e-6, "weighting": 0.0, "measure": "cosine"}
    constraints: ClassVar = {"weighting": Number(-1)}

    def __init__(
        self,
        *,
        n_components: int | float | None = None,
        ridge: float = 0.1,
        weighting: float = 0.0,
        measure: str = "cosine",
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.weighting = weighting
        self.measure = measure

    def _problem(self, data: Training) -> Eigenproblem:
        data = data.one_row_a_label()
        (basis_x, _, x), (basis_y, _, y) = principal_scores(data.X), principal_scores(data.Y)
        sums = np.hstack([class_sums(x, data.labels_x, data.n_classes), class_sums(y, data.labels_y, data.n_classes)])
        between = sums.T / np.bincount(np.append(data.labels_x, data.labels_y)) @ sums
        within = self._penalised(scipy.linalg.block_diag(x.T @ x, y.T @ y) - between, x, y)
        within += max(self.ridge, 1e-10) * max(within.trace(), 1) / len(within) * np.eye(len(within))
        return Eigenproblem([basis_x, basis_y], (between, within))

    def _directions(self, vectors: np.ndarray) -> np.ndarray:
        return super()._directions(unit_rows(vectors.T).T)

    def _penalised(self, within: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return within

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {
            "n_components": component_range(data, by_class=True),
            "ridge": Range(1e-4, 10.0, log=True),
            "weighting": Range(-0.75, 0.75),  # −0.5 whitens the classes, which helps to tell many of them apart
        }


class MvDAVC(MvDA):
    """MvDA where wx = Xᵀβx and wy = Yᵀβy should mix the training pairs alike.

    The matrix of ‖βx − βy‖² is added to S_W, scaled to ``consistency`` times its trace.

    Parameters
    ----------
    n_components : int, float or None
        The most components to keep. A float is a share of the training samples. ``None`` takes one fewer than the
        classes, from 10 to 128.
    consistency : float
        The weight of view consistency. 0 gives ``MvDA``.
    ridge : float
        Added to the diagonal of the matrix that is inverted, as a multiple of its mean eigenvalue.
    weighting : float
        Each component is multiplied by its eigenvalue to this power, from −1. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = MvDAVC().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    needs_pairs: ClassVar[bool] = True
    citation: ClassVar[str] = "Kan, Shan, Zhang, Lao and Chen, Multi-view discriminant analysis, IEEE TPAMI 2016"
    constraints: ClassVar = {"consistency": NONNEGATIVE}

    def __init__(
        self,
        *,
        n_components: int | float | None = None,
        consistency: float = 0.1,
        ridge: float = 0.1,
        weighting: float = 0.0,
        measure: str = "cosine",
    ) -> None:
        super().__init__(n_components=n_components, ridge=ridge, weighting=weighting, measure=measure)
        self.consistency = consistency

    def _penalised(self, within: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        # β = X (XᵀX + δI)⁻¹ w with δ = 10⁻⁴ tr XᵀX. In principal coordinates XᵀX is diagonal, and its trace is n.
        both = np.hstack([x, -y])
        gaps = both / (np.square(both).sum(axis=0) + 1e-4 * len(both))
        penalty = gaps.T @ gaps
        return within + self.consistency * within.trace() / (penalty.trace() or 1) * penalty

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return super().search_space(data) | {"consistency": Range(1e-3, 10.0, log=True)}
