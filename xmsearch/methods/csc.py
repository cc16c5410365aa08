"""Coupled sparse coding."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from xmsearch.core.constraints import POSITIVE
from xmsearch.core.matcher import Training
from xmsearch.methods.dictionary_base import TranslatingMatcher, update_atoms


class CoupledSparseCoding(TranslatingMatcher):
    """One code serves both views of a pair: ‖X − ADx‖² + ‖Y − ADy‖² + α‖A‖₁, with stacked atoms in the unit ball."""

    multilabel = True
    citation = "Yang, Wright, Huang and Ma, Image Super-Resolution via Sparse Representation, IEEE TIP, 2010"
    caveat = "The paper only synthesises; the matching rule is ours."
    constraints: ClassVar = {"alpha": POSITIVE}

    def __init__(
        self,
        *,
        n_atoms: int | float | None = None,
        alpha: float = 0.02,
        matching: str = "codes",
        l2: float = 1e-3,
        standardise: bool | str = False,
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

    def _iterations(self, data: Training) -> Iterator[dict[str, float]]:
        joint = self._joint_start(data, self.alpha)
        self.maps_ = [np.eye(len(joint.atoms))] * 2
        while True:
            joint.update_codes()
            terms = update_atoms(joint)
            self.atoms_ = [half.copy() for half in np.hsplit(joint.atoms, [data.X.shape[1]])]
            yield terms
