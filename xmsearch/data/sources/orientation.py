"""Whether samples are rows or columns, from the one count that all the files of a data set share."""

from xmsearch.core.errors import InputError
from xmsearch.data.readers.table import Table
from xmsearch.data.spec import FileSpec

_SETTLE = "say `samples: rows` or `samples: columns`"


def stated(table: Table, spec: FileSpec) -> Table:
    return table.transposed() if spec.samples == "columns" else table


def _columns(table: Table) -> int:
    return table.width - table.has_row_names


def can_turn(table: Table) -> bool:
    return not table.images and all(column == 0 for column in table.text)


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
    options = [_counts(table, fixed=is_fixed) for table, is_fixed in zip(tables, fixed, strict=True)]
    shared = set.intersection(*options) or set.intersection(
        *(
            {len(table) - 1} | counts if _may_be_headed(table) else counts
            for table, counts in zip(tables, options, strict=True)
        )
    )
    shapes = ", ".join(dict.fromkeys(map(_shape, tables)))
    if not shared:
        rows = [len(table) for table in tables]
        hint = (
            "; look for a row of units or totals, or say `header: true` or `header: false`"
            if max(rows) - min(rows) == 1
            else ""
        )
        if set.intersection(*(_counts(table, fixed=False) for table in tables)):
            hint = "; if samples are columns, say `samples: columns`"
        raise InputError(f"the numbers of samples differ: {shapes}{hint}")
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


def _turn(table: Table, count: int, notes: list[str], *, fixed: bool) -> Table:
    if len(table) == count + 1 and _may_be_headed(table):
        notes.append(f"{table.origin}: the first line was read as a header.")
        return table.without_first_row()
    if len(table) != count:
        if len(table) > 1:
            notes.append(f"{table.origin}: samples are columns.")
        return table.transposed()
    square = table.width == count and not (fixed or table.upright or table.text)
    if square and not (table.numbers == table.numbers.T).all():
        raise InputError(f"{_shape(table)}, so samples could be its rows or its columns; {_SETTLE}")
    return table


def with_samples(table: Table, spec: FileSpec, count: int, witness: str) -> Table:
    """The table with its ``count`` samples in rows."""
    table, fixed = stated(table, spec), spec.samples is not None
    if count not in _counts(table, fixed=fixed):
        raise InputError(f"{_shape(table)}, but {witness} have {count} samples")
    return _turn(table, count, [], fixed=fixed)
