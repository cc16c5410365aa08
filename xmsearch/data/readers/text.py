"""Delimited text. The layout is worked out from the first lines; NumPy or Arrow parses the rest."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.columnar import LARGEST_EXACT, from_arrow
from xmsearch.data.readers.table import Table, text_table, tidy
from xmsearch.data.spec import FileSpec

_SAMPLE_LINES = 40
_TALL = 3000
"""Arrow parses faster than NumPy, but its cost for each column pays off only over so many rows."""
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None")
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf(inity)?)", re.IGNORECASE)
_COMMENT = re.compile(r"sep=|#(?!\d|N/A|[A-Z/0]+[!?])")  # but not an id such as #1, or a spreadsheet's #DIV/0!
_BLANK = re.compile(r'[\s,;|"\x1a]*')
_HEADINGS = re.compile(r"(.*[ _])?(id|(file_?)?name|file|label|class|category|target|group|split|tag)(e?s)?", re.I)

Grid = list[list[str]]


def read_text(origin: str, path: Path, options: FileSpec) -> Table:
    numbered = _lines(origin, path, options)
    comment = ""
    while len(numbered) > 1 and _COMMENT.match(numbered[0][1]):
        comment = numbered.pop(0)[1]
    numbers, lines = [number for number, _ in numbered], [line for _, line in numbered]
    sample = lines[: _SAMPLE_LINES if len(lines[-1]) < 10_000 else _SAMPLE_LINES // 4]
    separator = options.separator or _separator(sample, path, options)
    rows = _cells(sample, separator)
    width = _usual_width(rows)
    start = 0 if options.skip_rows is not None and options.header is False else _title_rows(rows, width)
    if len(rows) == 1 and all(map(_is_word, rows[0])) and len(set(rows[0])) < width:
        return text_table(origin, np.array(rows).T)  # class names, all on one line
    if separator != options.separator and start and all(re.fullmatch(r"-?\d+,\d+", line) for line in sample[start:]):
        raise InputError(f'{origin}: {sample[start]!r} could be one number or two; say `separator: ";"` or `","`')
    names, end = _header(origin, rows, start, width, options)
    titles = end - (names is not None)
    if names is None and comment.startswith("#") and options.header is not False:
        names = next((row for row in _cells([comment.lstrip("# ")], separator) if len(row) == width), None)
    if end == len(lines):
        raise InputError(f"{origin} has a header but no rows")
    decimal = options.decimal or _decimal(origin, rows[end:], separator)
    matrix = _matrix(lines[end:], width, separator) if decimal == "." and len(lines) < _TALL else None
    if matrix is None:
        table = from_arrow(origin, _parse(origin, lines[end:], numbers[end:], width, separator, decimal), names)
    else:
        table = Table(origin, matrix, names=names, upright=names is not None)
    notes = [f"{origin}: {titles} line(s) above the table were skipped."] if titles else []
    if names and _counts_columns(names):
        notes.append(f"{origin}: line {numbers[start]} numbers the columns, and was read as a header.")
    return replace(table, lines=numbers[end:] if len(table) == len(lines) - end else None, notes=tuple(notes))


def _lines(origin: str, path: Path, options: FileSpec) -> list[tuple[int, str]]:
    encoding = options.encoding or "utf-8"
    try:
        with path.open(encoding=encoding) as stream:
            lines = [line.rstrip("\n").removeprefix("\ufeff") for line in stream]
    except LookupError:
        raise InputError(f"{origin}: unknown `encoding:` {encoding!r}") from None
    except UnicodeError:
        raise InputError(
            f"{origin} is not {encoding} text; save it as UTF-8, or give its `encoding:` (cp1252, utf-16, ...)"
        ) from None
    numbered = [pair for pair in enumerate(lines, 1) if not _BLANK.fullmatch(pair[1])]
    numbered = [pair for pair in numbered if pair[0] > (options.skip_rows or 0)]
    if not numbered:
        raise InputError(f"{origin} holds no rows")
    if "\0" in numbered[0][1]:
        raise InputError(f"{origin} is not {encoding} text; save it as UTF-8, or give its `encoding:` (utf-16-le, ...)")
    return numbered


def _cells(lines: list[str], separator: str) -> Grid:
    lines = [" ".join(line.split()) for line in lines] if separator == " " else lines
    return [[tidy(cell) for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]


def _usual_width(rows: Grid) -> int:
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return cell not in _MISSING and not is_number(cell)


def _separator(lines: list[str], path: Path, options: FileSpec) -> str:
    """The one that leaves the most numbers or, if there are none, the most rows of one width.

    Ties go to the rarer character, since "0,5;0,3" holds commas too.
    """
    lines = [line[:2000] for line in lines]
    scores, even = {}, {}
    for separator in "\t;|, ":
        rows = _cells(lines, separator)
        if separator != options.label_separator and (width := _usual_width(rows[-10:])) > 1:
            scores[separator] = float(np.mean([is_number(cell) for row in rows[-10:] for cell in row]))
            even[separator] = 0 if scores[separator] else sum(len(row) == width for row in rows)
    if scores.get(" ", 1) <= (0.5 if path.suffix.lower() in (".csv", ".tsv") else 0):
        del scores[" "]  # one column of names with spaces in them
    return max(scores, key=lambda separator: (round(scores[separator], 1), even[separator]), default="\x1f")


def _title_rows(rows: Grid, width: int) -> int:
    """How many rows stand above the table. A short row of numbers is a fault in the table, not a title."""
    for index, row in enumerate(rows[:-1]):
        filled = [cell for cell in row if cell]
        if width == 1:
            title = _is_word(row[0]) and _is_word(rows[index + 1][0]) and _numeric(rows[index + 1 :], 0)
        else:
            sparse = bool(row[0]) and 2 * len(filled) <= len([cell for cell in rows[-1] if cell])
            title = len(row) != width or (sparse and not any(map(is_number, filled)))
        if not (title and any(map(_is_word, filled)) and sum(map(is_number, filled)) <= max(1, len(filled) // 2)):
            return index
    return len(rows) - 1


def _numeric(rows: Grid, column: int) -> bool:
    cells = [row[column] for row in rows if column < len(row) and row[column] not in _MISSING]
    return 2 * sum(map(is_number, cells)) > len(cells)


def _counts_columns(cells: list[str]) -> bool:
    """0, 1, 2... or 1, 2, 3..., perhaps starting over where a label column was joined on."""
    digits = [int(value) for cell in cells if is_number(cell) and (value := float(cell.replace(",", "."))) % 1 == 0]
    if len(digits) < 2 or len(digits) != sum(map(is_number, cells)) or digits[0] > 1:
        return False
    restarts = sum(after != before + 1 for before, after in pairwise(digits))
    runs = all(after == before + 1 or after == digits[0] for before, after in pairwise(digits))
    return digits[0] >= 0 and runs and restarts <= min(2, len(digits) // 4)


def _ascending(cells: list[str]) -> bool:
    values = [float(cell.replace(",", ".")) for cell in cells if is_number(cell)]
    return all(before < after for before, after in pairwise(values))


def _header(origin: str, rows: Grid, start: int, width: int, options: FileSpec) -> tuple[list[str] | None, int]:
    """The column names, and the row where the values start."""
    first, body = rows[start], rows[start + 1 :]
    if options.header is False or len(first) != width:
        return None, start
    above = rows[start - 1] if start else []
    named_rows = all(row[0].isdigit() or _is_word(row[0]) for row in body) and len({row[0] for row in body}) == len(
        body
    )
    found = _is_header(origin, first, body, decided=options.header is True)
    if not found and len(above) == width - 1 > 1 and named_rows:
        return ["", *above], start  # R leaves out the heading of its row names
    return (first, start + 1) if found or options.header else (None, start)


def _is_header(origin: str, first: list[str], body: Grid, *, decided: bool) -> bool:
    numbers = [cell for cell in first if is_number(cell)]
    whole = all(cell.lstrip("-").isdigit() for cell in numbers)
    columns = range(len(first))
    if not body:
        return not numbers
    if whole and any(_is_word(first[column]) and _numeric(body[:10], column) for column in columns):
        return True
    if not numbers:
        return _heads_text(first, body)
    if whole and first[0] == "" and all(first[1:]) and all(row[0] for row in body):
        return True
    fractions = any(re.search(r"[.,]\d*[1-9]", cell) for row in body[:10] for cell in row if is_number(cell))
    counts = _counts_columns(first) and not any(_counts_columns(row) for row in body[:10])
    if counts and (len(numbers) > 4 or (fractions and whole)):
        return True
    odd = _ascending(first) and not any(map(_ascending, body[:3]))
    if not decided and (counts or (odd and len(numbers) >= (4 if whole and fractions else 10))):
        raise InputError(
            f"{origin}: the first row ({', '.join(first[:4])}...) could be a header or a sample; "
            "say `header: true` or `header: false`"
        )
    return False


def _heads_text(first: list[str], body: Grid) -> bool:
    """Over columns of names, a heading is a word that the column does not use."""
    columns = [[row[column] for row in body if column < len(row)] for column in range(len(first))]
    if any(cell and cell in column for cell, column in zip(first, columns, strict=True)):
        return False
    return (
        not first[0]
        or any(_HEADINGS.fullmatch(cell) for cell in first)
        or (len(first) > 1 and any(2 * len(set(column)) <= len(column) for column in columns))
    )


def _decimal(origin: str, rows: Grid, separator: str) -> str:
    marked = {mark: [cell for row in rows for cell in row if mark in cell and is_number(cell)] for mark in ",."}
    mark = "," if len(marked[","]) > len(marked["."]) else "."
    grouped = marked[mark] and all(re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked[mark])
    if grouped and (mark == "," or separator == ";"):
        raise InputError(
            f"{origin}: {marked[mark][0]!r} could be a fraction or thousands; "
            f'say `decimal: "{mark}"`, or save the file without thousands separators'
        )
    return mark


def _matrix(lines: list[str], width: int, separator: str) -> np.ndarray | None:
    """The lines as numbers, or None if they hold anything else."""
    try:
        matrix = np.loadtxt(lines, delimiter=None if separator == " " else separator, comments=None, ndmin=2)
    except ValueError:
        return None
    return matrix if matrix.shape[1] == width and max(matrix.max(), -matrix.min()) < LARGEST_EXACT else None


def _parse(origin: str, lines: list[str], numbers: list[int], width: int, separator: str, decimal: str) -> Any:
    import pyarrow as pa
    from pyarrow import csv as arrow

    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    elif f'{separator} "' in lines[0]:
        lines = [line.replace(f'{separator} "', f'{separator}"') for line in lines]
    data = "\n".join([*lines, ""]).encode()
    names = [str(column) for column in range(width)]
    # Arrow's cost for each column of each block dominates in wide files, so blocks are large.
    block = max(2**26, 2 * max(map(len, lines)))
    try:
        return arrow.read_csv(
            pa.BufferReader(data),
            arrow.ReadOptions(column_names=names, block_size=block),
            arrow.ParseOptions(delimiter=separator, newlines_in_values=b'"' in data),
            arrow.ConvertOptions(decimal_point=decimal, null_values=_MISSING),
        )
    except pa.ArrowInvalid as error:
        reader = csv.reader(io.StringIO(data.decode()), delimiter=separator)
        count = next((len(row) for row in reader if len(row) != width), None)
        if count is None:
            raise InputError(f"{origin} cannot be parsed: {str(error).splitlines()[0][:100]}") from None
        last = reader.line_num >= len(lines)
        advice = "the file may be truncated" if last else "check that line, or give `separator:` or `skip_rows:`"
        line = numbers[min(reader.line_num, len(lines)) - 1]
        raise InputError(f"{origin}: line {line} has {count} values where others have {width}; {advice}") from None
