"""Collective matrix factorisation, tied to a linear map of each view."""

from collections.abc import Iterator, Sequence

import numpy as np


def factorise(
    views: Sequence[np.ndarray], shares: Sequence[float], latent: np.ndarray, *, mu: float, gamma: float
) -> Iterator[tuple[list[np.ndarray], float]]:
    """Minimise Σ_views (share ‖Z − VU‖² + μ‖V − ZP‖² + γ‖U‖² + γ‖P‖²) + γ‖V‖², starting from V = ``latent``.

    Each round solves exactly for every U and P and then for V, and yields the P's and the objective. It never ends.
    The columns of each view Z must be orthogonal, as principal coordinates are.
    """
    identity = np.eye(latent.shape[1])
    squares = [np.square(rows).sum(axis=0) for rows in views]
    while True:
        gram = latent.T @ latent
        maps, constant = [], 0.0
        # In V the objective is tr(V · curvature · Vᵀ) − 2 tr(Vᵀ · pull) + constant.
        curvature, pull = (len(views) * mu + gamma) * identity, np.zeros(latent.shape)
        for rows, column_squares, share in zip(views, squares, shares, strict=True):
            cross = rows.T @ latent
            factor = np.linalg.solve(share * gram + gamma * identity, share * cross.T)
            maps.append(cross / (column_squares + gamma / mu)[:, None])
            curvature += share * factor @ factor.T
            pull += rows @ (share * factor.T + mu * maps[-1])
            constant += share * column_squares.sum() + gamma * np.square(factor).sum()
            constant += (mu * column_squares + gamma) @ np.square(maps[-1]).sum(axis=1)
        latent = pull @ np.linalg.inv(curvature)
        yield maps, float(constant - np.vdot(latent, pull))
