"""What the dictionary methods share: scaling, the coding of new rows, and the stopping rule."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, NONNEGATIVE
from xmsearch.core.matcher import Matcher, Side, Training, by_side
from xmsearch.core.memo import shared
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.methods.counts import COUNT_OR_SHARE, as_shares, resolve_count, sample_count
from xmsearch.solvers.dictionary import Coder, Factorisation, joint_start
from xmsearch.solvers.lasso import SOLVERS, check_solver
from xmsearch.solvers.scaling import Scaling, fit_scaling

ALPHAS = Range(0.005, 0.3, log=True)
ALPHAS_FOR_UNSEEN, L2_FOR_UNSEEN = Range(2e-4, 0.03, log=True), Range(0.03, 1.0, log=True)
"""An unseen class is matched as a mixture of the training ones. That takes dense codes, which a ridge steadies."""
MAX_SEARCHED_ATOMS = 256


class DictionaryMatcher(Matcher):
    """A subclass writes ``_iterations``, each of which leaves the views' dictionaries in ``atoms_``."""

    converges: ClassVar[bool] = True
    least_atoms: ClassVar[int] = 50
    """The default number of atoms, unless there are many classes."""
    options: ClassVar[dict[str, tuple[Any, ...]]] = {"solver": SOLVERS, "standardise": ("auto", True, False)}
    constraints: ClassVar = {"n_atoms": COUNT_OR_SHARE, "max_iter": COUNT, "l2": NONNEGATIVE, "tol": NONNEGATIVE}

    n_atoms: int | float | None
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

    def steps(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Iterator[dict[str, float]]:
        """Yield each iteration's terms and their sum, until that changes by less than ``tol`` of itself."""
        iterations = self._iterations(self.check_training(X, Y, labels, labels_y))
        previous = None
        for number, terms in enumerate(islice(iterations, self.max_iter), 1):
            self.n_iter_ = number
            objective = sum(terms.values())
            yield {"objective": objective, **terms}
            if previous is not None and abs(previous - objective) < self.tol * previous:
                break
            previous = objective
        self._settle()

    def _iterations(self, data: Training) -> Iterator[dict[str, float]]:
        """The terms of the objective after each iteration, without end."""
        raise NotImplementedError

    def _settle(self) -> None:
        """Do whatever an iteration leaves undone until someone needs the model."""

    def saved_state(self) -> dict[str, Any]:
        self._settle()
        return super().saved_state()

    def encode(self, data: ArrayLike, view: Side) -> np.ndarray:
        """The sparse codes of new rows over their view's dictionary, with no coupling term."""
        rows, side = self.check_rows(data, view), by_side(view, 0, 1)
        self._settle()
        return _codes(rows, self.scalings_[side], self.coders_[side], self.atoms_[side]).copy()

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        if data.unseen_classes:
            return atom_space(data) | {"alpha": ALPHAS_FOR_UNSEEN, "l2": L2_FOR_UNSEEN}
        return atom_space(data) | {"alpha": ALPHAS}

    def peak_bytes(self, data: DataProfile) -> int:
        n_atoms = self._atom_count(sample_count(data), data.n_classes)
        return super().peak_bytes(data) + 64 * n_atoms * (data.x.n_samples + data.y.n_samples)

    def _atom_count(self, n_samples: int, n_classes: int) -> int:
        default = min(max(self.least_atoms, 2 * n_classes), MAX_SEARCHED_ATOMS)
        return resolve_count(self.n_atoms, n_samples, default)

    def _scale(self, data: Training) -> tuple[np.ndarray, np.ndarray]:
        (of_x, x), (of_y, y) = fit_scaling(data.X, self.standardise), fit_scaling(data.Y, self.standardise)
        self.scalings_ = [of_x, of_y]
        return x, y

    def _joint_start(self, data: Training, alpha: float) -> Factorisation:
        coder = Coder(alpha, self.l2, self.solver)
        self.coders_ = [coder, coder]
        n_atoms = self._atom_count(len(data.X), data.n_classes)
        return joint_start(*self._scale(data), n_atoms, coder, self.random_state)

    def _paired_start(self, data: Training, alpha: float) -> list[Factorisation]:
        """Each view with its part of the joint dictionary, and the codes that the pairs share."""
        joint, cut = self._joint_start(data, alpha), [data.X.shape[1]]
        halves = zip(np.hsplit(joint.rows, cut), np.hsplit(joint.atoms, cut), strict=True)
        return [Factorisation(rows, atoms, joint.coder, joint.codes) for rows, atoms in halves]


class TranslatingMatcher(DictionaryMatcher):
    """Translates a query's code by ``maps_`` into the gallery's view, so that the space depends on the direction.

    ``matching="codes"`` compares it with the gallery's codes, and ``"synthesis"`` decodes it and compares features.
    """

    options: ClassVar = {**DictionaryMatcher.options, "matching": ("synthesis", "codes")}
    as_published: ClassVar = {"l2": 1e-3, "standardise": False, "measure": "cosine"}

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


def atom_space(data: DataProfile) -> Space:
    """Dictionary sizes worth trying, as shares where the training samples are what limits them."""
    n_samples = sample_count(data)
    most = min(n_samples, MAX_SEARCHED_ATOMS)
    # Unseen classes are matched as mixtures of the training ones, which takes many atoms.
    least = min(70, 0.7 * most) if data.unseen_classes else min(48, most / 3)
    counts = Range(max(1, round(least)), most, log=True)
    return {"n_atoms": as_shares(counts, n_samples) if n_samples <= MAX_SEARCHED_ATOMS else counts}


@shared
def _codes(rows: np.ndarray, scaling: Scaling, coder: Coder, atoms: np.ndarray) -> np.ndarray:
    return coder.encode(scaling.transform(rows), atoms)
