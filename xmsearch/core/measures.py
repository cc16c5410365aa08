"""The similarities by which embeddings are compared."""

import numpy as np

MEASURES = ("cosine", "correlation", "dot", "euclidean")


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1. Zero rows stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / np.where(lengths > 0, lengths, 1)[:, None]


def normalise(rows: np.ndarray, measure: str) -> np.ndarray:
    """What is left of the rows once ``measure`` has discarded what it ignores."""
    rows = np.asarray(rows, dtype=np.float64)
    if measure == "correlation":
        rows = rows - rows.mean(axis=1, keepdims=True)
    return unit_rows(rows) if measure in ("cosine", "correlation") else rows


def compare(queries: np.ndarray, gallery: np.ndarray, measure: str) -> np.ndarray:
    """Queries × gallery, larger is closer; ``euclidean`` gives minus the squared distance.

    The result is rounded to float32: a matrix product's last bits depend on a row's position, and would otherwise
    break the ties between equal gallery rows.
    """
    queries, gallery = normalise(queries, measure), normalise(gallery, measure)
    if measure != "euclidean":
        return (queries @ gallery.T).astype(np.float32)
    centre = gallery.mean(axis=0)  # far from the origin, the expansion below would cancel
    queries, gallery = queries - centre, gallery - centre
    scores = (2 * queries) @ gallery.T
    scores -= np.square(gallery).sum(axis=1)
    scores -= np.square(queries).sum(axis=1)[:, None]
    return scores.astype(np.float32)
