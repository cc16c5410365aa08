"""Semi-coupled dictionary learning."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from xmsearch.core.constraints import FRACTION, NONNEGATIVE, POSITIVE
from xmsearch.core.matcher import Training
from xmsearch.core.space import DataProfile, Range, Space
from xmsearch.methods.dictionary_base import TranslatingMatcher, update_atoms
from xmsearch.solvers.dictionary import fit_mapping, mapping_cost, prediction_term


class SCDL(TranslatingMatcher):
    """A linear map each way relates the codes of a pair:

        ‖X − AxDx‖² + ‖Y − AyDy‖² + α(‖Ax‖₁ + ‖Ay‖₁) + μ(‖Ay − AxWx‖² + ‖Ax − AyWy‖² + ν‖Wx‖² + ν‖Wy‖²)

    ν is ``ridge``. As in the authors' release, a view's codes heed only the map that leaves that view, and each
    iteration moves the maps the fraction ``rate`` of the way to their optimum.
    """

    multilabel = True
    citation = "Wang, Zhang, Liang and Pan, Semi-Coupled Dictionary Learning, CVPR 2012"
    caveat = "The paper only synthesises; the matching rule is ours."
    constraints: ClassVar = {"alpha": POSITIVE, "ridge": POSITIVE, "mu": NONNEGATIVE, "rate": FRACTION}

    def __init__(
        self,
        *,
        n_atoms: int | float | None = None,
        alpha: float = 0.02,
        mu: float = 0.01,
        ridge: float = 1.0,
        rate: float = 0.5,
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
        self.mu = mu
        self.ridge = ridge
        self.rate = rate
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
        from_x = from_y = np.eye(len(x.atoms))
        while True:
            x.update_codes(prediction_term(from_x, y.codes, self.mu))
            y.update_codes(prediction_term(from_y, x.codes, self.mu))
            from_x = from_x + self.rate * (fit_mapping(x.codes, y.codes, self.ridge) - from_x)
            from_y = from_y + self.rate * (fit_mapping(y.codes, x.codes, self.ridge) - from_y)
            self.maps_ = [from_x, from_y]
            coupling = mapping_cost(x.codes, y.codes, self.maps_, self.ridge)
            terms = update_atoms(x, y)
            self.atoms_ = [x.atoms, y.atoms]
            yield terms | {"coupling": self.mu * coupling}

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return super().search_space(data) | {
            "mu": Range(1e-3, 1.0, log=True),
            "ridge": Range(0.01, 10.0, log=True),
            "rate": Range(0.05, 1.0, log=True),
        }
