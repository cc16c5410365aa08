"""One file of samples for a trained model, with no study file to say how to read it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.media import Media
from xmsearch.data.readers import images
from xmsearch.data.readers.library import Library
from xmsearch.data.readers.table import Table, find_columns
from xmsearch.data.sources.blocks import features_of
from xmsearch.data.sources.columns import (
    index_columns,
    is_id_heading,
    row_ids,
    spare_index_columns,
    stray_labels,
)
from xmsearch.data.sources.orientation import can_turn
from xmsearch.data.spec import FileSpec

Layout = tuple[Table, list[int], list[np.ndarray]]
"""The table with samples in rows, its feature columns, and its ids."""


def read_single(
    reference: str, base: Path, n_features: int | None, names: Sequence[str]
) -> tuple[Any, list[str] | None]:
    """Samples × features, dense or sparse, and the rows' ids if they have any."""
    spec = FileSpec(file=reference)
    table, picked = Library(base).open(spec)
    if table.media is not None and table.media.kind == "image":
        paths = [Path(str(path)) for path in table.media.values]
        features, ids = images.pixels(paths, n_features, size=images.size_named(names)), [table.strings(0)]
    elif picked or table.media is not None:
        block = features_of(table, spec, picked, notes=[])
        features, ids = block.features, block.ids
    else:
        table, columns, ids = _by_name(table, names) or _layout(table, n_features)
        chosen = FileSpec(file=reference, columns=[at + 1 for at in columns])
        features = features_of(table, chosen, "", notes=[]).features
    if n_features not in (None, features.shape[1]):
        raise InputError(f"{reference} has {features.shape[1]} features, but the model takes {n_features}")
    if table.shifted and not ids:
        raise InputError(
            f"{reference}: line {table.gaps[0]} is empty, so the numbers of the rows below it are in doubt; "
            "fill it in or delete it"
        )
    return features, ids[0].tolist() if ids else None


def read_media(reference: str, base: Path, text: int | str | None = None) -> tuple[Media, list[str] | None]:
    """Texts or images, and their ids if they have any. ``text`` names a table's text column.

    Lines of text are numbered from 0, and an empty line keeps its number.
    """
    spec = FileSpec(file=reference, text=text, encoder=["the model's own"])
    table, picked = Library(base).open(spec)
    block = features_of(table, spec, picked, notes=[])
    ids = block.ids or [table.strings(column) for column in table.text if is_id_heading(table.name(column))]
    if ids:
        return block.features, ids[0].tolist()
    if table.shifted:
        numbers = np.arange(len(table)) + np.searchsorted(table.gaps, table.lines or [])
        return block.features, numbers.astype(str).tolist()
    return block.features, None


def _by_name(table: Table, names: Sequence[str]) -> Layout | None:
    if names and table.has_row_names and set(names) <= set(table.strings(0).tolist()):
        table = table.transposed()
    columns = find_columns(table.origin, table.names, names)
    return (table, columns, row_ids(table, spare_index_columns(table, (), columns))) if columns else None


def _layout(table: Table, n_features: int | None) -> Layout:
    """A model has no use for a label column."""
    if table.width == n_features and not table.text and table.names is None:
        if table.matlab and len(table) == n_features > 1 and not table.upright:
            raise InputError(
                f"{table.origin} is square, so samples could be rows or columns; save them as rows in .npy"
            )
        return table, list(range(table.width)), []
    index = index_columns(table)
    columns = [column for column in range(table.width) if column not in index]
    extra = set(stray_labels(table, columns))
    if n_features is not None and len(columns) > n_features:
        extra |= table.text.keys()
    columns = [column for column in columns if column not in extra or len(columns) == n_features]
    if len(columns) != n_features and len(table) == n_features and can_turn(table):
        turned = table.transposed()
        return turned, list(range(turned.width - n_features, turned.width)), list(turned.text.values())
    if not columns:
        raise InputError(f"{table.origin} has no feature columns")
    return table, columns, row_ids(table, index)
