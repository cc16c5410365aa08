"""Dictionary learning. Samples, codes and atoms are all rows: X ≈ A D."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xmsearch.core.measures import unit_rows
from xmsearch.solvers.lasso import exact_lasso, lasso

START_SWEEPS = 5


@dataclass(frozen=True)
class Coder:
    """Minimises ‖x − aD‖² + α‖a‖₁ + ``l2``‖a‖² over the code a."""

    alpha: float
    l2: float
    solver: str

    def gram(self, atoms: np.ndarray) -> np.ndarray:
        # The floor keeps the optimum unique when atoms are dependent.
        return atoms @ atoms.T + max(self.l2, 1e-6) * np.eye(len(atoms))

    def encode(self, rows: np.ndarray, atoms: np.ndarray) -> np.ndarray:
        """The exact codes of new rows."""
        return exact_lasso(self.gram(atoms), rows @ atoms.T, self.alpha / 2, solver=self.solver)


class Quadratic(NamedTuple):
    """A coupling term, Σᵢ aᵢ ``gram`` aᵢᵀ − 2 aᵢ · ``targets``[i], added to the coding problem."""

    gram: np.ndarray
    targets: np.ndarray


def prediction_term(mapping: np.ndarray, wanted: np.ndarray, weight: float) -> Quadratic:
    """``weight`` ‖``wanted`` − A ``mapping``‖² as a term in A."""
    return Quadratic(weight * mapping @ mapping.T, wanted @ (weight * mapping.T).astype(wanted.dtype))


def misfit(source: np.ndarray, mapping: np.ndarray, wanted: np.ndarray) -> float:
    """‖``wanted`` − ``source`` ``mapping``‖²."""
    return float(np.square(wanted - source @ mapping.astype(source.dtype)).sum())


def mapping_cost(x: np.ndarray, y: np.ndarray, maps: list[np.ndarray], ridge: float) -> float:
    """What ``fit_mapping`` minimises, summed over the maps from x to y and back."""
    return misfit(x, maps[0], y) + misfit(y, maps[1], x) + ridge * float(np.square(maps).sum())


def fit_mapping(source: np.ndarray, wanted: np.ndarray, ridge: float) -> np.ndarray:
    """The W that minimises ``misfit`` + ``ridge``‖W‖²."""
    source = source.astype(np.float64)
    return np.linalg.solve(source.T @ source + ridge * np.eye(source.shape[1]), source.T @ wanted)


class Factorisation:
    """One view's rows while their atoms and codes are learned."""

    def __init__(self, rows: np.ndarray, atoms: np.ndarray, coder: Coder, codes: np.ndarray | None = None) -> None:
        self.rows, self.atoms, self.coder = rows, np.array(atoms, np.float64, order="C"), coder
        self._energy = float(np.einsum("ij,ij->i", rows, rows).sum(dtype=np.float64))
        self.codes = self._solve(None, None) if codes is None else codes

    def _solve(self, coupling: Quadratic | None, start: np.ndarray | None) -> np.ndarray:
        gram, targets = self.problem(coupling)
        return lasso(gram, targets, self.coder.alpha / 2, start=start, solver=self.coder.solver)

    def problem(self, coupling: Quadratic | None) -> Quadratic:
        """The smooth part of the coding problem."""
        gram, targets = self.coder.gram(self.atoms), self.rows @ self.atoms.T.astype(np.float32)
        if coupling is not None:
            gram += coupling.gram
            targets += coupling.targets
        return Quadratic(gram, targets)

    def update_codes(self, coupling: Quadratic | None = None) -> None:
        self.codes = self._solve(coupling, self.codes)

    def uncoupled_codes(self) -> np.ndarray:
        """The codes that the rows would get as new samples."""
        return self._solve(None, self.codes)

    def update_atoms(self) -> float:
        """One sweep over the atoms, each kept within the unit ball. Returns ‖X − AD‖² after it."""
        from xmsearch.solvers.coding_loops import sweep_atoms

        usage, pull = (self.codes.T @ self.codes).astype(np.float64), (self.codes.T @ self.rows).astype(np.float64)
        self.atoms = self.atoms.copy()  # a model may hold the last step's
        sweep_atoms(self.atoms, usage, pull)
        return max(0.0, self._energy + float(np.vdot(usage @ self.atoms - 2 * pull, self.atoms)))

    def sparsity(self) -> float:
        """α‖A‖₁."""
        return self.coder.alpha * float(np.abs(self.codes).sum())


def joint_start(x: np.ndarray, y: np.ndarray, n_atoms: int, coder: Coder, seed: int | None) -> Factorisation:
    """A dictionary learned on the stacked pairs, from a random choice of them. There are no more atoms than pairs."""
    rng = np.random.default_rng(seed)
    stacked = np.hstack([x, y])
    chosen = unit_rows(stacked[rng.permutation(len(stacked))[:n_atoms]])
    # The noise parts equal samples, and lets the seed matter when every pair is chosen.
    joint = Factorisation(stacked, unit_rows(chosen + 0.01 * unit_rows(rng.standard_normal(chosen.shape))), coder)
    joint.update_atoms()
    for _ in range(START_SWEEPS - 1):
        joint.update_codes()
        joint.update_atoms()
    return joint
