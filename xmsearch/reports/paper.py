"""The table that goes into a paper: methods × (data set × direction × metric)."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from xmsearch.core.errors import InputError, unknown
from xmsearch.reports import spreadsheet, wording
from xmsearch.reports.document import Column, Table, TableCell
from xmsearch.reports.formats import latex, markdown
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import AVERAGE, Score, Series
from xmsearch.reports.results import Results
from xmsearch.reports.sections.scores import WORSE, name_of_test
from xmsearch.reports.t_tests import LEVEL

DIFFERENT, INCOMPLETE = "*", "§"


@dataclass(frozen=True)
class TableOptions:
    digits: int = 3
    percent: bool = False
    against: str | None = None
    """The method from whose scores the others' differences are given."""
    std: bool = True
    datasets: Sequence[str] = ()
    metrics: Sequence[str] = ()
    """Both are all of them if empty."""


class Number(NamedTuple):
    """A cell before it is worded. It is in per cent where that was asked for."""

    value: float = math.nan
    std: float = math.nan
    is_difference: bool = False
    best: bool = False
    marks: str = ""


class PaperTable:
    def __init__(self, results: Results, options: TableOptions) -> None:
        self.results, self.options = results, options
        self.boards = _chosen_boards(results, options.datasets)
        self.names = _row_names(self.boards)
        self.rows = list(dict.fromkeys(self.names.values()))
        if options.against is not None and options.against not in self.rows:
            raise InputError(unknown("method", options.against, self.rows))
        metrics = list(dict.fromkeys(metric for board in self.boards for metric in board.metrics))
        for metric in options.metrics:
            if metric not in metrics:
                raise InputError(unknown("metric", metric, metrics))
        self.metrics = list(options.metrics) or metrics
        self.columns = [
            (board, (direction, metric))
            for board in self.boards
            for direction in board.directions
            if not (board.first.is_family and direction.startswith("any_to_"))
            for metric in self.metrics
            if metric in board.metrics
        ]
        self.numbers = [self._column(board, score) for board, score in self.columns]

    def render(self, form: str) -> str:
        """As ``latex``, ``markdown`` or ``csv``."""
        if form == "csv":
            return spreadsheet.as_csv(self._frame())
        if form == "markdown":
            return markdown.fragment(self._table([*self._explanation(), *self._cautions()]))
        return latex.fragment(self._table(list(self._cautions())), list(self._explanation()))

    def _column(self, board: Leaderboard, score: Score) -> dict[str, Number]:
        """By row."""
        scale = 100 if self._in_percent(score[1]) else 1
        numbers = {}
        for test in board.standings(score):
            reference = next((label for label in test.methods if self.names[label] == self.options.against), None)
            p = test.p_against(reference) if reference else {}
            for label, series in test.methods.items():
                mean, std = series.score(score)
                if self.options.against is None:
                    marks = WORSE if label in test.worse else ""
                    number = Number(scale * mean, scale * std, best=label in test.best, marks=marks)
                elif label == reference:
                    number = Number(scale * mean, scale * std)
                elif reference:
                    difference = scale * (mean - test.methods[reference].score(score)[0])
                    number = Number(difference, is_difference=True, marks=DIFFERENT if p.get(label, 1) < LEVEL else "")
                else:
                    continue
                if series.final.shortfall():
                    number = number._replace(marks=number.marks + INCOMPLETE)
                numbers[self.names[label]] = number
        return numbers

    def _in_percent(self, metric: str) -> bool:
        return self.options.percent and wording.is_fraction(metric)

    def _table(self, notes: list[str]) -> Table:
        letters = self._caveats()
        rows = []
        for name in self.rows:
            own = {note for series in self._series(name) for cell in series.cells for note in cell.notes}
            first = TableCell(name, mark=",".join(letter for note, letter in letters.items() if note in own))
            rows.append([first, *(self._cell(column.get(name, Number())) for column in self.numbers)])
        columns = [Column("Method"), *(self._heading(board, score) for board, score in self.columns)]
        return Table("", columns, rows, [*notes, *(f"{letter}: {note}" for note, letter in letters.items())])

    def _cell(self, number: Number) -> TableCell:
        if number.is_difference:
            return TableCell(wording.difference(number.value, self.options.digits), mark=number.marks)
        text = wording.score(number.value, number.std if self.options.std else math.nan, self.options.digits)
        return TableCell(text, number.best, number.marks)

    def _heading(self, board: Leaderboard, score: Score) -> Column:
        direction, metric = _direction(board, score[0]), wording.metric_heading(score[1])
        if self._in_percent(score[1]):
            metric += " (%)"
        if board.sign(score[1]) < 0:
            metric += " ↓"
        if len(self.metrics) == 1:
            return Column(direction, f"{board.name}, {metric}")
        return Column(metric, f"{board.name}, {direction}")

    def _frame(self) -> pd.DataFrame:
        """Numbers have columns of their own, so that a spreadsheet takes them as numbers."""
        columns: list[tuple[str, Sequence[object]]] = [("method", self.rows)]
        for (board, score), column in zip(self.columns, self.numbers, strict=True):
            heading = self._heading(board, score)
            title, numbers = f"{heading.group}, {heading.title}", [column.get(name, Number()) for name in self.rows]
            columns.append((title, [self._digits(number.value) for number in numbers]))
            if self.options.std:
                columns.append((f"{title}, std", [self._digits(number.std) for number in numbers]))
            columns.append((f"{title}, marks", [("best" if each.best else "") + each.marks for each in numbers]))
        return pd.DataFrame(dict(columns))

    def _digits(self, value: float) -> spreadsheet.Digits:
        return spreadsheet.Digits("" if math.isnan(value) else f"{value:z.{self.options.digits}f}")

    def _series(self, name: str) -> list[Series]:
        return [each for board in self.boards for label, each in board.series.items() if self.names[label] == name]

    def _caveats(self) -> dict[str, str]:
        """A letter for each footnote."""
        cells = [cell for name in self.rows for series in self._series(name) for cell in series.cells]
        return wording.footnote_letters(note for cell in cells for note in cell.notes)

    def _explanation(self) -> Iterator[str]:
        """What a caption should say."""
        repeats = " or ".join(dict.fromkeys(str(record.manifest.repeats) for record in self.results.records))
        summary = "the mean ± std" if self.options.std else "the mean"
        yield "Test scores of one repeat." if repeats == "1" else f"Test scores: {summary} over {repeats} repeats."
        test = name_of_test([test for board, score in self.columns for test in board.standings(score)])
        if test and self.options.against is not None:
            yield (
                f"Each other row is its difference from {self.options.against}. {DIFFERENT}: significantly different "
                f"(p < {LEVEL}; {test}; Holm's correction over the column)."
            )
        elif test:
            yield (
                f"Bold: the column's best. {WORSE}: significantly worse (p < {LEVEL}; {test}; Holm's correction over "
                "all pairs in the column)."
            )

    def _cautions(self) -> Iterator[str]:
        """What the table should not be seen without."""
        if any(INCOMPLETE in number.marks for column in self.numbers for number in column.values()):
            yield f"{INCOMPLETE}: some runs failed or have not ended, and are not in the mean."
        for name, record in self.results.studies.items():
            if record.state != "finished":
                yield f"Provisional: the study {name} has not finished."
        for board in self.boards:
            if len(groups := board.comparable()) > 1:
                sets = "; ".join(wording.listed(list(group)) for group in groups)
                yield f"{board.name}: scored on different test rows, and compared only within each group: {sets}."
        yield from self.results.data_warnings


def _chosen_boards(results: Results, names: Sequence[str]) -> list[Leaderboard]:
    every = {board.name: board for top in results.leaderboards for board in (top, *top.pairs)}
    for name in names:
        if name not in every:
            raise InputError(unknown("dataset", name, every))
    return [every[name] for name in dict.fromkeys(names)] or results.leaderboards


def _row_names(boards: Sequence[Leaderboard]) -> dict[str, str]:
    """By label. Several studies share a method's row, unless they have it on the same data set."""
    clashing = set()
    for board in boards:
        labels = defaultdict(list)
        for label, series in board.series.items():
            labels[series.method].append(label)
        clashing |= {method for method, found in labels.items() if len(found) > 1}
    every = (item for board in boards for item in board.series.items())
    return {label: label if series.method in clashing else series.method for label, series in every}


def _direction(board: Leaderboard, direction: str) -> str:
    """``image → text``. A view's own name may hold ``_to_``."""
    if direction == AVERAGE:
        return AVERAGE
    if board.first.is_family:
        return f"{direction.removesuffix('_to_any')} → any"
    info = board.first.infos[0]
    query = next(info.views[side] for side, name in info.directions.items() if name == direction)
    return f"{query} → {direction.removeprefix(f'{query}_to_')}"
