"""Tables in JSON, ARFF and Excel files."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from xmsearch.core.errors import InputError
from xmsearch.data.readers.memory import from_columns, from_memory
from xmsearch.data.readers.table import Table, tidy
from xmsearch.data.readers.text import decoded, from_lines
from xmsearch.data.spec import FileSpec

_SPACE = re.compile(r"\s*")


def read_json(origin: str, path: Path, options: FileSpec) -> Table:
    """JSON Lines, a list of records, or the captions of COCO or of Karpathy's splits."""
    records = list(_json_values(origin, decoded(origin, path, options.encoding)))
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
    elif len(records) == 1 and isinstance(records[0], dict) and "images" in records[0]:
        records = _captions(origin, records[0])
    elif len(records) == 1 and _is_nested(records[0]) and path.suffix.lower() == ".json":
        raise InputError(f"{origin} is JSON, but neither a list of records nor COCO's or Karpathy's captions")
    if not records or not all(isinstance(record, dict) for record in records):
        return from_memory(records, FileSpec(file=origin))
    keys = list(dict.fromkeys(key for record in records for key in record))
    columns = [[record.get(key) for record in records] for key in keys]
    return from_columns(origin, columns, [tidy(key) for key in keys], options.text)


def _is_nested(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(item, dict | list) for item in value.values())


def _json_values(origin: str, text: str) -> Iterator[Any]:
    """One value after another. A .json file has one, and JSON Lines has one a line."""
    decoder, text, place = json.JSONDecoder(), text.rstrip(), 0
    while place < len(text):
        try:
            value, place = decoder.raw_decode(text, _SPACE.match(text, place).end())  # type: ignore[union-attr]
        except json.JSONDecodeError as error:
            raise InputError(f"{origin}: line {error.lineno} is not valid JSON ({error.msg})") from None
        yield value


def _captions(origin: str, content: dict[str, Any]) -> list[dict[str, Any]]:
    """A record for each caption, with its image's file name."""
    try:
        if "annotations" in content:
            names = {image["id"]: image["file_name"] for image in content["images"]}
            return [
                {"name": names[entry["image_id"]], "caption": entry["caption"], "image_id": entry["image_id"]}
                for entry in content["annotations"]
            ]
        # "restval" is the rest of COCO's validation set, on which it is the custom to train.
        return [
            {"name": image["filename"], "caption": sentence["raw"], "split": image["split"].replace("restval", "train")}
            for image in content["images"]
            for sentence in image["sentences"]
        ]
    except (KeyError, TypeError) as error:
        raise InputError(f"{origin} is not laid out as COCO's or Karpathy's captions are; it lacks {error}") from None


def read_arff(origin: str, path: Path, options: FileSpec) -> Table:
    """Weka's format: named attributes, and then rows as in CSV."""
    # SciPy's reader fails on letters beyond ASCII, on string attributes, and on quotes that the first row lacks.
    header, *data = re.split(r"(?im)^\s*@data\s*$", decoded(origin, path, options.encoding), maxsplit=1)
    names = [name.strip("'\"") for name in re.findall(r"""(?im)^\s*@attribute\s+('.*?'|".*?"|[^\s{]+)""", header)]
    lines = [line.strip() for line in "".join(data).split("\n") if line.strip() and not line.lstrip().startswith("%")]
    if not (names and lines):
        raise InputError(f"{origin} is ARFF, but has no @attribute lines or no rows below @data")
    if any(line.startswith("{") for line in lines):
        raise InputError(f"{origin} is ARFF with sparse rows, which is not read; save it as CSV or Matrix Market")
    quote = "'" if re.search(r"(?m)(^|,)\s*'", data[0]) else '"'
    rows = csv.reader(lines, quotechar=quote, escapechar="\\", skipinitialspace=True)
    cells = [["NaN" if cell.strip() == "?" else cell for cell in row] for row in rows]
    for number, row in enumerate(cells, 1):
        if len(row) != len(names):
            raise InputError(f"{origin}: row {number} has {len(row)} values for {len(names)} attributes")
    table = from_lines(
        origin, _as_csv(cells), FileSpec(file=origin, separator=",", decimal=".", header=False, skip_rows=0)
    )
    return replace(table, names=[tidy(name) for name in names], upright=True, lines=None)


def _as_csv(rows: Iterable[Iterable[Any]]) -> list[str]:
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(rows)
    return stream.getvalue().split("\n")


def read_sheets(path: Path) -> dict[str, list[str]]:
    """Each sheet that holds anything, as lines of CSV, so that its titles and header are found as in a text file."""
    from openpyxl import load_workbook

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):
        workbook = load_workbook(stream, read_only=True, data_only=True)
        sheets = {sheet.title: _csv_lines(sheet) for sheet in workbook.worksheets}
    return {title: lines for title, lines in sheets.items() if lines}


def _csv_lines(sheet: Any) -> list[str]:
    sheet.reset_dimensions()  # some programs state too few rows
    rows = list(sheet.iter_rows(values_only=True))
    filled = {place for row in rows for place, value in enumerate(row) if value is not None}
    if not filled:
        return []
    first, end = min(filled), max(filled) + 1
    padded = ((*row, *[None] * end)[first:end] for row in rows)
    return _as_csv([cell.replace("\n", " ") if isinstance(cell, str) else cell for cell in row] for row in padded)


def from_sheet(origin: str, lines: list[str], options: FileSpec) -> Table:
    return from_lines(origin, lines, options.model_copy(update={"separator": ","}))
