"""The lasso in which a class switches an atom on or off for all its samples together."""

import numpy as np

from xmsearch.solvers.cca import inverse_root
from xmsearch.solvers.coupling import Classes

_MAX_STEPS = 500
_RELAXATION = 1.7


def group_norms(codes: np.ndarray, classes: Classes) -> np.ndarray:
    """Classes × atoms: the length of an atom's coefficients over a class."""
    return np.sqrt(classes.sums(np.square(codes)))


def group_lasso(
    gram: np.ndarray, targets: np.ndarray, penalty: float, classes: Classes, *, start: np.ndarray, tol: float = 1e-3
) -> np.ndarray:
    """Minimise Σᵢ (½ aᵢᵀGaᵢ − cᵢᵀaᵢ) + λ Σ ``group_norms`` by over-relaxed ADMM, in the precision of ``targets``."""
    norms = group_norms(start, classes)
    threshold = float(norms[norms > 0].mean()) / 2.5 if norms.any() else penalty
    rho = penalty / threshold
    root = inverse_root(gram / rho + np.eye(len(gram)))
    resolvent = (root @ root.T).astype(targets.dtype)

    def project(rows: np.ndarray) -> np.ndarray:
        return rows * (threshold / np.maximum(group_norms(rows, classes), threshold))[classes.labels]

    offset = targets @ resolvent / rho
    state = start + project((targets - start @ gram.astype(targets.dtype)) / rho)
    for _ in range(_MAX_STEPS):
        dual = project(state)
        codes = state - dual
        gap = (codes - dual) @ resolvent + offset - codes
        state += _RELAXATION * gap
        if np.vdot(gap, gap) <= tol**2 * np.vdot(state, state):
            break
    return state - project(state)
