"""The settings that the searches chose, and whether a range was too narrow."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import Any

from xmsearch.core.space import Choice, Range
from xmsearch.reports import wording
from xmsearch.reports.document import Alert, Block, Column, Section, Table, TableCell
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import Series

EDGE = 0.05
"""The share of a range, at either end, that is its edge. A sampler almost never draws the bound itself."""

Pick = tuple[Any, Range | Choice]
"""A winner's value, and the dimension that it was searched in."""


def numeric(values: Sequence[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def typical(values: Sequence[Any]) -> Any:
    """The median of numbers, and the most frequent of anything else."""
    counts = Counter(map(repr, values))
    return median_low(values) if numeric(values) else max(values, key=lambda value: counts[repr(value)])


def edge(value: Any, dimension: Range | Choice) -> str:
    """``lower`` or ``upper`` if the value is at or beyond that end of what was searched, else empty."""
    if not numeric([value]):
        return ""
    if isinstance(dimension, Choice):
        if not numeric(dimension.choices) or len(dimension.choices) < 3:
            return ""
        return "lower" if value <= min(dimension.choices) else "upper" if value >= max(dimension.choices) else ""
    low, high = dimension.low, dimension.high
    if high - low <= (dimension.step or int(dimension.integer)):  # with two values, any winner is at an edge
        return ""
    if dimension.log and value > 0:
        value, low, high = map(math.log, (value, low, high))
    position = (value - low) / (high - low)
    return "lower" if position <= EDGE else "upper" if position >= 1 - EDGE else ""


def blocks(board: Leaderboard) -> Iterator[Block]:
    rows: list[list[TableCell | str]] = []
    crowded = []
    for label, series in board.series.items():
        own: list[list[TableCell | str]] = []
        for name, picks in _picks(series).items():
            edges = Counter(side for pick in picks if (side := edge(*pick)))
            usual = [side for side, n in edges.items() if 2 * n > len(picks)]
            crowded += [f"{label}'s {name} ({side})" for side in usual]
            where = ", ".join(side + (f" in {n} of {len(picks)}" if picks[1:] else "") for side, n in edges.items())
            own.append(
                [name, _chosen([value for value, _ in picks]), _searched(picks), TableCell(where, bold=bool(usual))]
            )
        own += [[name, wording.setting(value), "held fixed", ""] for name, value in series.cells[0].params.items()]
        if not any(any(cell.spaces.values()) for cell in series.cells):
            own.append(["the others" if own else "all", "defaults", "not searched", ""])
        elif not series.winners:
            own.append(["the others" if own else "all", wording.MISSING, "no winner", ""])
        rows += [["" if place else label, *row] for place, row in enumerate(own)]
    if crowded:
        yield Alert(
            f"{board.name}: the winner is at the edge of its search range for {wording.listed(crowded, 12)}. "
            "If the parameter can go further, a wider range may score better."
        )
    columns = [Column("method"), Column("parameter"), Column("chosen", prose=True), Column("searched", prose=True)]
    table = Table(f"{board.name}: settings, chosen by validation score", [*columns, Column("at an edge")], rows)
    if any(len(series.winners) > 1 for series in board.series.values()):
        table.notes.append(
            "Each training set has its own search. Numbers are the median (least to greatest) of the winners; "
            "trials.csv lists each winner."
        )
    table.notes.append("A search's first trial is the method's defaults, which may lie outside the searched range.")
    yield table
    if rest := [[label, text] for label, series in board.series.items() if (text := _unsearched(series))]:
        columns = [Column("method"), Column("parameters", prose=True)]
        table = Table(f"{board.name}: the parameters that were not searched", columns, rest)
        yield Section(f"{board.name}: every other parameter", [table], folded=True)


def _unsearched(series: Series) -> str:
    searched = {name for winner in series.winners for name in winner.params}
    params = {name: value for run, _ in series.successes for name, value in run.params.items() if name not in searched}
    return ", ".join(f"{name}={wording.setting(value)}" for name, value in params.items())


def _picks(series: Series) -> dict[str, list[Pick]]:
    picks = defaultdict(list)
    for winner in series.winners:
        for name, dimension in series.space(winner.dataset, winner.split).items():
            if name in winner.params:
                picks[name].append((winner.params[name], dimension))
    return picks


def _chosen(values: list[Any]) -> str:
    counts = Counter(map(wording.setting, values))
    if len(counts) == 1:
        return next(iter(counts))
    if numeric(values):
        return "{} ({} to {})".format(*map(wording.setting, (typical(values), min(values), max(values))))
    return wording.listed([f"{text} ({n}×)" for text, n in counts.most_common()], 4)


def _searched(picks: list[Pick]) -> str:
    ranges = [dimension for _, dimension in picks if isinstance(dimension, Range)]
    if not ranges:
        return ", ".join(dict.fromkeys(wording.setting(value) for _, choice in picks for value in choice.values()))
    low, high = min(each.low for each in ranges), max(each.high for each in ranges)
    return f"{wording.setting(low)} to {wording.setting(high)}{', log' if ranges[0].log else ''}"
