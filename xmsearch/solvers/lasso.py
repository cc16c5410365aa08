"""Many lasso problems that share one Gram matrix: min ½ aᵀGa − cᵀa + λ‖a‖₁ for each row c of ``targets``."""

from importlib.util import find_spec

import numpy as np
from scipy.linalg import lapack

from xmsearch.errors import InputError

SOLVERS = ("auto", "batched", "spams")

_BLOCK = 2**14
_RELAX = 1.7
_MAX_STEPS = 500
_TOL = 1e-3
_RHO = 1.0
_SWITCH = 1.0
_SLACK = 1e-2


def check_solver(solver: str) -> None:
    if solver == "spams" and find_spec("spams") is None:
        raise InputError("solver 'spams' needs the package spams-bin, which is not installed; use solver 'auto'")


def lasso(
    gram: np.ndarray, targets: np.ndarray, penalty: float, *, start: np.ndarray | None = None, solver: str = "auto"
) -> np.ndarray:
    """Float32 codes, accurate enough for one step of an alternation. ``gram`` must be positive definite."""
    if solver == "spams":
        return _lars(gram, np.asarray(targets, np.float32), penalty)
    sample = _pivot(gram, targets[_probe(targets)], penalty, None, _SLACK) if start is None else start[_probe(start)]
    support = np.count_nonzero(sample) / len(sample)
    if support < _SWITCH * len(gram) ** 0.5:
        return _pivot(gram, targets, penalty, start, _SLACK).astype(np.float32)
    return _admm(gram, targets, penalty, start, sample)


def exact_lasso(gram: np.ndarray, targets: np.ndarray, penalty: float, *, solver: str = "auto") -> np.ndarray:
    """Float64 codes at the unique optimum, so that no row depends on the others."""
    if solver == "spams":
        return _lars(gram, np.asarray(targets, np.float64), penalty)
    return _pivot(gram, targets, penalty, lasso(gram, targets, penalty), 1e-9)


def _probe(rows: np.ndarray) -> slice:
    return slice(None, None, max(1, len(rows) // 8))


def _pivot(gram: np.ndarray, targets: np.ndarray, penalty: float, start: np.ndarray | None, slack: float) -> np.ndarray:
    from xmsearch.solvers.coding_loops import active_set

    codes = np.zeros(targets.shape) if start is None else np.array(start, np.float64, order="C")
    gram, targets = (np.require(array, np.float64, "CW") for array in (gram, targets))
    active_set(gram, targets, float(penalty), codes, slack * penalty)
    return codes


def _admm(
    gram: np.ndarray, targets: np.ndarray, penalty: float, start: np.ndarray | None, sample: np.ndarray
) -> np.ndarray:
    from xmsearch.solvers.coding_loops import admm_step

    rho = _RHO * penalty / float(np.abs(sample).mean())
    factor, _ = lapack.dpotrf(gram / rho + np.eye(len(gram)))
    root = lapack.dtrtri(factor)[0].astype(np.float32)
    resolvent, steepness = root @ root.T, (gram / rho).astype(np.float32)
    threshold, relax = np.float32(penalty / rho), np.float32(_RELAX)
    limit = _TOL * float(np.square(sample).mean()) * _TOL
    codes = np.zeros(targets.shape, np.float32) if start is None else np.array(start, np.float32, order="C")
    height = max(64, _BLOCK // len(gram))
    for top in range(0, len(codes), height):
        block = codes[top : top + height]
        scaled = np.multiply(targets[top : top + height], 1 / rho, dtype=np.float32, order="C")
        dual = np.clip(scaled - block @ steepness, -threshold, threshold)
        state = block + dual
        reflected = state - 2 * np.clip(state, -threshold, threshold)
        offset, product = scaled @ resolvent, np.empty_like(state)
        flat = [array.reshape(-1) for array in (state, reflected, product, offset)]
        for _ in range(_MAX_STEPS):
            np.dot(reflected, resolvent, out=product)
            if admm_step(*flat, threshold, relax) <= limit * state.size:
                break
        block[:] = state - np.clip(state, -threshold, threshold)
    return codes


def _lars(gram: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    import spams

    # SPAMS wants the signals too, but only to stop when their residual is used up: these never are.
    signals = np.full(targets.shape, 1e6, targets.dtype).T
    gram, products = np.asfortranarray(gram, targets.dtype), np.asfortranarray(targets.T)
    return spams.lasso(signals, Q=gram, q=products, lambda1=float(penalty), mode=2, numThreads=1).T.toarray()
