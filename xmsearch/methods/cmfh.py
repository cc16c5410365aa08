"""Collective matrix factorisation hashing."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import FRACTION, NONNEGATIVE, POSITIVE
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.methods.hashing_base import HashingMatcher
from xmsearch.solvers.factorisation import factorise
from xmsearch.solvers.principal import principal_scores


class CMFH(HashingMatcher):
    """Factorise both views over one latent matrix V, which a linear map of each view must also predict.

    Minimise λ‖X − VUx‖² + (1 − λ)‖Y − VUy‖² + μ(‖V − XPx‖² + ‖V − YPy‖²) + γ(‖Ux‖² + ‖Uy‖² + ‖Px‖² + ‖Py‖² + ‖V‖²)
    by alternating ridge regressions, on views that are centred and scaled to a mean squared row length of 1.
    The codes are sign(xPx) and sign(yPy). Labels are not used.

    Parameters
    ----------
    n_bits : int
        The length of a code. It is not searched, since hashing methods are compared at a stated length.
    share_x : float
        λ, the weight of the first view's factorisation.
    mu : float
        μ, which ties V to the maps. 100 is usual on unscaled features.
    gamma : float
        γ, the penalty on every matrix. 0.01 is usual on unscaled features.
    max_iter : int
        The most rounds. Each is a step.
    tol : float
        Stop when a round lowers the objective by less than this share.
    measure : str
        How codes are compared.
    random_state : int or None
        Seeds the first V.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> model = CMFH(n_bits=8).fit(X, 2 * X)
    >>> model.embed(X[:1], "x").shape
    (1, 8)
    >>> bool((model.embed(X, "x") == model.embed(2 * X, "y")).all())
    True
    """

    citation: ClassVar[str] = (
        "Ding, Guo and Zhou, Collective matrix factorization hashing for multimodal data, CVPR 2014"
    )
    constraints: ClassVar = {"share_x": FRACTION, "mu": POSITIVE, "gamma": POSITIVE, "tol": NONNEGATIVE}

    def __init__(
        self,
        *,
        n_bits: int = 64,
        share_x: float = 0.5,
        mu: float = 10.0,
        gamma: float = 1.0,
        max_iter: int = 50,
        tol: float = 1e-3,
        measure: str = "hamming",
        random_state: int | None = 0,
    ) -> None:
        self.n_bits = n_bits
        self.share_x = share_x
        self.mu = mu
        self.gamma = gamma
        self.max_iter = max_iter
        self.tol = tol
        self.measure = measure
        self.random_state = random_state

    def steps(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Iterator[dict[str, float]]:
        data = self.check_training(X, Y, labels, labels_y)
        basis_x, _, x = principal_scores(data.X)
        basis_y, _, y = principal_scores(data.Y)
        start = np.random.default_rng(self.random_state).standard_normal((len(data.X), self.n_bits))
        rounds = factorise((x, y), (self.share_x, 1 - self.share_x), start, mu=self.mu, gamma=self.gamma)
        self.intercepts_ = [np.zeros(self.n_bits), np.zeros(self.n_bits)]
        previous = np.inf
        for _ in range(self.max_iter):
            (map_x, map_y), objective = next(rounds)
            self.projections_ = [basis_x.then(map_x), basis_y.then(map_y)]
            yield {"objective": objective}
            if previous - objective <= self.tol * objective:
                return
            previous = objective

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {
            "share_x": Range(0.1, 0.9),
            "mu": Range(0.1, 100.0, log=True),
            "gamma": Range(1e-3, 10.0, log=True),
            "measure": Choice(("hamming",)),
        }
