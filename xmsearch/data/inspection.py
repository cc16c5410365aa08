"""What a file holds, by the references that a study file would use."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers import arrays
from xmsearch.data.readers.library import Library
from xmsearch.data.readers.table import Table
from xmsearch.data.sources.columns import index_columns, stray_labels
from xmsearch.data.spec import FileSpec

_SHOWN = 12


@dataclass(frozen=True)
class Item:
    reference: str
    table: Table | None
    """None where the value is no matrix."""
    what: str


def items(file: FileSpec, library: Library) -> list[Item]:
    path, selector = library.resolve(file.file)
    if not library.holds_variables(path):
        table, _ = library.open(file)
        size = f"{len(table)} images of {table.width - 2} pixels" if table.images else f"{len(table)} × {table.width}"
        return [Item(file.file, table, size)]
    name, found = file.file.rpartition(":")[0] if selector else file.file, []
    for variable in [selector] if selector else library.variables(path):
        for inner, value in arrays.leaves(variable, library.value(path, variable, file.file)):
            reference, what = f"{name}:{inner}".removesuffix(":"), arrays.describe(value).removeprefix("a ")
            try:
                found.append(Item(reference, library.open(file.model_copy(update={"file": reference}))[0], what))
            except InputError:
                found.append(Item(reference, None, what))
    return found


def report(file: FileSpec, base: Path) -> list[str]:
    lines = []
    for item in items(file, Library(base)):
        lines.append(f"{item.reference}  {item.what}")
        if item.table is not None:
            lines += [f"    {remark}" for remark in _remarks(item.table)]
    return lines or [f"{file.file} holds no variables"]


def _remarks(table: Table) -> list[str]:
    if table.images:
        folders = sorted(set(table.text[1].tolist()) - {""})
        return [f"names: {_some(table.text[0].tolist())}", *([f"subfolders: {_some(folders)}"] if folders else [])]
    index = index_columns(table) if len(table) > 1 else []
    rest = [column for column in range(table.width) if column not in index]
    special = [column for column in dict.fromkeys([*stray_labels(table, rest), *table.text]) if column not in index]
    numeric = [column for column in rest if column not in special]
    remarks = [f"header: {_some(table.names)}"] if table.names else []
    remarks += [f"{table.title(column)}: row numbers or ids" for column in index]
    for column in special[:_SHOWN]:
        values = list(dict.fromkeys(table.strings(column).tolist()))
        remarks.append(f"column {column + 1}: {len(values)} distinct value(s): {_some(values)}")
    if numeric:
        remarks.append(_numbers(table.numbers if len(numeric) == table.width else table.numbers[:, numeric]))
    return [*remarks, *table.notes]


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
    return ", ".join(repr(value[:30]) for value in values[:_SHOWN]) + ", ..." * (len(values) > _SHOWN)
