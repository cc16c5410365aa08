"""Writes runs through MLflow's client: to a server, or to a database whose tables we do not know."""

import multiprocessing
import os
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param, RunTag, ViewType

from xmsearch.execution.machine import usable_cores
from xmsearch.tracking.backend import CURRENT, EMPTY, NAME, ORIGIN, VERSION, RunContent, StoredRun
from xmsearch.tracking.location import is_server

PAGE = 250
"""Runs in one answer. A server takes milliseconds for each, and a request has 20 seconds."""
_THREADS = 4
_RUNS_A_PROCESS = 150  # writing fewer takes less time than loading MLflow
_MOST_PROCESSES = 16
_RUNS_A_TASK = 16


class ClientBackend:
    """See ``backend.Backend``. Requests to a server overlap, and a backlog is shared among processes."""

    def __init__(self, uri: str, study: str, artifacts: Path, origin: str) -> None:
        self._uri, self._client = uri, MlflowClient(uri)
        self._processes: ProcessPoolExecutor | None = None
        self._n_processes = 1
        name = experiment_name(self._client, study, artifacts, origin)
        self._experiment = self._open_experiment(name, None if is_server(uri) else artifacts.as_uri())

    def _open_experiment(self, name: str, artifacts: str | None) -> str:
        if not (experiment := self._client.get_experiment_by_name(name)):
            with suppress(MlflowException):  # another study of this name may get there first
                return self._client.create_experiment(name, artifacts)
            experiment = self._client.get_experiment_by_name(name)
        if not experiment:
            raise MlflowException(f"could not create the experiment {name!r}")
        if experiment.lifecycle_stage == "deleted":
            self._client.restore_experiment(experiment.experiment_id)
        return experiment.experiment_id

    def experiment_tags(self) -> dict[str, str]:
        return self._client.get_experiment(self._experiment).tags

    def tag_experiment(self, tags: dict[str, str | None]) -> None:
        for name, value in tags.items():
            if value is not None:
                self._client.set_experiment_tag(self._experiment, name, value)
            else:
                with suppress(MlflowException):  # an old server, or a user without the right, cannot
                    self._client.delete_experiment_tag(self._experiment, name)

    def runs(self, origin: str) -> list[StoredRun]:
        runs, token = [], None
        while True:
            page = self._client.search_runs(
                [self._experiment], f"tags.{ORIGIN} = '{origin}'", ViewType.ALL, PAGE, page_token=token
            )
            runs += [
                StoredRun(run.info.run_id, run.data.tags, run.info.status, run.info.lifecycle_stage == "deleted")
                for run in page
            ]
            if not (token := page.token):
                return list({run.run_id: run for run in runs}.values())

    def prepare(self, n_runs: int) -> int:
        wanted = min(n_runs // _RUNS_A_PROCESS, usable_cores(), _MOST_PROCESSES)
        if is_server(self._uri) and wanted > self._n_processes:
            self.close()
            context = multiprocessing.get_context("spawn")
            self._processes = ProcessPoolExecutor(wanted, context, initializer=_end_with_parent)
            self._n_processes = wanted
        return 2 * _RUNS_A_TASK * self._n_processes

    def write(self, runs: list[tuple[StoredRun | None, RunContent]]) -> list[str]:
        write_runs = partial(_write_runs, self._uri, self._experiment)
        if not self._processes or len(runs) <= _RUNS_A_TASK:
            return write_runs(runs)
        tasks = [runs[start : start + _RUNS_A_TASK] for start in range(0, len(runs), _RUNS_A_TASK)]
        return [run_id for run_ids in self._processes.map(write_runs, tasks) for run_id in run_ids]

    def set_tags(self, tags: dict[str, dict[str, str]]) -> None:
        def tag(run_id: str) -> None:
            if NAME in tags[run_id]:
                self._client.update_run(run_id, name=tags[run_id][NAME])
            self._client.log_batch(run_id, tags=[RunTag(*each) for each in tags[run_id].items()])

        _overlapped(self._uri, tag, tags)

    def mark_killed(self, run_ids: list[str]) -> None:
        _overlapped(self._uri, partial(self._client.set_terminated, status="KILLED"), run_ids)

    def set_deleted(self, run_ids: list[str], deleted: bool) -> None:
        _overlapped(self._uri, self._client.delete_run if deleted else self._client.restore_run, run_ids)

    def close(self) -> None:
        if self._processes:
            self._processes.shutdown(wait=False, cancel_futures=True)


def experiment_name(client: MlflowClient, study: str, artifacts: Path, origin: str) -> str:
    """The study's name, unless a shared database has an experiment of that name whose files are in another folder."""
    if not is_server(client.tracking_uri) and (experiment := client.get_experiment_by_name(study)):
        location = experiment.artifact_location
        if location.startswith(("file:", "/")) and location != artifacts.as_uri():
            return f"{study} ({origin})"
    return study


def _overlapped(uri: str, function: Callable[[Any], Any], arguments: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(_THREADS if is_server(uri) else 1) as threads:
        return list(threads.map(function, arguments))


def _write_runs(uri: str, experiment: str, runs: list[tuple[StoredRun | None, RunContent]]) -> list[str]:
    client = MlflowClient(uri)
    return _overlapped(uri, lambda pair: _write_run(client, experiment, *pair), runs)


def _write_run(client: MlflowClient, experiment: str, old: StoredRun | None, content: RunContent) -> str:
    """The status comes last, so a run that was left half-written is known by it."""
    run_id = _empty_run(client, experiment, old, content)
    # Files first: to find their place, MLflow reads the whole run back.
    if content.files:
        with tempfile.TemporaryDirectory() as folder:
            for name, data in content.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(data)
            client.log_artifacts(run_id, folder)
    ended = int(content.ended * 1000)
    points = [Metric(name, value, ended, step) for name, value, step in content.points()]
    client.log_batch(run_id, points, [Param(*param) for param in content.params.items()], synchronous=True)
    if content.status != "RUNNING":
        client.set_terminated(run_id, content.status, ended)
    return run_id


def _empty_run(client: MlflowClient, experiment: str, old: StoredRun | None, content: RunContent) -> str:
    """MLflow cannot remove a metric or change a parameter, so a run that has some is deleted and made anew."""
    if old and old.tags.get(VERSION) == EMPTY:
        client.update_run(old.run_id, "RUNNING")
        client.log_batch(old.run_id, tags=[RunTag(*tag) for tag in content.tags.items()], synchronous=True)
        return old.run_id
    if old:
        client.set_tag(old.run_id, CURRENT, "false", synchronous=True)
        client.delete_run(old.run_id)
    return client.create_run(experiment, int(content.started * 1000), content.tags).info.run_id


def _end_with_parent() -> None:
    def wait() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
