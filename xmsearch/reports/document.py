"""What a report says, apart from how a format prints it. Every string here is plain text."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

STYLES = 8
"""How many lines a figure can tell apart without colour."""


@dataclass(frozen=True)
class TableCell:
    text: str
    bold: bool = False
    mark: str = ""
    """Raised after the text, and explained in the table's notes."""
    bar: float | None = None
    """A share, drawn behind the text where the format can."""


@dataclass(frozen=True)
class Column:
    title: str
    group: str = ""
    """A heading that neighbouring columns share."""
    prose: bool = False
    """The cells are long, and may wrap."""


@dataclass
class Table:
    caption: str
    columns: list[Column]
    rows: Sequence[Sequence[TableCell | str]]
    notes: list[str] = field(default_factory=list)

    @property
    def cells(self) -> list[list[TableCell]]:
        return [[TableCell(cell) if isinstance(cell, str) else cell for cell in row] for row in self.rows]

    @property
    def groups(self) -> list[tuple[str, int]]:
        """Each shared heading and the columns that it spans. Empty if there is none."""
        spans = [(group, len(list(run))) for group, run in groupby(column.group for column in self.columns)]
        return spans if any(group for group, _ in spans) else []

    @cached_property
    def breaks(self) -> set[int]:
        """The rows that start another group, in a table whose first column is filled only once a group."""
        starts = [place for place, row in enumerate(self.cells) if row[0].text]
        return set(starts[1:]) if len(starts) < len(self.rows) else set()

    def __str__(self) -> str:
        shared = [column.group for column in self.columns]
        lines = [
            *([shared] if self.groups else []),
            [column.title for column in self.columns],
            *([f"{cell.text} {cell.mark}".strip() for cell in row] for row in self.cells),
        ]
        lines = [[one_line(cell) for cell in line] for line in lines]
        widths = [max(map(text_width, column)) for column in zip(*lines, strict=True)]
        lines.insert(len(lines) - len(self.rows), ["-" * width for width in widths])
        body = ["  ".join(map(padded, line, widths)).rstrip() for line in lines]
        return "\n".join([one_line(self.caption), *body, *map(one_line, self.notes)])


@dataclass
class Figure:
    name: str
    """What its files are named after."""
    caption: str
    panels: Sequence["Panel | HeatMap"]

    @property
    def inches(self) -> float:
        """The width: that of a journal's column, or of its page."""
        return 3.5 if len(self.panels) == 1 else 7.16


@dataclass
class Line:
    label: str
    x: list[float]
    y: list[float]
    style: int = 0
    """Below ``STYLES``. Equal numbers look alike."""
    spread: list[float] | None = None
    """Drawn as a band of ± this, or as error bars if the points are not ``joined``."""
    joined: bool = True
    faint: bool = False
    """Background, with no place in the legend."""
    ring: tuple[float, float] | None = None
    """A point that is singled out."""
    span: tuple[float, float] | None = None
    """A stretch of x, drawn as a bar under the curves."""
    crosses: list[tuple[float, float]] = field(default_factory=list)
    """The points whose mean lacks some runs."""


@dataclass
class Panel:
    title: str
    x_label: str
    y_label: str
    lines: list[Line]
    log_x: bool = False
    whole_x: bool = False
    categories: list[str] | None = None
    """The names of x = 0, 1, …"""
    chance: float | None = None
    y_limits: tuple[float, float] | None = None
    """What the axis covers at least."""
    x_ticks: list[int] | None = None
    """On a log axis, in place of round numbers."""


@dataclass
class HeatMap:
    title: str
    x_label: str
    y_label: str
    x_names: list[str]
    y_names: list[str]
    values: list[list[float]]
    """A row for each of ``y_names``."""
    value_label: str
    dotted: list[tuple[int, int]]
    """The (x, y) cells that are singled out."""
    ring: tuple[float, float] | None


@dataclass
class Listing:
    text: str


@dataclass
class Alert:
    text: str


@dataclass
class Link:
    text: str
    file: str
    """Beside the report. Its name ends the sentence."""


@dataclass
class Card:
    """A row of a view, as the page of examples shows it."""

    name: str
    label: str
    relevant: bool | None = None
    """To the query, if this is one of its results."""
    text: str = ""
    picture: bytes = b""
    """As JPEG."""


@dataclass
class Example:
    """Only a page can show one."""

    query: Card
    results: dict[str, list[Card]]
    """By a heading that names the method."""


@dataclass
class Section:
    title: str
    blocks: list["Block"]
    folded: bool = False
    """Detail that a page shows only when asked."""

    def walk(self) -> Iterator["Block"]:
        for block in self.blocks:
            yield block
            if isinstance(block, Section):
                yield from block.walk()


Block = str | Alert | Link | Listing | Table | Figure | Example | Section


def one_line(text: str) -> str:
    """The text without line breaks or control characters. Joiners stay: Hindi and Persian are spelled with them."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() or letter in "\u200c\u200d" else " " for letter in text)


def text_width(text: str) -> int:
    """In Latin letters. A Chinese one takes two, and an accent none."""
    if text.isascii():
        return len(text)
    spacing = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in spacing)


def padded(text: str, width: int) -> str:
    return text + " " * (width - text_width(text))
