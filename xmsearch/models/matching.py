"""Ranking the rows of users' files with a saved model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from xmsearch.core.errors import InputError
from xmsearch.data.loading import read_matrix
from xmsearch.models.model import Model


def match_files(
    model: Model, queries: str, gallery: str, query_view: str | None, top: int
) -> Iterator[tuple[Any, ...]]:
    """(query, rank, gallery item, score). Rows are named by their ids, or else numbered from 0."""
    widths = model.n_features or (None, None)
    readings, problems = {}, []
    for first in (0, 1) if query_view is None else ("xy".index(model.side(query_view)),):
        try:
            readings[model.views[first]] = [
                read_matrix(file, Path(), widths[side], model.columns[side])
                for file, side in ((queries, first), (gallery, 1 - first))
            ]
        except InputError as error:
            problems.append(error)
    if not readings:
        takes = " and ".join(f"{view} ({width} features)" for view, width in zip(model.views, widths, strict=True))
        raise InputError(f"{problems[0]}\nThe model's views are {takes}.")
    if len(readings) > 1:
        raise InputError(f"the queries could be {' or '.join(map(repr, readings))}; say which with --query-view")
    [(view, [(asked, query_ids), (offered, gallery_ids)])] = readings.items()
    rows, scores = model.match(asked, offered, query=view, top=top)
    return (
        (
            query_ids[query] if query_ids else query,
            rank,
            gallery_ids[row] if gallery_ids else row,
            float(f"{score:.7g}"),
        )
        for query, found in enumerate(zip(rows.tolist(), scores.tolist(), strict=True))
        for rank, (row, score) in enumerate(zip(*found, strict=True), 1)
    )
