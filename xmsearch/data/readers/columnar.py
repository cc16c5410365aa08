"""Parquet, and the way from Arrow's typed columns to a table."""

from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.table import Table, text_column, tidy

LARGEST_EXACT = 2**53
"""A longer whole number is an id, and would lose digits as a float."""


def read_parquet(origin: str, path: Path, text: int | str | None) -> Table:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        columns = file.read()
    # pandas stores its index last. It is moved to where a CSV has it.
    saved = [name for name in (columns.schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)]
    columns = columns.select(sorted(range(columns.num_columns), key=lambda at: columns.field(at).name not in saved))
    names = ["" if name.startswith("__index_level_") else tidy(name) for name in columns.column_names]
    return from_arrow(origin, columns, names, text)


def from_arrow(origin: str, columns: Any, names: list[str] | None, text: int | str | None = None) -> Table:
    """A column of vectors becomes several columns. Where the ``text`` column holds lists, each text gets a row."""
    if not columns.num_rows:
        raise InputError(f"{origin} holds no rows")
    if names and isinstance(text, str) and text in names:
        columns = _exploded(columns, names.index(text))
    blocks: list[np.ndarray] = []
    texts: dict[int, np.ndarray] = {}
    header: list[str] = []
    for place, column in enumerate(columns.columns):
        name = names[place] if names else ""
        at_edge = not blocks or place == columns.num_columns - 1
        if at_edge and not name and column.null_count == len(column):
            continue  # a separator at the start or the end of every line
        values = _values(column)
        if values.dtype == object:
            texts[len(blocks)] = values
            values = np.zeros(len(values), dtype=np.float32)
        if values.ndim == 2:
            blocks.extend(values.T)
            header.extend(f"{name}[{at + 1}]" for at in range(values.shape[1]))
        else:
            blocks.append(values)
            header.append(name)
    if not blocks:
        raise InputError(f"{origin} holds no values")
    return Table(origin, np.array(blocks).T, texts, header if names else None, upright=names is not None)


def _is_list(column: Any) -> bool:
    from pyarrow import types

    return types.is_list(column.type) or types.is_large_list(column.type) or types.is_fixed_size_list(column.type)


def _exploded(columns: Any, place: int) -> Any:
    if not _is_list(columns.column(place)):
        return columns
    lists = columns.column(place).combine_chunks()
    counts = lists.value_lengths().fill_null(0).to_numpy()
    repeated = columns.take(np.repeat(np.arange(len(lists)), counts))
    return repeated.set_column(place, columns.field(place).name, lists.flatten())


def _values(column: Any) -> np.ndarray:
    from pyarrow import float64, types

    if types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind = column.type
    if _is_list(column):
        return _lists(column.combine_chunks())
    if types.is_null(kind) or types.is_boolean(kind) or types.is_decimal(kind):
        return column.cast(float64()).to_numpy()
    if types.is_floating(kind):
        return column.to_numpy()
    if types.is_integer(kind) and not (np.abs(values := column.to_numpy()) > LARGEST_EXACT).any():
        return values
    return text_column("" if value is None else str(value) for value in column.to_pylist())


def _lists(lists: Any) -> np.ndarray:
    """Equally long lists of numbers as a matrix, and any others as text, such as ``cat|dog``."""
    from pyarrow import types

    inner = lists.type.value_type
    if (types.is_integer(inner) or types.is_floating(inner)) and not lists.null_count:
        lengths = lists.value_lengths().to_numpy()
        if lengths.min() == lengths.max():
            return lists.flatten().to_numpy(zero_copy_only=False).reshape(len(lists), -1)
    return text_column("|".join(tidy(str(item)) for item in value or ()) for value in lists.to_pylist())
