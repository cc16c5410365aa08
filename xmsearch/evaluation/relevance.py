"""Which gallery rows a query should find."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.blocks import row_blocks
from xmsearch.core.errors import InputError
from xmsearch.core.training import check_membership

BLOCK = 2**18
"""Scores ranked at a time. A block this small stays in the processor's cache."""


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
            self._queries, self._gallery = _codes(queries, gallery)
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
                yield numbers, block, self.of(numbers)

    def of(self, queries: np.ndarray) -> np.ndarray:
        """These queries × gallery: whether the row is relevant."""
        labels = self._queries[queries]
        return labels @ self._gallery.T > 0 if labels.ndim == 2 else labels[:, None] == self._gallery


def _codes(queries: np.ndarray, gallery: np.ndarray) -> list[np.ndarray]:
    """The labels as small numbers, which compare quickly. A label that the gallery lacks is 0."""
    # A dict takes labels that cannot be sorted, and keeps 1 apart from "1".
    codes = {label: code for code, label in enumerate(dict.fromkeys(gallery.tolist()), start=1)}
    kind = np.min_scalar_type(len(codes))
    return [np.array([codes.get(label, 0) for label in labels.tolist()], kind) for labels in (queries, gallery)]


def _labels(labels: ArrayLike) -> np.ndarray:
    values = np.asarray(labels, dtype=None if isinstance(labels, np.ndarray) else object)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim not in (1, 2) or not values.size:
        raise InputError(f"labels must be a vector or a samples × classes matrix, but their shape is {values.shape}")
    check_membership(values)
    return values
