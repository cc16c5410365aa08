"""What the dictionary methods share: scaling, the coding of new rows, and the stopping rule."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, NONNEGATIVE
from xmsearch.core.matcher import Matcher, Side, Training, by_side
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.solvers.dictionary import Coder, Factorisation, joint_start
from xmsearch.solvers.lasso import SOLVERS, check_solver
from xmsearch.solvers.scaling import fit_scaling

ALPHAS = Range(0.002, 0.2, log=True)


class DictionaryMatcher(Matcher):
    """A subclass's ``fit`` leaves a dictionary and a coder for each view in ``atoms_`` and ``coders_``."""

    options: ClassVar[dict[str, tuple[Any, ...]]] = {"solver": SOLVERS, "standardise": ("auto", True, False)}
    constraints: ClassVar = {"n_atoms": COUNT, "max_iter": COUNT, "l2": NONNEGATIVE, "tol": NONNEGATIVE}

    n_atoms: int
    l2: float
    max_iter: int
    tol: float
    solver: str
    standardise: bool | str
    random_state: int | None
    atoms_: list[np.ndarray]
    coders_: list[Coder]

    def check_params(self) -> None:
        super().check_params()
        check_solver(self.solver)

    def encode(self, data: ArrayLike, view: Side) -> np.ndarray:
        """The sparse codes of new rows over their view's dictionary, with no coupling term."""
        rows, side = self.check_rows(data, view), by_side(view, 0, 1)
        return self.coders_[side].encode(self.scalings_[side].transform(rows), self.atoms_[side])

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return {"n_atoms": Range(32, 256, log=True), "alpha": ALPHAS}

    def peak_bytes(self, data: DataProfile) -> int:
        return super().peak_bytes(data) + 64 * self.n_atoms * (data.x.n_samples + data.y.n_samples)

    def _scale(self, data: Training) -> tuple[np.ndarray, np.ndarray]:
        (of_x, x), (of_y, y) = fit_scaling(data.X, self.standardise), fit_scaling(data.Y, self.standardise)
        self.scalings_ = [of_x, of_y]
        return x, y

    def _joint_start(self, data: Training, alpha: float) -> Factorisation:
        coder = Coder(alpha, self.l2, self.solver)
        self.coders_ = [coder, coder]
        return joint_start(*self._scale(data), self.n_atoms, coder, self.random_state)

    def _paired_start(self, data: Training, alpha: float) -> list[Factorisation]:
        """Each view with its part of the joint dictionary, and the codes that the pairs share."""
        joint, cut = self._joint_start(data, alpha), [data.X.shape[1]]
        halves = zip(np.hsplit(joint.rows, cut), np.hsplit(joint.atoms, cut), strict=True)
        return [Factorisation(rows, atoms, joint.coder, joint.codes) for rows, atoms in halves]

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


class TranslatingMatcher(DictionaryMatcher):
    """Translates a query's code by ``maps_`` into the gallery's view, so that the space depends on the direction.

    ``matching="codes"`` compares it with the gallery's codes, and ``"synthesis"`` decodes it and compares features.
    """

    options: ClassVar = {**DictionaryMatcher.options, "matching": ("synthesis", "codes")}
    as_published: ClassVar = {"standardise": False, "measure": "cosine"}

    matching: str
    maps_: list[np.ndarray]

    def embed_for(self, data: ArrayLike, view: Side, query: Side) -> np.ndarray:
        gallery = by_side(query, 1, 0)
        if view == query:
            translated = self.encode(data, view) @ self.maps_[1 - gallery]
            return translated if self.matching == "codes" else translated @ self.atoms_[gallery]
        if self.matching == "codes":
            return self.encode(data, view)
        rows = self.check_rows(data, view)
        return self.scalings_[gallery].transform(rows)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        return super().search_space(data) | {"matching": Choice(cls.options["matching"])}


def update_atoms(*views: Factorisation) -> dict[str, float]:
    """Sweep over each view's atoms, and return the terms that every method's objective has."""
    return {
        "reconstruction": sum(view.update_atoms() for view in views),
        "sparsity": sum(view.sparsity() for view in views),
    }
