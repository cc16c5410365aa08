"""Partial least squares between the two views."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, Constraint
from xmsearch.core.matcher import Matcher, Side, by_side
from xmsearch.core.measures import unit_rows
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.methods.counts import check_lowered
from xmsearch.solvers.pls import KernelRegression, LinearRegression, latent_scores, pls

SPACES = ("output", "latent")


class PLS(Matcher):
    """Regresses the ``output`` view on the other, through latent scores T of the greatest covariance: Ŷ = TQ.

    With ``space="output"`` the prediction Ŷ is compared with the centred output view, as in the RL-PLS paper.
    With ``space="latent"`` each score is compared with the output view's projection on that score's row of Q.

    Parameters
    ----------
    n_components : int
        Latent components. Fewer are fitted if only rounding error is left.
    output : str
        The view that is predicted, ``x`` or ``y``.
    space : str
        ``output`` or ``latent``: where the views are compared.
    measure : str
        How embeddings are compared: ``cosine``, ``correlation``, ``dot``, ``euclidean`` or ``hamming``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = PLS().fit(sepals[::2], petals[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) > 0.6
    True
    """

    multilabel = True
    adjustable: ClassVar[tuple[str, ...]] = ("n_components", "space")
    citation = (
        "Sharma and Jacobs, Bypassing synthesis: PLS for face recognition with pose, low-resolution and sketch, CVPR "
        "2011; Rosipal and Krämer, Overview and recent advances in partial least squares, LNCS 3940, 2006"
    )
    as_published: ClassVar = {"output": "y", "measure": "cosine"}
    options: ClassVar[Mapping[str, tuple[Any, ...]]] = {"output": ("x", "y"), "space": SPACES}
    constraints: ClassVar[Mapping[str, Constraint]] = {"n_components": COUNT}

    def __init__(
        self, *, n_components: int = 20, output: str = "y", space: str = "output", measure: str = "cosine"
    ) -> None:
        self.n_components = n_components
        self.output = output
        self.space = space
        self.measure = measure

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        inputs, outputs = by_side(self.output, (data.Y, data.X), (data.X, data.Y))
        self.mean_ = outputs.mean(axis=0)
        self.model_ = self._regress(inputs, outputs)
        self._work = self.n_components
        self._adjust()
        return self

    def _adjust(self) -> None:
        check_lowered("n_components", self.n_components, self._work)
        self.n_components_ = min(self.n_components, len(self.model_.components))
        self.history_ = {"residual": self.model_.components.residuals[: self.n_components_]}

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        rows = self.check_rows(data, view)
        loadings = self.model_.components.loadings[: self.n_components_]
        if view == self.output:
            return rows - self.mean_ if self.space == "output" else (rows - self.mean_) @ unit_rows(loadings).T
        scores = latent_scores(self.model_, rows)[:, : self.n_components_]
        return scores @ loadings if self.space == "output" else scores * np.linalg.norm(loadings, axis=1)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {"n_components": Range(2, 100, log=True), "output": Choice(("y", "x")), "space": Choice(SPACES)}

    def _regress(self, inputs: np.ndarray, outputs: np.ndarray) -> LinearRegression | KernelRegression:
        return pls(inputs, outputs, self.n_components)
