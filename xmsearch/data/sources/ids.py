"""Matching the rows of different files by their ids."""

from itertools import product
from pathlib import PurePosixPath

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.images import SUFFIXES
from xmsearch.data.sources.columns import is_counter


def keys(ids: np.ndarray) -> list[str]:
    """An image is known by its name without the suffix, and without its folder where that is enough."""
    names = ids.tolist()
    if not all(name.lower().endswith(SUFFIXES) for name in names):
        return names
    paths = [PurePosixPath(name.replace("\\", "/")) for name in names]
    stems = [path.stem for path in paths]
    return stems if len(set(stems)) == len(stems) else [str(path.with_suffix("")) for path in paths]


def positions(origin: str, ids: np.ndarray) -> dict[str, int]:
    rows: dict[str, int] = {}
    for row, key in enumerate(keys(ids)):
        if not key:
            raise InputError(f"{origin}: sample {row + 1} has no id")
        if rows.setdefault(key, row) != row:
            raise InputError(f"{origin}: samples {rows[key] + 1} and {row + 1} have the same id, {key!r}")
    return rows


def join(origin: str, ids: np.ndarray, other: str, wanted: np.ndarray) -> np.ndarray:
    """The row of ``origin`` for each id of ``other``."""
    rows, names = positions(origin, ids), positions(other, wanted)
    if missing := [key for key in names if key not in rows]:
        raise InputError(f"{origin} lacks {len(missing)} id(s) of {other}, such as {missing[0]!r}")
    return np.array([rows[key] for key in names])


def refuse_other_order(origin: str, ids: list[np.ndarray], other: str, others: list[np.ndarray]) -> None:
    """Rows are about to be paired by position, which ids that the study did not name may contradict."""

    def unconfirmed(columns: list[np.ndarray], rivals: list[np.ndarray]) -> list[np.ndarray]:
        return [one for one in columns if is_counter(one) or not any(np.array_equal(one, rival) for rival in rivals)]

    for mine, theirs in product(unconfirmed(ids, others), unconfirmed(others, ids)):
        _compare_order(origin, mine, other, theirs)


def _compare_order(origin: str, ids: np.ndarray, other: str, others: np.ndarray) -> None:
    if is_counter(ids) and is_counter(others):
        return
    mine, theirs = keys(ids), keys(others)
    known = set(theirs)
    # A count shares values with any numeric id by chance, unless the id is that count shuffled.
    if (is_counter(ids) or is_counter(others)) and known != set(mine):
        return
    for row, (key, their_key) in enumerate(zip(mine, theirs, strict=True)):
        if key != their_key and key in known:
            raise InputError(
                f"sample {row + 1} is {key!r} in {origin} but {their_key!r} in {other}; name the `id:` column to join "
                "on it, or `drop:` it to pair the rows as they stand"
            )
