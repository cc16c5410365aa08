"""What a table's columns are: features, ids, labels, or something that must not pass as a feature."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.table import Table, tidy
from xmsearch.data.readers.text import is_number
from xmsearch.data.spec import FileSpec

_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|level_\d|index|idx|row(\.?names?)?|(\w+[ _.])?id|(file_?)?name|file|path")
LABEL = re.compile(r"(class|true|gt)?[ _]?(labels?|class(es)?|category|target|ground[ _]?truth)([ _]?(id|name))?")
PERSON = re.compile(r"(subject|actor|patient|person)([ _]?id)?")
_ANNOTATION = re.compile(rf"{LABEL.pattern}|{PERSON.pattern}|(group|split|fold)([ _]?id)?")
_KEEP = "or keep it with `columns: all`"


@dataclass(frozen=True)
class Block:
    """A view's features in the file's order."""

    table: Table
    features: np.ndarray
    columns: list[int]
    """Where each feature stands in the table."""
    ids: list[np.ndarray]
    """The columns that name the rows, the most telling first."""
    vouched: bool
    """The user chose the columns."""


def is_counter(values: np.ndarray) -> bool:
    """0, 1, 2... or 1, 2, 3..., as numbers or as text."""
    start = 1 if str(values[0]) in ("1", "1.0") else 0
    return np.array_equal(values, np.arange(start, start + len(values)).astype(values.dtype))


def _distinct_whole(table: Table, column: int) -> bool:
    values = table.numbers[:, column]
    whole = np.isfinite(values).all() and values.dtype != bool and (values == np.round(values)).all()
    return column not in table.text and bool(whole) and len(np.unique(values)) == len(values)


def is_record_number(table: Table, column: int) -> bool:
    """A heading over a different whole number in each of many rows. It could also be a feature."""
    return bool(table.name(column)) and len(table) >= 20 and _distinct_whole(table, column)


def is_index(table: Table, column: int) -> bool:
    """Row numbers or row names, by their heading or by their values."""
    name = table.name(column)
    if name is not None and _ANNOTATION.fullmatch(name.lower()):
        return bool(PERSON.fullmatch(name.lower())) and len(np.unique(table.strings(column))) == len(table)
    if column in table.text:
        values = table.text[column]
        wordy = 2 * sum(map(is_number, values[:100])) < len(values[:100]) or all(map(str.isdigit, values[:100]))
        return wordy and (name == "" or len(set(values)) == len(values))
    if name is not None and _INDEX.fullmatch(name.lower()):
        return _distinct_whole(table, column) or (name in ("", "index", "Unnamed: 0") and column == 0)
    if len(table) < 5 or not _distinct_whole(table, column):
        return False
    return is_counter(np.sort(table.numbers[:, column]))


def index_columns(table: Table, taken: Collection[int] = ()) -> list[int]:
    """The leading columns that are indices (pandas adds one at every save), and any other so named or so numbered."""
    if table.images:
        return [column for column in (0, 1) if column not in taken]
    free = [column for column in range(table.width) if column not in taken]
    found = []
    for column in free[:-1]:
        if not is_index(table, column):
            break
        found.append(column)
    headings = {column: (table.name(column) or "").lower() for column in free if table.names}
    named = [column for column, name in headings.items() if _INDEX.fullmatch(name) or PERSON.fullmatch(name)]
    for column in dict.fromkeys([*named, *free[-1:]]):
        counts = column in named or (
            column not in table.text and len(table) > 9 and is_counter(table.numbers[:, column])
        )
        if column not in found and len(found) + 1 < len(free) and counts and is_index(table, column):
            found.append(column)
    return found


def spare_index_columns(table: Table, taken: Collection[int], chosen: list[int] | None) -> list[int]:
    """Where the user chose the columns to use, any of the others may name the rows."""
    if chosen is None or table.images:
        return index_columns(table, {*taken, *(chosen or ())})
    spare = sorted(set(range(table.width)) - {*taken, *chosen})
    return [column for column in spare if is_index(table, column) or is_record_number(table, column)]


def row_ids(table: Table, index: list[int]) -> list[np.ndarray]:
    """The most telling first: a plain count says nothing of which sample a row is, and a saved index has no heading."""
    columns = {column: table.strings(column) for column in index[: 1 if table.images else None]}
    saved = re.compile(r"|unnamed: .*|level_\d|index|__index_level_\d+__", re.IGNORECASE)
    order = sorted(columns, key=lambda at: (is_counter(columns[at]), bool(saved.fullmatch(table.name(at) or ""))))
    return [columns[at] for at in order]


def chosen_columns(table: Table, spec: FileSpec, picked: str) -> list[int] | None:
    keys = [picked] if picked else spec.columns if isinstance(spec.columns, list) else None
    return None if keys is None else list(dict.fromkeys(column for key in keys for column in table.select(key)))


def features_of(table: Table, spec: FileSpec, picked: str, *, taken: Collection[int] = (), notes: list[str]) -> Block:
    """``taken`` are the columns that serve as ids, labels, groups or the split."""
    notes.extend(table.notes)
    skipped = {*taken, *(column for key in spec.drop for column in table.select(key))}
    chosen = chosen_columns(table, spec, picked)
    vouched = chosen is not None or spec.columns == "all"
    index = [] if spec.columns == "all" and not table.images else spare_index_columns(table, skipped, chosen)
    if index and not (vouched or table.images):
        what = ", ".join(map(table.title, index))
        notes.append(f"{table.origin}: {what} numbers or names the rows, and is not used as a feature.")
    skipped.update(index)
    columns = [column for column in chosen or range(table.width) if column not in skipped]
    if not columns:
        raise InputError(f"{table.origin} has no feature columns left")
    if not (vouched or table.images):
        _refuse_strays(table, columns)
    if 0 in table.text and not table.images and table.text[0][-1].lower() in ("total", "sum", "mean", "average"):
        raise InputError(f"{table.origin}: {table.where(len(table) - 1)} is a summary, not a sample; delete it")
    return Block(table, _numbers(table, columns), columns, row_ids(table, index), vouched)


def stray_labels(table: Table, columns: list[int]) -> list[int]:
    """Columns whose heading gives them away, such as ``label``, or a second "0" after numbered features."""
    if not table.names:
        return []
    names = [table.names[column].lower() for column in columns]
    found = [column for column, name in zip(columns, names, strict=True) if _ANNOTATION.fullmatch(name)]
    if len(names) > 2 and all(name.isdigit() for name in names[1:-1]):
        ends = ((columns[0], names[0], names[1]), (columns[-1], names[-1], names[0]))
        found += [column for column, name, first in ends if name == first or not name.isdigit()]
    return list(dict.fromkeys(found))


def _refuse_strays(table: Table, columns: list[int]) -> None:
    for column in stray_labels(table, columns):
        key = table.key(column) if not table.key(column).isdigit() else column + 1
        raise InputError(
            f"{table.origin}: column {key} does not look like a feature; name it with `label: {key}`, "
            f"leave it out with `drop: [{key}]`, {_KEEP}"
        )
    first = columns[0]
    if len(table) >= 20 and len(columns) > 1 and _distinct_whole(table, first):
        rest = table.numbers[:20][:, columns[1:]]
        if (np.diff(table.numbers[:, first].astype(float)) > 0).all() or (rest != np.round(rest)).any(axis=0).all():
            raise InputError(
                f"{table.origin}: {table.title(first)} has a different whole number in every row, like an id; "
                f"say `id: {first + 1}`, leave it out with `drop: [{first + 1}]`, {_KEEP}"
            )


def _numbers(table: Table, columns: list[int]) -> np.ndarray:
    for column in sorted(table.text.keys() & set(columns)):
        values = table.text[column].tolist()
        odd = [row for row, value in enumerate(values) if not is_number(value)]
        if 2 * len(odd) > len(values) and not re.search(r"\d[.,]\d|^\W*\d[\d\s]*\W*$", values[odd[0]]):
            advice = f"name it with `id:` or `label:`, or leave it out with `drop: [{table.key(column)}]`"
        else:
            advice = "write plain numbers, with one kind of decimal mark (see `decimal:`)"
        marked = [row for mark in ",." for row, value in enumerate(values) if mark in value]
        row = (odd or marked or [0])[0]
        raise InputError(
            f"{table.origin}: {table.where(row)}, {table.title(column)} holds {values[row][:40]!r}, "
            f"which is not a number; {advice}"
        )
    run = columns == list(range(columns[0], columns[-1] + 1))
    values = table.numbers[:, slice(columns[0], columns[-1] + 1) if run else columns]
    single = values.dtype.kind == "f" and values.dtype.itemsize <= 4
    features = np.ascontiguousarray(values, dtype=np.float32 if single else np.float64)
    if not (finite := np.isfinite(features)).all():
        row, at = divmod(int(finite.argmin()), features.shape[1])
        what = "NaN or empty" if np.isnan(features[row, at]) else "infinite"
        raise InputError(
            f"{table.origin}: {table.where(row)}, {table.title(columns[at])} is {what} "
            f"({finite.size - finite.sum()} such value(s) in all); fill them in or remove them"
        )
    return features


def class_codes(table: Table, columns: list[int]) -> list[int]:
    """A first or last column of a few whole numbers, beside nothing but fractions."""
    if table.images or len(table) < 12 or len(columns) < 3:
        return []
    head = table.numbers[:50][:, columns].astype(float)
    whole = np.flatnonzero((head == np.round(head)).all(axis=0)).tolist()
    if whole not in ([0], [len(columns) - 1]):
        return []
    values = np.unique(table.numbers[:, columns[whole[0]]])
    return [columns[whole[0]]] if 1 < len(values) <= len(table) / 2 and (values % 1 == 0).all() else []


def refuse_leak(block: Block, labels: np.ndarray | None) -> None:
    """Features that are the labels over again, under any coding, would make every score meaningless."""
    if block.vouched or block.table.images:
        return
    if labels is None:
        found, what = class_codes(block.table, block.columns), "looks like labels; name it with `label:`,"
    else:
        found, what = [block.columns[at] for at in _repeats(block.features, labels)], "repeats the labels;"
    if found:
        raise InputError(
            f"{block.table.origin}: {block.table.title(found[0])} {what} "
            f"leave it out with `drop: {[column + 1 for column in found]}`, {_KEEP}"
        )


def _repeats(features: np.ndarray, labels: np.ndarray) -> list[int]:
    """A column with one value for each class, or else an indicator column for every class."""
    names = np.array(["|".join(sorted(label)) for label in labels]) if labels.dtype == object else labels
    _, first, classes = np.unique(names, return_index=True, return_inverse=True)
    if len(first) < 2 or len(labels) < max(2 * len(first), 12):
        return []
    probe = np.linspace(0, len(labels) - 1, 64).astype(int)
    steady = np.flatnonzero((features[probe] == features[first[classes[probe]]]).all(axis=0)).tolist()
    indicators = {}
    for at in steady:
        values = features[first, at]
        if values.any() and np.array_equal(features[:, at], values[classes]):
            if len(np.unique(values)) == len(values):
                return [at]
            if np.count_nonzero(values) == 1:
                indicators[values.nonzero()[0][0]] = at
    return sorted(indicators.values()) if len(indicators) == len(first) else []


def names_of(table: Table, column: int, what: str) -> np.ndarray:
    """A column of class names, group names or ids. A missing one is ""."""
    if column not in table.text:
        values = table.numbers[:, column].astype(float)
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
    values = table.numbers[:, columns]
    if table.text.keys() & set(columns) or not (np.isin(values, (0, 1)).all() or np.isin(values, (-1, 1)).all()):
        shown = ", ".join(map(table.key, columns[:8]))
        raise InputError(
            f"{table.origin}: labels are one column, or a 0/1 column for each class, but this has {len(columns)} "
            f"columns of other values ({shown}); pick one with `columns:`"
        )
    named = table.names and len({table.names[column] for column in columns} - {""}) == len(columns)
    classes = np.array([table.key(column) if named else str(at) for at, column in enumerate(columns, 1)], dtype=object)
    return _sets([classes[row] for row in values > 0])


def _sets(rows: list) -> np.ndarray:
    return np.fromiter(map(frozenset, rows), dtype=object, count=len(rows))
