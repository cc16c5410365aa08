"""Supervised coupled dictionary learning with group structures."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from xmsearch.core.constraints import NONNEGATIVE, POSITIVE
from xmsearch.core.matcher import Training
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.dictionary_base import ALPHAS, TranslatingMatcher, update_atoms
from xmsearch.solvers.coupling import Classes
from xmsearch.solvers.dictionary import Quadratic, fit_mapping, mapping_cost
from xmsearch.solvers.group_lasso import group_lasso, group_norms


class SliM2(TranslatingMatcher):
    """As SCDL, but a class switches an atom on or off for all its samples together:

        ‖X − AxDx‖² + ‖Y − AyDy‖² + λ Σ_class Σ_atom (‖Ax[class, atom]‖ + ‖Ay[class, atom]‖)
            + μ(‖Ay − AxWx‖² + ‖Ax − AyWy‖² + ν‖Wx‖² + ν‖Wy‖²)

    ν is ``ridge``, and λ is ``group_alpha`` times the root of the mean class size, as a group's norm grows by that.
    New rows have no class, and are coded by the plain lasso with ``alpha``.
    """

    citation = "Zhuang, Wang, Wu, Zhang and Lu, Supervised Coupled Dictionary Learning with Group Structures, AAAI 2013"
    caveat = "After Zhuang et al.: the objective is reconstructed from a summary of the paper, with our defaults."
    as_published: ClassVar = {**TranslatingMatcher.as_published, "matching": "synthesis"}
    constraints: ClassVar = {"alpha": POSITIVE, "group_alpha": POSITIVE, "ridge": POSITIVE, "mu": NONNEGATIVE}

    def __init__(
        self,
        *,
        n_atoms: int | float | None = None,
        alpha: float = 0.02,
        group_alpha: float = 0.02,
        mu: float = 0.01,
        ridge: float = 0.1,
        matching: str = "synthesis",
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
        self.group_alpha = group_alpha
        self.mu = mu
        self.ridge = ridge
        self.matching = matching
        self.l2 = l2
        self.standardise = standardise
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.measure = measure
        self.random_state = random_state

    def _iterations(self, data: Training) -> Iterator[dict[str, float]]:
        x, y = self._paired_start(data, self.alpha)
        classes = Classes.of(data.labels_x, data.n_classes)
        penalty = self.group_alpha * float(classes.counts.mean()) ** 0.5
        from_x = from_y = identity = np.eye(len(x.atoms))
        while True:
            for view, other, leaving, arriving in ((x, y, from_x, from_y), (y, x, from_y, from_x)):
                gram = self.mu * (leaving @ leaving.T + identity)
                term = Quadratic(gram, other.codes @ (self.mu * (leaving.T + arriving)).astype(np.float32))
                view.codes = group_lasso(*view.problem(term), penalty / 2, classes, start=view.codes)
            from_x, from_y = fit_mapping(x.codes, y.codes, self.ridge), fit_mapping(y.codes, x.codes, self.ridge)
            self.maps_ = [from_x, from_y]
            sparsity = penalty * sum(float(group_norms(view.codes, classes).sum()) for view in (x, y))
            coupling = mapping_cost(x.codes, y.codes, self.maps_, self.ridge)
            terms = update_atoms(x, y)
            self.atoms_ = [x.atoms, y.atoms]
            yield terms | {"sparsity": sparsity, "coupling": self.mu * coupling}

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return super().search_space(data) | {
            "group_alpha": ALPHAS,
            "mu": Range(1e-3, 1.0, log=True),
            "ridge": Range(0.01, 10.0, log=True),
        }
