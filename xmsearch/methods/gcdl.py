"""Generalized coupled dictionary learning."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, NONNEGATIVE, POSITIVE
from xmsearch.core.matcher import Side, by_side
from xmsearch.core.measures import unit_rows
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.dictionary_base import ALPHAS, DictionaryMatcher, update_atoms
from xmsearch.solvers.cca import cluster_covariances, correlated_cca
from xmsearch.solvers.coupling import (
    Classes,
    Directions,
    centroid_rivalry,
    code_term,
    energy,
    partners,
    sample_rivalry,
)
from xmsearch.solvers.dictionary import Coder, Factorisation, joint_start

MIN_RIDGE = 1e-4
"""Covers the rounding in covariances of float32 codes."""


class GCDL(DictionaryMatcher):
    """A dictionary for each view, and two transforms under which codes of the same class correlate (Eq. 11):

        ‖X − ΛxDx‖² + ‖Y − ΛyDy‖² + αx‖Λx‖₁ + αy‖Λy‖₁ + γ Σᵢⱼ (kᵢⱼ − cos(λxᵢTx, λyⱼTy))²

    The views need classes in common, not pairs. ``modification`` 1 also pushes apart the centroids of neighbouring
    classes (Eq. 23), and 2 neighbouring samples of different classes (Eq. 24). docs/gcdl.md explains the parameters.
    """

    needs_pairs = False
    citation = "Mandal and Biswas, Generalized Coupled Dictionary Learning, IEEE Trans. Image Processing, 2016"
    options: ClassVar = {
        **DictionaryMatcher.options,
        "modification": (0, 1, 2),
        "refit": (True, False),
    }
    as_published: ClassVar = {
        "weighting": 0.0,
        "refit": False,
        "standardise": False,
        "measure": "cosine",
    }
    constraints: ClassVar = {
        "n_neighbors": COUNT,
        "alpha_x": POSITIVE,
        "alpha_y": POSITIVE,
        "gamma": NONNEGATIVE,
        "eta": NONNEGATIVE,
        "ridge": NONNEGATIVE,
        "weighting": NONNEGATIVE,
    }

    def __init__(
        self,
        *,
        n_atoms: int = 70,
        alpha_x: float = 0.02,
        alpha_y: float = 0.02,
        gamma: float = 1e-3,
        modification: int = 1,
        eta: float = 0.03,
        n_neighbors: int = 1,
        ridge: float = 0.3,
        l2: float = 1e-3,
        weighting: float = 1.0,
        refit: bool = True,
        standardise: bool | str = "auto",
        max_iter: int = 10,
        tol: float = 0.005,
        solver: str = "auto",
        measure: str = "cosine",
        random_state: int | None = 0,
    ) -> None:
        self.n_atoms = n_atoms
        self.alpha_x = alpha_x
        self.alpha_y = alpha_y
        self.gamma = gamma
        self.modification = modification
        self.eta = eta
        self.n_neighbors = n_neighbors
        self.ridge = ridge
        self.l2 = l2
        self.weighting = weighting
        self.refit = refit
        self.standardise = standardise
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.measure = measure
        self.random_state = random_state

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        of_x, of_y = Classes.of(data.labels_x, data.n_classes), Classes.of(data.labels_y, data.n_classes)
        self.coders_ = [Coder(alpha, self.l2, self.solver) for alpha in (self.alpha_x, self.alpha_y)]
        x, y = self._start(*self._scale(data), of_x, of_y)
        self._converge(self._iterations(x, y, of_x, of_y))
        if self.refit:
            x.update_codes()
            y.update_codes()
            self.transforms_ = self._transforms(x.codes, y.codes, of_x, of_y)
        self.atoms_ = [x.atoms, y.atoms]
        return self

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        return self.encode(data, view) @ by_side(view, *self.transforms_)

    def _start(self, x: np.ndarray, y: np.ndarray, of_x: Classes, of_y: Classes) -> list[Factorisation]:
        """One dictionary for the stacked views, cut to equal counts in each class, then split between them."""
        samples, matches, first = partners(of_x, of_y)
        coder = Coder((self.alpha_x + self.alpha_y) / 2, self.l2, self.solver)
        joint = joint_start(x[samples[first]], y[matches[first]], self.n_atoms, coder, self.random_state)
        halves = np.hsplit(joint.atoms, [x.shape[1]])
        return list(map(Factorisation, (x, y), map(unit_rows, halves), self.coders_))

    def _iterations(
        self, x: Factorisation, y: Factorisation, of_x: Classes, of_y: Classes
    ) -> Iterator[dict[str, float]]:
        # As if each class were one sample in the other view, so that γ means the same at any size.
        weight = self.gamma * len(of_x.counts) / (len(x.rows) * len(y.rows)) ** 0.5
        while True:
            to_x, to_y = self.transforms_ = self._transforms(x.codes, y.codes, of_x, of_y)
            x.update_codes(code_term(to_x, of_x, Directions.of(y.codes, to_y, of_y), weight))
            along_x = Directions.of(x.codes, to_x, of_x)
            y.update_codes(code_term(to_y, of_y, along_x, weight))
            coupling = weight * energy(along_x, Directions.of(y.codes, to_y, of_y), of_x, of_y)
            yield update_atoms(x, y) | {"coupling": coupling}

    def _transforms(self, x: np.ndarray, y: np.ndarray, of_x: Classes, of_y: Classes) -> list[np.ndarray]:
        """Tx and Ty (Eq. 19–25), scaled so that transformed codes have about the unit length that Eq. 14 assumes."""
        moments = cluster_covariances(x, y, of_x.labels, of_y.labels, len(of_x.counts))
        if self.modification:
            rivalry = centroid_rivalry if self.modification == 1 else sample_rivalry
            moments = moments._replace(
                xy=moments.xy - self.eta / (of_x.counts @ of_y.counts) * rivalry(x, y, of_x, of_y, self.n_neighbors)
            )
        to_x, to_y, correlations = correlated_cca(moments, max(self.ridge, MIN_RIDGE))
        weights = correlations**self.weighting
        pairs = (to_x * weights, moments.xx), (to_y * weights, moments.yy)
        return [t / (np.sqrt(abs(np.vdot(t, within @ t))) or 1) for t, within in pairs]

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        # Unseen classes are matched as mixtures of the training ones, which takes many atoms and dense codes.
        alphas = Range(2e-4, 0.03, log=True) if data.unseen_classes else ALPHAS
        # Eq. 23 and 24 divide by the number of same-class pairs, so larger classes need a larger η.
        class_size = max(1.0, min(data.x.n_samples, data.y.n_samples) / data.n_classes)
        return {
            "n_atoms": Range(70 if data.unseen_classes else 32, 256, log=True),
            "alpha_x": alphas,
            "alpha_y": alphas,
            "gamma": Range(1e-5, 0.04, log=True),
            "ridge": Range(0.02, 2.0, log=True),
            "eta": Range(0.003, 0.1 * class_size, log=True, when={"modification": (1, 2)}),
        }
