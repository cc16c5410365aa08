"""Where the values of a text table start: below its titles, and below its header if it has one."""

import re
from itertools import pairwise

from xmsearch.core.errors import InputError

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None")
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.IGNORECASE)
_HEADINGS = re.compile(
    r"(.*[ _])?(id|(file_?)?name|file|label|class|category|target|group|split|tag|caption|sentence|text)(e?s)?",
    re.IGNORECASE,
)

Grid = list[list[str]]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return cell not in MISSING and not is_number(cell)


def count_titles(rows: Grid, width: int) -> int:
    """How many rows stand above the table. A short row of numbers is a fault in the table, not a title."""
    for index, row in enumerate(rows[:-1]):
        filled = [cell for cell in row if cell]
        numbers = sum(map(is_number, filled))
        if width == 1:
            apart = is_word(row[0]) and is_word(rows[index + 1][0]) and _numeric(rows[index + 1 :], 0)
        else:
            mostly_empty = bool(row[0]) and 2 * len(filled) <= len([cell for cell in rows[-1] if cell])
            apart = len(row) != width or (mostly_empty and not numbers)
        if not (apart and any(map(is_word, filled)) and numbers <= max(1, len(filled) // 2)):
            return index
    return len(rows) - 1


def find_header(origin: str, rows: Grid, start: int, width: int, stated: bool | None) -> tuple[list[str] | None, int]:
    """The column names, and the row where the values start. ``stated`` is the file's ``header:`` option."""
    first, body = rows[start], rows[start + 1 :]
    if stated is False or len(first) != width:
        return None, start
    if _is_header(first, body):
        return first, start + 1
    if not stated and _may_be_header(first, body):
        raise InputError(
            f"{origin}: the first row ({', '.join(first[:4])}...) could be a header or a sample; "
            "say `header: true` or `header: false`"
        )
    above = rows[start - 1] if start else []
    row_names = {row[0] for row in body if row[0].isdigit() or is_word(row[0])}
    if len(above) == width - 1 > 1 and len(row_names) == len(body):
        return ["", *above], start  # R leaves out the heading of its row names
    return (first, start + 1) if stated else (None, start)


def counts_columns(cells: list[str]) -> bool:
    """0, 1, 2... or 1, 2, 3..., perhaps starting over where a label column was joined on."""
    numbers = _numbers(cells)
    if len(numbers) < 2 or numbers[0] not in (0, 1):
        return False
    restarts = [after for before, after in pairwise(numbers) if after != before + 1]
    return set(restarts) <= {numbers[0]} and len(restarts) <= min(2, len(numbers) // 4)


def _numbers(cells: list[str]) -> list[float]:
    return [float(cell.replace(",", ".")) for cell in cells if is_number(cell)]


def _numeric(rows: Grid, column: int) -> bool:
    cells = [row[column] for row in rows if column < len(row) and row[column] not in MISSING]
    return 2 * sum(map(is_number, cells)) > len(cells)


def _all_whole(cells: list[str]) -> bool:
    return all(cell.lstrip("-").isdigit() for cell in cells if is_number(cell))


def _has_fractions(body: Grid) -> bool:
    return any(number % 1 for row in body[:10] for number in _numbers(row))


def _counts_alone(first: list[str], body: Grid) -> bool:
    return counts_columns(first) and not any(map(counts_columns, body[:10]))


def _is_header(first: list[str], body: Grid) -> bool:
    numbers, whole = _numbers(first), _all_whole(first)
    if not body:
        return not numbers
    if whole and any(is_word(cell) and _numeric(body[:10], column) for column, cell in enumerate(first)):
        return True
    if not numbers:
        return _heads_text(first, body)
    if whole and first[0] == "" and all(first[1:]) and all(row[0] for row in body):
        return True  # pandas' index, which has no heading
    return _counts_alone(first, body) and (len(numbers) > 4 or (whole and _has_fractions(body)))


def _may_be_header(first: list[str], body: Grid) -> bool:
    """Numbers that ascend or descend where no other row's do, as years or wavenumbers would."""

    def directions(row: list[str]) -> set[int]:
        return {(after > before) - (after < before) for before, after in pairwise(_numbers(row))}

    if not body:
        return False
    if _counts_alone(first, body):
        return True
    if directions(first) not in ({1}, {-1}) or any(directions(row) <= directions(first) for row in body[:3]):
        return False
    return len(_numbers(first)) >= (4 if _all_whole(first) and _has_fractions(body) else 10)


def _heads_text(first: list[str], body: Grid) -> bool:
    """Over columns of names, a heading is a word that the column does not use."""
    columns = [[row[column] for row in body if column < len(row)] for column in range(len(first))]
    if any(cell and cell in column for cell, column in zip(first, columns, strict=True)):
        return False
    if not first[0] or any(_HEADINGS.fullmatch(cell) for cell in first):
        return True
    return len(first) > 1 and any(2 * len(set(column)) <= len(column) for column in columns)
