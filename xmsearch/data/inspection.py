"""What a file holds, by the references that a study file would use."""

from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.guessing.candidates import Candidate, contents
from xmsearch.data.readers import images
from xmsearch.data.readers.library import Library
from xmsearch.data.readers.table import Table, is_sparse
from xmsearch.data.sources.blocks import refuse_long_form
from xmsearch.data.sources.columns import index_columns, stray_labels
from xmsearch.data.spec import FileSpec

_SHOWN = 12


def report(file: FileSpec, base: Path) -> list[str]:
    lines = []
    for one in contents(file, Library(base)):
        lines.append(f"{one.reference}  {one.description}")
        if isinstance(one, Candidate):
            lines += [f"    {remark}" for remark in _remarks(one)]
    return lines or [f"{file.file} holds no variables"]


def _remarks(candidate: Candidate) -> list[str]:
    table = candidate.table
    remarks = _columns(table) if table.media is None else _files(table)
    if candidate.kind != "numbers":
        options = [f"`{key}: {value}`" for key, value in candidate.options.items()]
        remarks.append(f"as a view of {candidate.kind}s, it takes {' and '.join([*options, 'an `encoder:`'])}")
    if table.shifted:
        remarks.append(f"{len(table.gaps)} empty line(s) are left out, the first at line {table.gaps[0]}")
    return [*remarks, *table.notes, *_faults(table)]


def _faults(table: Table) -> list[str]:
    try:
        if table.media is None:
            refuse_long_form(table)
        elif table.media.kind == "image":
            images.refuse_damaged(table.media)
    except InputError as error:
        return [str(error)]
    return []


def _files(table: Table) -> list[str]:
    if not table.from_folder:
        return []
    subfolders = sorted(set(table.text[1]) - {""})
    remarks = [f"names: {_some(table.text[0].tolist())}"]
    return [*remarks, f"subfolders: {_some(subfolders)}"] if subfolders else remarks


def _columns(table: Table) -> list[str]:
    index = index_columns(table) if len(table) > 1 else []
    rest = [column for column in range(table.width) if column not in index]
    special = [column for column in dict.fromkeys([*stray_labels(table, rest), *table.text]) if column not in index]
    numeric = [column for column in rest if column not in special]
    remarks = [f"header: {_some(table.names)}"] if table.names else []
    remarks += [f"{table.title(column)}: row numbers or ids" for column in index]
    for column in special[:_SHOWN]:
        values = list(dict.fromkeys(table.text[column] if column in table.text else table.strings(column).tolist()))
        remarks.append(f"column {column + 1}: {len(values)} distinct value(s): {_some(values)}")
    if numeric:
        numbers = table.numbers if len(numeric) == table.width else table.numbers[:, numeric]
        remarks.append(_sparse(numbers) if is_sparse(numbers) else _numbers(numbers))
    return remarks


def _sparse(matrix: Any) -> str:
    rows, columns = matrix.shape
    extent = f"from {float(matrix.min()):g} to {float(matrix.max()):g}"
    return f"{rows} × {columns} sparse numbers {extent}; {matrix.count_nonzero() / (rows * columns):.2%} are not zero"


def _numbers(values: np.ndarray) -> str:
    finite = values[np.isfinite(values)].astype(float, copy=False)
    if not finite.size:
        return "no finite value"
    words = f"{values.shape[0]} × {values.shape[1]} numbers from {finite.min():g} to {finite.max():g}"
    if finite.size < values.size:
        return f"{words}; {values.size - finite.size} NaN, empty or infinite"
    if min(values.shape) == 1:
        return f"{words}; {len(np.unique(finite))} distinct"
    if ((finite == 0) | (finite == 1)).all():
        one_hot = any((values.sum(axis=axis) == 1).all() for axis in (0, 1))
        return f"{words}; {'one-hot' if one_hot else '0/1, as multi-label matrices are'}"
    return words


def _some(values: list[str]) -> str:
    return ", ".join(repr(value[:30]) for value in values[:_SHOWN]) + (", ..." if len(values) > _SHOWN else "")
