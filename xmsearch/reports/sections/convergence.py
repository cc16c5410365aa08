"""How the final fits converged, and what the papers claim about that."""

import math
from collections.abc import Iterator

import numpy as np

from xmsearch.evaluation.outputs import Comparison
from xmsearch.reports import wording
from xmsearch.reports.document import Column, Figure, Line, Panel, Table
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import Series

MOST_PANELS = 6
MOST_TRACES = 10
ROUNDING = 1e-6
"""A relative rise that single precision can explain."""


def largest_rise(trace: list[float]) -> float:
    """The greatest step up, as a share of the value before it. 0 if there is none, and infinite if a value is NaN."""
    values = np.asarray(trace, float)
    if not np.isfinite(values).all():
        return math.inf
    return float(np.max(np.diff(values) / np.maximum(np.abs(values[:-1]), 1e-300), initial=0))


def tables(board: Leaderboard) -> Iterator[Table]:
    rows = {label: row for label, series in board.series.items() if (row := _claims(series))}
    if not rows:
        return
    columns = [Column("method"), Column("monotonic", "objective"), Column("largest rise", "objective")]
    columns += [Column("median", "iterations"), Column("hit the limit", "iterations"), Column("median", "fit time")]
    ratios = {label: board.series[label].seconds("fit") / _cdl_seconds(board, board.series[label]) for label in rows}
    if not all(map(math.isnan, ratios.values())):
        columns.append(Column("to cdl's", "fit time"))
        for label, ratio in ratios.items():
            rows[label].append(wording.MISSING if math.isnan(ratio) else f"{ratio:.2f}×")
    columns += [Column(title, f"test {wording.metric(board.metrics[0])}") for title in ("std", "least to greatest")]
    notes = [
        "Monotonic: the fits in which the objective never rose. Hit the limit: the fits that used all max_iter "
        "iterations, and so may not have converged."
    ]
    swept = {label: _monotonic(_swept_traces(board.series[label])) for label in rows}
    if set(swept.values()) != {wording.MISSING}:
        columns.insert(2, Column("in the sweeps", "objective"))
        for label, share in swept.items():
            rows[label].insert(1, share)
    body = [[board.flagged(label), *row, *_spread(board, board.series[label])] for label, row in rows.items()]
    yield Table(f"{board.name}: convergence, time and spread of the final fits", columns, body, notes)


def _claims(series: Series) -> list[str]:
    fits = [(run, trace) for run, outcome in series.successes if (trace := outcome.traces.get("objective"))]
    if not fits:
        return []
    lengths = [len(trace) for _, trace in fits]
    limits = [len(trace) >= run.params["max_iter"] for run, trace in fits if type(run.params.get("max_iter")) is int]
    largest = max(largest_rise(trace) for _, trace in fits)
    return [
        _monotonic([trace for _, trace in fits]),
        f"{wording.setting(float(f'{100 * largest:.2g}'))}%" if largest > ROUNDING else wording.MISSING,
        f"{np.median(lengths):g}" + (f" ({min(lengths)} to {max(lengths)})" if len(set(lengths)) > 1 else ""),
        f"{sum(limits)} of {len(limits)}" if limits else wording.MISSING,
        wording.seconds(series.seconds("fit")),
    ]


def _monotonic(traces: list[list[float]]) -> str:
    falls = [largest_rise(trace) <= ROUNDING for trace in traces if len(trace) > 1]
    return f"{sum(falls)} of {len(falls)}" if falls else wording.MISSING


def _swept_traces(series: Series) -> list[list[float]]:
    """A base setting lies on several sweeps, and counts once."""
    if not series.sweeps:
        return []
    cells, record = {(cell.dataset, cell.method) for cell in series.cells}, series.record
    swept = [run for run in record.runs if run.parameter and (run.dataset, run.method) in cells]
    fits = {run.fit for run in swept if run.parameter not in Comparison._fields}  # those sweeps train nothing new
    return [record.outcomes[fit].traces.get("objective", []) for fit in fits]


def _cdl_seconds(board: Leaderboard, series: Series) -> float:
    """From the same study, because another may have run on other hardware."""
    found = [each for each in board.series.values() if each.record is series.record and each.cells[0].use == "cdl"]
    cdl = min(found, key=lambda each: each.method != "cdl", default=None)
    return (cdl.seconds("fit") if cdl else 0) or math.nan


def _spread(board: Leaderboard, series: Series) -> list[str]:
    values = series.by_repeat(board.main)
    if len(values) < 2:
        return [wording.MISSING] * 2
    return [f"{series.score(board.main)[1]:.4f}", f"{values.min():.3f} to {values.max():.3f}"]


def figures(board: Leaderboard) -> Iterator[Figure]:
    dataset = board.first.cells[0].dataset
    panels = [panel for label, series in board.series.items() if (panel := _panel(label, series, dataset))]
    panels.sort(key=lambda panel: panel.x_label != "iteration")
    if panels:
        caption = f"{dataset}: convergence on the training set. Each line is a final fit, up to {MOST_TRACES}."
        rest = f" The traces of {len(panels) - MOST_PANELS} more methods are in MLflow." if panels[MOST_PANELS:] else ""
        yield Figure(f"convergence-{board.name}", caption + rest, panels[:MOST_PANELS])


def _panel(label: str, series: Series, dataset: str) -> Panel | None:
    histories = [outcome.traces for run, outcome in series.successes if run.dataset == dataset][:MOST_TRACES]
    names = [name for history in histories for name, trace in history.items() if len(trace) > 1]
    if not names:
        return None
    name = "objective" if "objective" in names else names[0]
    traces = [history[name] for history in histories if history.get(name)]
    if name == "objective" and all(trace[0] > 0 for trace in traces):
        # Settings shift the level by more than iterations do, which would flatten every line.
        traces, name = [[value / trace[0] for value in trace] for trace in traces], "objective / first value"
    lines = [Line("", list(range(1, len(trace) + 1)), trace, faint=True) for trace in traces]
    return Panel(label, "iteration" if "objective" in names else "step", name, lines, whole_x=True)
