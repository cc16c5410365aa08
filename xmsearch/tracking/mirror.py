"""Brings MLflow up to date with a ledger."""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from xmsearch.core.hashing import digest
from xmsearch.fitting.outcome import Outcome
from xmsearch.reports.repeats import Series, all_series
from xmsearch.study.ledger import Ledger
from xmsearch.study.models import model_fits
from xmsearch.study.record import Run, Trial
from xmsearch.tracking import pyfunc
from xmsearch.tracking.entries import Describer, provenance
from xmsearch.tracking.location import sqlite_uri
from xmsearch.tracking.store import VERSION, Entry, Store
from xmsearch.tracking.views import saved_views

_REPORTS = ("*.csv", "report.*", "figures")


class Mirror:
    def __init__(self, ledger: Ledger, uri: str) -> None:
        self._ledger, self._manifest = ledger, ledger.manifest()
        out = ledger.folder.parent
        origin = "local" if uri == sqlite_uri(out / "mlflow.db") else digest(str(Path.home()), str(ledger.folder))[:12]
        self.store = Store(uri, self._manifest.name, out / "mlartifacts" / ledger.folder.name, origin)
        self._cells = {(cell.dataset, cell.method): Describer(self._manifest, cell) for cell in self._manifest.cells}
        self.store.describe_experiment(saved_views(self._manifest))
        self._n_trials = self._n_runs = 0

    def catch_up(self) -> Iterator[None]:
        """Log the trials and repeats that have ended since the last call, yielding after each."""
        for trial in self._ledger.trials(self._n_trials):
            cell = self._cells[trial.dataset, trial.method]
            outcomes = self._outcomes(trial.fits)
            self._put_child(cell, _identity(trial, outcomes), partial(cell.trial, trial, outcomes))
            self._n_trials += 1
            yield
        for run in self._ledger.runs(self._n_runs):
            if not run.parameter:
                cell, outcomes = self._cells[run.dataset, run.method], self._outcomes([run.fit])
                self._put_child(cell, _identity(run, outcomes), partial(cell.repeat, run, *outcomes))
            self._n_runs += 1
            yield

    def conclude(self) -> None:
        """Log what needs the whole study: sweeps, means, models and reports."""
        record = self._ledger.record()
        models, points = model_fits(record), defaultdict(list)
        for run in record.runs:
            points[repr((run.dataset, run.method, run.parameter, run.setting))].append(run)
        for series in all_series(record):
            if series.is_family:
                continue
            cell, model = self._cells[series.dataset, series.method], models.get((series.dataset, series.method), "")
            self._log_sweeps(cell, series, points)
            entry = cell.parent(series.final)
            with tempfile.TemporaryDirectory() as folder:
                if files := self._ledger.model(model):
                    entry.texts |= {f"model/{name}": text for name, text in pyfunc.descriptor().items()}
                    entry.files["model/data"] = Path(folder)
                    for name, content in files.items():
                        Path(folder, name).write_bytes(content)
                self._update(cell.cell.key, entry, digest(entry.texts, entry.metrics, model))
        self._log_reports()

    def _outcomes(self, fits: list[str]) -> list[Outcome]:
        found = self._ledger.outcomes(fits)
        return [found[fit] for fit in fits]

    def _put_child(self, cell: Describer, identity: str, describe: partial[Entry]) -> None:
        parent = self.store.open(cell.cell.key, lambda: replace(cell.parent(), started=time.time()))

        def nested() -> Entry:
            entry = describe()
            entry.tags["mlflow.parentRunId"] = parent.run_id
            return entry if entry.ended else replace(entry, started=time.time(), ended=time.time())

        self.store.put(digest(parent.run_id, identity), nested)

    def _log_sweeps(self, cell: Describer, series: Series, points: dict[str, list[Run]]) -> None:
        for parameter, settings in cell.cell.sweeps.items():
            for setting, scores in zip(settings, series.sweeps[parameter], strict=True):
                if runs := points[repr((series.dataset, series.method, parameter, setting))]:
                    outcomes = [series.record.outcomes[run.fit] for run in runs]
                    identity = digest([_identity(run, outcomes) for run in runs])
                    self._put_child(cell, identity, partial(cell.sweep_point, runs, outcomes, scores))

    def _log_reports(self) -> None:
        tags = {"xmsearch.kind": "report"}
        entry = Entry(f"report · {self._manifest.name}", tags, 0, 0, texts=provenance(self._manifest))
        sources = sorted(path for pattern in _REPORTS for path in self._ledger.folder.glob(pattern))
        with tempfile.TemporaryDirectory() as folder:
            for path in sources:
                (shutil.copytree if path.is_dir() else shutil.copy)(path, Path(folder, path.name))
            entry.files[""] = Path(folder)
            tables = [path.read_bytes().hex() for path in sources if path.suffix == ".csv"]
            self._update(digest("report"), entry, digest(entry.texts, tables))

    def _update(self, key: str, entry: Entry, version: str) -> None:
        """Log a run whose content changes when the study grows, unless MLflow has this version."""
        entry = replace(entry, started=time.time(), ended=time.time())
        run = self.store.open(key, lambda: entry)
        if not run.closed or run.tags.get(VERSION) != version:
            self.store.fill(run, entry)
            self.store.tag(run, VERSION, version)


def _identity(entry: Trial | Run, outcomes: list[Outcome]) -> str:
    """A fit that failed and was run again has the same key but another result."""
    return digest(vars(entry), [outcome.failure for outcome in outcomes])
