"""How trials, repeats and sweeps look in MLflow.

Every score's name starts with the rows that it was measured on: ``validation/``, ``test/`` or ``sweep``.
"""

import json
import math
import time
from statistics import fmean
from typing import Any

from xmsearch.fitting.outcome import Outcome
from xmsearch.reports.repeats import AVERAGE, Repeats
from xmsearch.study.record import Cell, Manifest, Run, Trial
from xmsearch.tracking.backend import NAME, WINNER, RunContent
from xmsearch.tracking.names import as_metric, as_text, parameter_name, safe

_LONGEST_NAME = 240


class Describer:
    """Describes the runs of one data set × method."""

    def __init__(self, manifest: Manifest, cell: Cell) -> None:
        self._manifest, self.cell = manifest, cell
        self.dataset = manifest.datasets[cell.dataset]
        self._several_splits = len({split for repeat in self.dataset.splits for split in repeat}) > 1

    def trial_marks(self, trial: Trial, won: bool) -> dict[str, str]:
        """The tags that change when another trial wins."""
        name = f"trial {trial.number}" + (f" of split {trial.split}" if self._several_splits else "")
        name = run_name(self.cell.method, name, self.cell.dataset)
        return {NAME: f"★ {name}" if won else name, WINNER: str(won).lower()}

    def trial(self, trial: Trial, outcomes: list[Outcome]) -> RunContent:
        run = self._run("trial", "", outcomes, trial.params, state=trial.state, split=trial.split, trial=trial.number)
        objective = self._manifest.objective
        if trial.value is not None:
            # A mean over fewer folds must not sort among the complete ones.
            prefix = "validation" if trial.state == "complete" else "validation_pruned"
            if trial.step is None:  # otherwise, each fold's own scores may be those of another step
                run.metrics |= self._scores(prefix, outcomes)
            run.metrics[score_name(prefix, objective)] = as_metric(trial.value)
        run.metrics |= _seconds(outcomes) | _step(trial.step) | {"trial": trial.number}
        for fold, outcome in enumerate(outcomes, 1):
            # A fold that stopped before the chosen step counts with its last score.
            so_far = [value for step, value in _steps(outcome.curve) if trial.step and step <= trial.step]
            scores = {objective: so_far[-1]} if so_far else outcome.scores.get(AVERAGE, {})
            for metric, value in scores.items():
                run.metrics[f"validation_folds/{safe(metric)}/fold{fold}"] = as_metric(value)
            # The first fold's traces have the same names in every run, so that they overlay in one chart.
            for name, curve in self._traces(outcome, outcome.curve).items():
                run.curves[f"trace/{name}" if fold == 1 else f"trace_folds/{name}/fold{fold}"] = curve
        folds = [
            {name: getattr(outcome, name) for name in ("scores", "seconds", "traces", "curve", "error")}
            for outcome in outcomes
        ]
        run.files["trial.json"] = json.dumps(vars(trial) | {"views": self.dataset.views, "folds": folds}).encode()
        return run

    def repeat(self, repeat: Run, outcome: Outcome) -> RunContent:
        name = f"repeat {repeat.repeat}" + (f" of split {repeat.split}" if len(self.dataset.splits[0]) > 1 else "")
        tags = {"split": repeat.split, "repeat": repeat.repeat, "trial": repeat.trial}
        run = self._run("repeat", name, [outcome], repeat.params, **tags)
        run.metrics = self._scores("test", [outcome]) | _seconds([outcome]) | _step(repeat.step)
        run.curves = {f"trace/{name}": curve for name, curve in self._traces(outcome, repeat.curve).items()}
        add_members(run, repeat.members)
        return run

    def sweep_point(self, repeats: list[Run], outcomes: list[Outcome], scores: Repeats) -> RunContent:
        first = repeats[0]
        name = f"{first.parameter} = {as_text(first.setting)}"
        run = self._run("sweep", name, outcomes, first.params, parameter=first.parameter)
        run.metrics = mean_and_std("sweep", scores, list(self.dataset.directions.values()), self._manifest.metrics)
        run.curves = {f"trace/{name}": curve for name, curve in self._traces(outcomes[0], {}).items()}
        return run

    def summary(self) -> RunContent:
        """Without the scores, which come when the study has ended."""
        return self._run("summary", "", [], {}, headline=str(not self.dataset.family).lower())

    def _run(self, kind: str, name: str, outcomes: list[Outcome], params: dict[str, Any], **tags: object) -> RunContent:
        run = new_run(kind, self.cell.dataset, self.cell.method, name, **tags)
        size = {"train_size": self.dataset.train_size} if self.dataset.curve else {}
        settings = size | self.cell.params | params
        run.params = {parameter_name(name): as_text(value) for name, value in settings.items()} | run.params
        run.ended = max((outcome.finished for outcome in outcomes), default=0.0) or run.ended
        run.started = run.ended - sum(outcome.total_seconds for outcome in outcomes)
        if failed := next((outcome for outcome in outcomes if outcome.failure), None):
            run.status, run.tags["xmsearch.error"] = "FAILED", as_text(failed.error)
            run.files["error.txt"] = (failed.traceback or failed.error).encode(errors="replace")
        if printed := [outcome.output for outcome in outcomes if outcome.output]:
            run.files["output.txt"] = "\n----------\n".join(printed).encode(errors="replace")
        return run

    def _scores(self, prefix: str, outcomes: list[Outcome]) -> dict[str, float]:
        scores = {}
        for side, by_metric in outcomes[0].scores.items():
            for metric in by_metric:
                mean = fmean(outcome.scores[side][metric] for outcome in outcomes)
                scores[score_name(prefix, metric, self.dataset.directions[side])] = as_metric(mean)
        return scores

    def _traces(self, outcome: Outcome, validation: dict[str, list[float]]) -> dict[str, list[tuple[int, float]]]:
        """The method's losses and, beside them, the validation objective by step."""
        traces = {safe(name): list(enumerate(values, 1)) for name, values in outcome.traces.items()}
        if validation:
            traces[f"validation.{safe(self._manifest.objective)}"] = _steps(validation)
        return traces


def new_run(kind: str, dataset: str, method: str, name: str = "", **tags: object) -> RunContent:
    identity = {"dataset": dataset, "method": method}
    tags |= identity | {"kind": kind, "method_id": safe(method)}
    ours = {f"xmsearch.{tag}": as_text(value) for tag, value in tags.items()}
    now = time.time()
    return RunContent(ours | {NAME: run_name(method, name, dataset)}, now, now, identity)


def run_name(*parts: str) -> str:
    return " · ".join(filter(None, parts))[:_LONGEST_NAME]


def score_name(prefix: str, metric: str, direction: str = AVERAGE) -> str:
    name = f"{prefix}/{safe(metric)}"
    return name if direction == AVERAGE else f"{name}/{safe(direction)}"


def mean_and_std(prefix: str, scores: Repeats, directions: list[str], metrics: list[str]) -> dict[str, float]:
    statistics = {
        score_name(f"{prefix}_{name}", metric, direction): as_metric(value)
        for name, table in (("mean", scores.mean), ("std", scores.std))
        for direction, values in zip(directions, table, strict=True)
        for metric, value in zip(metrics, values, strict=True)
        if not math.isnan(value)
    }
    return statistics | {"runs/n": scores.n, "runs/failed": scores.n_failed}


def add_members(run: RunContent, members: list[dict[str, Any]]) -> None:
    """What ``auto`` fused."""
    if not members:
        return
    run.params["members"] = as_text(" + ".join(f"{member['weight']:.3g} {member['use']}" for member in members))
    for member in members:
        name = f"weight/{safe(member['use'])}"
        run.metrics[name] = run.metrics.get(name, 0) + member["weight"]
    run.files["members.json"] = json.dumps(members, indent=1).encode()


def _steps(curve: dict[str, list[float]]) -> list[tuple[int, float]]:
    return list(zip(map(int, curve["steps"]), curve["values"], strict=True)) if curve else []


def _step(step: int | None) -> dict[str, float]:
    return {} if step is None else {"best_step": step}


def _seconds(outcomes: list[Outcome]) -> dict[str, float]:
    return {
        f"seconds/{stage}": as_metric(sum(outcome.seconds.get(stage, 0) for outcome in outcomes))
        for stage in ("prepare", "fit", "score")
    }
