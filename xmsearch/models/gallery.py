"""A gallery as one model embeds it, ready to be scored against any number of queries."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from xmsearch.core.blocks import row_blocks
from xmsearch.core.dataset import Side, other
from xmsearch.core.matcher import by_side, overrides
from xmsearch.core.measures import differing_bits, pack_bits, vectors

if TYPE_CHECKING:
    from xmsearch.models.model import Model

BLOCK_ROWS = 8192
"""Preprocessed and embedded at a time, so that a large gallery needs little memory besides the result."""


@dataclass(frozen=True, eq=False)
class Gallery:
    """Queries and gallery rows take one of three forms, by the model's method and measure.

    They are vectors whose dot product is the score, packed bits under ``hamming``, or, for a method with a
    ``similarity`` of its own, the preprocessed rows.
    """

    side: Side
    rows: np.ndarray
    centre: np.ndarray | None = None
    """Subtracted under ``euclidean``: far from the origin, the dot product's terms would cancel."""
    penalties: np.ndarray | None = None
    """For hubness, what each row's scores lose."""

    @classmethod
    def of(cls, model: "Model", features: Any, side: Side, dtype: type) -> Self:
        """From a view's features, before preprocessing. Vectors are kept as ``dtype``."""
        n_rows = features.shape[0]
        gallery = cls(side, np.empty(0, dtype))
        for block in row_blocks(n_rows, 1, BLOCK_ROWS):
            embedded = _embedded(model, model.preprocess(features[block], side), side, other(side))
            if block.start == 0 and _measure(model) == "euclidean":
                gallery = replace(gallery, centre=np.median(embedded, axis=0))
            formed = gallery._formed(model, embedded, "gallery")
            if block.start == 0:
                gallery = replace(gallery, rows=np.empty((n_rows, formed.shape[1]), formed.dtype))
            gallery.rows[block] = formed
        return replace(gallery, penalties=gallery._penalties(model)) if model.hubness else gallery

    def queries(self, model: "Model", prepared: np.ndarray) -> np.ndarray:
        """Preprocessed rows of the other view, in the form that ``scores`` takes."""
        side = other(self.side)
        return self._formed(model, _embedded(model, prepared, side, side), "query")

    def scores(self, model: "Model", queries: np.ndarray) -> np.ndarray:
        """Queries × gallery, larger is closer."""
        measure = _measure(model)
        if measure is None:
            X, Y = by_side(self.side, (self.rows, queries), (queries, self.rows))
            scores = np.asarray(model.matcher.similarity(X.copy(), Y.copy(), query=other(self.side)))
        elif measure == "hamming":
            scores = -differing_bits(queries, self.rows)
        else:
            scores = (queries @ self.rows.T).astype(np.float32, copy=False)  # rounded, so that equal rows tie
        return scores if self.penalties is None else scores - self.penalties

    def _formed(self, model: "Model", embedded: np.ndarray, role: Any) -> np.ndarray:
        measure = _measure(model)
        if measure is None:
            return embedded
        if measure == "hamming":
            return pack_bits(embedded)
        centred = embedded if self.centre is None else embedded - self.centre
        return vectors(centred, measure, role).astype(self.rows.dtype, copy=False)

    def _penalties(self, model: "Model") -> np.ndarray:
        assert model.hubness is not None
        queries = self.queries(model, model.hubness.queries[other(self.side)].copy())
        parts = (replace(self, rows=self.rows[block]) for block in row_blocks(len(self.rows), len(queries)))
        return np.concatenate([model.hubness.penalties(part.scores(model, queries)) for part in parts])


def _measure(model: "Model") -> str | None:
    return None if overrides(type(model.matcher), "similarity") else model.matcher.measure


def _embedded(model: "Model", prepared: np.ndarray, side: Side, query: Side) -> np.ndarray:
    if _measure(model) is None:
        return prepared
    return np.asarray(model.matcher.embed_for(prepared, side, query), dtype=np.float64)
