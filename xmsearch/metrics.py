"""Retrieval metrics of a queries × gallery matrix of scores, where larger is closer.

Tied scores count as their exact expectation over random orders, so the gallery's order never matters. A gallery item
is relevant to a query if their labels are equal or, for samples × classes matrices, if they share a class. A query
with no relevant item is left out of the mean.
"""

from collections.abc import Callable, Iterator
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.errors import InputError
from xmsearch.solvers.blocks import row_blocks
from xmsearch.solvers.ranking import Ranking

BLOCK = 2**18
"""Scores ranked at a time. A block this small stays in the processor's cache."""


def mean_average_precision(
    scores: ArrayLike, query_labels: ArrayLike, gallery_labels: ArrayLike, k: int | None = None
) -> float:
    """The mean over queries of the average precision at the relevant items.

    With ``k``, the average is over the relevant items among the best ``k``, and is 0 if there is none.
    """
    k = None if k is None else _checked(k)
    return _mean(lambda ranking: ranking.average_precision(k), scores, query_labels, gallery_labels)


def precision_at_k(scores: ArrayLike, query_labels: ArrayLike, gallery_labels: ArrayLike, k: int) -> float:
    """The share of the best ``k`` items (of all, in a smaller gallery) that is relevant."""
    k = _checked(k)
    return _mean(lambda ranking: ranking.precision(k), scores, query_labels, gallery_labels)


def rank_k(scores: ArrayLike, query_labels: ArrayLike, gallery_labels: ArrayLike, k: int = 1) -> float:
    """The share of queries with a relevant item among the best ``k``."""
    k = _checked(k)
    return _mean(lambda ranking: ranking.cmc(k)[:, -1], scores, query_labels, gallery_labels)


class Relevance:
    """Which gallery items are relevant to which queries."""

    def __init__(self, query_labels: ArrayLike, gallery_labels: ArrayLike) -> None:
        queries, gallery = _labels(query_labels), _labels(gallery_labels)
        if queries.shape[1:] != gallery.shape[1:]:
            raise InputError(f"query labels of shape {queries.shape} do not go with gallery labels of {gallery.shape}")
        if queries.ndim == 2:
            self._queries, self._gallery = (queries != 0).astype(np.float32), (gallery != 0).astype(np.float32)
            self.answerable = self._queries @ self._gallery.any(axis=0) > 0
        else:
            # A dict takes labels that cannot be sorted, and keeps 1 apart from "1".
            codes = {label: code for code, label in enumerate(dict.fromkeys(gallery.tolist()), start=1)}
            self._queries, self._gallery = (
                np.array([codes.get(label, 0) for label in labels.tolist()], np.min_scalar_type(len(codes)))
                for labels in (queries, gallery)
            )
            self.answerable = self._queries > 0
        if not self.answerable.any():
            raise InputError("no query has a relevant item in the gallery: their labels have nothing in common")
        self.shape = len(queries), len(gallery)

    def blocks(self, scores: np.ndarray, start: int = 0) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Cut the scores of the queries from ``start`` on into (query numbers, scores, relevant).

        Queries with no relevant item are skipped.
        """
        for rows in row_blocks(len(scores), self.shape[1], BLOCK):
            block = scores[rows].astype(np.result_type(scores.dtype, np.float32), copy=False)
            if np.isnan(block.min()):
                raise InputError("the scores hold NaN")
            numbers = start + np.arange(rows.start, rows.stop)
            keep = self.answerable[numbers]
            if not keep.all():
                numbers, block = numbers[keep], block[keep]
            if numbers.size:
                labels = self._queries[numbers]
                relevant = labels @ self._gallery.T > 0 if labels.ndim == 2 else labels[:, None] == self._gallery
                yield numbers, block, relevant


def _mean(
    metric: Callable[[Ranking], np.ndarray], scores: ArrayLike, query_labels: ArrayLike, gallery_labels: ArrayLike
) -> float:
    matrix, relevance = np.asarray(scores), Relevance(query_labels, gallery_labels)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"the scores must be real numbers, not {matrix.dtype}")
    if matrix.shape != relevance.shape:
        raise InputError(f"the scores have shape {matrix.shape}, but queries × gallery is {relevance.shape}")
    values = [metric(Ranking.of(block, relevant)) for _, block, relevant in relevance.blocks(matrix)]
    return float(np.concatenate(values).mean())


def _labels(labels: ArrayLike) -> np.ndarray:
    values = np.asarray(labels, dtype=None if isinstance(labels, np.ndarray) else object)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"labels must be a vector or a samples × classes matrix, but their shape is {values.shape}")
    if values.ndim == 2 and not ((values == 0) | (values == 1)).all():
        raise InputError("a samples × classes matrix of labels must hold only 0 and 1")
    return values


def _checked(k: int) -> int:
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise InputError(f"k must be a whole number of at least 1, not {k!r}")
    return int(k)
