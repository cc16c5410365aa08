"""The stability section: a verdict and a curve for each swept parameter, and a heat map for each grid."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from xmsearch.reports import wording
from xmsearch.reports.document import STYLES, Block, Column, Figure, HeatMap, Line, Panel, Table, TableCell
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import Series
from xmsearch.reports.sections.settings import numeric, typical
from xmsearch.reports.stable_range import Point, Sweep

MOST_PANELS = 12
Sweeps = Mapping[tuple[str, str], Sweep]
"""By method and parameter."""


def blocks(board: Leaderboard) -> Iterator[Block]:
    sweeps = {
        (label, parameter): _sweep(board, series, parameter)
        for label, series in board.series.items()
        for parameter in series.sweeps
    }
    if not sweeps:
        return
    curves = {key: sweep for key, sweep in sweeps.items() if "," not in key[1]}
    labels = list(dict.fromkeys(label for label, _ in curves))
    for start in range(0, len(labels), STYLES):
        yield from _overview(board, curves, board.styled(labels[start:]))
    yield _table(board, sweeps)
    for (label, parameter), sweep in sweeps.items():
        if "," in parameter and sweep.best:
            yield _heat_map(board, label, parameter, sweep)


def _sweep(board: Leaderboard, series: Series, parameter: str) -> Sweep:
    score = board.overall, _metric(board, series)
    points = [
        Point(setting, *series.score(score, point), failed=point.n_failed > 0, pending=point.n_pending > 0)
        for setting, point in zip(series.cells[0].sweeps[parameter], series.sweeps[parameter], strict=True)
    ]
    return Sweep(points, series.record.manifest.tolerance, board.chance(score))


def _metric(board: Leaderboard, series: Series) -> str:
    """The board's first, unless it comes from another study and this one lacks it."""
    return next(metric for metric in board.metrics if metric in series.record.manifest.metrics)


def _bases(series: Series, parameter: str) -> list[Any]:
    """The parameter's value in each final run."""
    return [run.params[parameter] for run, _ in series.successes if parameter in run.params]


def _varies(series: Series, parameter: str) -> bool:
    return len(set(map(repr, _bases(series, parameter)))) > 1


def _base_text(series: Series, parameter: str) -> str:
    bases = [_bases(series, name) for name in parameter.split(",")]
    if not all(bases):
        return wording.MISSING
    varies = any(_varies(series, name) for name in parameter.split(","))
    return ", ".join(wording.setting(typical(values)) for values in bases) + (" (varies)" if varies else "")


def _table(board: Leaderboard, sweeps: Sweeps) -> Table:
    rows: list[list[TableCell | str]] = []
    for (label, parameter), sweep in sweeps.items():
        series, best = board.series[label], sweep.best
        metric = "" if _metric(board, series) == board.metrics[0] else f" ({_metric(board, series)})"
        rows.append(
            [
                label if parameter == next(iter(series.sweeps)) else "",
                parameter.replace(",", ", "),
                _base_text(series, parameter),
                f"{best.mean:.3f}{metric} at {wording.setting(best.setting)}" if best else wording.MISSING,
                "see the heat map" if "," in parameter and best else sweep.extent(),
                wording.MISSING
                if sweep.decades is None
                else f"{'≥ ' * bool(sweep.edges and sweep.decades)}{sweep.decades:.1f}",
                sweep.verdict(),
            ]
        )
    tolerance = " or ".join(dict.fromkeys(f"{100 * sweep.tolerance:g}%" for sweep in sweeps.values()))
    titles = ["method", "parameter", "base", "best", "stable range", "decades", "verdict"]
    notes = [
        f"Stable range: the widest run of neighbouring settings whose mean is within {tolerance} of the sweep's best "
        "mean. Wide is 2 decades or more, and narrow is less than 1. A setting with a failed run breaks a range, "
        "and one that runs into the sweep's edge (≥) may be wider.",
        "These are test scores, which chose nothing. Do not report a sweep's best as the method's result.",
    ]
    return Table(
        f"{board.name}: stability of the test {wording.metric(board.metrics[0])} ({board.overall})",
        [Column(title, prose=title == "verdict") for title in titles],
        rows,
        notes,
    )


def _overview(board: Leaderboard, curves: Sweeps, styles: Mapping[str, int]) -> Iterator[Figure]:
    panels: dict[tuple[str, str], dict[str, Sweep]] = defaultdict(dict)
    for (label, parameter), sweep in curves.items():
        if label in styles and any(not math.isnan(point.mean) for point in sweep.points):
            panels[parameter, _metric(board, board.series[label])][label] = sweep
    drawn = [_panel(board, parameter, metric, sweeps, styles) for (parameter, metric), sweeps in panels.items()]
    heights = [y for panel in drawn for line in panel.lines for y in _reach(line)]
    for panel in drawn:
        panel.y_limits = min(heights), max(heights)
    caption = (
        f"{board.name}: test score ({board.overall}) as one parameter varies and the others stay at the base setting. "
        "Bands are ± std over the runs, rings mark the base setting, and the bars underneath span the stable range."
    )
    if any(_varies(board.series[label], parameter) for label, parameter in curves if label in styles):
        caption += " Where each split has its own base, the ring is at their median and the final runs' mean score."
    for start in range(0, len(drawn), MOST_PANELS):
        yield Figure(f"stability-{board.name}", caption, drawn[start : start + MOST_PANELS])


def _reach(line: Line) -> Iterator[float]:
    for y, spread in zip(line.y, np.nan_to_num(line.spread or []).tolist(), strict=True):
        if not math.isnan(y):
            yield from (y - spread, y + spread)
    if line.ring:
        yield line.ring[1]


def _panel(
    board: Leaderboard, parameter: str, metric: str, sweeps: Mapping[str, Sweep], styles: Mapping[str, int]
) -> Panel:
    settings = _distinct([point.setting for sweep in sweeps.values() for point in sweep.points])
    scale = _scale(settings)
    places = {repr(setting): place for place, setting in enumerate(settings)}

    def position(setting: Any) -> float:
        if scale == "named":
            return places.get(repr(setting), math.nan)
        return setting if numeric([setting]) and (scale == "linear" or setting > 0) else math.nan

    lines = []
    for label, sweep in sweeps.items():
        series = board.series[label]
        x = [position(point.setting) for point in sweep.points]
        line = Line(label, x, [p.mean for p in sweep.points], styles[label], [p.std for p in sweep.points])
        line.joined = sweep.ordered
        if sweep.ordered and sweep.stable:
            line.span = position(sweep.stable[0].setting), position(sweep.stable[-1].setting)
        if (bases := _bases(series, parameter)) and not math.isnan(base := position(typical(bases))):
            line.ring = base, series.score((board.overall, metric))[0]
        lines.append(line)
    chance = board.chance((board.overall, metric))
    return Panel(
        "",
        parameter,
        f"test {wording.metric(metric)}",
        lines,
        log_x=scale == "log",
        whole_x=all(type(setting) is int for setting in settings),
        categories=list(map(wording.setting, settings)) if scale == "named" else None,
        chance=None if math.isnan(chance) else chance,
    )


def _distinct(settings: Sequence[Any]) -> list[Any]:
    distinct = list({repr(setting): setting for setting in settings}.values())
    return sorted(distinct) if numeric(distinct) else distinct


def _scale(settings: Sequence[Any]) -> str:
    """``log`` if that spaces the settings more evenly than ``linear``; ``named`` if no axis has room for them all."""
    if not numeric(settings):
        return "named"
    positive = np.unique([setting for setting in settings if setting > 0])
    if min(settings) < 0 or len(positive) < 2:
        return "linear"
    steps, ratios = np.diff(positive), np.diff(np.log(positive))
    geometric = ratios.std() / ratios.mean() < steps.std() / steps.mean() or positive[-1] >= 100 * positive[0]
    evenly_spaced = len(steps) > 1 and steps.std() < 0.1 * steps.mean()
    return "linear" if evenly_spaced or not geometric else "log" if min(settings) > 0 else "named"


def _heat_map(board: Leaderboard, label: str, parameter: str, sweep: Sweep) -> Figure:
    series, names = board.series[label], parameter.split(",")
    axes = [_distinct([point.setting[axis] for point in sweep.points]) for axis in (0, 1)]
    places = [{repr(setting): place for place, setting in enumerate(axis)} for axis in axes]

    def cell(setting: Sequence[Any]) -> tuple[int, int]:
        return places[0].get(repr(setting[0]), -1), places[1].get(repr(setting[1]), -1)

    values = np.full((len(axes[0]), len(axes[1])), np.nan)
    for point in sweep.sound:
        values[cell(point.setting)] = point.mean
    bases = [_bases(series, name) for name in names]
    base = cell([typical(each) for each in bases]) if all(bases) else (-1, -1)
    x_names, y_names = (list(map(wording.setting, axis)) for axis in axes)
    value_label = f"test {wording.metric(_metric(board, series))}"
    dotted = [cell(point.setting) for point in sweep.stable]
    ring = base if min(base) >= 0 else None
    heat_map = HeatMap(label, names[0], names[1], x_names, y_names, values.T.tolist(), value_label, dotted, ring)
    caption = (
        f"{board.name}: {label}'s mean {value_label} ({board.overall}) over {names[0]} and {names[1]}. Dots are within "
        f"{100 * sweep.tolerance:g}% of the best.{' The ring marks the base setting.' if ring else ''}"
        f"{' Hatched cells failed or have not run.' if np.isnan(values).any() else ''}"
    )
    return Figure(f"grid-{board.name}-{label}-{names[0]}-{names[1]}", caption, [heat_map])
