"""Least squares on the kernel values of many samples, a block at a time, so that memory does not grow with them."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack

from xmsearch.core.memo import shared
from xmsearch.solvers.kernels import MAX_EXACT, Landmarks, make_landmarks, pick_landmarks


@shared
def fit_landmarks(rows: np.ndarray, kind: str, landmarks: np.ndarray) -> tuple[Landmarks, float]:
    """The rows numbered in ``landmarks``, and the mean distance to them. Of many rows, a sample gives the mean."""
    marks = make_landmarks(rows, kind, landmarks)
    sample = pick_landmarks(len(rows), MAX_EXACT)
    sample_rows = rows if sample is None else rows[sample]
    total = sum(marks.distances(block).sum(dtype=np.float64) for block in marks.blocks(sample_rows))
    return marks, float(total) / (len(sample_rows) * len(landmarks))


@dataclass
class Products:
    """Running sums of KᵀK, KᵀT and K, for kernel values K and targets T. Float64, since KᵀK squares K's condition."""

    upper: np.ndarray
    """The upper triangle of KᵀK."""
    cross: np.ndarray
    sums: np.ndarray

    @classmethod
    def empty(cls, n_landmarks: int, n_targets: int) -> "Products":
        upper = np.zeros((n_landmarks, n_landmarks), order="F")
        return cls(upper, np.zeros((n_landmarks, n_targets)), np.zeros(n_landmarks))

    def add(self, kernel: np.ndarray, targets: np.ndarray) -> None:
        kernel = kernel.astype(np.float64, copy=False)
        self.upper = blas.dsyrk(1.0, kernel.T, beta=1.0, c=self.upper, overwrite_c=True)
        self.cross += kernel.T @ targets
        self.sums += kernel.sum(axis=0)

    def gram(self) -> np.ndarray:
        """KᵀK."""
        return self.upper + np.triu(self.upper, 1).T


def gram_root(gram: np.ndarray) -> np.ndarray:
    """R with RᵀR = ``gram``, which may be singular. A last row of zeros keeps R from being empty."""
    factor, order, rank, _ = lapack.dpstrf(gram, tol=1e-13 * max(gram.diagonal().max(), 0))
    root = np.zeros((rank + 1, len(gram)))
    root[:rank, order - 1] = np.triu(factor[:rank])
    return root
