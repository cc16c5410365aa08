"""A split that the user's files give: as indices, a mask, ids, a column or a count."""

from dataclasses import dataclass

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.library import Library
from xmsearch.data.sources.collection import Role
from xmsearch.data.sources.columns import chosen_columns, index_columns, row_ids, spare_index_columns
from xmsearch.data.sources.ids import look_up, refuse_other_order
from xmsearch.data.sources.joining import Join
from xmsearch.data.sources.names import names_of
from xmsearch.data.spec import FileSpec, SplitSpec

ROLE_WORDS = {
    **dict.fromkeys(("train", "training", "tr", "trainval", "restval"), Role.TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev"), Role.VALIDATION),
    **dict.fromkeys(("test", "testing", "te", "query"), Role.TEST),
    **dict.fromkeys(("gallery", "database", "db", "retrieval"), Role.GALLERY),
}


def roles_from_words(origin: str, words: np.ndarray) -> np.ndarray:
    try:
        return np.array([ROLE_WORDS[word.lower()] for word in words.tolist()])
    except KeyError as error:
        raise InputError(
            f"{origin}: a split column holds train, validation, test or gallery, not {error}; "
            "give a 0/1 mask as `train:` or `test:`"
        ) from None


@dataclass(frozen=True)
class _List:
    origin: str
    values: np.ndarray
    named_ids: np.ndarray | None
    """The ids beside the values, if their table has the column that the study names."""
    found_ids: list[np.ndarray]
    """Its other columns that look like ids."""

    def is_mask(self, count: int) -> bool:
        fits = len(self.values) == count or self.named_ids is not None
        return fits and bool(np.isin(self.values, ("0", "1")).all())


def roles_from_lists(
    split: SplitSpec, id_column: int | str | None, library: Library, join: Join, notes: list[str]
) -> np.ndarray:
    """Each item's role. Indices, masks without ids and ``train_first`` count the rows of the first view."""
    if not join.paired:
        raise InputError("one list of rows cannot split views that are not paired; give `train:` and `test:` files")
    listed = _listed_items(split, id_column, library, join, notes)
    if len(listed) == 2 and len(both := np.intersect1d(listed[Role.TRAIN], listed[Role.TEST])):
        origin = " and ".join(file.file for file in (split.train, split.test) if file)
        example = f"sample {both[0] + 1}" if join.ids is None else repr(str(join.ids[both[0]]))
        raise InputError(f"{origin} share {len(both)} sample(s), such as {example}; training and test must not overlap")
    the_rest = Role.UNUSED if len(listed) == 2 else Role.TEST if Role.TRAIN in listed else Role.TRAIN
    roles = np.full(len(join), the_rest)
    for role, items in listed.items():
        roles[items] = role
    return roles


def _listed_items(
    split: SplitSpec, id_column: int | str | None, library: Library, join: Join, notes: list[str]
) -> dict[Role, np.ndarray]:
    count, ids = len(join.views[0]), join.ids
    if split.train_first:
        if split.train_first >= count:
            raise InputError(f"`train_first: {split.train_first}` leaves none of the {count} samples for the test")
        return {Role.TRAIN: _items_at(join, np.arange(split.train_first), "`train_first`")}
    files = {role: file for role, file in ((Role.TRAIN, split.train), (Role.TEST, split.test)) if file}
    lists = {role: _read(library, file, id_column, alone=len(files) == 1) for role, file in files.items()}
    masks = {role: entry for role, entry in lists.items() if entry.is_mask(count)}
    others = {role: entry for role, entry in lists.items() if role not in masks}
    listed = {role: _items_marked(mask, join) for role, mask in masks.items()}
    if others and ids is not None and split.index_base is None:
        notes.append("The split lists ids.")
        listed |= {role: _items_named(entry, ids) for role, entry in others.items()}
    elif others:
        base = _base(list(others.values()), count, split.index_base)
        notes.append(f"The split's indices count from {base}.")
        listed |= {role: _items_at(join, _rows(entry, base), entry.origin) for role, entry in others.items()}
    return listed


def _items_at(join: Join, rows: np.ndarray, origin: str) -> np.ndarray:
    """The items in these rows of the first view."""
    for table in (entry.table for entry in join.views if entry.table.shifted):
        raise InputError(
            f"{table.origin}: line {table.gaps[0]} is empty, so it is unclear which rows {origin} counts; "
            "delete the line, and correct the split if it stood for a sample"
        )
    return _whole_items(join.items[join.views[0]], rows, origin)


def _items_marked(mask: _List, join: Join) -> np.ndarray:
    rows, ids, view = np.flatnonzero(mask.values == "1"), join.ids, join.views[0]
    if mask.named_ids is None:
        refuse_other_order(mask.origin, mask.found_ids, view.origin, view.every_id)
        return _items_at(join, rows, mask.origin)
    if ids is None:
        raise InputError(f"{mask.origin} has an `id:` but {view.origin} has none to join it on")
    items = look_up(mask.named_ids, ids)
    if len(lacking := np.setdiff1d(np.arange(len(ids)), items)):
        raise InputError(f"{mask.origin} lacks {len(lacking)} id(s), such as {str(ids[lacking[0]])!r}")
    return _whole_items(items, rows[items[rows] >= 0], mask.origin)


def _whole_items(items: np.ndarray, rows: np.ndarray, origin: str) -> np.ndarray:
    """``items`` has the item of each row."""
    if len(cut := np.intersect1d(items[rows], np.delete(items, rows))):
        raise InputError(
            f"{origin} takes some rows of {len(cut)} item(s) and leaves others; an item's rows must stay together"
        )
    return items[rows]


def _items_named(entry: _List, ids: np.ndarray) -> np.ndarray:
    items = look_up(entry.values, ids)
    if (absent := items < 0).any():
        raise InputError(
            f"the data lacks {absent.sum()} id(s) of {entry.origin}, such as {str(entry.values[absent.argmax()])!r}; "
            "if it lists row numbers, say `index_base:`"
        )
    return items


def _read(library: Library, file: FileSpec, id_column: int | str | None, *, alone: bool) -> _List:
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
    has_id_column = str(id_column).lower() in map(str.lower, table.names or ())
    key = id_column if file.id is None and has_id_column else file.id
    named_ids = None if key is None else names_of(table, table.find(key), "ids")
    return _List(file.file, values, named_ids, row_ids(table, spare_index_columns(table, (), columns)))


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
