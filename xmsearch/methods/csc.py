"""Coupled sparse coding."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import POSITIVE
from xmsearch.methods.dictionary_base import TranslatingMatcher, update_atoms
from xmsearch.solvers.dictionary import Factorisation


class CoupledSparseCoding(TranslatingMatcher):
    """One code serves both views of a pair: ‖X − ADx‖² + ‖Y − ADy‖² + α‖A‖₁, with stacked atoms in the unit ball."""

    multilabel = True
    citation = "Yang, Wright, Huang and Ma, Image Super-Resolution via Sparse Representation, IEEE TIP, 2010"
    caveat = "The paper only synthesises; the matching rule is ours."
    constraints: ClassVar = {"alpha": POSITIVE}

    def __init__(
        self,
        *,
        n_atoms: int = 50,
        alpha: float = 0.02,
        matching: str = "codes",
        l2: float = 1e-3,
        standardise: bool | str = "auto",
        max_iter: int = 10,
        tol: float = 0.005,
        solver: str = "auto",
        measure: str = "cosine",
        random_state: int | None = 0,
    ) -> None:
        self.n_atoms = n_atoms
        self.alpha = alpha
        self.matching = matching
        self.l2 = l2
        self.standardise = standardise
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.measure = measure
        self.random_state = random_state

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        joint = self._joint_start(data, self.alpha)
        self._converge(self._iterations(joint))
        self.atoms_ = [half.copy() for half in np.hsplit(joint.atoms, [data.X.shape[1]])]
        self.maps_ = [np.eye(len(joint.atoms))] * 2
        return self

    def _iterations(self, joint: Factorisation) -> Iterator[dict[str, float]]:
        while True:
            joint.update_codes()
            yield update_atoms(joint)
