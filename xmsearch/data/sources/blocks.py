"""A view's rows from its table: numbers, texts or images."""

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
from xmsearch.data.readers.table import Table, is_sparse
from xmsearch.data.sources.columns import (
    chosen_columns,
    index_columns,
    is_distinct_whole,
    prose_columns,
    row_ids,
    spare_index_columns,
    stray_ids,
    stray_labels,
)
from xmsearch.data.spec import FileSpec

KEEP_ALL = "or keep it with `columns: all`"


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


def _refuse_strays(table: Table, columns: list[int]) -> None:
    for column in stray_labels(table, columns):
        key = table.option(column)
        raise InputError(
            f"{table.origin}: column {key} does not look like a feature; name it with `label: {key}`, "
            f"leave it out with `drop: [{key}]`, {KEEP_ALL}"
        )
    for column in stray_ids(table, columns):
        key = table.option(column)
        raise InputError(
            f"{table.origin}: column {key} looks like an id; say `id: {key}`, "
            f"leave it out with `drop: [{key}]`, {KEEP_ALL}"
        )
    first = columns[0]
    if len(table) >= 20 and len(columns) > 1 and is_distinct_whole(table, first):
        rest = table.head(20)[:, columns[1:]]
        if (np.diff(table.column(first).astype(float)) > 0).all() or (rest != np.round(rest)).any(axis=0).all():
            raise InputError(
                f"{table.origin}: {table.title(first)} has a different whole number in every row, like an id; "
                f"say `id: {first + 1}`, leave it out with `drop: [{first + 1}]`, {KEEP_ALL}"
            )


def _refuse_text(table: Table, columns: list[int]) -> None:
    for column in sorted(table.text.keys() & set(columns)):
        values = table.text[column].tolist()
        odd = [row for row, value in enumerate(values) if not is_number(value)]
        if column in prose_columns(table):
            advice = f"to match on this text, say `text: {table.key(column)}` and name an `encoder:`, such as tfidf"
        elif not odd and table.lines is None:
            advice = "it is stored as text, so convert the column to numbers"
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
