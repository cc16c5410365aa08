"""Brings MLflow up to date with a ledger."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from xmsearch.core.hashing import digest
from xmsearch.fitting.outcome import Outcome
from xmsearch.reports.repeats import Series, all_series
from xmsearch.study.ledger import Ledger
from xmsearch.study.models import model_fits
from xmsearch.study.record import Run, Trial
from xmsearch.tracking import database_file, summaries, views
from xmsearch.tracking.backend import EMPTY, PARENT, Backend, RunContent
from xmsearch.tracking.database import DatabaseBackend
from xmsearch.tracking.describe import Describer
from xmsearch.tracking.experiment import Experiment, WantedRun
from xmsearch.tracking.location import ARTIFACTS, is_own_store, origin, sqlite_file

_NOT_IN_KEYS = ("step", "curve", "members")  # so that the runs of format-1 ledgers are still found


class Mirror:
    """Each step yields between batches of runs, so that the caller can leave it."""

    def __init__(self, ledger: Ledger, uri: str) -> None:
        self._ledger, self._manifest = ledger, ledger.manifest()
        self._cells = {(cell.dataset, cell.method): Describer(self._manifest, cell) for cell in self._manifest.cells}
        self._parents: set[str] = set()
        self._trials: dict[tuple[str, str, str, int | None], tuple[Trial, WantedRun]] = {}
        self._n_trials = self._n_runs = 0
        self._started = False
        source = origin(uri, ledger.folder)
        self._backend = _open_backend(uri, self._manifest.name, ledger.folder, source)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.experiment = Experiment(self._backend, source)
            self.experiment.describe(views.experiment_tags(self._manifest), views.OWN_PREFIX)
            on_failure.pop_all()

    def close(self) -> None:
        self._backend.close()

    def catch_up(self) -> Iterator[None]:
        """Log the trials and repeats that have ended since the last call.

        The first call begins by marking all that the study no longer has, so old and new runs are never seen together.
        """
        if self._started:
            yield from self.experiment.put(self._new_children())
            return
        series = all_series(self._ledger.record())
        standing = [run for run in self._summaries(series) if self.experiment.holds(run)]
        self._put_all(standing)
        self._parents = {run.key for run in standing}
        children = self._new_children()
        standing_sweeps = [run for run in self._sweep_points(series) if self.experiment.holds(run)]
        self.experiment.keep_only(self._parents | {run.key for run in children + standing_sweeps})
        self._started = True
        yield
        yield from self.experiment.put(children + standing_sweeps)

    def conclude(self) -> Iterator[None]:
        """Log what needs the whole study: sweeps, means, models and the report."""
        series = all_series(self._ledger.record())
        points = self._sweep_points(series)
        others = {key for key, run in self.experiment.runs.items() if run.tags.get("xmsearch.kind") != "sweep"}
        self.experiment.keep_only(others | {run.key for run in points})  # a point with more repeats is a new run
        yield from self.experiment.put(points)
        for run in self._summaries(series):  # one at a time, since a model may be large
            yield from self.experiment.put([run])
        self.experiment.follow_replacements()

    def _summaries(self, every: list[Series]) -> list[WantedRun]:
        models = model_fits(every[0].record) if every else {}
        wanted = []
        for series in every:
            place = series.dataset, series.method
            if series.is_family:
                wanted.append(summaries.family_summary(series))
            else:
                wanted.append(summaries.cell_summary(self._cells[place], series, self._ledger, models.get(place, "")))
        return [*wanted, *summaries.learning_curves(every), summaries.report(self._ledger, self._manifest)]

    def _new_children(self) -> list[WantedRun]:
        runs = self._ledger.runs(self._n_runs)  # read first, so that the trials which they name as winners are there
        trials = self._ledger.trials(self._n_trials)
        self._n_trials, self._n_runs = self._n_trials + len(trials), self._n_runs + len(runs)
        wanted = {}
        for trial in trials:
            cell, outcomes = self._cells[trial.dataset, trial.method], self._outcomes(trial.fits)
            child = self._child(cell, [trial], outcomes, partial(cell.trial, trial, outcomes))
            child.tags |= cell.trial_marks(trial, won=False)
            wanted[child.key] = child
            self._trials[trial.dataset, trial.method, trial.split, trial.number] = trial, child
        for run in runs:
            if run.parameter:
                continue
            cell, outcomes = self._cells[run.dataset, run.method], self._outcomes([run.fit])
            child = self._child(cell, [run], outcomes, partial(cell.repeat, run, *outcomes))
            wanted[child.key] = child
            if winner := self._trials.get((run.dataset, run.method, run.split, run.trial)):
                trial, child = winner
                child.tags |= cell.trial_marks(trial, won=True)
                wanted[child.key] = child
        return list(wanted.values())

    def _sweep_points(self, every: list[Series]) -> list[WantedRun]:
        points: dict[str, list[Run]] = defaultdict(list)
        for run in every[0].record.runs if every else []:
            points[repr((run.dataset, run.method, run.parameter, run.setting))].append(run)
        wanted = []
        for series in every:
            if series.is_family:
                continue
            cell = self._cells[series.dataset, series.method]
            for parameter, settings in cell.cell.sweeps.items():
                for setting, scores in zip(settings, series.sweeps[parameter], strict=True):
                    if runs := points[repr((series.dataset, series.method, parameter, setting))]:
                        outcomes = [series.record.outcomes[run.fit] for run in runs]
                        describe = partial(cell.sweep_point, runs, outcomes, scores)
                        wanted.append(self._child(cell, runs, outcomes, describe))
        return wanted

    def _outcomes(self, fits: list[str]) -> list[Outcome]:
        found = self._ledger.outcomes(fits)
        return [found[fit] for fit in fits]

    def _child(
        self,
        cell: Describer,
        entries: list[Trial] | list[Run],
        outcomes: list[Outcome],
        describe: Callable[[], RunContent],
    ) -> WantedRun:
        parent = self._open_parent(cell)
        identities = [_identity(entry, outcomes) for entry in entries]
        is_sweep = isinstance(entries[0], Run) and entries[0].parameter
        key = digest(self.experiment.first_id(parent), digest(identities) if is_sweep else identities[0])
        results = [(each.scores, each.finished) for each in outcomes]
        version = digest([vars(entry) for entry in entries], results, cell.dataset.directions)
        return WantedRun(key, version, describe, {PARENT: self.experiment.runs[parent].run_id})

    def _open_parent(self, cell: Describer) -> str:
        """Unless its scores still stand, the parent has none until the study ends. Returns its key."""
        key = cell.cell.key
        if key not in self._parents:
            self._put_all([WantedRun(key, EMPTY, lambda: replace(cell.summary(), status="RUNNING"))])
            self._parents.add(key)
        return key

    def _put_all(self, runs: list[WantedRun]) -> None:
        for _ in self.experiment.put(runs):
            pass


def _identity(entry: Trial | Run, outcomes: list[Outcome]) -> str:
    """A fit that failed and was run again has the same key but another result."""
    fields = {name: value for name, value in vars(entry).items() if name not in _NOT_IN_KEYS}
    return digest(fields, [outcome.failure for outcome in outcomes])


def _open_backend(uri: str, study: str, folder: Path, source: str) -> Backend:
    artifacts = folder.parent.resolve() / ARTIFACTS / folder.name
    if file := sqlite_file(uri):
        with ExitStack() as unless_used:
            connection = database_file.connect(file)
            unless_used.callback(connection.close)
            if is_own_store(uri, folder.parent):
                database_file.relocate(connection, folder.parent)
            if database_file.has_known_tables(connection):
                backend = DatabaseBackend(connection, study, artifacts)
                unless_used.pop_all()
                return backend
    from xmsearch.tracking.client import ClientBackend

    return ClientBackend(uri, study, artifacts, source)
