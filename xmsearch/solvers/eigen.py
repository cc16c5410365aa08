"""The few leading eigenvectors and singular vectors that subspace methods keep."""

import numpy as np
import scipy.linalg


def upper_eigh(a: np.ndarray, b: np.ndarray | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """As ``scipy.linalg.eigh``, which ends with the largest. Only the last ``count`` are sure to be there."""
    n = len(a)
    subset = (n - count, n - 1) if 6 * count < n else None  # beyond this, finding all of them is quicker
    values, vectors = scipy.linalg.eigh(a, b, subset_by_index=subset, check_finite=False)
    if len(values) < min(count, n):  # LAPACK's bisection can come up short among equal eigenvalues
        return scipy.linalg.eigh(a, b, check_finite=False)
    return values, vectors


def leading_eigh(a: np.ndarray, b: np.ndarray | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to ``count`` solutions of A v = λ B v with vᵀB v = 1, largest λ first.

    Those whose λ is not positive are dropped, since rounding errors choose them. If none is left, a zero stands in.
    """
    values, vectors = upper_eigh(a, b, count)
    live = np.flatnonzero(values > 1e-11 * max(values[-1], 0))[::-1][:count]
    if not live.size:
        return np.zeros(1), np.zeros((len(a), 1))
    return values[live], fix_signs(vectors[:, live])


def leading_svd(a: np.ndarray, b: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """U, s and V of AᵀB, for up to ``count`` singular values that are not 0."""
    if a.shape[1] < b.shape[1]:
        return leading_svd(b, a, count)[::-1]
    basis = np.linalg.qr(b.T)[0] if 2 * len(b) < b.shape[1] else None
    product = a.T @ (b if basis is None else b @ basis)
    squares, right = leading_eigh(product.T @ product, None, count)
    values = np.sqrt(squares)
    if basis is not None:  # signs that were fixed in that basis would follow the order of B's rows
        right = right * _signs(basis @ right)
    return product @ right / np.where(values > 0, values, 1), values, right if basis is None else basis @ right


def fix_signs(vectors: np.ndarray) -> np.ndarray:
    """Make each column's largest entry positive, in place: LAPACK builds disagree on signs."""
    vectors *= _signs(vectors)
    return vectors


def _signs(vectors: np.ndarray) -> np.ndarray:
    return np.where(vectors.max(axis=0) >= -vectors.min(axis=0), 1, -1)
