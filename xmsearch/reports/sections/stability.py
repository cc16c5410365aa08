"""The stability section: a verdict and a curve for each swept parameter, and a heat map for each grid."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from xmsearch.reports import wording
from xmsearch.reports.axis import Axis, distinct
from xmsearch.reports.document import STYLES, Block, Column, Figure, HeatMap, Line, Panel, Table, TableCell
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import Series
from xmsearch.reports.sections.settings import typical
from xmsearch.reports.stable_range import Point, Sweep
from xmsearch.study.setting import shared_name

MOST_PANELS = 12
Sweeps = Mapping[tuple[str, str], Sweep]
"""By method and parameter."""


def blocks(board: Leaderboard) -> Iterator[Block]:
    sweeps = _sweeps(board)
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


def verdicts(board: Leaderboard) -> Iterator[Table]:
    """The stability table alone, with the columns that fit a terminal."""
    if sweeps := _sweeps(board):
        rows = [
            [label, name.replace(",", ", "), sweep.extent(), sweep.verdict()] for (label, name), sweep in sweeps.items()
        ]
        yield Table(_caption(board), list(map(Column, ("method", "parameter", "stable range", "verdict"))), rows)


def _caption(board: Leaderboard) -> str:
    return f"{board.name}: stability of the test {wording.metric(board.metrics[0])} ({board.overall})"


def _sweeps(board: Leaderboard) -> Sweeps:
    return {
        (label, parameter): _sweep(board, series, parameter)
        for label, series in board.series.items()
        for parameter in series.sweeps
    }


def _sweep(board: Leaderboard, series: Series, parameter: str) -> Sweep:
    score = board.overall, _metric(board, series)
    points = [
        Point(setting, *series.score(score, point), failed=point.n_failed > 0, pending=point.n_pending > 0)
        for setting, point in zip(series.cells[0].sweeps[parameter], series.sweeps[parameter], strict=True)
    ]
    return Sweep(points, series.record.manifest.tolerance, board.chance(score), series.sign(score[1]))


def _metric(board: Leaderboard, series: Series) -> str:
    """The board's first, unless it comes from another study and this one lacks it."""
    return next(metric for metric in board.metrics if metric in series.record.manifest.metrics)


def _bases(series: Series, parameter: str) -> list[Any]:
    """The parameter's value in each final run. Empty if the runs lie on no point of its sweep."""
    if _why_no_base(series, parameter):
        return []
    return [values[0] for values in _in_each_view(series, parameter)]


def _in_each_view(series: Series, parameter: str) -> list[list[Any]]:
    """For each final run. A search sets ``width_x`` and ``width_y``, which take the place of ``width``."""
    found = []
    for run, _ in series.successes:
        forms = [value for name, value in run.params.items() if name != parameter and shared_name(name) == parameter]
        own = [value for value in forms if value is not None]
        shared = [run.params[parameter]] if parameter in run.params and len(own) < 2 else []
        found += [own + shared] if own or shared else []
    return found


def _why_no_base(series: Series, parameter: str) -> str:
    runs = _in_each_view(series, parameter)
    if any(len(distinct(values)) > 1 for values in runs):
        return "differs by view"
    shares = [values[0] for values in runs if type(values[0]) is float and values[0] <= 1]
    of_counts = parameter.startswith("n_") and all(type(n) is int for n in series.cells[0].sweeps.get(parameter, ()))
    return f"{wording.setting(typical(shares))} of the training set" if shares and of_counts else ""


def _varies(series: Series, parameter: str) -> bool:
    return len(distinct(_bases(series, parameter))) > 1


def _base_text(series: Series, parameter: str) -> str:
    bases = [_bases(series, name) for name in parameter.split(",")]
    if not all(bases):
        return ", ".join(filter(None, (_why_no_base(series, name) for name in parameter.split(",")))) or wording.MISSING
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
                f"{best.mean:.3f}{metric} at {sweep.name(best)}" if best else wording.MISSING,
                "see the heat map" if "," in parameter and best else sweep.extent(),
                _width(sweep),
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
    return Table(_caption(board), [Column(title, prose=title == "verdict") for title in titles], rows, notes)


def _width(sweep: Sweep) -> str:
    """In decades. A single setting has none."""
    if not sweep.decades:
        return wording.MISSING
    if sweep.edges:
        return f"≥ {sweep.decades:.1f}" if sweep.decades >= 0.05 else f"≥ {sweep.decades:.1g}"
    return f"{sweep.decades:.1f}" if sweep.decades >= 0.05 else "< 0.1"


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
    if any(line.crosses for panel in drawn for line in panel.lines):
        caption += " A cross marks a mean that lacks failed or unfinished runs."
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
    axis = Axis([point.setting for sweep in sweeps.values() for point in sweep.points])
    position = axis.position
    lines = []
    for label, sweep in sweeps.items():
        series = board.series[label]
        x = [position(point.setting) for point in sweep.points]
        line = Line(label, x, [p.mean for p in sweep.points], styles[label], [p.std for p in sweep.points])
        line.joined = sweep.ordered
        short = [point for point in sweep.points if (point.failed or point.pending) and not math.isnan(point.mean)]
        line.crosses = [(position(point.setting), point.mean) for point in short]
        if sweep.ordered and sweep.stable:
            line.span = position(sweep.stable[0].setting), position(sweep.stable[-1].setting)
        if (bases := _bases(series, parameter)) and not math.isnan(base := position(typical(bases))):
            line.ring = base, series.score((board.overall, metric))[0]
            if series.final.shortfall():
                line.crosses.append(line.ring)
        lines.append(line)
    chance = board.chance((board.overall, metric))
    return Panel(
        "",
        parameter,
        f"test {wording.metric(metric)}",
        lines,
        log_x=axis.scale == "log",
        whole_x=all(type(setting) is int for setting in axis.settings),
        categories=wording.settings(axis.settings) if axis.scale == "named" else None,
        chance=None if math.isnan(chance) else chance,
    )


def _heat_map(board: Leaderboard, label: str, parameter: str, sweep: Sweep) -> Figure:
    series, names = board.series[label], parameter.split(",")
    across, up = (Axis([point.setting[axis] for point in sweep.points]) for axis in (0, 1))

    def cell(setting: Sequence[Any]) -> tuple[int, int]:
        return round(across.place(setting[0])), round(up.place(setting[1]))

    values = np.full((len(across.settings), len(up.settings)), np.nan)
    for point in sweep.sound:
        values[cell(point.setting)] = point.mean
    bases = [_bases(series, name) for name in names]
    base = (across.place(typical(bases[0])), up.place(typical(bases[1]))) if all(bases) else (math.nan, math.nan)
    x_names, y_names = wording.settings(across.settings), wording.settings(up.settings)
    value_label = f"test {wording.metric(_metric(board, series))}"
    dotted = [cell(point.setting) for point in sweep.stable]
    ring = None if np.isnan(base).any() else base
    heat_map = HeatMap(label, names[0], names[1], x_names, y_names, values.T.tolist(), value_label, dotted, ring)
    caption = (
        f"{board.name}: {label}'s mean {value_label} ({board.overall}) over {names[0]} and {names[1]}. Dots are within "
        f"{100 * sweep.tolerance:g}% of the best.{' The ring marks the base setting.' if ring else ''}"
        f"{' Hatched cells failed or have not run.' if np.isnan(values).any() else ''}"
    )
    return Figure(f"grid-{board.name}-{label}-{names[0]}-{names[1]}", caption, [heat_map])
