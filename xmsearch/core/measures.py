"""The similarities by which embeddings are compared."""

from typing import Literal

import numpy as np

REAL_MEASURES = ("cosine", "correlation", "dot", "euclidean")
"""Those that a search chooses from."""
MEASURES = (*REAL_MEASURES, "hamming")
CROSS_ENTROPY = "cross_entropy"
"""For rows of class probabilities alone, so no method takes it."""
_CENTRE_ROWS = 32


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1. Zero rows stay zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / np.where(lengths > 0, lengths, 1)[:, None]


def normalise(rows: np.ndarray, measure: str) -> np.ndarray:
    """What is left of the rows once ``measure`` has discarded what it ignores."""
    rows = np.asarray(rows, dtype=np.float64)
    if measure == "hamming":
        return np.where(rows > 0, 1.0, -1.0)
    if measure == "correlation":
        rows = rows - rows.mean(axis=1, keepdims=True)
    return unit_rows(rows) if measure in ("cosine", "correlation") else rows


def compare(queries: np.ndarray, gallery: np.ndarray, measure: str) -> np.ndarray:
    """Queries × gallery, larger is closer.

    ``euclidean`` gives minus the squared distance, and ``hamming`` minus the number of signs that differ.
    ``cross_entropy`` gives Σ p log(1 + 2nq) + q log(1 + 2np), over n classes.
    """
    return compare_normalised(normalise(queries, measure), normalise(gallery, measure), measure)


def compare_normalised(queries: np.ndarray, gallery: np.ndarray, measure: str) -> np.ndarray:
    """``compare`` for rows that ``normalise`` has returned.

    The result is rounded to float32: a matrix product's last bits depend on a row's position, and would otherwise
    break the ties between equal gallery rows.
    """
    if measure == "hamming":
        return -differing_bits(pack_bits(queries), pack_bits(gallery))
    if measure == CROSS_ENTROPY:
        queries, gallery = vectors(queries, measure, "query"), vectors(gallery, measure, "gallery")
    if measure != "euclidean":
        return (queries @ gallery.T).astype(np.float32)
    # Far from the origin, the expansion below would cancel. One wild row would drag a mean away from the others.
    centre = np.median(gallery[:: 1 + len(gallery) // _CENTRE_ROWS], axis=0)
    queries, gallery = queries - centre, gallery - centre
    scores = (2 * queries) @ gallery.T
    scores -= np.square(gallery).sum(axis=1)
    lengths = np.square(queries).sum(axis=1)[:, None]
    scores -= lengths
    scores[scores > -1e-14 * lengths] = 0  # near 0, float32 would keep the rounding error
    return scores.astype(np.float32)


def vectors(rows: np.ndarray, measure: str, role: Literal["query", "gallery"]) -> np.ndarray:
    """Rows such that the dot product of a query's and a gallery row's is their score under ``measure``."""
    rows = normalise(rows, measure)
    ones = np.ones(len(rows))
    if measure == "euclidean":
        squares = np.square(rows).sum(axis=1)
        return np.column_stack([2 * rows, -ones, -squares] if role == "query" else [rows, squares, ones])
    if measure == "hamming":
        return np.column_stack([rows / 2, -rows.shape[1] / 2 * ones] if role == "query" else [rows, ones])
    if measure == CROSS_ENTROPY:
        logs = np.log1p(2 * rows.shape[1] * rows)  # a class far below its even share counts as ruled out
        return np.column_stack([rows, logs] if role == "query" else [logs, rows])
    return rows


def pack_bits(rows: np.ndarray) -> np.ndarray:
    """Whether each value is positive, 64 to a word."""
    packed = np.packbits(rows > 0, axis=1)
    padded = np.pad(packed, ((0, 0), (0, -packed.shape[1] % 8)))
    return np.ascontiguousarray(padded).view(np.uint64)


def differing_bits(queries: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """Queries × gallery Hamming distances between rows of ``pack_bits``."""
    distances = np.zeros((len(queries), len(gallery)), dtype=np.float32)
    for word in range(queries.shape[1]):
        distances += np.bitwise_count(queries[:, word, None] ^ gallery[:, word])
    return distances
