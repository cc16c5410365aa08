"""What a table's columns are: features, ids, labels, or something that must not pass as a feature."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.media import Media
from xmsearch.data.readers import images
from xmsearch.data.readers.header import is_number
from xmsearch.data.readers.table import Table, check_size, dense, is_sparse, tidy
from xmsearch.data.spec import FileSpec

_INDEX = re.compile(r"|unnamed: \d+(\.\d+)?|level_\d|index|idx|row(\.?names?)?|(\w+[ _.])?id|(file_?)?name|file|path")
LABEL = re.compile(r"(class|true|gt)?[ _]?(labels?|class(es)?|category|target|ground[ _]?truth)([ _]?(id|name))?")
PERSON = re.compile(r"(subject|actor|patient|person)([ _]?id)?")
_ANNOTATION = re.compile(rf"{LABEL.pattern}|{PERSON.pattern}|(group|split|fold)([ _]?id)?")
_PROSE = re.compile(r"(\w+[ _])?(caption|sentence|text|description)s?")
_KEEP = "or keep it with `columns: all`"


@dataclass(frozen=True)
class Block:
    """A view's features in the file's order."""

    table: Table
    features: Any
    """An array, a ``csr_array`` or ``Media``."""
    columns: list[int]
    """Where each feature stands in the table. Empty for texts and images."""
    ids: list[np.ndarray]
    """The columns that name the rows, the most telling first."""
    vouched: bool
    """The user chose the columns, or there were none to choose from."""
    names: list[str] | None = None
    """The features' headings, where they have any."""


def is_counter(values: np.ndarray) -> bool:
    """0, 1, 2... or 1, 2, 3..., as numbers or as text."""
    start = 1 if str(values[0]) in ("1", "1.0") else 0
    counter = np.arange(start, start + len(values))
    return np.array_equal(values, counter.astype(str) if values.dtype.kind == "U" else counter)


def _distinct_whole(table: Table, column: int) -> bool:
    values = table.column(column)
    whole = np.isfinite(values).all() and values.dtype != bool and (values == np.round(values)).all()
    return column not in table.text and bool(whole) and len(np.unique(values)) == len(values)


def is_id_heading(name: str | None) -> bool:
    return name is not None and _INDEX.fullmatch(name.lower()) is not None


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
    saved = re.compile(r"|unnamed: .*|level_\d|index|__index_level_\d+__", re.IGNORECASE)
    order = sorted(columns, key=lambda at: (is_counter(columns[at]), bool(saved.fullmatch(table.name(at) or ""))))
    return [columns[at] for at in order]


def chosen_columns(table: Table, spec: FileSpec, picked: str) -> list[int] | None:
    keys = [picked] if picked else spec.columns if isinstance(spec.columns, list) else None
    return None if keys is None else list(dict.fromkeys(column for key in keys for column in table.select(key)))


def features_of(table: Table, spec: FileSpec, picked: str, *, taken: Collection[int] = (), notes: list[str]) -> Block:
    """A view's rows. ``taken`` are the columns that serve as ids, labels, groups or the split."""
    notes.extend(table.notes)
    skipped = {*taken, *(column for key in spec.drop for column in table.select(key))}
    if table.media is not None:
        return _whole_files(table, table.media, spec, skipped)
    if spec.encoder:
        return _texts(table, spec, picked, skipped, notes)
    chosen = chosen_columns(table, spec, picked)
    vouched = chosen is not None or spec.columns == "all"
    index = [] if spec.columns == "all" else spare_index_columns(table, skipped, chosen)
    if index and not vouched:
        what = ", ".join(map(table.title, index))
        notes.append(f"{table.origin}: {what} numbers or names the rows, and is not used as a feature.")
    skipped.update(index)
    columns = [column for column in chosen or range(table.width) if column not in skipped]
    if not columns:
        raise InputError(f"{table.origin} has no feature columns left")
    if not vouched:
        refuse_long_form(table)
        _refuse_strays(table, columns)
    if 0 in table.text and table.text[0][-1].lower() in ("total", "sum", "mean", "average"):
        raise InputError(f"{table.origin}: {table.where(len(table) - 1)} is a summary, not a sample; delete it")
    names = [table.names[column] for column in columns] if table.names else None
    return Block(table, _numbers(table, columns), columns, row_ids(table, index), vouched, names)


def _whole_files(table: Table, media: Media, spec: FileSpec, skipped: set[int]) -> Block:
    """Images or documents for an encoder or, without one, grey pixels."""
    ids = [table.strings(0)] if table.from_folder and 0 not in skipped else []
    if spec.encoder:
        if spec.size:
            raise InputError(f"{table.origin}: `size:` is for plain pixels; an encoder scales the images itself")
        if media.kind == "image":
            images.refuse_damaged(media)
        return Block(table, media, [], ids, vouched=True)
    if media.kind == "text":
        raise InputError(f"{table.origin} holds text files; name an encoder, such as `encoder: tfidf`")
    pixels = images.pixels([Path(str(path)) for path in media.values], size=spec.size)
    return Block(table, pixels, [], ids, vouched=True, names=images.pixel_names(spec.size) if spec.size else None)


def is_prose(texts: np.ndarray) -> bool:
    """Sentences and not names: mostly of several words, and not the same few over again."""
    texts = texts[:100]
    # Some scripts have no spaces.
    wordy = [len(text.split()) > 2 or len(re.findall(r"[\u0e00-\U0010ffff]", text)) > 4 for text in texts]
    return 2 * sum(wordy) > len(texts) and 4 * len(set(texts)) > len(texts)


def prose_columns(table: Table) -> list[int]:
    """The columns of captions or documents: those so headed or, if none is, those that look it."""
    if table.from_folder:
        return []
    headings = {column: (table.name(column) or "").lower() for column in table.text}
    if headed := [column for column, name in headings.items() if _PROSE.fullmatch(name)]:
        return headed
    others = [column for column, name in headings.items() if not (name and _INDEX.fullmatch(name))]
    return [column for column in others if is_prose(table.text[column]) and not _ANNOTATION.fullmatch(headings[column])]


def _texts(table: Table, spec: FileSpec, picked: str, skipped: set[int], notes: list[str]) -> Block:
    if not table.text:
        raise InputError(f"{table.origin} holds numbers, but `encoder:` is for texts and images")
    chosen = chosen_columns(table, spec, picked) if spec.text is None else [table.find(spec.text)]
    chosen = chosen or ([0] if table.width == 1 else prose_columns(table))
    if len(chosen) != 1:
        choices = ", ".join(map(table.key, list(table.text)[:10]))
        raise InputError(f"{table.origin}: say which column holds the text, with `text:` (one of {choices})")
    (column,) = chosen
    if column not in table.text:
        raise InputError(f"{table.origin}: {table.title(column)} holds numbers, not text")
    texts = table.text[column].tolist()
    if "" in texts:
        notes.append(
            f"{table.origin}: {texts.count('')} text(s) are empty, the first at {table.where(texts.index(''))}."
        )
    ids = row_ids(table, spare_index_columns(table, {*skipped, *prose_columns(table)}, chosen))
    return Block(table, Media("text", texts), [], ids, vouched=True)


def refuse_long_form(table: Table) -> None:
    """One value a row, beside the sample and the feature that it belongs to."""
    index = index_columns(table)
    keys = [column for column in range(table.width) if column not in index]
    if not (3 <= len(keys) <= 8 and keys[-1] not in table.text and len(table) >= 12):
        return
    keys = keys[:-1]
    if not table.text or any(column not in table.text for column in keys[1:]) or prose_columns(table):
        return
    values = {column: table.strings(column).tolist() for column in keys}
    for first, second in combinations(keys, 2):
        repeated = all(2 * len(set(values[column])) <= len(table) for column in (first, second))
        if repeated and len(set(zip(values[first], values[second], strict=True))) == len(table):
            raise InputError(
                f"{table.origin} is in long form, with one value for each {table.key(first)} and {table.key(second)}; "
                "pivot it to a row for each sample and a file for each view (pandas: DataFrame.pivot)"
            )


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
        key = table.option(column)
        raise InputError(
            f"{table.origin}: column {key} does not look like a feature; name it with `label: {key}`, "
            f"leave it out with `drop: [{key}]`, {_KEEP}"
        )
    first = columns[0]
    if len(table) >= 20 and len(columns) > 1 and _distinct_whole(table, first):
        rest = table.head(20)[:, columns[1:]]
        if (np.diff(table.column(first).astype(float)) > 0).all() or (rest != np.round(rest)).any(axis=0).all():
            raise InputError(
                f"{table.origin}: {table.title(first)} has a different whole number in every row, like an id; "
                f"say `id: {first + 1}`, leave it out with `drop: [{first + 1}]`, {_KEEP}"
            )


def _refuse_text(table: Table, columns: list[int]) -> None:
    for column in sorted(table.text.keys() & set(columns)):
        values = table.text[column].tolist()
        odd = [row for row, value in enumerate(values) if not is_number(value)]
        if column in prose_columns(table):
            advice = f"to match on this text, say `text: {table.key(column)}` and name an `encoder:`, such as tfidf"
        elif 2 * len(odd) > len(values) and not re.search(r"\d[.,]\d|^\W*\d[\d\s]*\W*$", values[odd[0]]):
            advice = f"name it with `id:` or `label:`, or leave it out with `drop: [{table.key(column)}]`"
        else:
            advice = "write plain numbers, with one kind of decimal mark (see `decimal:`)"
        marked = [row for mark in ",." for row, value in enumerate(values) if mark in value]
        row = (odd or marked or [0])[0]
        raise InputError(
            f"{table.origin}: {table.where(row)}, {table.title(column)} holds {values[row][:40]!r}, "
            f"which is not a number; {advice}"
        )


def _numbers(table: Table, columns: list[int]) -> Any:
    _refuse_text(table, columns)
    adjacent = columns == list(range(columns[0], columns[-1] + 1))
    values = table.numbers[:, slice(columns[0], columns[-1] + 1) if adjacent else columns]
    dtype = np.float32 if values.dtype.kind == "f" and values.dtype.itemsize <= 4 else np.float64
    if is_sparse(values):
        features = values.astype(dtype)
        features.sum_duplicates()
        features.eliminate_zeros()
    else:
        features = np.ascontiguousarray(values, dtype=dtype)
    _refuse_missing(table, columns, features)
    return features


def _refuse_missing(table: Table, columns: list[int], features: Any) -> None:
    finite = np.isfinite(features.data if is_sparse(features) else features)
    if finite.all():
        return
    first = int(finite.argmin())
    row, at = (axis[first] for axis in features.nonzero()) if is_sparse(features) else divmod(first, len(columns))
    what = "NaN or empty" if np.isnan(features[row, at]) else "infinite"
    raise InputError(
        f"{table.origin}: {table.where(row)}, {table.title(columns[at])} is {what} "
        f"({finite.size - finite.sum()} such value(s) in all); fill them in or remove them"
    )


def class_codes(table: Table, columns: list[int]) -> list[int]:
    """A first or last column of a few whole numbers, beside nothing but fractions."""
    if len(table) < 12 or len(columns) < 3 or is_sparse(table.numbers):
        return []
    head = table.head(50)[:, columns].astype(float)
    whole = np.flatnonzero((head == np.round(head)).all(axis=0)).tolist()
    if whole not in ([0], [len(columns) - 1]):
        return []
    values = np.unique(table.column(columns[whole[0]]))
    return [columns[whole[0]]] if 1 < len(values) <= len(table) / 2 and (values % 1 == 0).all() else []


def refuse_leak(block: Block, labels: np.ndarray | None) -> list[str]:
    """Refuse a copy of the labels among a view's features, since it would make every score meaningless.

    A view that describes classes and not samples, as class embeddings do, is fine. It gets a note, which is returned.
    """
    origin = block.table.origin
    if block.vouched:
        return []
    if labels is None:
        found, what = class_codes(block.table, block.columns), "looks like labels; name it with `label:`,"
    else:
        steady, by_class = _steady_columns(block.features, labels)
        if by_class is None and len(block.columns) > 1:
            return [f"{origin}: the whole view is constant within each class, as class embeddings are."]
        copies = [0] if by_class is None else _copies_of_labels(steady, by_class)
        found, what = [block.columns[at] for at in copies], "repeats the labels;"
    if found:
        places = [column + 1 for column in found]
        drop = places if len(places) <= 20 else f"{str(places[:20])[:-1]}, ...]"
        raise InputError(f"{origin}: {block.table.title(found[0])} {what} leave it out with `drop: {drop}`, {_KEEP}")
    return []


def _steady_columns(features: Any, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The columns that are constant within each class and their classes × columns values; None if that is all."""
    names = np.array(["|".join(sorted(label)) for label in labels]) if labels.dtype == object else labels
    _, first, classes = np.unique(names, return_index=True, return_inverse=True)
    if len(first) < 2 or len(labels) < max(2 * len(first), 12):
        return np.empty(0, int), np.empty((0, 0))
    probe = np.linspace(0, len(labels) - 1, 64).astype(int)
    likely = np.flatnonzero((features[probe] != features[first[classes[probe]]]).sum(axis=0) == 0)
    values = features[:, likely]
    steady = likely[(values != values[first[classes]]).sum(axis=0) == 0]
    if len(steady) == features.shape[1]:
        return steady, None
    by_class = features[first][:, steady]
    used = np.flatnonzero((by_class != 0).sum(axis=0))
    return steady[used], dense(by_class[:, used])


def _copies_of_labels(steady: np.ndarray, by_class: np.ndarray) -> list[int]:
    """The columns with a different value for each class, or else an indicator column for every class."""
    columns = dict(zip(steady.tolist(), by_class.T, strict=True))
    if codes := [at for at, values in columns.items() if len(np.unique(values)) == len(values)]:
        return codes
    indicators = {values.nonzero()[0][0]: at for at, values in columns.items() if np.count_nonzero(values) == 1}
    return sorted(indicators.values()) if len(indicators) == len(by_class) else []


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
    named = table.names and len({table.names[column] for column in columns} - {""}) == len(columns)
    classes = np.array([table.key(column) if named else str(at) for at, column in enumerate(columns, 1)], dtype=object)
    return _sets([classes[row] for row in values > 0])


def _sets(rows: list) -> np.ndarray:
    return np.fromiter(map(frozenset, rows), dtype=object, count=len(rows))
