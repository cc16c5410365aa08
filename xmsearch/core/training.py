"""The arguments of ``fit``, checked."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.errors import InputError


class Training(NamedTuple):
    """Checked training data: float64 rows, and classes numbered from 0 (each pair's own if there were no labels)."""

    X: np.ndarray
    Y: np.ndarray
    labels_x: np.ndarray
    labels_y: np.ndarray
    n_classes: int

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, of_x: np.ndarray, of_y: np.ndarray) -> "Training":
        """From checked rows and labels of any type. One-hot matrices become class numbers."""
        if of_x.shape[1:] != of_y.shape[1:]:
            raise InputError(f"the labels of X have shape {of_x.shape}, and those of Y {of_y.shape}")
        if of_x.ndim == 2 and _one_hot(of_x) and _one_hot(of_y):
            of_x, of_y = of_x.argmax(axis=1), of_y.argmax(axis=1)
        if of_x.ndim == 2:
            data = cls(x, y, of_x != 0, of_y != 0, of_x.shape[1])
            common = of_x.any(axis=0) & of_y.any(axis=0)
        else:
            data = cls._numbered(x, y, of_x, of_y)
            common = np.isin(data.labels_x, data.labels_y)
        if not common.any():
            raise InputError("X and Y have no class in common")
        return data

    @classmethod
    def _numbered(cls, x: np.ndarray, y: np.ndarray, of_x: np.ndarray, of_y: np.ndarray) -> "Training":
        classes, codes = np.unique(np.concatenate([of_x, of_y]), return_inverse=True)
        return cls(x, y, codes[: len(x)], codes[len(x) :], len(classes))

    @property
    def multilabel(self) -> bool:
        """The labels are samples × classes boolean matrices."""
        return self.labels_x.ndim == 2

    def one_row_a_label(self) -> "Training":
        """Single-label data, in which a sample appears once for each of its labels."""
        if not self.multilabel:
            return self
        (rows_x, of_x), (rows_y, of_y) = self.labels_x.nonzero(), self.labels_y.nonzero()
        return self._numbered(self.X[rows_x], self.Y[rows_y], of_x, of_y)


def check_matrix(data: ArrayLike, name: str) -> np.ndarray:
    rows = np.asarray(data, dtype=np.float64)
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"{name} must be a matrix with a sample in each row, but its shape is {rows.shape}")
    if not np.isfinite(rows).all():
        raise InputError(f"{name} holds NaN or infinite values")
    return rows


def check_labels(labels: Any, n_rows: int, name: str) -> np.ndarray:
    values = np.asarray(labels)
    if values.shape[:1] != (n_rows,):
        raise InputError(f"{name} has {n_rows} rows, but its labels have shape {values.shape}")
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.dtype.kind == "f" and np.isnan(values).any():
        raise InputError(f"the labels of {name} hold NaN")
    check_membership(values)
    return values


def check_membership(labels: np.ndarray) -> None:
    if labels.ndim == 2 and not ((labels == 0) | (labels == 1)).all():
        raise InputError("a samples × classes matrix of labels must hold only 0 and 1")


def _one_hot(labels: np.ndarray) -> bool:
    return bool((np.count_nonzero(labels, axis=1) == 1).all())
