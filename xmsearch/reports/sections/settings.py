"""The settings that the searches chose, and whether a range was too narrow."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median
from typing import Any, NamedTuple

from xmsearch.core.space import Choice, Range
from xmsearch.reports import wording
from xmsearch.reports.document import Alert, Block, Column, Section, Table, TableCell
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import Series

EDGE = 0.05
"""The share of a range, at either end, that is its edge. A sampler almost never draws the bound itself."""


class Pick(NamedTuple):
    """A winner's value of one parameter."""

    value: Any
    dimension: Range | Choice
    edge: str
    """Empty also where the range could go no further."""


def numeric(values: Sequence[Any]) -> bool:
    return all(map(wording.is_number, values))


def typical(values: Sequence[Any]) -> Any:
    """The median of numbers, and the most frequent of anything else."""
    counts = Counter(map(repr, values))
    return median(values) if numeric(values) else max(values, key=lambda value: counts[repr(value)])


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
            edges = Counter(pick.edge for pick in picks if pick.edge)
            usual = [side for side, n in edges.items() if 2 * n > len(picks)]
            crowded += [f"{label}'s {name} ({side})" for side in usual]
            where = ", ".join(side + (f" in {n} of {len(picks)}" if picks[1:] else "") for side, n in edges.items())
            chosen = _chosen([pick.value for pick in picks])
            own.append([name, chosen, _searched(picks), TableCell(where, bold=bool(usual))])
        own += _other_rows(series, any_searched=bool(own))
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
    table.notes.append(
        "A search starts from the method's portfolio, or else from its defaults, "
        "and leaves that start only for a gain beyond noise."
    )
    yield table
    if rest := [[label, text] for label, series in board.series.items() if (text := _unsearched(series))]:
        columns = [Column("method"), Column("parameters", prose=True)]
        table = Table(f"{board.name}: the parameters that were not searched", columns, rest)
        yield Section(f"{board.name}: every other parameter", [table], folded=True)


def _other_rows(series: Series, *, any_searched: bool) -> list[list[TableCell | str]]:
    rows: list[list[TableCell | str]] = []
    if steps := list({(run.dataset, run.split): run.step for run in series.runs if run.step is not None}.values()):
        rows.append(["steps of training", _chosen(steps), "each step", ""])
    fixed, used = series.cells[0].params, _final_params(series)
    rows += [[name, wording.setting(fixed[name]), "held fixed", ""] for name in fixed if _applies(name, fixed | used)]
    rest = "the others" if rows or any_searched else "all"
    if any(run.members for run in series.runs):
        rows.append([rest, "see its members", "", ""])
    elif not any(any(cell.spaces.values()) for cell in series.cells):
        rows.append([rest, "defaults", "not searched", ""])
    elif not series.winners:
        rows.append([rest, wording.MISSING, "no winner", ""])
    return rows


def _final_params(series: Series) -> dict[str, Any]:
    return {name: value for run, _ in series.successes for name, value in run.params.items()}


def _applies(name: str, params: Mapping[str, Any]) -> bool:
    """``width`` does not if ``width_x`` and ``width_y`` are set, nor does a ``width_x`` of ``None`` beside it."""
    if name.startswith("preprocess."):
        return not all(name.replace(".", f".{side}.", 1) in params for side in "xy")
    if re.search("_[xy]$", name) and name[:-2] in params:
        return params[name] is not None
    return any(params.get(f"{name}_{side}") is None for side in "xy")


def _unsearched(series: Series) -> str:
    searched = {name for cell in series.cells for space in cell.spaces.values() for name in space}
    searched |= {name for winner in series.winners for name in winner.params}
    params = _final_params(series)
    names = [name for name in params if name not in searched and _applies(name, params)]
    return ", ".join(f"{name}={wording.setting(params[name])}" for name in names)


def _picks(series: Series) -> dict[str, list[Pick]]:
    picks, params = defaultdict(list), _final_params(series)
    for winner in series.winners:
        for name, dimension in series.space(winner.dataset, winner.split).items():
            if name in winner.params and _applies(name, params | winner.params):
                side = edge(winner.params[name], dimension)
                if side and _can_go_no_further(series, winner.dataset, name, dimension, side):
                    side = ""
                picks[name].append(Pick(winner.params[name], dimension, side))
    return picks


def _can_go_no_further(series: Series, dataset: str, name: str, dimension: Range | Choice, side: str) -> bool:
    """Whether a range ends at 0, or a count's at 1 or at all the features, classes or rows that the data has."""
    ends = [dimension.low, dimension.high] if isinstance(dimension, Range) else dimension.choices
    is_count = all(type(end) is int for end in ends)
    if side == "lower":
        return min(ends) == 0 or (is_count and min(ends) == 1)
    info = series.record.manifest.datasets[dataset]
    widths = next(cell.widths for cell in series.cells if cell.dataset == dataset)
    if not is_count:
        return False
    linear = not any("kernel" in each for each in _final_params(series))
    if name == "n_components" and linear and widths and max(ends) >= min(widths):
        return True
    return max(ends) in {*widths, info.n_classes - 1, info.n_train - 1, info.n_train}


def _chosen(values: list[Any]) -> str:
    if numeric(values) and len(set(values)) > 1:
        return "{} ({} to {})".format(*wording.settings([typical(values), min(values), max(values)]))
    counts = Counter(map(wording.setting, values))
    if len(counts) == 1:
        return next(iter(counts))
    return wording.listed([f"{text} ({n}×)" for text, n in counts.most_common()], 4)


def _searched(picks: list[Pick]) -> str:
    ranges = [pick.dimension for pick in picks if isinstance(pick.dimension, Range)]
    if not ranges:
        return ", ".join(dict.fromkeys(text for pick in picks for text in wording.settings(pick.dimension.values())))
    low, high = wording.settings([min(each.low for each in ranges), max(each.high for each in ranges)])
    return f"{low} to {high}{', log' if ranges[0].log else ''}"
