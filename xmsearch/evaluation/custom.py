"""Calling a user's own metric."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.sampling import fixed_order
from xmsearch.evaluation.relevance import Relevance

MOST_SCORES = 2**28
"""The function gets the whole matrix, since its value need not be a mean over queries."""
SIGNATURES = "(scores, relevant) or (scores, query_labels, gallery_labels)"


def count_arguments(function: Callable[..., Any]) -> int:
    """2 or 3, which tells the two signatures apart."""
    parameters = inspect.signature(function).parameters.values()
    count = sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
    if count not in (2, 3):
        raise InputError(f"a metric takes {SIGNATURES}, but this one takes {count} argument(s)")
    return count


def check_size(name: str, n_queries: int, n_gallery: int) -> None:
    if n_queries * n_gallery > MOST_SCORES:
        raise InputError(f"{name} would get {n_queries:,} × {n_gallery:,} scores at once; the limit is {MOST_SCORES:,}")


def custom_score(
    name: str, function: Callable[..., Any], scores: np.ndarray, query_labels: np.ndarray, gallery_labels: np.ndarray
) -> tuple[float, np.ndarray]:
    """The metric's value and each query's, which is NaN throughout if the function returns one number.

    The gallery is shuffled. A plain sort would otherwise break ties by the gallery's order, often that of the classes.
    """
    relevance = Relevance(query_labels, gallery_labels)
    asked = np.flatnonzero(relevance.answerable)
    order = fixed_order(len(gallery_labels))
    scores = scores[np.ix_(asked, order)]
    if count_arguments(function) == 2:
        returned = function(scores, relevance.of(asked)[:, order])
    else:
        returned = function(scores, query_labels[asked], gallery_labels[order])
    values = np.asarray(returned, dtype=float)
    if values.shape not in ((), asked.shape):
        raise InputError(f"{name} must return one number, or one for each query, not an array of shape {values.shape}")
    per_query = np.full(len(query_labels), np.nan)
    if values.shape:
        per_query[asked] = values
    return float(values.mean()), per_query
