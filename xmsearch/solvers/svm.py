"""One-vs-rest linear SVMs with the squared hinge loss, by Newton's method in the primal (Keerthi & DeCoste, 2005)."""

import numpy as np
from scipy.linalg.lapack import dposv

MAX_STEPS = 100


def linear_svm(rows: np.ndarray, labels: np.ndarray, n_classes: int, *, C: float = 1.0) -> np.ndarray:
    """(Features + 1) × classes: each class's w, the intercept last, that minimises ½‖w‖² + C Σ max(0, 1 − t wᵀ[x; 1])².

    The loss is quadratic while the same samples violate the margin, so the exact minimum is reached in a few steps.
    """
    design = np.column_stack([rows, np.ones(len(rows))])
    basis = None
    if design.shape[1] > len(design):  # the solution lies in the span of the samples
        basis = np.linalg.qr(design.T)[0]
        design = design @ basis
    signs = np.where(np.arange(n_classes)[:, None] == labels, 1.0, -1.0)
    ridge = np.eye(design.shape[1]) / (2 * C)
    # At w = 0 every sample violates every margin, so the classes share their first step.
    weights = np.linalg.solve(design.T @ design + ridge, (signs @ design).T).T
    slack = 1 - signs * (weights @ design.T)
    open_classes = np.arange(n_classes)
    for _ in range(MAX_STEPS):
        active, open_signs = slack > 0, signs[open_classes]
        goal = np.array([_least_squares(design, *pair, ridge) for pair in zip(open_signs, active, strict=True)])
        goal_slack = 1 - open_signs * (goal @ design.T)
        unsettled = np.where(active, -goal_slack, goal_slack).max(axis=1) > 1e-9
        start = weights[open_classes]
        step = np.where(unsettled[:, None], _backtrack(start, slack, goal, goal_slack, C), 1)
        weights[open_classes] = start + step * (goal - start)
        slack, open_classes = (slack + step * (goal_slack - slack))[unsettled], open_classes[unsettled]
        if not open_classes.size:
            break
    return weights.T if basis is None else basis @ weights.T


def _least_squares(design: np.ndarray, signs: np.ndarray, active: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    rows = design.compress(active, axis=0)
    return dposv(rows.T @ rows + ridge, signs[active] @ rows)[1]


def _backtrack(start: np.ndarray, slack: np.ndarray, goal: np.ndarray, goal_slack: np.ndarray, C: float) -> np.ndarray:
    """Classes × 1: the longest of the steps 1, ½, ¼, … that lowers the objective."""

    def objective(weights: np.ndarray, slack: np.ndarray) -> np.ndarray:
        violation = np.maximum(slack, 0)
        return np.vecdot(weights, weights) / 2 + C * np.vecdot(violation, violation)

    step = np.ones((len(start), 1))
    before, after = objective(start, slack), objective(goal, goal_slack)
    while (worse := after > before * (1 + 1e-12)).any():
        step[worse] /= 2
        after = objective(start + step * (goal - start), slack + step * (goal_slack - slack))
    return step
