"""Preprocessing that keeps sparse rows sparse, and the truncated SVD that ends it.

The mean row is never subtracted from the rows, only from their products. So the result is that of dense PCA, and
the memory is that of the non-zero values and the components.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import linalg
from scipy.sparse import csr_array

from xmsearch.core.blocks import row_blocks
from xmsearch.core.hashing import digest
from xmsearch.core.memo import Memo
from xmsearch.features.preprocessing import inverse_frequencies
from xmsearch.solvers.eigen import fix_signs

COMPONENTS = 1000
"""Kept unless ``pca`` says otherwise."""
FEW_COMPONENTS = 128
"""A ``pca`` up to this is cut from one decomposition, and one up to ``COMPONENTS`` from another."""
EXACT_UP_TO = 3000
"""With no more rows, or no more columns, than this the decomposition is exact. Beyond, it is randomised."""
MOST_COLUMNS = 50_000
"""A randomised decomposition stores columns × components numbers, so it takes only the columns that vary most."""
POWER_ITERATIONS = 2

_LEARNED = Memo(400 * 2**20)
"""Room for two views' largest SVDs. In a worker's own memo, the far cheaper dense rows would push them out."""


@dataclass(frozen=True, eq=False)
class Reduction:
    """What was learned from sparse training rows."""

    sqrt: bool
    unit: bool
    columns: np.ndarray
    """The columns that are not all zero in training, ascending. The arrays below have a place for each."""
    idf: np.ndarray | None
    unseen_idf: float
    """The weight of every other column, which still counts in a row's length."""
    scale: np.ndarray
    basis: csr_array | None = None
    """With ``weights``, the axes are ``basis.T @ weights``: far smaller than their product where rows are few."""
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None

    def weigh(self, rows: Any) -> csr_array:
        """The rows after every step but the SVD, in ``columns`` alone."""
        rows = canonical(rows)
        places = np.minimum(np.searchsorted(self.columns, rows.indices), len(self.columns) - 1)
        known = self.columns[places] == rows.indices
        owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        values = np.copysign(np.sqrt(np.abs(rows.data)), rows.data) if self.sqrt else rows.data
        if self.idf is not None:
            values = values * np.where(known, self.idf[places], self.unseen_idf)
        if self.unit:
            values = values / np.sqrt(np.bincount(owners, np.square(values)))[owners]
        values = values / self.scale[places]
        return csr_array((values[known], (owners[known], places[known])), shape=(rows.shape[0], len(self.columns)))

    def project(self, weighed: csr_array) -> np.ndarray:
        assert self.weights is not None
        projected = np.empty((weighed.shape[0], self.weights.shape[1]))
        for block in row_blocks(len(projected), max(self.weights.shape[1], EXACT_UP_TO)):
            if self.basis is None:
                projected[block] = weighed[block].astype(self.weights.dtype) @ self.weights
            else:
                projected[block] = (self.basis @ weighed[block].T).toarray().T @ self.weights
        projected -= self.offset
        return projected

    def transform(self, rows: Any) -> np.ndarray:
        return self.project(self.weigh(rows))


def canonical(rows: Any) -> csr_array:
    """A float64 copy that holds each non-zero value once, in order, and nothing else."""
    rows = csr_array(rows, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows


def reduce(rows: Any, switches: dict[str, bool], pca: int | float | None) -> tuple[Reduction, np.ndarray]:
    """Learn the steps and the SVD from these training rows, and return those rows after them too."""
    wanted = int(pca) if isinstance(pca, int | np.integer) else COMPONENTS
    computed = FEW_COMPONENTS if wanted <= FEW_COMPONENTS else max(wanted, COMPONENTS)
    rows = canonical(rows)
    switches = switches | {"unit": switches["unit"] or switches["tfidf"]}
    key = digest(rows.data, rows.indices, rows.indptr, computed, switches)
    reduction, shares = _LEARNED.get(key, lambda: _learn(rows, computed, **switches))
    if isinstance(pca, float):
        wanted = int(shares.cumsum().searchsorted(pca)) + 1
    if wanted < len(shares):
        assert reduction.weights is not None and reduction.offset is not None
        reduction = replace(reduction, weights=reduction.weights[:, :wanted].copy(), offset=reduction.offset[:wanted])
    return reduction, reduction.transform(rows)


def _learn(
    rows: csr_array, count: int, *, sqrt: bool, tfidf: bool, unit: bool, standardize: bool
) -> tuple[Reduction, np.ndarray]:
    """Also each component's share of the variance."""
    n = rows.shape[0]
    columns, counts = np.unique(rows.indices if rows.nnz else [0], return_counts=True)
    idf = inverse_frequencies(counts, n) if tfidf else None
    steps = Reduction(sqrt, unit, columns, idf, float(inverse_frequencies(np.array(0), n)), np.ones(len(columns)))
    weighed = steps.weigh(rows)
    if standardize:
        deviations = np.sqrt(_variances(weighed))
        steps = replace(steps, scale=np.where(deviations > 1e-12 * np.abs(weighed.mean(axis=0)), deviations, 1))
        weighed = steps.weigh(rows)
    basis, weights, variances = _principal(weighed, count)
    mean = weighed.mean(axis=0)
    offset = (mean if basis is None else basis @ mean).astype(weights.dtype) @ weights
    shares = variances / (_variances(weighed).sum() or 1)
    return replace(steps, basis=basis, weights=weights, offset=offset), shares


def _variances(rows: csr_array) -> np.ndarray:
    n, d = rows.shape
    mean = rows.mean(axis=0)
    of_values = np.bincount(rows.indices, np.square(rows.data - mean[rows.indices]), minlength=d)
    of_zeros = (n - np.bincount(rows.indices, minlength=d)) * np.square(mean)
    return (of_values + of_zeros) / n


def _principal(rows: csr_array, count: int) -> tuple[csr_array | None, np.ndarray, np.ndarray]:
    """A ``Reduction``'s basis and weights, and the variance along each axis."""
    n, d = rows.shape
    count = max(1, min(count, n - 1, d))
    if min(n, d) > max(EXACT_UP_TO, count):
        return None, *_randomised(rows, count)
    mean = rows.mean(axis=0)
    if d <= n:
        squares, axes = _leading((rows.T @ rows).toarray() - n * np.outer(mean, mean), count)
        return None, axes, squares / n
    gram = (rows @ rows.T).toarray()
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    squares, vectors = _leading(gram, count)
    return rows, (vectors - vectors.mean(axis=0)) / np.sqrt(squares), squares / n


def _leading(gram: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues that are not zero, with their vectors. Constant rows get one vector of zeros."""
    values, vectors = np.linalg.eigh(gram)
    live = np.flatnonzero(values > 1e-12 * np.abs(values).sum())[::-1][:count]
    if not live.size:
        return np.ones(1), np.zeros((len(gram), 1))
    return values[live], fix_signs(np.ascontiguousarray(vectors[:, live]))


def _randomised(rows: csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Axes and variances by subspace iteration on the covariance, in float32 and from a fixed seed."""
    n, d = rows.shape
    kept = np.sort(np.argsort(-_variances(rows), kind="stable")[:MOST_COLUMNS])
    size = np.abs(rows.data).max()  # so that no unit of measurement overflows float32
    rows = (rows[:, kept] / size).astype(np.float32)
    mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)

    def covariance_times(matrix: np.ndarray) -> np.ndarray:
        product = np.empty_like(matrix)
        for block in row_blocks(matrix.shape[1], max(rows.shape)):
            centred = rows @ matrix[:, block] - mean @ matrix[:, block]
            product[:, block] = rows.T @ centred - np.outer(mean, centred.sum(axis=0))
        return product

    span = np.random.default_rng(0).standard_normal((len(kept), min(len(kept), count + 64)), dtype=np.float32)
    for _ in range(POWER_ITERATIONS):
        span = linalg.lu(covariance_times(span), permute_l=True, overwrite_a=True, check_finite=False)[0]
    span = linalg.qr(covariance_times(span), mode="economic", overwrite_a=True, check_finite=False)[0]
    squares, vectors = _leading((span.T @ covariance_times(span)).astype(np.float64), count)
    axes = np.zeros((d, len(squares)), dtype=np.float32)
    axes[kept] = fix_signs(span @ vectors.astype(np.float32))
    return axes, squares * size**2 / n
