"""What a table's columns seem to be, by their headings and values: ids, labels or sentences."""

import re
from collections.abc import Collection

import numpy as np

from xmsearch.data.readers.header import is_number
from xmsearch.data.readers.table import Table, is_sparse
from xmsearch.data.spec import FileSpec

_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|level_\d|index|idx|row(\.?names?)?|(\w+[ _.])?id|(file_?)?name|file|path")
_SAVED_INDEX = re.compile(r"|unnamed: .*|level_\d|index|__index_level_\d+__")
LABEL = re.compile(r"(class|true|gt)?[ _]?(labels?|class(es)?|category|target|ground[ _]?truth)([ _]?(id|name))?")
PERSON = re.compile(r"(subject|actor|patient|person)([ _]?id)?")
MASK = re.compile(r"is[ _]?(train(ing)?|test|val(idation)?)|(train|test|val(id)?)[ _]?(mask|flag)")
_ANNOTATION = re.compile(rf"{LABEL.pattern}|{PERSON.pattern}|{MASK.pattern}|(group|split|fold)([ _]?id)?")
_PROSE = re.compile(r"(\w+[ _])?(caption|sentence|text|description)s?")


def is_counter(values: np.ndarray) -> bool:
    """0, 1, 2... or 1, 2, 3..., as numbers or as text."""
    start = 1 if str(values[0]) in ("1", "1.0") else 0
    counter = np.arange(start, start + len(values))
    return np.array_equal(values, counter.astype(str) if values.dtype.kind == "U" else counter)


def is_distinct_whole(table: Table, column: int) -> bool:
    values = table.column(column)
    whole = np.isfinite(values).all() and values.dtype != bool and (values == np.round(values)).all()
    return column not in table.text and bool(whole) and len(np.unique(values)) == len(values)


def is_binary(table: Table, column: int) -> bool:
    return set(table.strings(column).tolist()) == {"0", "1"}


def is_id_heading(name: str | None) -> bool:
    return name is not None and _INDEX.fullmatch(name.lower()) is not None


def is_saved_index(table: Table, column: int) -> bool:
    """Whether the heading is one that pandas gives to a frame's index."""
    return _SAVED_INDEX.fullmatch((table.name(column) or "").lower()) is not None


def is_record_number(table: Table, column: int) -> bool:
    """A heading over a different whole number in each of many rows. It could also be a feature."""
    return bool(table.name(column)) and len(table) >= 20 and is_distinct_whole(table, column)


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
        return is_distinct_whole(table, column) or (name in ("", "index", "Unnamed: 0") and column == 0)
    if len(table) < 5 or not is_distinct_whole(table, column):
        return False
    return is_counter(np.sort(table.column(column)))


def index_columns(table: Table, taken: Collection[int] = ()) -> list[int]:
    """The leading columns that are indices (pandas adds one at every save), and any other so named or so numbered."""
    if table.from_folder:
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
        counts = column in named or (column not in table.text and len(table) > 9 and is_counter(table.column(column)))
        if column not in found and len(found) + 1 < len(free) and counts and is_index(table, column):
            found.append(column)
    return found


def spare_index_columns(table: Table, taken: Collection[int], chosen: list[int] | None) -> list[int]:
    """Where the user chose the columns to use, any of the others may name the rows."""
    if chosen is None or table.from_folder:
        return index_columns(table, {*taken, *(chosen or ())})
    spare = sorted(set(range(table.width)) - {*taken, *chosen})
    if is_sparse(table.numbers):
        spare = [column for column in spare if column in table.text]
    return [column for column in spare if is_index(table, column) or is_record_number(table, column)]


def row_ids(table: Table, index: list[int]) -> list[np.ndarray]:
    """The most telling first: a plain count says nothing of which sample a row is, and a saved index has no heading."""
    columns = {column: table.strings(column) for column in index[: 1 if table.from_folder else None]}
    order = sorted(columns, key=lambda at: (is_counter(columns[at]), is_saved_index(table, at)))
    return [columns[at] for at in order]


def chosen_columns(table: Table, spec: FileSpec, picked: str) -> list[int] | None:
    keys = [picked] if picked else spec.columns if isinstance(spec.columns, list) else None
    return None if keys is None else list(dict.fromkeys(column for key in keys for column in table.select(key)))


def is_prose(texts: np.ndarray) -> bool:
    """Sentences and not names: mostly of several words, and not the same few over again."""
    # Some scripts have no spaces.
    wordy = [len(text.split()) > 2 or len(re.findall(r"[\u0e00-\U0010ffff]", text)) > 4 for text in texts[:100]]
    return 2 * sum(wordy) > len(wordy) and 4 * len(set(texts)) > len(texts)


def prose_columns(table: Table) -> list[int]:
    """The columns of captions or documents: those so headed or, if none is, those that look it."""
    if table.from_folder:
        return []
    headings = {column: (table.name(column) or "").lower() for column in table.text}
    if headed := [column for column, name in headings.items() if _PROSE.fullmatch(name)]:
        return headed
    others = [column for column, name in headings.items() if not (name and _INDEX.fullmatch(name))]
    return [column for column in others if is_prose(table.text[column]) and not _ANNOTATION.fullmatch(headings[column])]


def stray_ids(table: Table, columns: list[int]) -> list[int]:
    """Columns of whole numbers that are headed like ``image_id``. They repeat, or they would count as an index."""

    def holds_ids(values: np.ndarray) -> bool:  # and not how often a text has the word "path"
        return bool((values % 1 == 0).all() and 2 * np.count_nonzero(values > 1) > len(values))

    headed = [column for column in columns if table.name(column) and is_id_heading(table.name(column))]
    return [column for column in headed if column not in table.text and holds_ids(table.column(column))]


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
