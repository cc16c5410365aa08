"""Whether samples are rows or columns, from the one count that all the files of a data set share."""

from dataclasses import replace

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.table import Table
from xmsearch.data.spec import FileSpec

_SETTLE = "say `samples: rows` or `samples: columns`"


def stated(table: Table, spec: FileSpec) -> Table:
    """The table as its ``samples:`` option has it. The option speaks of the file, which the reader may have turned."""
    if table.media is None and spec.samples == ("rows" if table.turned else "columns"):
        return table.transposed()
    return table


def _columns(table: Table) -> int:
    return table.width - table.has_row_names


def can_turn(table: Table) -> bool:
    return table.media is None and not table.turned and all(column == 0 for column in table.text)


def turn_by_ids(table: Table, key: int | str, others: list[Table], notes: list[str]) -> Table:
    """A table that is to be joined on ids, turned if those stand in its header."""
    if not (can_turn(table) and table.names and table.has_row_names):
        return table
    own, headings = set(table.strings(0).tolist()), set(table.names[1:])
    theirs = {name for other in others if other.has_row_names for name in other.strings(0).tolist()}
    if own & theirs or all(map(str.isdigit, headings)):
        return table
    if 2 * len(headings & theirs) > len(headings):
        notes.append(f"{table.origin}: samples are columns.")
        turned = table.transposed()
        return replace(turned, names=[key if isinstance(key, str) else "", *(turned.names or [])[1:]])
    # Two views may as well share their features' names, so this is no proof.
    if key == 1 and any(headings == set((other.names or [])[1:]) for other in others):
        raise InputError(
            f"{table.origin} shares its headings with another table, but none of its ids; "
            "if samples are columns, say `samples: columns` beside `id: 1` on each such view"
        )
    return table


def _counts(table: Table, *, fixed: bool) -> set[int]:
    counts = {len(table)} if fixed or not can_turn(table) else {len(table), _columns(table)}
    return counts - {1} or counts


def _may_be_headed(table: Table) -> bool:
    """Only the count can tell a lone column's heading from a value: a word used once, or pandas' "0"."""
    if not table.lines or table.names is not None or table.width != 1:
        return False
    values = table.strings(0)
    return bool(values[0] == "0" or (table.text and values[0] not in values[1:]))


def _shape(table: Table) -> str:
    return f"{table.origin} is {len(table)} × {table.width}"


def orient(tables: list[Table], fixed: list[bool], n_views: int, notes: list[str]) -> list[Table]:
    """The tables with samples in rows. The first ``n_views`` hold features; those ``fixed`` are not to be turned."""
    tables = settle_gaps(tables, notes)
    options = [_counts(table, fixed=is_fixed) for table, is_fixed in zip(tables, fixed, strict=True)]
    shared = set.intersection(*options) or set.intersection(
        *(
            {len(table) - 1} | counts if _may_be_headed(table) else counts
            for table, counts in zip(tables, options, strict=True)
        )
    )
    shapes = ", ".join(dict.fromkeys(map(_shape, tables)))
    if not shared:
        raise InputError(f"the numbers of samples differ: {shapes}{_advice(tables, n_views)}")
    count = len(tables[0]) if len(tables[0]) in shared else min(shared)
    # With no labels to count, equal widths may just as well be equal numbers of features.
    doubtful = any(len(table) != count and (table.upright or len(table) > count) for table in tables)
    if len(shared) > 1:
        if any(len(table) != count or (table.matlab and not table.upright) for table in tables):
            raise InputError(f"there could be {' or '.join(map(str, sorted(shared)))} samples ({shapes}); {_SETTLE}")
        if not any(table.upright for table in tables):
            notes.append(f"Samples were taken to be rows ({shapes}).")
    elif len(tables) == n_views and not any(fixed) and doubtful:
        raise InputError(f"the numbers of rows differ ({shapes}); if samples are columns, say `samples: columns`")
    return [_turn(table, count, notes, fixed=is_fixed) for table, is_fixed in zip(tables, fixed, strict=True)]


def _advice(tables: list[Table], n_views: int) -> str:
    rows = [len(table) for table in tables]
    if set.intersection(*(_counts(table, fixed=False) for table in tables)):
        return "; if samples are columns, say `samples: columns`"
    if max(rows) - min(rows) == 1:
        return "; look for a row of units or totals, or say `header: true` or `header: false`"
    if max(rows[:n_views]) >= 1.5 * min(rows[:n_views]):
        return (
            "; if an item has several rows, such as an image's captions, name each row's item with `id:` or "
            "`items: {VIEW: ids.txt, ...}`; if the views are not paired, give `labels:` for each view"
        )
    return ""


def settle_gaps(tables: list[Table], notes: list[str]) -> list[Table]:
    """An empty line is a spacer if leaving it out shifts no row against the other tables. Otherwise it is a sample."""
    gapped = [table for table in tables if table.gaps]
    if not gapped:
        return tables
    if len({len(table) for table in tables}) == 1:
        shifts = {tuple(np.searchsorted(table.gaps, table.lines or [])) for table in gapped}
        if len(gapped) < len(tables) or len(shifts) == 1:
            notes += [
                f"{table.origin}: {len(table.gaps)} empty line(s) were skipped." for table in gapped if table.shifted
            ]
            return tables
    # Another table has the count that this one would have with some of its empty lines as samples.
    counts = {count for table in tables for count in (len(table), len(table) + len(table.gaps))}
    counts |= {count for table in tables if not table.gaps for count in _counts(table, fixed=False)}
    possible = [count for count in counts if all(_may_have(table, count) for table in tables)]
    lacking = [table for table in gapped if possible and len(table) < max(possible)]
    for table in lacking:
        if table.width > 1:
            raise InputError(
                f"{table.origin}: line {table.gaps[0]} is empty, and leaving it out would shift the rows against "
                "the other files; fill it in, or delete that sample from every file (or the line, if it is a spacer)"
            )
    return [table.with_gaps_as_rows() if table in lacking else table for table in tables]


def _may_have(table: Table, count: int) -> bool:
    if table.gaps:
        return len(table) - _may_be_headed(table) <= count <= len(table) + len(table.gaps)
    return count in _counts(table, fixed=False) or (count == len(table) - 1 and _may_be_headed(table))


def _turn(table: Table, count: int, notes: list[str], *, fixed: bool) -> Table:
    if len(table) == count + 1 and _may_be_headed(table):
        notes.append(f"{table.origin}: the first line was read as a header.")
        return table.without_first_row()
    if len(table) != count:
        if len(table) > 1:
            notes.append(f"{table.origin}: samples are columns.")
        return table.transposed()
    square = table.width == count and not (fixed or table.upright or table.text)
    if square and (table.numbers != table.numbers.T).sum():
        raise InputError(f"{_shape(table)}, so samples could be its rows or its columns; {_SETTLE}")
    return table


def with_samples(table: Table, spec: FileSpec, count: int, witness: str) -> Table:
    """The table with its ``count`` samples in rows."""
    table, fixed = stated(table, spec), spec.samples is not None
    if count not in _counts(table, fixed=fixed):
        raise InputError(f"{_shape(table)}, but {witness} have {count} samples")
    return _turn(table, count, [], fixed=fixed)
