"""Generalized multiview analysis, with the scatter matrices of LDA or of marginal Fisher analysis."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import scipy.linalg

from xmsearch.core.constraints import COUNT, NONNEGATIVE, POSITIVE
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.core.training import Training
from xmsearch.methods.subspace import (
    Eigenproblem,
    SpectralMatcher,
    component_range,
)
from xmsearch.solvers.eigen import leading_eigh
from xmsearch.solvers.principal import principal_scores
from xmsearch.solvers.scatter import class_scatter, intrinsic_scatter, penalty_scatter


class GMLDA(SpectralMatcher):
    """Maximise vxᵀAx vx + μ vyᵀAy vy + 2α vxᵀXᵀY vy subject to vxᵀBx vx + γ vyᵀBy vy = 1.

    A and B are a view's between-class and within-class scatter, γ = tr Bx / tr By, and the exemplars are the pairs.
    Each view has a total variance of 1, and ``ridge`` times the mean eigenvalue of B is added to it. With one sample a
    class B would be 0, and the total scatter stands in.

    Parameters
    ----------
    n_components : int, float or None
        The most components to keep. A float is a share of the training samples. ``None`` takes one fewer than the
        classes, from 10 to 128.
    alpha : float
        α, the weight of the coupling.
    mu : float
        μ, the weight of view y's own term.
    ridge : float
        Added to the diagonal of the matrix that is inverted, as a multiple of its mean eigenvalue.
    weighting : float
        Each component is multiplied by its strength to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = GMLDA().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    multilabel: ClassVar[bool] = True
    citation: ClassVar[str] = (
        "Sharma, Kumar, Daumé and Jacobs, Generalized multiview analysis: a discriminative latent space, CVPR 2012"
    )
    as_published: ClassVar[Mapping[str, Any]] = {"weighting": 0.0, "measure": "cosine"}
    constraints: ClassVar = {"alpha": POSITIVE, "mu": NONNEGATIVE}

    def __init__(
        self,
        *,
        n_components: int | float | None = None,
        alpha: float = 10.0,
        mu: float = 1.0,
        ridge: float = 0.3,
        weighting: float = 0.0,
        measure: str = "cosine",
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.mu = mu
        self.ridge = ridge
        self.weighting = weighting
        self.measure = measure

    def _problem(self, data: Training) -> Eigenproblem:
        (basis_x, _, x), (basis_y, _, y) = principal_scores(data.X), principal_scores(data.Y)
        (a_x, b_x), (a_y, b_y) = self._scatters(x, data), self._scatters(y, data)
        b_x, b_y = self._regularised(b_x, x), self._regularised(b_y, y)
        cross = self.alpha * x.T @ y
        a = np.block([[a_x, cross], [cross.T, self.mu * a_y]])
        b = scipy.linalg.block_diag(b_x, b_y * b_x.trace() / b_y.trace())
        return Eigenproblem([basis_x, basis_y], (a, b, min(x.shape[1], y.shape[1])))

    def _solve(self, matrices: tuple[Any, ...], count: int) -> tuple[np.ndarray, np.ndarray]:
        a, b, most = matrices
        return leading_eigh(a, b, min(count, most))

    def _scatters(self, rows: np.ndarray, data: Training) -> tuple[np.ndarray, np.ndarray]:
        single = data._replace(X=rows, Y=rows).one_row_a_label()
        return class_scatter(single.X - single.X.mean(axis=0), single.labels_x, single.n_classes)

    def _regularised(self, within: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if within.trace() < 1e-12 * len(rows):
            within = rows.T @ rows
        return within + max(self.ridge, 1e-10) * (within.trace() or 1) / len(within) * np.eye(len(within))

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {
            "n_components": component_range(data, by_class=True),
            "alpha": Range(0.1, 100.0, log=True),
            "ridge": Range(1e-3, 3.0, log=True),
            "weighting": Range(0.0, 1.0),
        }


class GMMFA(GMLDA):
    """The same problem, where A and B are the scatter along the edges of two graphs.

    B's joins each sample to the ``n_neighbours`` nearest of its class. A's holds the ``n_rivals`` closest ordered pairs
    of different classes.

    Parameters
    ----------
    n_components : int, float or None
        The most components to keep. A float is a share of the training samples. ``None`` takes one fewer than the
        classes, from 10 to 128.
    alpha : float
        α, the weight of the coupling.
    mu : float
        μ, the weight of view y's own term.
    n_neighbours : int
        k₁, the neighbours within a class.
    n_rivals : int
        k₂, the ordered pairs of different classes.
    ridge : float
        Added to the diagonal of the matrix that is inverted, as a multiple of its mean eigenvalue.
    weighting : float
        Each component is multiplied by its strength to this power. The paper's is 0.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = GMMFA().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    constraints: ClassVar = {"n_neighbours": COUNT, "n_rivals": COUNT}

    def __init__(
        self,
        *,
        n_components: int | float | None = None,
        alpha: float = 100.0,
        mu: float = 1.0,
        n_neighbours: int = 500,
        n_rivals: int = 2200,
        ridge: float = 0.3,
        weighting: float = 0.0,
        measure: str = "cosine",
    ) -> None:
        super().__init__(
            n_components=n_components, alpha=alpha, mu=mu, ridge=ridge, weighting=weighting, measure=measure
        )
        self.n_neighbours = n_neighbours
        self.n_rivals = n_rivals

    def _scatters(self, rows: np.ndarray, data: Training) -> tuple[np.ndarray, np.ndarray]:
        labels = data.labels_x
        return penalty_scatter(rows, labels, self.n_rivals), intrinsic_scatter(rows, labels, self.n_neighbours)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return super().search_space(data) | {"alpha": Range(1.0, 300.0, log=True), "n_rivals": Choice((20, 400, 2200))}

    def peak_bytes(self, data: DataProfile) -> int:
        large_class = min(data.x.n_samples, 3 * data.x.n_samples // max(data.n_classes, 1))
        return super().peak_bytes(data) + 16 * large_class**2
