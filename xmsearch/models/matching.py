"""Users' files and typed texts as the queries and galleries of a saved model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.dataset import SIDES, Side, other
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import by_side
from xmsearch.core.media import Media
from xmsearch.data.sources import single
from xmsearch.features.encoding import OnProgress
from xmsearch.models.index import Index
from xmsearch.models.ranker import Ranker

Source = str | list[str]
"""A file, as a study would name it, or typed texts."""


@dataclass(frozen=True)
class Reading:
    """Raw rows of one view, with their names if they have any."""

    rows: Any
    ids: list[str] | None


def read_rows(model: Ranker, source: Source, side: Side) -> Reading:
    """What ``source`` holds, as rows of that side."""
    member, kind = model.models(side)[0], model.kind(side)
    if isinstance(source, list):
        if kind != "text":
            raise InputError(f"view {by_side(side, *model.views)!r} has no text encoder, so it cannot take --text")
        if not all(text.strip() for text in source):
            raise InputError("--text is empty")
        return Reading(source, source)
    if kind == "number":
        width = by_side(side, *member.n_features) if member.n_features else None
        return Reading(*single.read_single(source, Path(), width, by_side(side, *member.columns)))
    media, ids = single.read_media(source, Path())
    if media.kind != kind:
        raise InputError(f"{source} holds {media.kind}s, but view {by_side(side, *model.views)!r} takes {kind}s")
    return _pooled(media, ids) if ids and by_side(side, *member.pooled) else Reading(media, ids)


def _pooled(media: Media, ids: list[str]) -> Reading:
    places: dict[str, list[int]] = {}
    for place, name in enumerate(ids):
        places.setdefault(name, []).append(place)
    return Reading(media.pooled(list(places.values())), list(places))


def read_either_way(
    model: Ranker, sources: Sequence[Source], view: str | None, option: str
) -> tuple[Side, list[Reading]]:
    """The side of the first source, and each one's rows; a second source is of the other side.

    Without ``view``, the side is the only one that the sources fit. ``option`` is how the user can name it.
    """
    readings: dict[Side, list[Reading]] = {}
    problems = []
    for side in SIDES if view is None else (model.side(view),):
        try:
            readings[side] = [read_rows(model, *each) for each in zip(sources, (side, other(side)), strict=False)]
        except InputError as error:
            problems.append(str(error))
    if not readings:
        takes = " and ".join(_describe(model, side) for side in SIDES)
        raise InputError("\n".join([*dict.fromkeys(problems), f"The model's views are {takes}."]))
    if len(readings) > 1:
        subject = "--text" if isinstance(sources[0], list) else sources[0]
        raise InputError(f"{subject} could be {' or '.join(map(repr, model.views))}; say which with {option}")
    return readings.popitem()


def _describe(model: Ranker, side: Side) -> str:
    widths, kind = model.models(side)[0].n_features or (None, None), model.kind(side)
    takes = f"{by_side(side, *widths)} features" if kind == "number" else f"{kind}s"
    return f"{by_side(side, *model.views)} ({takes})"


def index_rows(model: Ranker, gallery: Reading, side: Side, dtype: type, on_progress: OnProgress | None) -> Index:
    index = Index.of(model, gallery.rows, side, dtype, gallery.ids, on_progress)
    if model.kind(side) == "text":
        media = gallery.rows
        index.texts = [" | ".join(media.values[place] for place in media.members(row)) for row in range(len(media))]
    return index


def open_search(
    model: Ranker, queries: Source, gallery: str, query_view: str | None, on_progress: OnProgress | None = None
) -> tuple[Index, Reading]:
    """An index of a gallery's file, and the queries for it."""
    side, (asked, offered) = read_either_way(model, [queries, gallery], query_view, "--query-view")
    return index_rows(model, offered, other(side), np.float64, on_progress), asked


def matches(index: Index, queries: Reading, top: int) -> Iterator[tuple[Any, int, Any, float, str]]:
    """(query, rank, gallery item, score, the item's text). Rows are named by their ids, or else numbered from 0."""
    rows, scores = index.match(queries.rows, top=top)
    return (
        (
            queries.ids[query] if queries.ids else query,
            rank,
            index.ids[row] if index.ids else row,
            float(f"{score:.7g}"),
            index.texts[row] if index.texts else "",
        )
        for query, found in enumerate(zip(rows.tolist(), scores.tolist(), strict=True))
        for rank, (row, score) in enumerate(zip(*found, strict=True), 1)
    )
