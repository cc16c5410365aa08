"""Values that are given in place of a file: arrays, sparse matrices, data frames, series and lists."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.pictures import to_rgb
from xmsearch.data.readers import arrays, images
from xmsearch.data.readers.columnar import from_arrow
from xmsearch.data.readers.table import Table, behind_text, checked_sparse, is_sparse, tidy
from xmsearch.data.spec import FileSpec


def from_memory(values: Any, spec: FileSpec) -> Table:
    origin = spec.file
    if hasattr(values, "iloc"):
        return _from_pandas(origin, values, spec.text)
    if hasattr(values, "detach"):  # a PyTorch tensor
        values = values.detach().cpu()
    if isinstance(values, list | tuple) and values and spec.encoder and all(map(_is_image, values)):
        return images.array_images(origin, [_image(value) for value in values], None)
    if not is_sparse(values):
        values = _array(values)
    if values.dtype == object:
        return _from_objects(origin, values)
    return replace(arrays.to_table(values, spec), upright=True)


def _is_image(value: Any) -> bool:
    is_path = isinstance(value, str | os.PathLike) and os.fspath(value).strip().lower().endswith(images.SUFFIXES)
    return is_path or hasattr(value, "getpixel") or getattr(value, "ndim", 0) >= 2


def _image(value: Any) -> str | np.ndarray:
    if isinstance(value, str | os.PathLike):
        return str(Path(value).resolve())
    return np.asarray(to_rgb(value) if hasattr(value, "getpixel") else value)


def _array(values: Any) -> np.ndarray:
    """A list stays a list of objects, since NumPy would turn the NaN among names into the name "nan"."""
    if isinstance(values, list | tuple):
        return np.fromiter(values, dtype=object, count=len(values))
    if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
        return np.ma.filled(values.astype(float), np.nan)
    return np.asarray(values)


def _from_objects(origin: str, values: np.ndarray) -> Table:
    columns = [values] if values.ndim == 1 else list(values.reshape(len(values), -1).T)
    return replace(from_columns(origin, columns, None), upright=True)


def from_columns(origin: str, columns: list[Any], names: list[str] | None, text: int | str | None = None) -> Table:
    import pyarrow as pa

    typed = []
    for place, column in enumerate(columns):
        try:
            typed.append(pa.array(column, from_pandas=True))
        except (pa.ArrowException, OverflowError) as error:
            name = repr(names[place]) if names else place + 1
            raise InputError(f"{origin}: column {name} must hold only numbers or only text ({error!s:.80})") from None
    return from_arrow(origin, pa.table(typed, names=[str(place) for place in range(len(typed))]), names, text)


def _from_pandas(origin: str, values: Any, text: int | str | None) -> Table:
    """The index becomes a first column, as in a CSV file, unless it only counts the rows."""
    import pandas as pd

    frame = values.to_frame(name=values.name or "0") if values.ndim == 1 else values
    if frame.empty:
        raise InputError(f"{origin} holds no values")
    names = [tidy(str(name)) for name in frame.columns]
    index = frame.index
    counts_rows = index.name is None and index.equals(pd.RangeIndex(len(frame)))
    levels = [] if counts_rows else [index.get_level_values(level) for level in range(index.nlevels)]
    headings = ["" if level.name is None else tidy(str(level.name)) for level in levels]
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in frame.dtypes):
        numbers = checked_sparse(origin, frame.sparse.to_coo())
    elif all(dtype in (np.float32, np.float64) for dtype in set(frame.dtypes)):
        numbers = frame.to_numpy()
    else:
        columns = [column.sparse.to_dense() if hasattr(column, "sparse") else column for _, column in frame.items()]
        return from_columns(origin, [*levels, *columns], [*headings, *names], text)
    if not levels:
        return Table(origin, numbers, names=names, upright=True)
    ids = [level.astype(str).where(level.notna(), "") for level in levels]
    return replace(behind_text(origin, ids, numbers, [*headings, *names]), upright=True)
