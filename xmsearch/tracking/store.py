"""A study's MLflow experiment, written to so that doing it twice changes nothing."""

import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param
from sqlalchemy import make_url

from xmsearch.tracking.location import is_server, sqlite_uri

KEY, ORIGIN, CURRENT, VERSION = "xmsearch.key", "xmsearch.origin", "xmsearch.current", "xmsearch.version"


@dataclass
class Entry:
    """What one MLflow run should hold."""

    name: str
    tags: dict[str, str]
    started: float
    ended: float
    params: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    traces: dict[str, list[float]] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    """Files or folders, by the artifact folder that they go into."""
    status: str = "FINISHED"


@dataclass
class Known:
    run_id: str
    tags: dict[str, str]
    closed: bool


class Store:
    """Runs are found again by a key in their tags, since MLflow chooses their ids.

    Only runs of the same ``origin`` are touched, so that people who share a server can give their studies one name.
    """

    def __init__(self, uri: str, study: str, artifacts: Path, origin: str) -> None:
        self._origin = origin
        self.client = connect(uri)
        self.experiment = self._open_experiment(study, None if is_server(uri) else artifacts.resolve().as_uri())
        self.known: dict[str, Known] = {}
        self._wanted: set[str] = set()
        token = None
        while True:
            page = self.client.search_runs(
                [self.experiment], f"tags.{ORIGIN} = '{origin}'", max_results=5000, page_token=token
            )
            for run in page:
                if key := run.data.tags.get(KEY):
                    closed = run.info.status in ("FINISHED", "FAILED")
                    self.known[key] = Known(run.info.run_id, run.data.tags, closed)
            if not (token := page.token):
                break

    def _open_experiment(self, name: str, artifacts: str | None) -> str:
        if not (experiment := self.client.get_experiment_by_name(name)):
            with suppress(MlflowException):  # another study of this name may get there first
                return self.client.create_experiment(name, artifacts)
            experiment = self.client.get_experiment_by_name(name)
        if not experiment:
            raise MlflowException(f"could not create the experiment {name!r}")
        if experiment.lifecycle_stage == "deleted":
            self.client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def describe_experiment(self, tags: dict[str, str]) -> None:
        present = self.client.get_experiment(self.experiment).tags
        for name, value in (tags | {"mlflow.experimentKind": "custom_model_development"}).items():
            if present.get(name) != value:
                self.client.set_experiment_tag(self.experiment, name, value)

    def open(self, key: str, describe: Callable[[], Entry]) -> Known:
        """The run with this key, created if need be, and marked as part of the study as it now stands."""
        self._wanted.add(key)
        if key not in self.known:
            entry = describe()
            tags = entry.tags | {KEY: key, ORIGIN: self._origin, CURRENT: "true"}
            run = self.client.create_run(self.experiment, int(entry.started * 1000), tags, entry.name)
            self.known[key] = Known(run.info.run_id, tags, closed=False)
        self.tag(self.known[key], CURRENT, "true")
        return self.known[key]

    def put(self, key: str, describe: Callable[[], Entry]) -> None:
        """Log a run that never changes. One that an earlier process left half-written is completed."""
        if key in self.known and self.known[key].closed:
            self.open(key, describe)
        else:
            entry = describe()
            self.fill(self.open(key, lambda: entry), entry)

    def fill(self, run: Known, entry: Entry) -> None:
        # Artifacts first: to find their place, MLflow reads the whole run back.
        for name, text in entry.texts.items():
            self.client.log_text(run.run_id, text, name)
        for folder, path in entry.files.items():
            self.client.log_artifacts(run.run_id, str(path), folder or None)
        # The timestamps come from the ledger: MLflow drops a point that it already has with the same one.
        time = int(entry.ended * 1000)
        points = [Metric(name, value, time, 0) for name, value in entry.metrics.items()]
        points += [
            Metric(name, value, time, step)
            for name, steps in entry.traces.items()
            for step, value in enumerate(steps, 1)
        ]
        self.client.log_batch(run.run_id, points, [Param(name, str(value)) for name, value in entry.params.items()])
        self.close(run, entry.status, time)

    def close(self, run: Known, status: str, time: int | None = None) -> None:
        self.client.set_terminated(run.run_id, status, time)
        run.closed = True

    def tag(self, run: Known, name: str, value: str) -> None:
        if run.tags.get(name) != value:
            self.client.set_tag(run.run_id, name, value)
            run.tags[name] = value

    def tidy(self, *, complete: bool) -> None:
        """Close what is still open. Once the study is ``complete``, runs that it no longer has are marked as such."""
        for key, run in self.known.items():
            if not run.closed:
                self.close(run, "KILLED")
            if complete and key not in self._wanted:
                self.tag(run, CURRENT, "false")


def connect(uri: str) -> MlflowClient:
    if not (uri.startswith("sqlite:") and (database := make_url(uri).database)):
        return MlflowClient(uri)
    # Two processes that create the database at once ruin it, and so does a kill halfway.
    file = Path(database)
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_name(f".{file.name}.lock")):
        if not file.exists():
            with tempfile.TemporaryDirectory(dir=file.parent, prefix=".") as folder:
                draft = Path(folder) / file.name
                MlflowClient(sqlite_uri(draft)).search_experiments(max_results=1)
                draft.rename(file)
            with closing(sqlite3.connect(file)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
    return MlflowClient(uri)
