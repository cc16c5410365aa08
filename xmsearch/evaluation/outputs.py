"""What a trained model says of the rows in each role. Once kept, it can be scored again without the model."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from xmsearch.core.blocks import row_blocks
from xmsearch.core.dataset import other
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher, overrides
from xmsearch.core.measures import compare_normalised, normalise, vectors
from xmsearch.evaluation.hubness import crowding, training_queries

SCORE_BLOCK = 2**23
"""Scores computed at a time."""
MOST_KEPT_SCORES = 2**24
"""Of a method with its own ``similarity``, whose scores are all that can be kept."""


class Comparison(NamedTuple):
    """The settings that turn embeddings into scores. Changing them needs no training."""

    measure: str = ""
    """Empty where the fitted method decides."""
    hubness: float = 0.0


class NotKept(Exception):
    """The scores need something that was not kept, and the model is gone."""


class Outputs:
    """Embeddings by role and side, or the scores of a method with its own ``similarity``.

    The roles are ``train``, ``test``, ``gallery`` and ``anchors``, the training queries of the hubness correction.
    This class serves what is in ``arrays``; ``LiveOutputs`` computes what is missing.
    """

    def __init__(self, arrays: dict[str, np.ndarray], *, has_gallery: bool, own_similarity: bool = False) -> None:
        self.arrays, self.own_similarity = arrays, own_similarity
        self.gallery = "gallery" if has_gallery else "test"
        self._crowding: dict[tuple[str, str], np.ndarray] = {}

    def embedded(self, role: str, side: str, query: str) -> np.ndarray:
        """The rows of ``side``, in the space where queries from side ``query`` are compared."""
        for name in (f"{role}.{side}", f"{role}.{side}.{query}"):
            if name in self.arrays:
                return self.arrays[name]
        if role == "anchors":
            return self._anchors(side, query)
        return self._embed(role, side, query)

    def score_blocks(
        self, query: str, comparison: Comparison, chosen: np.ndarray | None = None
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Queries × gallery in blocks of rows, each with its first query's place. ``chosen`` picks some queries."""
        penalties = self.penalties(query, comparison) if comparison.hubness else None
        for start, scores in self._plain_blocks(query, comparison.measure, chosen):
            yield start, scores if penalties is None else (scores - penalties).astype(scores.dtype)

    def penalties(self, query: str, comparison: Comparison) -> np.ndarray:
        """What the hubness correction takes from each gallery row."""
        if self.own_similarity:
            return comparison.hubness * self._own_crowding(query)
        measure = comparison.measure
        if (query, measure) not in self._crowding:
            anchors, gallery = self.pair("anchors", self.gallery, query, measure)
            parts = (gallery[rows] for rows in row_blocks(len(gallery), len(anchors), SCORE_BLOCK))
            crowds = [crowding(compare_normalised(anchors, part, measure)) for part in parts]
            self._crowding[query, measure] = np.concatenate(crowds)
        return comparison.hubness * self._crowding[query, measure]

    def pair(self, asking: str, offered: str, query: str, measure: str) -> tuple[np.ndarray, np.ndarray]:
        """The queries of one role and the other view's rows of another, normalised for ``measure``."""
        queries, others = self.embedded(asking, query, query), self.embedded(offered, other(query), query)
        if queries.shape[1] != others.shape[1]:
            raise self._fault(f"embedded one view in {queries.shape[1]} dimensions and the other in {others.shape[1]}")
        return normalise(queries, measure), normalise(others, measure)

    def as_vectors(self, query: str, comparison: Comparison) -> tuple[np.ndarray, np.ndarray]:
        """Queries and gallery as rows whose dot products are the scores."""
        queries = vectors(self.embedded("test", query, query), comparison.measure, "query")
        gallery = vectors(self.embedded(self.gallery, other(query), query), comparison.measure, "gallery")
        if not comparison.hubness:
            return queries, gallery
        penalties = self.penalties(query, comparison)
        return np.column_stack([queries, -np.ones(len(queries))]), np.column_stack([gallery, penalties])

    def _plain_blocks(self, query: str, measure: str, chosen: np.ndarray | None) -> Iterator[tuple[int, np.ndarray]]:
        if self.own_similarity:
            yield from self._own_blocks(query, chosen)
            return
        queries, gallery = self.pair("test", self.gallery, query, measure)
        queries = queries if chosen is None else queries[chosen]
        for rows in row_blocks(len(queries), len(gallery), SCORE_BLOCK):
            yield rows.start, compare_normalised(queries[rows], gallery, measure)

    def _anchors(self, side: str, query: str) -> np.ndarray:
        rows = self.embedded("train", side, query)
        return rows[training_queries(len(rows))]

    def _embed(self, role: str, side: str, query: str) -> np.ndarray:
        raise NotKept

    def _own_blocks(self, query: str, chosen: np.ndarray | None) -> Iterator[tuple[int, np.ndarray]]:
        if f"scores.{query}" not in self.arrays:
            raise NotKept
        scores = self.arrays[f"scores.{query}"]
        yield 0, scores if chosen is None else scores[chosen]

    def _own_crowding(self, query: str) -> np.ndarray:
        if f"crowding.{query}" not in self.arrays:
            raise NotKept
        return self.arrays[f"crowding.{query}"]

    def _fault(self, what: str) -> InputError:
        return InputError(f"the method {what}")


class LiveOutputs(Outputs):
    """Asks a fitted matcher, once for each set of rows, and checks its answers."""

    def __init__(self, matcher: Matcher, rows: Callable[[str, str], np.ndarray], *, has_gallery: bool) -> None:
        """``rows(role, side)`` gives preprocessed rows, which the matcher may write into if it is a user's."""
        super().__init__({}, has_gallery=has_gallery, own_similarity=overrides(type(matcher), "similarity"))
        self.matcher, self._rows = matcher, rows

    def anchor_rows(self, side: str) -> np.ndarray:
        rows = self._rows("train", side)
        return rows[training_queries(len(rows))]

    def _anchors(self, side: str, query: str) -> np.ndarray:
        return self._embed("anchors", side, query)

    def _embed(self, role: str, side: Any, query: Any) -> np.ndarray:
        rows = self.anchor_rows(side) if role == "anchors" else self._rows(role, side)
        embedded = np.array(self.matcher.embed_for(rows, side, query))
        if embedded.ndim != 2 or len(embedded) != len(rows) or not embedded.size:
            raise self._fault(f"embedded {len(rows)} rows of view {side} as an array of shape {embedded.shape}")
        if not np.isfinite(embedded).all():
            raise self._fault(f"embedded view {side} with NaN or infinite values")
        directed = overrides(type(self.matcher), "embed_for")
        self.arrays[f"{role}.{side}.{query}" if directed else f"{role}.{side}"] = embedded
        return embedded

    def _own_blocks(self, query: str, chosen: np.ndarray | None) -> Iterator[tuple[int, np.ndarray]]:
        if f"scores.{query}" in self.arrays:
            yield from super()._own_blocks(query, chosen)
            return
        queries, gallery = self._rows("test", query), self._rows(self.gallery, other(query))
        queries = queries if chosen is None else queries[chosen]
        if query == "y" and len(queries) == len(gallery) > 2:
            self._similarity(queries[:2], gallery, query)  # a square matrix would hide an ignored ``query``
        blocks = row_blocks(len(queries), len(gallery), SCORE_BLOCK)
        scored = ((rows.start, self._similarity(queries[rows], gallery, query)) for rows in blocks)
        if chosen is None and len(queries) * len(gallery) <= MOST_KEPT_SCORES:
            self.arrays[f"scores.{query}"] = np.concatenate([scores for _, scores in scored])
            yield 0, self.arrays[f"scores.{query}"]
        else:
            yield from scored

    def _own_crowding(self, query: str) -> np.ndarray:
        if f"crowding.{query}" not in self.arrays:
            anchors, gallery = self.anchor_rows(query), self._rows(self.gallery, other(query))
            parts = (gallery[rows] for rows in row_blocks(len(gallery), len(anchors), SCORE_BLOCK))
            crowds = [crowding(self._similarity(anchors, part, query)) for part in parts]
            self.arrays[f"crowding.{query}"] = np.concatenate(crowds)
        return self.arrays[f"crowding.{query}"]

    def _similarity(self, queries: np.ndarray, gallery: np.ndarray, query: Any) -> np.ndarray:
        X, Y = (queries, gallery) if query == "x" else (gallery, queries)
        scores, expected = (
            np.asarray(self.matcher.similarity(X.copy(), Y.copy(), query=query)),
            (len(queries), len(gallery)),
        )
        if scores.shape != expected:
            raise self._fault(f"gave scores of shape {scores.shape}, but queries × gallery is {expected} for {query=}")
        if not np.isfinite(scores).all():
            raise self._fault("gave NaN or infinite scores")
        return scores.astype(np.result_type(scores.dtype, np.float32), copy=False)

    def _fault(self, what: str) -> InputError:
        return InputError(f"{type(self.matcher).__name__} {what}")
