"""Labels in either form: a class number for each sample, or a samples × classes boolean matrix."""

import numpy as np


def membership(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Samples × classes, true where the sample is of the class."""
    return labels if labels.ndim == 2 else labels[:, None] == np.arange(n_classes)


def class_members(labels: np.ndarray) -> list[np.ndarray]:
    """The row numbers of each class, in class order."""
    if labels.ndim == 2:
        return [np.flatnonzero(column) for column in labels.T]
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def share_a_class(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Samples × other samples."""
    if labels.ndim == 2:
        return labels.astype(np.float32) @ others.T.astype(np.float32) > 0
    return labels[:, None] == others
