"""Text files: a table, or a document a line. A table's layout is worked out from its first lines."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.columnar import LARGEST_EXACT, from_arrow
from xmsearch.data.readers.formats import open_bytes, refuse_other_text, suffix_of
from xmsearch.data.readers.header import MISSING, Grid, count_titles, counts_columns, find_header, is_number, is_word
from xmsearch.data.readers.table import Table, text_table, tidy
from xmsearch.data.spec import FileSpec

TABLE_SUFFIXES = (".csv", ".tsv")
_SAMPLE_LINES = 40
_TALL = 3000
"""Arrow parses faster than NumPy, but its cost for each column pays off only over so many rows."""
_NO_SEPARATOR = "\x1f"
_COMMENT = re.compile(r"sep=|#(?!\d|N/A|[A-Z/0]+[!?])")  # but not an id such as #1, or a spreadsheet's #DIV/0!
_BLANK = re.compile(r'[\s,;|"\x1a]*')
_STRAY_QUOTE = re.compile(r'(^|\t)"(?!([^"]|"")*+"(\t|$))')

Lines = dict[int, str]
"""By their numbers, from 1."""


def decoded(origin: str, path: Path, encoding: str | None) -> str:
    return "\n".join(_read_lines(origin, path, encoding))


def _read_lines(origin: str, path: Path, encoding: str | None) -> list[str]:
    encoding = encoding or "utf-8"
    advice = f"{origin} is not {encoding} text; save it as UTF-8, or give its `encoding:` (cp1252, utf-16, ...)"
    try:
        with io.TextIOWrapper(open_bytes(path), encoding=encoding) as stream:
            lines = [line.rstrip("\n").removeprefix("\ufeff") for line in stream]
    except LookupError:
        raise InputError(f"{origin}: unknown `encoding:` {encoding!r}") from None
    except UnicodeError:
        raise InputError(advice) from None
    if lines and "\0" in lines[0]:
        raise InputError(advice)
    return lines


def read_documents(origin: str, path: Path, options: FileSpec) -> Table:
    """A table of one column, with a row for each line."""
    skipped = (options.skip_rows or 0) + (1 if options.header else 0)
    lines = dict(list(enumerate(decoded(origin, path, options.encoding).rstrip().split("\n"), 1))[skipped:])
    filled = {number: line for number, line in lines.items() if line.strip()}
    if not filled:
        raise InputError(f"{origin} holds no text")
    table = text_table(origin, [filled.values()], ["text"])
    return replace(table, upright=True, lines=list(filled), gaps=tuple(sorted(lines.keys() - filled.keys())))


def read_table(origin: str, path: Path, options: FileSpec) -> Table:
    if options.skip_rows is None:
        refuse_other_text(path)
    lines = _read_lines(origin, path, options.encoding)
    return from_lines(origin, lines, options, named_csv=suffix_of(path) in TABLE_SUFFIXES)


def from_lines(origin: str, file_lines: list[str], options: FileSpec, *, named_csv: bool = True) -> Table:
    csv.field_size_limit(2**31 - 1)  # a cell may be a whole document
    skipped = options.skip_rows or 0
    every = dict(enumerate(file_lines[skipped:], skipped + 1))
    filled, comment = _filled(origin, every)
    separator = options.separator or _separator(_sample(filled), options.label_separator, named_csv=named_csv)
    if records := _whole_records(origin, every, filled, separator):
        every, filled = records, _filled(origin, records)[0]
    numbers, lines, sample = list(filled), list(filled.values()), _sample(filled)
    rows = _cells(sample, separator)
    width = _usual_width(rows)
    if len(rows) == 1 and all(map(is_word, rows[0])) and len(set(rows[0])) < width:
        return text_table(origin, rows)  # class names, all on one line
    start = 0 if options.skip_rows is not None and options.header is False else count_titles(rows, width)
    if separator != options.separator and start and all(re.fullmatch(r"-?\d+,\d+", line) for line in sample[start:]):
        raise InputError(f'{origin}: {sample[start]!r} could be one number or two; say `separator: ";"` or `","`')
    names_text = isinstance(options.text, str) and options.text.lower() in map(str.lower, rows[start])
    names, end = find_header(origin, rows, start, width, True if names_text else options.header)
    if end == len(lines):
        raise InputError(f"{origin} has a header but no rows")
    titles = end if names is None else end - 1
    notes = [f"{origin}: {titles} line(s) above the table were skipped."] if titles else []
    if names is None and comment.startswith("#") and options.header is not False:
        names = next((row for row in _cells([comment.lstrip("# ")], separator) if len(row) == width), None)
    if names and counts_columns(names):
        notes.append(f"{origin}: line {numbers[start]} numbers the columns, and was read as a header.")
    body = dict(zip(numbers[end:], lines[end:], strict=True))
    table = _parse(origin, body, names, width, separator, options.decimal or _decimal(origin, rows[end:], separator))
    gaps = _gaps(every, body, below=numbers[end - 1] if end else 0, width=width)
    return replace(table, lines=numbers[end:], gaps=gaps, notes=tuple(notes))


def _filled(origin: str, every: Lines) -> tuple[Lines, str]:
    """The lines that hold anything, without the comments at the top; and the last of those."""
    filled = {number: line for number, line in every.items() if not _BLANK.fullmatch(line)}
    if not filled:
        raise InputError(f"{origin} holds no rows")
    comment = ""
    while len(filled) > 1 and _COMMENT.match(filled[first := next(iter(filled))]):
        comment = filled.pop(first)
    return filled, comment


def _gaps(every: Lines, body: Lines, *, below: int, width: int) -> tuple[int, ...]:
    """The empty lines that could be samples. Beyond the last row, only one that is written out, as ``,,,``, can."""
    first, last = next(iter(body)), next(reversed(body))
    start = below if width == 1 else first
    empty = sorted(
        number for number in every.keys() - body.keys() if number > below and _BLANK.fullmatch(every[number])
    )
    return tuple(number for number in empty if start < number < last or every[number].strip("\x1a"))


def _whole_records(origin: str, every: Lines, filled: Lines, separator: str) -> Lines | None:
    """The lines with those of a quoted cell joined into one. None if there are no quotes to see to."""
    quoted = {number: line for number, line in filled.items() if '"' in line}
    if quoted and separator == "\t" and len({line.count("\t") for line in filled.values()}) == 1:
        # Every line is a whole row, so a quote that is left open is part of the text.
        stray = {number: line for number, line in quoted.items() if _STRAY_QUOTE.search(line)}
        return every | {number: _quoted(line.split("\t"), "\t") for number, line in stray.items()}
    if not any(line.count('"') % 2 for line in quoted.values()):
        return None
    first = next(iter(filled))
    lines = [line for number, line in every.items() if number >= first]
    reader, records, done = csv.reader(lines, delimiter=separator, strict=True), {}, 0
    try:
        for _ in reader:
            records[first + done] = "\n".join(lines[done : reader.line_num])
            done = reader.line_num
    except csv.Error:
        raise InputError(
            f'{origin}: a quote on line {first + done} is not closed where its cell ends; write "" for a quote'
        ) from None
    return records


def _quoted(cells: list[str], separator: str) -> str:
    return separator.join('"' + cell.replace('"', '""') + '"' for cell in cells)


def _sample(filled: Lines) -> list[str]:
    lines = list(filled.values())
    return lines[: _SAMPLE_LINES if len(lines[-1]) < 10_000 else _SAMPLE_LINES // 4]


def _cells(lines: list[str], separator: str) -> Grid:
    lines = [" ".join(line.split()) for line in lines] if separator == " " else lines
    return [[tidy(cell) for cell in row] for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]


def _usual_width(rows: Grid) -> int:
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0]


def _separator(lines: list[str], label_separator: str | None, *, named_csv: bool) -> str:
    """Of those that give rows of one width, the one that leaves the most numbers.

    Ties go to the rarer character, since "0,5;0,3" holds commas too.
    """
    cut = any(len(line) > 2000 for line in lines[-10:])
    merits = {}
    for separator in "\t;|, ":
        rows = _cells([line[:2000] for line in lines], separator)
        last = rows[-10:]
        width = _usual_width(last)
        numbers = float(np.mean([is_number(cell) for row in last for cell in row]))
        names_with_spaces = separator == " " and numbers <= (0.5 if named_csv else 0)
        if width > 1 and separator != label_separator and not names_with_spaces:
            fitting = [len(row) == width for row in rows]
            mostly_even = cut or np.mean(fitting[-10:]) >= 0.8
            merits[separator] = (mostly_even, cut or all(fitting), round(numbers, 1), 0 if numbers else sum(fitting))
    return max(merits, key=merits.__getitem__, default=_NO_SEPARATOR)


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


def _parse(origin: str, body: Lines, names: list[str] | None, width: int, separator: str, decimal: str) -> Table:
    matrix = _matrix(list(body.values()), width, separator) if decimal == "." and len(body) < _TALL else None
    if matrix is not None:
        return Table(origin, matrix, names=names, upright=names is not None)
    table = from_arrow(origin, _columns(origin, body, width, separator, decimal), names)
    if len(table) != len(body):
        raise InputError(f'{origin} has a quote that joins several rows; write "" for a quote in a cell')
    return table


def _matrix(lines: list[str], width: int, separator: str) -> np.ndarray | None:
    """The lines as numbers, or None if they hold anything else."""
    try:
        matrix = np.loadtxt(lines, delimiter=None if separator == " " else separator, comments=None, ndmin=2)
    except ValueError:
        return None
    return matrix if matrix.shape[1] == width and max(matrix.max(), -matrix.min()) < LARGEST_EXACT else None


def _columns(origin: str, body: Lines, width: int, separator: str, decimal: str) -> Any:
    import pyarrow as pa
    from pyarrow import csv as arrow

    lines = list(body.values())
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    elif any(f'{separator} "' in line for line in lines[:_SAMPLE_LINES]):
        lines = [_quoted(cells, separator) for cells in _cells(lines, separator)]  # Arrow wants no space before a quote
    data = "\n".join([*lines, ""]).encode()
    # Arrow's cost for each column of each block dominates in wide files, so blocks are large.
    block = max(2**26, 2 * max(map(len, lines)))
    try:
        return arrow.read_csv(
            pa.BufferReader(data),
            arrow.ReadOptions(column_names=[str(column) for column in range(width)], block_size=block),
            arrow.ParseOptions(delimiter=separator, newlines_in_values=b'"' in data),
            arrow.ConvertOptions(decimal_point=decimal, null_values=MISSING),
        )
    except pa.ArrowInvalid as error:
        for number, row in zip(body, csv.reader(lines, delimiter=separator), strict=False):
            if len(row) != width:
                raise InputError(_uneven(origin, number, len(row), width, last=number == max(body))) from None
        raise InputError(f"{origin} cannot be parsed: {str(error).splitlines()[0][:100]}") from None


def _uneven(origin: str, line: int, count: int, width: int, *, last: bool) -> str:
    advice = "the file may be truncated" if last else "check that line, or give `separator:` or `skip_rows:`"
    return f"{origin}: line {line} has {count} values where others have {width}; {advice}"
