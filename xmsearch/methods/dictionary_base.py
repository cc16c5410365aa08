"""What the dictionary methods share: scaling, the coding of new rows, and the stopping rule."""

from collections.abc import Iterator
from itertools import islice
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.errors import InputError
from xmsearch.methods.base import Matcher, Side, Training, by_side
from xmsearch.solvers.dictionary import Coder
from xmsearch.solvers.lasso import SOLVERS, check_solver
from xmsearch.solvers.scaling import fit_scaling


class DictionaryMatcher(Matcher):
    """A subclass's ``fit`` leaves a dictionary and a coder for each view in ``atoms_`` and ``coders_``."""

    options: ClassVar[dict[str, tuple[Any, ...]]] = {"solver": SOLVERS, "standardise": ("auto", True, False)}
    counts: ClassVar[tuple[str, ...]] = ("n_atoms", "max_iter")
    """Parameters that are whole numbers from 1."""
    positive: ClassVar[tuple[str, ...]] = ("alpha",)
    nonnegative: ClassVar[tuple[str, ...]] = ("l2", "tol")

    max_iter: int
    tol: float
    solver: str
    standardise: bool | str
    atoms_: list[np.ndarray]
    coders_: list[Coder]

    def check_params(self) -> None:
        super().check_params()
        check_solver(self.solver)
        for names, kind, lowest, wanted in (
            (self.counts, Integral, 1, "a whole number from 1"),
            (self.positive, Real, 1e-12, "a positive number"),
            (self.nonnegative, Real, 0, "a number from 0"),
        ):
            for name in names:
                value: Any = getattr(self, name)
                if not (isinstance(value, kind) and lowest <= value < np.inf):
                    raise InputError(f"{name} must be {wanted}, not {value!r}")

    def encode(self, data: ArrayLike, view: Side) -> np.ndarray:
        """The sparse codes of new rows over their view's dictionary, with no coupling term."""
        rows, side = self.check_rows(data, view), by_side(view, 0, 1)
        return self.coders_[side].encode(self.scalings_[side].transform(rows), self.atoms_[side])

    def _scale(self, data: Training) -> tuple[np.ndarray, np.ndarray]:
        (of_x, x), (of_y, y) = fit_scaling(data.X, self.standardise), fit_scaling(data.Y, self.standardise)
        self.scalings_ = [of_x, of_y]
        return x, y

    def _converge(self, iterations: Iterator[dict[str, float]]) -> None:
        """Record each iteration's terms and their sum, until that changes by less than ``tol`` of itself."""
        self.history_: dict[str, list[float]] = {"objective": []}
        objective = self.history_["objective"]
        for terms in islice(iterations, self.max_iter):
            for name, value in {"objective": sum(terms.values()), **terms}.items():
                self.history_.setdefault(name, []).append(value)
            if len(objective) > 1 and abs(objective[-2] - objective[-1]) < self.tol * objective[-2]:
                break
        self.n_iter_ = len(objective)
