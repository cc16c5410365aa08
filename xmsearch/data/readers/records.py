"""Tables in JSON, ARFF and Excel files."""

import csv
import io
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.columnar import from_arrow
from xmsearch.data.readers.memory import from_memory
from xmsearch.data.readers.table import Table, tidy
from xmsearch.data.readers.text import decoded, from_lines
from xmsearch.data.spec import FileSpec

_SPACE = re.compile(r"\s*")


def read_json(origin: str, path: Path, options: FileSpec) -> Table:
    """JSON Lines, a list of records, or the captions of COCO or of Karpathy's splits."""
    import pyarrow as pa

    records = list(_json_values(origin, decoded(origin, path, options.encoding)))
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
    elif len(records) == 1 and isinstance(records[0], dict) and "images" in records[0]:
        records = _captions(origin, records[0])
    elif len(records) == 1 and _is_nested(records[0]) and path.suffix.lower() == ".json":
        raise InputError(f"{origin} is JSON, but neither a list of records nor COCO's or Karpathy's captions")
    if not records or not all(isinstance(record, dict) for record in records):
        return from_memory(records, FileSpec(file=origin))
    try:
        columns = pa.Table.from_struct_array(pa.array(records)).flatten()
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError) as error:
        raise InputError(f"{origin}: a key must hold one type of value in every record ({error!s:.80})") from None
    return from_arrow(origin, columns, [tidy(name) for name in columns.column_names], options.text)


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
    import pyarrow as pa
    from scipy.io import arff

    text = decoded(origin, path, options.encoding)
    if re.search(r"(?im)^\s*\{\s*\d+\s|^\s*@attribute\s.*\s(string|relational)\s*$", text):
        raise InputError(f"{origin} is ARFF with sparse rows or string attributes, which is not read; save it as CSV")
    # SciPy keeps names as ASCII bytes, so other letters travel as character references.
    lines = [line.strip() for line in text.encode("ascii", "xmlcharrefreplace").decode().split("\n")]
    rows, header = arff.loadarff(io.StringIO("\n".join(lines)))
    columns = [pa.array(_nominal(rows[name]) if rows[name].dtype.kind == "S" else rows[name]) for name in header]
    names = [_unescaped(name) for name in header]
    return from_arrow(origin, pa.table(columns, names=names), names)


def _unescaped(text: str) -> str:
    return re.sub(r"&#(\d+);", lambda match: chr(int(match[1])), text.strip("'\""))


def _nominal(values: np.ndarray) -> list[Any]:
    """Names, or numbers where every name is one, as in ``{0,1}``."""
    names = [None if value == b"?" else _unescaped(value.decode()) for value in values.tolist()]
    if all(re.fullmatch(r"-?\d+", name) for name in set(names) if name is not None):
        return [None if name is None else int(name) for name in names]
    return names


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
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    for row in rows:
        cells = [row[place] if place < len(row) else None for place in range(min(filled), max(filled) + 1)]
        writer.writerow(cell.replace("\n", " ") if isinstance(cell, str) else cell for cell in cells)
    return stream.getvalue().split("\n")


def from_sheet(origin: str, lines: list[str], options: FileSpec) -> Table:
    return from_lines(origin, lines, options.model_copy(update={"separator": ","}))
