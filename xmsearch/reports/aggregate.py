"""A study's record as data frames. Scores are fractions in full precision, and ``std`` divides by n − 1."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from xmsearch.reports.repeats import Repeats, Series, all_series
from xmsearch.study.record import Record

_STATISTICS = "direction metric mean std n failed deterministic"
_TYPES = {"value": float, "mean": float, "std": float, "n": int, "failed": int, "deterministic": bool}


def results(record: Record) -> pd.DataFrame:
    """The test scores of each final run that succeeded, and of those that stand in for a part of a repeat."""
    manifest = record.manifest
    stand_ins = {
        (run.dataset, run.method, run.split, run.repeat): run
        for series in all_series(record)
        for run in series.stand_ins
    }
    rows = (
        (run.dataset, run.method, run.split, run.repeat, direction, metric, outcome.scores[side][metric])
        for run in [*record.runs, *stand_ins.values()]
        if not run.parameter and not (outcome := record.outcomes[run.fit]).failure
        for side, direction in manifest.datasets[run.dataset].directions.items()
        for metric in manifest.metrics
    )
    return _frame(rows, "dataset method split repeat direction metric value").assign(scored_on="test")


def summary(record: Record) -> pd.DataFrame:
    """Test mean and std over the repeats, for every cell and every family."""
    rows = (
        (series.dataset, series.method, *statistics)
        for series in all_series(record)
        for statistics in _statistics(series, series.final)
    )
    return _frame(rows, f"dataset method {_STATISTICS}").assign(scored_on="test")


def stability(record: Record) -> pd.DataFrame:
    """Test mean and std at each setting of each sweep. A setting that is neither number nor text is JSON."""
    rows = (
        (series.dataset, series.method, parameter, _setting(setting), *statistics)
        for series in all_series(record)
        for parameter, points in series.sweeps.items()
        for setting, point in zip(series.cells[0].sweeps[parameter], points, strict=True)
        for statistics in _statistics(series, point)
    )
    return _frame(rows, f"dataset method parameter setting {_STATISTICS}").assign(scored_on="test")


def trials(record: Record) -> pd.DataFrame:
    """The validation score of each trial. A pruned trial's is the mean of the ``folds`` that ran."""
    rows = (
        (t.dataset, t.method, t.split, t.number, t.state, t.value, json.dumps(t.params), len(t.fits))
        for t in record.trials
    )
    frame = _frame(rows, "dataset method split trial state value params folds")
    chosen = {(run.dataset, run.method, run.split, run.trial) for run in record.runs if not run.parameter}
    frame["winner"] = pd.Series([(t.dataset, t.method, t.split, t.number) in chosen for t in record.trials], dtype=bool)
    return frame.assign(metric=record.manifest.objective, scored_on="validation")


def failures(record: Record) -> pd.DataFrame:
    """How many trials (stage ``search``) and runs (``final``, ``sweep``) failed of each cause."""
    return _frame(
        ((dataset, method, stage, count, cause) for (dataset, method, stage, cause), count in _causes(record).items()),
        "dataset method stage count cause",
    )


def _causes(record: Record) -> Counter[tuple[str, str, str, str]]:
    def cause(fits: Iterable[str]) -> str:
        failed = (outcome for fit in fits if (outcome := record.outcomes.get(fit)) and outcome.failure)
        return next((outcome.error or outcome.failure for outcome in failed), "")

    searches = [(t.dataset, t.method, "search", cause(t.fits)) for t in record.trials if t.state == "failed"]
    runs = [
        (run.dataset, run.method, "sweep" if run.parameter else "final", cause([run.fit]))
        for run in record.runs
        if record.outcomes[run.fit].failure
    ]
    return Counter(searches + runs)


def _statistics(series: Series, point: Repeats) -> Iterator[tuple[Any, ...]]:
    counts = point.n, point.n_failed, point.deterministic
    for direction, means, stds in zip(series.directions, point.mean.tolist(), point.std.tolist(), strict=True):
        for metric, mean, std in zip(series.record.manifest.metrics, means, stds, strict=True):
            yield direction, metric, mean, std, *counts


def _setting(value: Any) -> Any:
    return value if type(value) in (int, float, str) else json.dumps(value)


def _frame(rows: Iterable[tuple[Any, ...]], columns: str) -> pd.DataFrame:
    frame = pd.DataFrame(list(rows), columns=columns.split())
    return frame.astype({name: kind for name, kind in _TYPES.items() if name in frame})
