"""How trials, repeats and their summaries look in MLflow.

Every score's name starts with the rows that it was measured on: ``validation/``, ``test/`` or ``sweep/``.
"""

import json
import math
from statistics import fmean
from typing import Any

from xmsearch.fitting.outcome import Outcome
from xmsearch.reports.repeats import Repeats
from xmsearch.study.record import Cell, Manifest, Run, Trial
from xmsearch.tracking.names import safe
from xmsearch.tracking.store import Entry


def _key(*parts: str) -> str:
    return "/".join(safe(part) for part in parts if part != "average")


class Describer:
    """Describes the runs of one data set × method."""

    def __init__(self, manifest: Manifest, cell: Cell) -> None:
        self._manifest, self.cell = manifest, cell
        self._dataset = manifest.datasets[cell.dataset]
        self._several_splits = len({split for repeat in self._dataset.splits for split in repeat}) > 1

    def _entry(self, kind: str, name: str, outcomes: list[Outcome], params: dict[str, Any], **tags: object) -> Entry:
        cell = self.cell
        ended = max((outcome.finished for outcome in outcomes), default=0.0)
        failed = next((outcome for outcome in outcomes if outcome.failure), None)
        identity = {"dataset": cell.dataset, "method": cell.method}
        tags |= identity | {"kind": kind, "method_id": safe(cell.method)} | ({"error": failed.error} if failed else {})
        return Entry(
            name=" · ".join(filter(None, [cell.method, name, cell.dataset])),
            tags={f"xmsearch.{key}": str(value) for key, value in tags.items()},
            started=ended - sum(outcome.total_seconds for outcome in outcomes),
            ended=ended,
            params=identity | {safe(key): value for key, value in (cell.params | params).items()},
            texts={"error.txt": failed.traceback or failed.error} if failed else {},
            status="FAILED" if failed else "FINISHED",
        )

    def _scores(self, prefix: str, outcomes: list[Outcome]) -> dict[str, float]:
        return {
            _key(prefix, metric, self._dataset.directions[side]): fmean(o.scores[side][metric] for o in outcomes)
            for side, scores in outcomes[0].scores.items()
            for metric in scores
        }

    def trial(self, trial: Trial, outcomes: list[Outcome]) -> Entry:
        name = f"trial {trial.number}" + (f" of split {trial.split}" if self._several_splits else "")
        entry = self._entry(
            "trial", name, outcomes, trial.params, state=trial.state, split=trial.split, trial=trial.number
        )
        if trial.state != "failed":
            # A mean over fewer folds must not sort among the complete ones.
            entry.metrics |= self._scores("validation" if trial.state == "complete" else "validation_pruned", outcomes)
        entry.metrics |= _seconds(outcomes) | {"trial": trial.number}
        for fold, outcome in enumerate(outcomes, 1):
            scores = outcome.scores.get("average", {})
            entry.metrics |= {
                _key("validation_folds", metric, f"fold{fold}"): value for metric, value in scores.items()
            }
            # The first fold's traces have the same names in every run, so that they overlay in one chart.
            for trace, steps in outcome.traces.items():
                entry.traces[f"trace/{safe(trace)}" if fold == 1 else f"trace_folds/{safe(trace)}/fold{fold}"] = steps
        folds = [{"scores": o.scores, "seconds": o.seconds, "traces": o.traces, "error": o.error} for o in outcomes]
        entry.texts["trial.json"] = json.dumps(vars(trial) | {"views": self._dataset.views, "folds": folds}, indent=1)
        return entry

    def repeat(self, run: Run, outcome: Outcome) -> Entry:
        name = f"repeat {run.repeat}" + (f" of split {run.split}" if len(self._dataset.splits[0]) > 1 else "")
        entry = self._entry("repeat", name, [outcome], run.params, split=run.split, repeat=run.repeat, trial=run.trial)
        entry.metrics = self._scores("test", [outcome]) | _seconds([outcome])
        entry.traces = _traces(outcome)
        return entry

    def sweep_point(self, runs: list[Run], outcomes: list[Outcome], scores: Repeats) -> Entry:
        run = runs[0]
        entry = self._entry("sweep", f"{run.parameter} = {run.setting}", outcomes, run.params, parameter=run.parameter)
        entry.metrics = self._mean_and_std("sweep", scores)
        entry.traces = _traces(outcomes[0])
        return entry

    def parent(self, scores: Repeats | None = None) -> Entry:
        """The ``scores`` come when the study has ended."""
        entry = self._entry("summary", "", [], {})
        if scores:
            entry.metrics, entry.texts = self._mean_and_std("test", scores), provenance(self._manifest)
            entry.status = "FAILED" if scores.n_failed and not scores.n else "FINISHED"
        return entry

    def _mean_and_std(self, prefix: str, scores: Repeats) -> dict[str, float]:
        statistics = {
            _key(f"{prefix}_{name}", metric, direction): float(value)
            for name, table in (("mean", scores.mean), ("std", scores.std))
            for direction, values in zip(self._dataset.directions.values(), table, strict=True)
            for metric, value in zip(self._manifest.metrics, values, strict=True)
            if not math.isnan(value)
        }
        return statistics | {"runs/n": scores.n, "runs/failed": scores.n_failed}


def provenance(manifest: Manifest) -> dict[str, str]:
    hashes = {name: info.digest for name, info in manifest.datasets.items()}
    return {
        "study.yaml": manifest.text,
        "versions.json": json.dumps(manifest.versions, indent=1),
        "data_hashes.json": json.dumps(hashes, indent=1),
    }


def _traces(outcome: Outcome) -> dict[str, list[float]]:
    return {f"trace/{safe(name)}": steps for name, steps in outcome.traces.items()}


def _seconds(outcomes: list[Outcome]) -> dict[str, float]:
    return {f"seconds/{step}": sum(o.seconds.get(step, 0) for o in outcomes) for step in ("prepare", "fit", "score")}
