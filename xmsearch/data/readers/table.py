"""What every reader returns: a grid of values whose meaning is not yet known."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from xmsearch.core.errors import InputError, unknown

MAX_VALUES = 2**31
"""In one matrix: 16 GB as float64."""


@dataclass(frozen=True, eq=False)
class Table:
    origin: str
    """The reference, for messages."""
    numbers: np.ndarray
    """Rows × columns in the file's own number type. What stands under a text column means nothing."""
    text: dict[int, np.ndarray] = field(default_factory=dict)
    """The columns that are not numbers, by position."""
    names: list[str] | None = None
    upright: bool = False
    """The format suggests that samples are rows."""
    matlab: bool = False
    """Samples are as likely to be columns as rows."""
    images: bool = False
    """The first two columns are the files' names and folders."""
    lines: list[int] | None = None
    """Each row's line in a text file."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def width(self) -> int:
        return self.numbers.shape[1]

    def name(self, column: int) -> str | None:
        return self.names[column] if self.names else None

    def where(self, row: int) -> str:
        return f"line {self.lines[row]}" if self.lines else f"row {row + 1}"

    def title(self, column: int) -> str:
        return f"column {self.name(column)!r}" if self.name(column) else f"column {column + 1}"

    def key(self, column: int) -> str:
        """The column as a study file would name it."""
        return self.name(column) or str(column + 1)

    def find(self, key: int | str) -> int:
        """A column by name, or by position: 1 is the first and -1 the last."""
        names = self.names or []
        if isinstance(key, str):
            key = tidy(key)
            found = [index for index, name in enumerate(names) if name == key] or self._named(re.escape(key))
            if len(found) > 1:
                raise InputError(f"{self.origin}: {len(found)} columns are named {key!r}; give the position instead")
            if found:
                return found[0]
            if not re.fullmatch(r"-?\d+", key):
                if not any(names):
                    raise InputError(f"{self.origin} has no column names, so no {key!r}; give a position, from 1")
                near = sorted(filter(None, names), key=lambda name: name[0].lower() != key[:1].lower())
                raise InputError(f"{self.origin}: {unknown('column', key, near[:20] if len(near) > 30 else near)}")
        position = int(key)
        if not 1 <= abs(position) <= self.width:
            raise InputError(
                f"{self.origin} has no column {key}: they count from 1 to {self.width}, or -1 for the last"
            )
        return position - 1 if position > 0 else self.width + position

    def select(self, key: int | str) -> list[int]:
        """One column, a range such as ``2..48``, or the names that match a pattern such as ``f*``."""
        if isinstance(key, str) and tidy(key) not in (self.names or ()):
            first, dots, last = key.partition("..")
            if dots and (columns := list(range(self.find(first), self.find(last) + 1))):
                return columns
            if "*" in key and (columns := self._named(".*".join(map(re.escape, tidy(key).split("*"))))):
                return columns
        return [self.find(key)]

    def _named(self, pattern: str) -> list[int]:
        """The columns whose names match exactly or, if none does, in any letter case."""
        for flags in (re.NOFLAG, re.IGNORECASE):
            matches = re.compile(pattern, flags).fullmatch
            if found := [index for index, name in enumerate(self.names or ()) if matches(name)]:
                break
        return found

    def strings(self, column: int) -> np.ndarray:
        """A column as names: 3.0 is "3", and a missing value is ""."""
        if column in self.text:
            return self.text[column]
        values, inverse = np.unique(self.numbers[:, column], return_inverse=True)
        names = ["" if value != value else str(int(value) if value % 1 == 0 else value) for value in values.tolist()]
        return np.array(names, dtype=str)[inverse]

    def without_first_row(self) -> "Table":
        text = {column: values[1:] for column, values in self.text.items()}
        return replace(self, numbers=self.numbers[1:], text=text, lines=self.lines and self.lines[1:])

    @property
    def has_row_names(self) -> bool:
        return self.width > 1 and (0 in self.text or self.name(0) == "")

    def transposed(self) -> "Table":
        """Row names become the header, and the header becomes a first column of row names."""
        start = int(self.has_row_names)
        if text := [column for column in self.text if column >= start]:
            raise InputError(f"{self.origin}: samples cannot be columns, since {self.title(text[0])} holds text")
        numbers = self.numbers[:, start:].T
        names = self.strings(0).tolist() if start else None
        if not (self.names and all(self.names[start:])):
            return Table(self.origin, numbers, names=names, notes=self.notes)
        numbers = np.column_stack([np.zeros(len(numbers), numbers.dtype), numbers])
        names = ["", *(names or map(str, range(1, len(self) + 1)))]
        return Table(self.origin, numbers, {0: np.array(self.names[start:])}, names, notes=self.notes)


def find_columns(origin: str, headings: Sequence[str] | None, wanted: Sequence[str]) -> list[int]:
    """Where a model's features stand among a table's headings. Empty if either has no names to go by."""
    places = {tidy(heading): place for place, heading in enumerate(headings or ())}
    if not places.keys() >= set(wanted) and len({name.lower() for name in wanted}) == len(wanted):
        places, wanted = {name.lower(): place for name, place in places.items()}, [name.lower() for name in wanted]
    missing = [name for name in wanted if name not in places]
    if not missing:
        return [places[name] for name in wanted]
    if len(missing) == len(wanted) and (not places or sum(map(str.isdigit, places)) >= len(wanted)):
        return []
    raise InputError(
        f"{origin} has no column {missing[0]!r}, which the model was trained on; use the same headings, or none"
    )


def tidy(text: str) -> str:
    """Spaces around a name, and the two ways to encode an accent, make no difference."""
    return unicodedata.normalize("NFC", text.strip())


def text_table(origin: str, values: np.ndarray) -> Table:
    """Rows × columns of strings."""
    text = {index: np.array([tidy(value) for value in column]) for index, column in enumerate(values.T.tolist())}
    return Table(origin, np.zeros(values.shape), text)


def natural_key(name: str) -> tuple[list[int | str], str]:
    """Sorts "2" before "10"."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))], name


def check_size(origin: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_VALUES:
        raise InputError(f"{origin}: {rows} × {columns} values pass the limit of {MAX_VALUES:,}; reduce the features")
