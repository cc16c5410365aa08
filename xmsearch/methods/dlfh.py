"""Discrete latent factor hashing."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import NONNEGATIVE, POSITIVE
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.methods.hashing_base import HashingMatcher
from xmsearch.solvers.binary_codes import random_codes, update_codes
from xmsearch.solvers.classes import share_a_class
from xmsearch.solvers.principal import Projection, principal_scores


class _Moments(NamedTuple):
    """What the regression of a view's codes needs, in principal coordinates, whose covariance is diagonal."""

    basis: Projection
    variances: np.ndarray
    covariances: np.ndarray
    """Coordinates × bits."""
    mean_code: np.ndarray


class DLFH(HashingMatcher):
    """Learn codes from the labels alone, then regress each view's codes on its features.

    The model is P(xᵢ and yⱼ share a class) = sigmoid(λ bᵢ·cⱼ / bits), for codes b and c of +1 and −1. A round draws as
    many rows of the other view as there are bits, and updates one bit of all rows at a time against them, so its cost
    is linear in the rows. No pairs are needed.

    Parameters
    ----------
    n_bits : int
        The length of a code. It is not searched, since hashing methods are compared at a stated length.
    scale : float
        λ, the logit of two equal codes.
    ridge : float
        The penalty of the regressions, as a multiple of the view's mean principal variance.
    intercept : bool
        Give the regressions an intercept. With many classes some bits are nearly constant, and without one they
        turn into noise. ``False`` is as published.
    max_iter : int
        The number of rounds. Each is a step.
    measure : str
        How codes are compared.
    random_state : int or None
        Seeds the first codes and the draws.

    Examples
    --------
    >>> labels = np.arange(60) % 3
    >>> X, Y = np.eye(3)[labels], -np.eye(3)[labels]
    >>> DLFH(n_bits=16).fit(X, Y, labels).similarity(X[:3], Y[:3]).argmax(axis=1)
    array([0, 1, 2])
    """

    needs_pairs: ClassVar[bool] = False
    needs_labels: ClassVar[bool] = True
    adjustable: ClassVar[tuple[str, ...]] = ("ridge", "intercept")
    citation: ClassVar[str] = "Jiang and Li, Discrete latent factor model for cross-modal hashing, IEEE TIP 2019"
    as_published: ClassVar[Mapping[str, Any]] = {"intercept": False, "measure": "hamming"}
    options: ClassVar = {"intercept": (True, False)}
    constraints: ClassVar = {"scale": POSITIVE, "ridge": NONNEGATIVE}

    def __init__(
        self,
        *,
        n_bits: int = 64,
        scale: float = 8.0,
        ridge: float = 0.3,
        intercept: bool = True,
        max_iter: int = 30,
        measure: str = "hamming",
        random_state: int | None = 0,
    ) -> None:
        self.n_bits = n_bits
        self.scale = scale
        self.ridge = ridge
        self.intercept = intercept
        self.max_iter = max_iter
        self.measure = measure
        self.random_state = random_state

    def steps(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Iterator[dict[str, float]]:
        data = self.check_training(X, Y, labels, labels_y)
        rng = np.random.default_rng(self.random_state)
        views = principal_scores(data.X), principal_scores(data.Y)
        classes = data.labels_x, data.labels_y
        codes = [random_codes(len(rows), self.n_bits, rng) for rows in (data.X, data.Y)]
        for _ in range(self.max_iter):
            losses = []
            for own, other in ((0, 1), (1, 0)):
                drawn = rng.permutation(len(codes[other]))[: self.n_bits]
                similar = share_a_class(classes[own], classes[other][drawn])
                losses.append(update_codes(codes[own], codes[other][drawn], similar, self.scale))
            self._work = [
                _Moments(basis, variances, rows.T @ bits / len(rows), bits.mean(axis=0))
                for (basis, variances, rows), bits in zip(views, codes, strict=True)
            ]
            self._adjust()
            yield {"log_loss": float(np.mean(losses))}

    def _adjust(self) -> None:
        self.projections_, self.intercepts_ = [], []
        for basis, variances, covariances, mean_code in self._work:
            self.projections_.append(basis.then(covariances / (variances + self.ridge * variances.mean())[:, None]))
            self.intercepts_.append(mean_code if self.intercept else np.zeros(self.n_bits))

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {
            "scale": Range(4.0, 16.0, log=True),
            "ridge": Range(1e-3, 30.0, log=True),
            "intercept": Choice((True, False)),
            "measure": Choice(("hamming",)),
        }

    def peak_bytes(self, data: DataProfile) -> int:
        return super().peak_bytes(data) + 64 * self.n_bits * max(data.x.n_samples, data.y.n_samples)
