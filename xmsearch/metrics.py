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


def recall_at_k(scores: ArrayLike, query_labels: ArrayLike, gallery_labels: ArrayLike, k: int) -> float:
    """``rank_k``, by the name that image–text retrieval gives it."""
    return rank_k(scores, query_labels, gallery_labels, k)


def median_rank(scores: ArrayLike, query_labels: ArrayLike, gallery_labels: ArrayLike) -> float:
    """The median over queries of the rank, from 1, of the best relevant item. Lower is better."""
    return float(np.median(_per_query(Ranking.first_rank, scores, query_labels, gallery_labels)))


def mean_reciprocal_rank(scores: ArrayLike, query_labels: ArrayLike, gallery_labels: ArrayLike) -> float:
    """The mean over queries of 1 / the rank of the best relevant item.

    >>> mean_reciprocal_rank([[0.9, 0.1], [0.8, 0.2]], ["cat", "dog"], ["cat", "dog"])
    0.75
    """
    return _mean(Ranking.reciprocal_rank, scores, query_labels, gallery_labels)


def ndcg_at_k(scores: ArrayLike, query_labels: ArrayLike, gallery_labels: ArrayLike, k: int) -> float:
    """The normalised discounted cumulative gain of the best ``k`` items, where a relevant item's gain is 1."""
    k = _checked(k)
    return _mean(lambda ranking: ranking.ndcg(k), scores, query_labels, gallery_labels)


def foscttm(scores: ArrayLike, query_labels: ArrayLike, gallery_labels: ArrayLike) -> float:
    """The fraction of samples closer than the true match: 0 is perfect, and ½ is chance."""
    return _mean(Ranking.share_closer, scores, query_labels, gallery_labels)


def _mean(
    metric: Callable[[Ranking], np.ndarray], scores: ArrayLike, query_labels: ArrayLike, gallery_labels: ArrayLike
) -> float:
    return float(_per_query(metric, scores, query_labels, gallery_labels).mean())


def _per_query(
    metric: Callable[[Ranking], np.ndarray], scores: ArrayLike, query_labels: ArrayLike, gallery_labels: ArrayLike
) -> np.ndarray:
    matrix, relevance = np.asarray(scores), Relevance(query_labels, gallery_labels)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"the scores must be real numbers, not {matrix.dtype}")
    if matrix.shape != relevance.shape:
        raise InputError(f"the scores have shape {matrix.shape}, but queries × gallery is {relevance.shape}")
    values = [metric(Ranking.of(block, relevant)) for _, block, relevant in relevance.blocks(matrix)]
    return np.concatenate(values)


def _checked(k: int) -> int:
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 1:
        raise InputError(f"k must be a whole number of at least 1, not {k!r}")
    return int(k)
