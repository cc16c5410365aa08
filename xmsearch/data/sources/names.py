"""Columns that hold names and not features: ids, groups and labels."""

import re

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.table import Table, check_size, dense, tidy


def names_of(table: Table, column: int, what: str) -> np.ndarray:
    """A column of class names, group names or ids. A missing one is ""."""
    if column not in table.text:
        values = table.column(column).astype(float)
        if (odd := np.isinf(values) | (np.abs(values - np.round(np.nan_to_num(values))) > 0)).any():
            row = int(odd.argmax())
            raise InputError(
                f"{table.origin}: {table.where(row)}, {table.title(column)} holds {values[row]:g}, "
                f"but {what} are whole numbers or text"
            )
    names = table.strings(column)
    return np.where(np.isin(names, ("nan", "NaN", "#N/A", "N/A")), "", names)


def labels_of(table: Table, columns: list[int], separator: str | None) -> np.ndarray:
    """Class names from one column, or sets of them from indicator columns or separated lists."""
    if len(columns) == 1:
        names = names_of(table, columns[0], "labels")
        if separator is not None:
            return _sets([filter(None, map(tidy, name.split(separator))) for name in names.tolist()])
        for name in np.unique(names).tolist():
            parts = re.split(r"\s*([|;,])\s*", name)
            if len(parts) > 1 and ("|" in parts or ";" in parts or np.isin(parts[::2], names).all()):
                raise InputError(
                    f'{table.origin}: {name!r} looks like several labels; say `label_separator: "{parts[1]}"`, '
                    "or give a character that no label holds to keep it whole"
                )
        return names
    check_size(table.origin, len(table), len(columns))
    values = dense(table.numbers[:, columns])
    if table.text.keys() & set(columns) or not (np.isin(values, (0, 1)).all() or np.isin(values, (-1, 1)).all()):
        shown = ", ".join(map(table.key, columns[:8]))
        raise InputError(
            f"{table.origin}: labels are one column, or a 0/1 column for each class, but this has {len(columns)} "
            f"columns of other values ({shown}); pick one with `columns:`"
        )
    named = has_class_names(table, columns)
    classes = np.array([table.key(column) if named else str(at) for at, column in enumerate(columns, 1)], dtype=object)
    return _sets([classes[row] for row in values > 0])


def has_class_names(table: Table, columns: list[int]) -> bool:
    """Whether indicator columns have a heading each. Otherwise their classes are 1, 2 and so on."""
    return len({table.name(column) for column in columns} - {"", None}) == len(columns)


def spelled_alike(*columns: list[str]) -> list[list[str]]:
    """A column of nothing but numbers is read without its leading zeros, so "01" in another one is its "1"."""
    every_name = set().union(*columns)
    respelled = []
    for column in columns:
        own = set(column)
        padded = {name: name.lstrip("0") or "0" for name in own if name.startswith("0") and name.isdigit()}
        bare = {name: number for name, number in padded.items() if number in every_name and number not in own}
        respelled.append([bare.get(name, name) for name in column])
    return respelled


def _sets(rows: list) -> np.ndarray:
    return np.fromiter(map(frozenset, rows), dtype=object, count=len(rows))
