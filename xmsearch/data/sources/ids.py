"""Matching the rows of different files by their ids."""

from collections.abc import Callable
from itertools import product

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.folders import SUFFIXES, file_key
from xmsearch.data.sources.columns import is_counter
from xmsearch.data.sources.names import spelled_alike
from xmsearch.data.spec import FileSpec, PartSpec


def keys(*columns: np.ndarray) -> list[list[str]]:
    """Each column of ids in the form in which they are compared.

    Where a column names files, the suffix is left out, and the folder too, as long as that tells the files apart.
    """
    names = [column.tolist() for column in columns]
    if any(all(name.lower().endswith(SUFFIXES) for name in column) for column in names):
        forms: list[Callable[[str], str]] = [_without_folder, file_key]
        for form in forms:
            shortened = [list(map(form, column)) for column in names]
            if all(len(set(short)) == len(set(full)) for short, full in zip(shortened, names, strict=True)):
                return shortened
    return spelled_alike(*names)


def _without_folder(name: str) -> str:
    return file_key(name).rpartition("/")[2]


def look_up(wanted: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """The place in ``ids`` of each wanted id, or -1."""
    of_wanted, of_ids = keys(wanted, ids)
    places = {key: place for place, key in enumerate(of_ids)}
    return np.array([places.get(key, -1) for key in of_wanted], dtype=np.int64)


def counts_from(ids: np.ndarray) -> int | None:
    """0 or 1, if the distinct ids are just the whole numbers from there on."""
    distinct = set(ids.tolist())
    return next((start for start in (0, 1) if distinct == set(map(str, range(start, start + len(distinct))))), None)


def refuse_other_order(origin: str, ids: list[np.ndarray], other: str, others: list[np.ndarray]) -> None:
    """Rows are about to be paired by position, which ids that the study did not name may contradict."""

    def unconfirmed(columns: list[np.ndarray], rivals: list[np.ndarray]) -> list[np.ndarray]:
        return [one for one in columns if is_counter(one) or not any(np.array_equal(one, rival) for rival in rivals)]

    for mine, theirs in product(unconfirmed(ids, others), unconfirmed(others, ids)):
        _compare_order(origin, mine, other, theirs)


def _compare_order(origin: str, ids: np.ndarray, other: str, others: np.ndarray) -> None:
    if is_counter(ids) and is_counter(others):
        return
    mine, theirs = keys(ids, others)
    known = set(theirs)
    # A count shares values with any numeric id by chance, unless the id is that count shuffled.
    if (is_counter(ids) or is_counter(others)) and known != set(mine):
        return
    for row, (key, their_key) in enumerate(zip(mine, theirs, strict=True)):
        if key != their_key and key in known:
            raise InputError(
                f"sample {row + 1} is {key!r} in {origin} but {their_key!r} in {other}; name the `id:` column to join "
                "on it, or `drop:` it to pair the rows as they stand. "
                "For a data frame's index, write `id: true`"
            )


def refuse_reordered_frames(part: PartSpec) -> None:
    """pandas' default index is read as no id at all, yet another frame's may show that its rows were moved."""
    specs = list(part.files.values())
    for given in part.annotations.values():
        specs += [given] if isinstance(given, FileSpec) else given.values()
    indexes = {spec.file: spec.data.index for spec in specs if hasattr(spec.data, "iloc") and spec.id is None}
    counting = {name: index for name, index in indexes.items() if np.array_equal(index, np.arange(len(index)))}
    for (name, counter), (other, index) in product(counting.items(), indexes.items()):
        if other not in counting and len(index) == len(counter) and counter.isin(index).all():
            raise InputError(
                f"{other} has the index of {name} in another order; put it back with .sort_index(), "
                "or pass .to_numpy() to pair the rows as they stand"
            )
