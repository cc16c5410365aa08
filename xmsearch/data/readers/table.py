"""What every reader returns: a grid of values whose meaning is not yet known."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError, unknown
from xmsearch.core.media import Media

MAX_VALUES = 2**31
"""In one dense matrix: 16 GB as float64."""
MAX_SPARSE_SIDE = 2**24
"""The rows, or the columns, of a sparse matrix. A file of a few bytes can claim any number."""


@dataclass(frozen=True, eq=False)
class Table:
    """Rows and columns as a file stores them. Which are features, ids or labels is settled later."""

    origin: str
    """The reference, for messages."""
    numbers: Any
    """Rows × columns in the file's own number type: an array or a ``csr_array``. Zeros stand under a text column."""
    text: dict[int, np.ndarray] = field(default_factory=dict)
    """The columns that are not numbers, by position, as arrays of ``str`` objects."""
    names: list[str] | None = None
    upright: bool = False
    """The format suggests that samples are rows."""
    matlab: bool = False
    """Samples are as likely to be columns as rows."""
    turned: bool = False
    """The format stores samples as columns, and the reader has made them rows."""
    from_folder: bool = False
    """The two columns are the files' names and subfolders."""
    media: Media | None = None
    """The image or document of each row, for a folder or an array of images."""
    lines: list[int] | None = None
    """Each row's line in a text file."""
    gaps: tuple[int, ...] = ()
    """The empty lines that were left out. Each is either a spacer or a missing sample."""
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.numbers.shape[0]

    @property
    def width(self) -> int:
        return self.numbers.shape[1]

    @property
    def shifted(self) -> bool:
        """Whether some row stands below an empty one, so that its number is in doubt."""
        return bool(self.gaps and self.lines and self.gaps[0] < self.lines[-1])

    def column(self, column: int) -> np.ndarray:
        return dense(self.numbers[:, column : column + 1]).ravel()

    def head(self, count: int) -> np.ndarray:
        return dense(self.numbers[:count])

    def name(self, column: int) -> str | None:
        return self.names[column] if self.names else None

    def where(self, row: int) -> str:
        return f"line {self.lines[row]}" if self.lines else f"row {row + 1}"

    def title(self, column: int) -> str:
        return f"column {self.name(column)!r}" if self.name(column) else f"column {column + 1}"

    def key(self, column: int) -> str:
        """The column as a study file would name it."""
        return self.name(column) or str(column + 1)

    def option(self, column: int) -> int | str:
        """The column as the value of an option such as ``id:``: its name, or its position if it has no good one."""
        return column + 1 if self.key(column).isdigit() else self.key(column)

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
            return self.text[column].astype(str)
        values, inverse = np.unique(self.column(column), return_inverse=True)
        return np.array([_spelled(value) for value in values.tolist()], dtype=str)[inverse]

    def without_first_row(self) -> "Table":
        text = {column: values[1:] for column, values in self.text.items()}
        return replace(self, numbers=self.numbers[1:], text=text, lines=self.lines and self.lines[1:])

    def with_gaps_as_rows(self) -> "Table":
        """A single column, with an empty value for each of its empty lines."""
        assert self.lines is not None
        places = np.searchsorted(self.lines, self.gaps)
        text = {column: np.insert(values, places, "") for column, values in self.text.items()}
        numbers = np.insert(self.numbers.astype(float), places, np.nan, axis=0)
        return replace(self, numbers=numbers, text=text, lines=sorted([*self.lines, *self.gaps]), gaps=())

    @property
    def has_row_names(self) -> bool:
        return self.width > 1 and (0 in self.text or self.name(0) == "")

    def transposed(self) -> "Table":
        """Row names become the header, and the header becomes a first column of row names."""
        start = int(self.has_row_names)
        if text := [column for column in self.text if column >= start]:
            raise InputError(f"{self.origin}: samples cannot be columns, since {self.title(text[0])} holds text")
        numbers = self.numbers[:, start:].T
        numbers = numbers.tocsr() if is_sparse(numbers) else numbers
        names = self.strings(0).tolist() if start else None
        if not (self.names and all(self.names[start:])):
            return Table(self.origin, numbers, names=names, notes=self.notes)
        return replace(named_rows(self.origin, numbers, self.names[start:], names), notes=self.notes)


def _spelled(number: float) -> str:
    if math.isnan(number):
        return ""
    return str(int(number) if number % 1 == 0 else number)


def is_sparse(matrix: Any) -> bool:
    """Without importing SciPy."""
    return hasattr(matrix, "toarray")


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if is_sparse(matrix) else matrix


def checked_sparse(origin: str, matrix: Any) -> Any:
    """Any sparse matrix as a ``csr_array`` whose indices can be trusted."""
    from scipy.sparse import csr_array

    if max(matrix.shape) > MAX_SPARSE_SIDE:
        raise InputError(f"{origin}: a sparse matrix may have {MAX_SPARSE_SIDE:,} rows or columns, not {matrix.shape}")
    if matrix.format in ("csr", "csc"):
        matrix.check_format()
    return csr_array(matrix)


def named_rows(origin: str, numbers: Any, ids: Sequence[str], names: Sequence[str] | None) -> Table:
    """A matrix behind a first column of row names, which has no heading."""
    names = names or [str(column + 1) for column in range(numbers.shape[1])]
    return behind_text(origin, [ids], numbers, ["", *names])


def behind_text(origin: str, columns: Sequence[Iterable[str]], numbers: Any, names: list[str]) -> Table:
    """Columns of text, and then a matrix."""
    zeros = np.zeros((numbers.shape[0], len(columns)), numbers.dtype)
    if is_sparse(numbers):
        from scipy.sparse import csr_array, hstack

        numbers = hstack([csr_array(zeros), numbers], format="csr")
    else:
        numbers = np.hstack([zeros, numbers])
    return Table(origin, numbers, {place: text_column(column) for place, column in enumerate(columns)}, names)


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
    """Spaces around a name, no-break spaces in it, and the two ways to encode an accent make no difference."""
    return unicodedata.normalize("NFC", text.strip().replace("\xa0", " "))


def text_column(values: Iterable[str]) -> np.ndarray:
    """Objects, since in an array of fixed width one long document would set the size of every row."""
    return np.fromiter(map(tidy, values), dtype=object)


def text_table(origin: str, columns: Sequence[Iterable[str]], names: list[str] | None = None) -> Table:
    text = {place: text_column(column) for place, column in enumerate(columns)}
    return Table(origin, np.zeros((len(text[0]), len(text)), np.float32), text, names)


def natural_key(name: str) -> tuple[list[int | str], str]:
    """Sorts "2" before "10"."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))], name


def check_size(origin: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_VALUES:
        raise InputError(f"{origin}: {rows} × {columns} values pass the limit of {MAX_VALUES:,}; reduce the features")
