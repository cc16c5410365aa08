"""Parquet, and the way from Arrow's typed columns to a table."""

from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.table import Table, tidy

LARGEST_EXACT = 2**53
"""A longer whole number is an id, and would lose digits as a float."""


def read_parquet(origin: str, path: Path) -> Table:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        columns = file.read()
    # pandas stores its index last. It is moved to where a CSV has it.
    saved = [name for name in (columns.schema.pandas_metadata or {}).get("index_columns", ()) if isinstance(name, str)]
    columns = columns.select(sorted(range(columns.num_columns), key=lambda at: columns.field(at).name not in saved))
    names = ["" if name.startswith("__index_level_") else tidy(name) for name in columns.column_names]
    if not columns.num_rows:
        raise InputError(f"{origin} holds no rows")
    return from_arrow(origin, columns, names)


def from_arrow(origin: str, columns: Any, names: list[str] | None) -> Table:
    blocks: list[np.ndarray] = []
    text, header = {}, []
    for index, column in enumerate(columns.columns):
        name = names[index] if names else ""
        if not name and column.null_count == len(column) and (not blocks or index == columns.num_columns - 1):
            continue  # a separator at the start or the end of every line
        values = _values(origin, name, column)
        if values.dtype.kind == "U":
            text[len(blocks)] = values
            values = np.zeros(len(values), dtype=np.float32)
        blocks.extend(values.T if values.ndim == 2 else [values])
        header.extend([f"{name}[{at + 1}]" for at in range(values.shape[1])] if values.ndim == 2 else [name])
    if not blocks:
        raise InputError(f"{origin} holds no values")
    return Table(origin, np.array(blocks).T, text, header if names else None, upright=names is not None)


def _values(origin: str, name: str, column: Any) -> np.ndarray:
    import pyarrow as pa

    kind = column.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        if pa.types.is_integer(kind.value_type) or pa.types.is_floating(kind.value_type):
            lengths = np.unique(column.combine_chunks().value_lengths().to_numpy(zero_copy_only=False))
            if len(lengths) == 1 and not column.null_count:
                return column.combine_chunks().flatten().to_numpy(zero_copy_only=False).reshape(len(column), -1)
        return np.array(["|".join(tidy(str(item)) for item in value or ()) for value in column.to_pylist()])
    if pa.types.is_null(kind) or pa.types.is_boolean(kind) or pa.types.is_decimal(kind):
        return column.cast(pa.float64()).to_numpy()
    if pa.types.is_floating(kind):
        return column.to_numpy()
    if pa.types.is_integer(kind) and not (np.abs(values := column.to_numpy()) > LARGEST_EXACT).any():
        return values
    return np.array(["" if value is None else tidy(str(value)) for value in column.to_pylist()])
