"""Which columns of the user's files name the same samples."""

from typing import Any, NamedTuple

import numpy as np

from xmsearch.data.guessing.candidates import Candidate
from xmsearch.data.readers.folders import file_key
from xmsearch.data.readers.table import Table
from xmsearch.data.sources.columns import (
    index_columns,
    is_counter,
    is_id_heading,
    is_record_number,
    is_saved_index,
    prose_columns,
    stray_ids,
)
from xmsearch.data.sources.ids import counts_from

Options = dict[str, Any]


def id_columns(table: Table) -> list[int]:
    """A first column of record numbers too: the study file will name it, so the guess is in plain sight."""
    return index_columns(table) or ([0] if table.width > 1 and is_record_number(table, 0) else [])


def _keys(names: list[str]) -> set[str]:
    return {file_key(name).rpartition("/")[2] for name in names}


def _row_names(table: Table) -> dict[int, set[str]]:
    """The columns that could hold ids, which may repeat."""
    if table.from_folder:
        return {0: _keys(table.strings(0).tolist())}
    if table.width == 1:
        return {}
    headed = [column for column in range(table.width) if table.name(column) and is_id_heading(table.name(column))]
    columns = dict.fromkeys([*id_columns(table), *headed, *table.text])
    prose = prose_columns(table)
    return {column: _keys(table.strings(column).tolist()) for column in columns if column not in prose}


def _headings(table: Table) -> set[str]:
    """What would be the ids if samples were columns."""
    names = table.names[1:] if table.names and table.has_row_names and not table.from_folder else []
    return set() if all(map(str.isdigit, names)) else _keys(names)


def _match(names: set[str], ids: set[str]) -> bool:
    """Most of the smaller set is in the larger, which is not so much larger that the smaller could be classes."""
    shared = len(names & ids)
    return 2 * shared > min(len(names), len(ids)) and (shared > 20 or 2 * shared > max(len(names), len(ids)))


class _Join(NamedTuple):
    options: Options
    overlap: float
    """The share of the names on either side that are on both."""


def _overlap(names: set[str], ids: set[str]) -> float:
    return len(names & ids) / len(names | ids)


def _join_on(ids: set[str], table: Table, row_names: dict[int, set[str]]) -> _Join:
    """A saved index, or a count of the captions, overlaps any small whole-number id by chance."""

    def merit(column: int) -> tuple[bool, float, bool]:
        counts = is_counter(table.strings(column))
        return not is_saved_index(table, column), _overlap(row_names[column], ids), not counts

    if matching := [column for column, names in row_names.items() if _match(names, ids)]:
        best = max(matching, key=merit)
        return _Join({"id": table.option(best)}, _overlap(row_names[best], ids))
    if _match(headings := _headings(table), ids):
        return _Join({"samples": "columns", "id": 1}, _overlap(headings, ids))
    return _Join({}, 0)


def guess_joins(views: list[Candidate], labels: list[Candidate]) -> dict[Candidate, Options]:
    """The ``id:`` of each file, if some ids are in every view. Labels that lack them go by position."""
    row_names = {one: _row_names(one.table) for one in (*views, *labels)}
    rivals = [
        row_names[one][column]
        for one in row_names
        for column in id_columns(one.table)
        if column in row_names[one] and (one.table.from_folder or _tells_apart(one, column, views))
    ]
    # Views often share their features' names too, so headings are ids only where rows cannot be samples.
    counts = {len(view.table) for view in views}
    if len(counts) > 1 and not any(len(label.table) in counts for label in labels):
        rivals.append(_headings(views[0].table))
    best: dict[Candidate, Options] = {}
    best_merit = False, False, 0.0
    for ids in rivals + _ids_of_repeated_rows(views):
        joins = {one: _join_on(ids, one.table, names) for one, names in row_names.items()}
        overlap = min(joins[view].overlap for view in views)
        # Row numbers, also shuffled ones, overlap wholly in any two tables of one length.
        merit = overlap > 0.5, counts_from(np.array(list(ids))) is None, overlap
        if overlap and (not best or merit > best_merit):
            best, best_merit = {one: join.options for one, join in joins.items() if join.options}, merit
    return best


def _ids_of_repeated_rows(views: list[Candidate]) -> list[set[str]]:
    """Such as the ``image_id`` of a table that repeats each image for its captions."""
    found = []
    for table in (view.table for view in views):
        columns = [table.strings(column).tolist() for column in stray_ids(table, list(range(table.width)))]
        found += [_keys(names) for names in columns if _names_repeated_rows(names, table)]
    return found


def _tells_apart(candidate: Candidate, column: int, views: list[Candidate]) -> bool:
    """Row numbers say nothing of which sample a row is, unless another view's rows point at them."""
    table = candidate.table
    if not is_counter(table.strings(column)):
        return bool(table.name(column)) or column in table.text
    return bool(table.name(column)) and any(len(view.table) > len(table) for view in views)


def guess_items(views: list[Candidate], vectors: list[Candidate]) -> dict[Candidate, Candidate]:
    """The lists that say which item each row belongs to, where a view has several rows for an item."""
    if len(views) != 2:
        return {}
    short, long = sorted(views, key=lambda view: len(view.table))
    count = len(short.table)
    values = {vector: _values(vector) for vector in vectors}
    if count == len(long.table):
        repeats = [one for one in vectors if any(_names_repeated_rows(values[one], view.table) for view in views)]
        return dict.fromkeys(views, repeats[0]) if repeats else {}
    for pointers in vectors:
        ids = set(values[pointers])
        if not (count == len(ids) < len(values[pointers]) == len(long.table)):
            continue
        for own in vectors:
            if len(values[own]) == count and set(values[own]) == ids:
                return {short: own, long: pointers}
        if any(ids == set(map(str, np.arange(count) + start)) for start in (0, 1)):
            return {long: pointers}
    return {}


def _names_repeated_rows(names: list[str], table: Table) -> bool:
    """Many names, each for a few equal rows: an image, repeated for each caption. Classes are fewer and larger."""
    distinct, first, places = np.unique(names, return_index=True, return_inverse=True)
    if (
        len(names) != len(table)
        or table.text
        or table.media
        or not max(30, len(names) / 8) <= len(distinct) < len(names)
    ):
        return False
    return not (table.numbers != table.numbers[first[places]]).sum()


def _values(vector: Candidate) -> list[str]:
    """A vector's values, which stand last where it has an index."""
    table = vector.upright
    return table.strings(table.width - 1).tolist()
