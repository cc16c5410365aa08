"""Discrete latent factor hashing."""

import copy
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import NONNEGATIVE, POSITIVE
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.methods.hashing_base import HashingMatcher
from xmsearch.solvers.binary_codes import random_codes, share_class, update_codes
from xmsearch.solvers.principal import principal_scores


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
    adjustable: ClassVar[tuple[str, ...]] = ("ridge",)
    citation: ClassVar[str] = "Jiang and Li, Discrete latent factor model for cross-modal hashing, IEEE TIP 2019"
    constraints: ClassVar = {"scale": POSITIVE, "ridge": NONNEGATIVE}

    def __init__(
        self,
        *,
        n_bits: int = 64,
        scale: float = 8.0,
        ridge: float = 0.1,
        max_iter: int = 30,
        measure: str = "hamming",
        random_state: int | None = 0,
    ) -> None:
        self.n_bits = n_bits
        self.scale = scale
        self.ridge = ridge
        self.max_iter = max_iter
        self.measure = measure
        self.random_state = random_state

    def steps(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Iterator[dict[str, float]]:
        data = self.check_training(X, Y, labels, labels_y)
        rng = np.random.default_rng(self.random_state)
        bases, variances, views = zip(principal_scores(data.X), principal_scores(data.Y), strict=True)
        self.bases_, self.variances_ = list(bases), list(variances)
        classes = data.labels_x, data.labels_y
        codes = [random_codes(len(rows), self.n_bits, rng) for rows in views]
        for _ in range(self.max_iter):
            losses = []
            for own, other in ((0, 1), (1, 0)):
                drawn = rng.permutation(len(codes[other]))[: self.n_bits]
                similar = share_class(classes[own], classes[other][drawn])
                losses.append(update_codes(codes[own], codes[other][drawn], similar, self.scale))
            self.covariances_ = [rows.T @ bits / len(rows) for rows, bits in zip(views, codes, strict=True)]
            self._regress()
            yield {"log_loss": float(np.mean(losses))}

    def _regress(self) -> None:
        """Ridge regressions of the codes on the principal coordinates, whose covariance is diagonal."""
        self.projections_ = [
            basis.then(covariance / (variances + self.ridge * variances.mean())[:, None])
            for basis, variances, covariance in zip(self.bases_, self.variances_, self.covariances_, strict=True)
        ]

    def adjusted(self, **params: Any) -> Self:
        model = copy.copy(self).set_params(**params)
        model._regress()
        return model

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {
            "scale": Range(2.0, 16.0, log=True),
            "ridge": Range(1e-3, 30.0, log=True),
            "measure": Choice(("hamming",)),
        }

    def peak_bytes(self, data: DataProfile) -> int:
        return super().peak_bytes(data) + 64 * self.n_bits * max(data.x.n_samples, data.y.n_samples)
