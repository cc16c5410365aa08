"""The compiled inner loops of sparse coding. Importing this module imports Numba, so callers defer it.

Each loop is compiled for one set of types only, because a fresh installation pays for every compilation.
"""

import numpy as np

from xmsearch.solvers.compiling import compiled

_RELAXATION = np.float32(1.7)


@compiled(fastmath=True)
def admm_step(
    state: np.ndarray, reflected: np.ndarray, product: np.ndarray, offset: np.ndarray, threshold: np.float32
) -> np.float32:
    """All of an ADMM step but its matrix product, in one pass over flat arrays. Returns the squared residual."""
    residual = np.float32(0)
    for i in range(state.size):
        v = state[i]
        gap = product[i] + offset[i] - (v - min(max(v, -threshold), threshold))
        v += _RELAXATION * gap
        dual = min(max(v, -threshold), threshold)
        state[i], reflected[i] = v, v - dual - dual
        residual += gap * gap
    return residual


@compiled(fastmath=True)
def active_set(gram: np.ndarray, targets: np.ndarray, penalty: float, codes: np.ndarray, slack: float) -> None:
    """Solve each row's lasso in place, from the support and signs that ``codes`` holds.

    ``goal`` is the minimiser over the support with its signs fixed, kept up to date with the inverse of the support's
    Gram matrix. The code walks towards it, and an atom that reaches zero on the way leaves. On arrival the atom that
    most violates optimality joins, until none does by more than ``slack``. Every move lowers the objective.
    """
    n_atoms = len(gram)
    inverse = np.empty((n_atoms, n_atoms))
    support = np.empty(n_atoms, np.uint64)
    sign, value, goal = np.empty(n_atoms), np.empty(n_atoms), np.empty(n_atoms)
    pivot, slope = np.empty(n_atoms), np.empty(n_atoms)
    for row in range(len(codes)):
        size = scanned = 0
        for _ in range(50 * n_atoms):
            while scanned < n_atoms and codes[row, scanned] == 0:
                scanned += 1
            leaving, joining, start, direction = -1, scanned, 0.0, 0.0
            if scanned < n_atoms:
                start = direction = codes[row, scanned]
                codes[row, scanned] = 0
                scanned += 1
            else:
                step = 1.0
                for i in range(size):
                    if goal[i] * sign[i] < 0 and value[i] / (value[i] - goal[i]) <= step:
                        leaving, step = i, value[i] / (value[i] - goal[i])
                for i in range(size):
                    value[i] += step * (goal[i] - value[i])
                if leaving < 0:
                    for k in range(n_atoms):
                        slope[k] = targets[row, k]
                    for i in range(0, size - 3, 4):  # four atoms a pass: the stores are what costs
                        a, b, c, d = support[i], support[i + 1], support[i + 2], support[i + 3]
                        va, vb, vc, vd = value[i], value[i + 1], value[i + 2], value[i + 3]
                        for k in range(n_atoms):
                            slope[k] -= va * gram[a, k] + vb * gram[b, k] + vc * gram[c, k] + vd * gram[d, k]
                    for i in range(size - size % 4, size):
                        atom, weight = support[i], value[i]
                        for k in range(n_atoms):
                            slope[k] -= weight * gram[atom, k]
                    for i in range(size):
                        slope[support[i]] = 0
                    steepest = penalty + slack
                    for k in range(n_atoms):
                        if abs(slope[k]) > steepest:
                            joining, steepest = k, abs(slope[k])
                    if joining == n_atoms:
                        break
                    direction = slope[joining]

            if leaving < 0:
                sign[size] = 1.0 if direction > 0 else -1.0
                schur, shift = gram[joining, joining], targets[row, joining] - penalty * sign[size]
                for i in range(size):
                    slope[i] = gram[joining, support[i]]
                for i in range(size):
                    total = 0.0
                    for k in range(size):
                        total += inverse[i, k] * slope[k]
                    pivot[i] = total
                    schur -= total * slope[i]
                    shift -= goal[i] * slope[i]
                support[size], value[size], goal[size], pivot[size] = joining, start, 0.0, -1.0
                size += 1
                for i in range(size):
                    inverse[size - 1, i] = inverse[i, size - 1] = 0.0
                scale = 1 / schur
            else:
                for i in range(size):
                    pivot[i] = inverse[leaving, i]
                scale, shift = -1 / pivot[leaving], -goal[leaving]
            for i in range(size):
                weight = scale * pivot[i]
                goal[i] -= shift * weight
                for k in range(size):
                    inverse[i, k] += weight * pivot[k]
            if leaving >= 0:
                size -= 1
                support[leaving], sign[leaving] = support[size], sign[size]
                value[leaving], goal[leaving] = value[size], goal[size]
                for i in range(size):
                    inverse[leaving, i] = inverse[i, leaving] = inverse[size, i]
                inverse[leaving, leaving] = inverse[size, size]
        for i in range(size):
            codes[row, support[i]] = value[i]


@compiled(fastmath=True)
def sweep_atoms(atoms: np.ndarray, usage: np.ndarray, pull: np.ndarray) -> None:
    """Minimise over each atom in turn within the unit ball, in place, given AᵀA and AᵀX. Unused atoms stay."""
    n_atoms, n_features = atoms.shape
    move = np.empty(n_features)
    for k in range(n_atoms):
        if usage[k, k] < 1e-12:
            continue
        for f in range(n_features):
            move[f] = pull[k, f]
        for other in range(n_atoms):
            weight = usage[k, other]
            if other != k and weight != 0:
                for f in range(n_features):
                    move[f] -= weight * atoms[other, f]
        length = 0.0
        for f in range(n_features):
            length += move[f] * move[f]
        scale = 1 / max(usage[k, k], np.sqrt(length))
        for f in range(n_features):
            atoms[k, f] = scale * move[f]
