"""Retrieval metrics of a queries × gallery matrix of scores, where larger is closer.

Tied scores count as their exact expectation over random orders, so the gallery's order never matters. A gallery item
is relevant to a query if their labels are equal or, for samples × classes matrices, if they share a class. A query
with no relevant item is left out of the mean.
"""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.errors import InputError
from xmsearch.evaluation.ranking import Ranking
from xmsearch.evaluation.relevance import Relevance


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


def _checked(k: int) -> int:
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise InputError(f"k must be a whole number of at least 1, not {k!r}")
    return int(k)
