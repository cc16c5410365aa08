"""A split that the user's files give: as indices, a mask, ids, a column or a count."""

from dataclasses import dataclass

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.library import Library
from xmsearch.data.sources.collection import TEST, TRAIN, UNUSED, train_then_test
from xmsearch.data.sources.columns import chosen_columns, index_columns, names_of
from xmsearch.data.sources.ids import join
from xmsearch.data.spec import FileSpec, SplitSpec

_WORDS = {
    **dict.fromkeys(("train", "training", "tr", "trainval", "val", "valid", "validation", "dev"), TRAIN),
    **dict.fromkeys(("test", "testing", "te"), TEST),
}


def sides_from_words(origin: str, words: np.ndarray) -> np.ndarray:
    """Validation rows join the training set, in which the search makes its own folds."""
    try:
        return np.array([_WORDS[word.lower()] for word in words.tolist()])
    except KeyError as error:
        raise InputError(
            f"{origin}: a split column holds train, val or test, not {error}; give a 0/1 mask as `train:` or `test:`"
        ) from None


@dataclass(frozen=True)
class _List:
    origin: str
    values: np.ndarray

    def is_mask(self, count: int) -> bool:
        return len(self.values) == count and bool(np.isin(self.values, ("0", "1")).all())


def given_sides(split: SplitSpec, library: Library, count: int, ids: np.ndarray | None, notes: list[str]) -> np.ndarray:
    if split.train_first:
        if split.train_first >= count:
            raise InputError(f"`train_first: {split.train_first}` leaves none of the {count} samples for the test")
        return train_then_test(split.train_first, count - split.train_first)
    files = {side: file for side, file in ((TRAIN, split.train), (TEST, split.test)) if file}
    lists = {side: _read(library, file, alone=len(files) == 1) for side, file in files.items()}
    indexed = [entry for entry in lists.values() if not entry.is_mask(count)]
    by_id = ids is not None and split.index_base is None
    base = 0 if by_id or not indexed else _base(indexed, count, split.index_base)
    sides = np.full(count, UNUSED if len(lists) == 2 else TEST if TRAIN in lists else TRAIN)
    for side, entry in lists.items():
        if entry.is_mask(count):
            rows = np.flatnonzero(entry.values == "1")
        else:
            rows = (
                join("the data", ids, entry.origin, entry.values) if by_id and ids is not None else _rows(entry, base)
            )
        if side == TEST and len(lists) == 2 and (both := rows[sides[rows] == TRAIN]).size:
            raise InputError(
                f"{lists[TRAIN].origin} and {entry.origin} share {both.size} sample(s), such as sample {both[0] + 1}; "
                "training and test must not overlap"
            )
        sides[rows] = side
    if indexed:
        notes.append("The split lists ids." if by_id else f"The split's indices count from {base}.")
    return sides


def _read(library: Library, file: FileSpec, *, alone: bool) -> _List:
    table, picked = library.open(file)
    table = table.transposed() if len(table) == 1 else table
    saved_index = [column for column in index_columns(table) if table.name(column) == ""]
    columns = chosen_columns(table, file, picked) or [at for at in range(table.width) if at not in saved_index]
    if len(columns) != 1:
        raise InputError(
            f"{file.file} is {len(table)} × {table.width}, not one list of indices; pick one with `columns:`"
        )
    values = names_of(table, columns[0], "indices")
    if (
        alone
        and file.header is None
        and table.names is None
        and values[0] == "0"
        and file.file.lower().endswith(".csv")
    ):
        raise InputError(
            f"{file.file}: the 0 on the first line could be a header; say `header: true` or `header: false`"
        )
    return _List(file.file, values)


def _numbers(entry: _List) -> np.ndarray:
    if not (digits := np.char.isdecimal(entry.values) & (np.char.str_len(entry.values) < 18)).all():
        value = str(entry.values[digits.argmin()])
        raise InputError(f"{entry.origin}: {value!r} is not an index; to list ids, name the views' `id:` column")
    return entry.values.astype(np.int64)


def _base(lists: list[_List], count: int, stated: int | None) -> int:
    numbers = np.concatenate([_numbers(entry) for entry in lists])
    low, high, origin = numbers.min(), numbers.max(), " and ".join(entry.origin for entry in lists)
    bases = [base for base in ((0, 1) if stated is None else (stated,)) if low >= base and high < count + base]
    if not bases:
        counted = "" if stated is None else f" counted from {stated}"
        raise InputError(f"{origin}: indices from {low} to {high} do not fit {count} samples{counted}")
    if len(bases) > 1:
        raise InputError(f"{origin}: indices from {low} to {high} could count from 0 or from 1; say `index_base:`")
    return bases[0]


def _rows(entry: _List, base: int) -> np.ndarray:
    numbers, counts = np.unique(_numbers(entry), return_counts=True)
    if counts.max() > 1:
        hint = "; if the first line is a header, say `header: true`" if numbers[counts.argmax()] == 0 else ""
        raise InputError(f"{entry.origin} lists index {numbers[counts.argmax()]} {counts.max()} times{hint}")
    return numbers - base
