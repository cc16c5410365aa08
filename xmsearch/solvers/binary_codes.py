"""Binary codes whose inner products predict which rows share a class."""

import numpy as np
from scipy.special import expit


def random_codes(n_rows: int, n_bits: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice([-1.0, 1.0], (n_rows, n_bits))


def update_codes(codes: np.ndarray, others: np.ndarray, similar: np.ndarray, scale: float) -> float:
    """Raise the likelihood of ``similar`` under P = sigmoid(scale × codes · othersᵀ / bits), in place, bit by bit.

    Each bit maximises a quadratic lower bound, so the likelihood never falls. Returns the mean log loss afterwards.
    """
    slope = scale / codes.shape[1]
    threshold = len(others) * slope / 4  # from the sigmoid's steepest slope, ¼
    threshold += 1e-9  # exact ties are common, and rounding must not settle them
    logits = slope * (codes @ others.T)
    errors = similar - expit(logits)
    for bit in range(codes.shape[1]):
        flipped = np.flatnonzero(codes[:, bit] * (errors @ others[:, bit]) < -threshold)
        codes[flipped, bit] *= -1
        logits[flipped] += 2 * slope * np.outer(codes[flipped, bit], others[:, bit])
        errors[flipped] = similar[flipped] - expit(logits[flipped])
    return float(np.mean(np.logaddexp(0, logits) - similar * logits))
