"""Many lasso problems that share one Gram matrix: min ½ aᵀGa − cᵀa + λ‖a‖₁ for each row c of ``targets``."""

from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from xmsearch.core.blocks import row_blocks
from xmsearch.core.errors import InputError
from xmsearch.solvers.cca import inverse_root

SOLVERS = ("auto", "batched", "spams")

_BLOCK = 2**14
"""Code entries solved at once, so that a block's arrays stay in cache."""
_PROBES = 8
"""Rows from which the density of the codes is judged."""
_MAX_STEPS = 500
_TOLERANCE = 1e-3
"""ADMM's residual, relative to the codes."""
_SLACK = 1e-2
"""By how much of λ the active-set method lets an unused atom violate optimality during training."""

BlockSolver = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From some rows' targets and starting codes to their codes."""


def check_solver(solver: str) -> None:
    if solver == "spams" and find_spec("spams") is None:
        raise InputError("solver 'spams' needs the package spams-bin, which is not installed; use solver 'auto'")


def lasso(
    gram: np.ndarray, targets: np.ndarray, penalty: float, *, start: np.ndarray | None = None, solver: str = "auto"
) -> np.ndarray:
    """Float32 codes, accurate enough for one step of an alternation. ``gram`` must be positive definite.

    The active-set method's work grows with the cube of a code's non-zeros and ADMM's with the square of the atoms,
    so a few rows' density decides between them.
    """
    if solver == "spams":
        return _lars(gram, np.asarray(targets, np.float32), penalty)
    solve = _active_set(gram, penalty, _SLACK)
    probes = slice(None, None, max(1, len(targets) // _PROBES))
    if start is None:
        start = np.zeros(targets.shape, np.float32)
        start[probes] = solve(targets[probes], start[probes])
    sample = start[probes]
    if np.count_nonzero(sample) > len(sample) * (5 + len(gram) / 5):
        solve = _admm(gram, penalty, sample)
    return _by_blocks(solve, targets, start, np.float32)


def exact_lasso(gram: np.ndarray, targets: np.ndarray, penalty: float, *, solver: str = "auto") -> np.ndarray:
    """Float64 codes at the unique optimum, so that no row depends on the others."""
    if solver == "spams":
        return _lars(gram, np.asarray(targets, np.float64), penalty)
    return _by_blocks(_active_set(gram, penalty, 1e-9), targets, lasso(gram, targets, penalty), np.float64)


def _by_blocks(solve: BlockSolver, targets: np.ndarray, start: np.ndarray, dtype: type) -> np.ndarray:
    codes: np.ndarray = np.empty(targets.shape, dtype)
    for block in row_blocks(len(targets), targets.shape[1], max(_BLOCK, 96 * targets.shape[1])):
        codes[block] = solve(targets[block], start[block])
    return codes


def _active_set(gram: np.ndarray, penalty: float, slack: float) -> BlockSolver:
    from xmsearch.solvers.coding_loops import active_set

    gram = np.require(gram, np.float64, ["C", "W"])

    def solve(targets: np.ndarray, start: np.ndarray) -> np.ndarray:
        codes = start.astype(np.float64, order="C")
        active_set(gram, targets.astype(np.float64, order="C"), float(penalty), codes, float(slack * penalty))
        return codes

    return solve


def _admm(gram: np.ndarray, penalty: float, sample: np.ndarray) -> BlockSolver:
    """Over-relaxed ADMM on one array, the code plus the scaled dual. ``sample`` holds some typical codes."""
    from xmsearch.solvers.coding_loops import admm_step

    # The fewest steps were measured with the threshold λ/ρ at about half a non-zero's size where G is nearly singular,
    # and with ρ larger by half the harmonic mean of G's eigenvalues where it is not.
    rho, identity = 1.75 * penalty / float(np.abs(sample[sample != 0]).mean()), np.eye(len(gram))
    rho += 0.5 * len(gram) / float(np.square(inverse_root(gram + 0.01 * rho * identity)).sum())
    threshold = np.float32(penalty / rho)
    root = inverse_root(gram / rho + identity).astype(np.float32)
    resolvent, curvature = root @ root.T, (gram / rho).astype(np.float32)
    limit = _TOLERANCE**2 * float(np.square(sample).mean())

    def solve(targets: np.ndarray, start: np.ndarray) -> np.ndarray:
        scaled, start = np.divide(targets, rho, dtype=np.float32, order="C"), np.ascontiguousarray(start, np.float32)
        state = start + (scaled - start @ curvature).clip(-threshold, threshold)
        reflected = state - 2 * state.clip(-threshold, threshold)
        offset, product = scaled @ resolvent, np.empty_like(state)
        flat = [array.reshape(-1) for array in (state, reflected, product, offset)]
        for _ in range(_MAX_STEPS):
            np.dot(reflected, resolvent, out=product)
            if admm_step(*flat, threshold) <= limit * state.size:
                break
        return state - state.clip(-threshold, threshold)

    return solve


def _lars(gram: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    import spams

    # SPAMS wants the signals too, but only to stop when their residual is used up: these never are.
    signals = np.full(targets.shape, 1e6, targets.dtype).T
    gram, products = np.asfortranarray(gram, targets.dtype), np.asfortranarray(targets.T)
    return spams.lasso(signals, Q=gram, q=products, lambda1=float(penalty), mode=2, numThreads=1).T.toarray()
