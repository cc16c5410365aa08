"""What copying a ledger to MLflow costs: to the local SQLite store, and to a server on loopback.

The trials have 3 folds of 10 steps × 4 traces. A whole process is timed, so loading MLflow counts where it is needed.
"""

import os
import resource
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.empty import empty_study
from benchmarks.harness import table
from xmsearch.execution.machine import usable_cores
from xmsearch.execution.workers import Workers
from xmsearch.study.driver import Driver
from xmsearch.study.file import read_study
from xmsearch.study.ledger import writing
from xmsearch.study.plan import make_plan
from xmsearch.tracking.location import QUIET, sqlite_uri


def run(local_trials: int = 5000, server_trials: int = 300) -> str:
    rows = []
    with TemporaryDirectory() as scratch:
        for trials in (20, local_trials // 10, local_trials):
            folder = _ledger(Path(scratch, str(trials)), trials)
            store = folder.parent / "mlflow.db"
            rows.append(_row("New SQLite store", trials, folder, sqlite_uri(store), store))
        rows.append(_row("The same again, nothing new", trials, folder, sqlite_uri(store), store))
        folder = _ledger(Path(scratch, "server"), server_trials)
        with _server(folder.parent) as (uri, store):
            rows.append(_row(f"A server that shares the {usable_cores()} cores", server_trials, folder, uri, store))
    return table(["Store", "Trials", "Seconds", "Logger's CPU, s", "Trials/s"], rows)


def _ledger(out: Path, trials: int) -> Path:
    """One real trial, and copies of it."""
    out.mkdir()
    study = read_study(empty_study(out, trials=1, folds=3))
    with Workers(None, 0) as workers, writing(out / "bench") as ledger:
        with closing(Driver(make_plan(study, workers=workers), ledger)) as driver:
            driver.run(workers, lambda _: None)
        [trial] = ledger.trials()
        for number in range(1, trials):
            ledger.add(replace(trial, number=number))
        ledger.commit()
    return out / "bench"


def _row(label: str, trials: int, folder: Path, uri: str, store: Path) -> list[object]:
    command = [sys.executable, "-m", "xmsearch.tracking", str(folder), "60"]
    environment = os.environ | QUIET | {"MLFLOW_TRACKING_URI": uri}
    cpu, started = _cpu_of_children(), time.perf_counter()
    problem = subprocess.check_output(command, input="finish", env=environment, text=True)
    seconds, cpu = time.perf_counter() - started, _cpu_of_children() - cpu
    with closing(sqlite3.connect(store)) as db:
        (logged,) = db.execute("SELECT count(*) FROM latest_metrics WHERE key = 'validation/map'").fetchone()
    if problem or logged != trials:
        raise RuntimeError(f"MLflow has {logged} of {trials} trials. {problem}")
    # A server's backlog is shared among further processes, whose CPU time is not seen here.
    return [
        label,
        trials,
        f"{seconds:.2f}",
        f"{cpu:.2f}" if uri.startswith("sqlite") else "",
        f"{trials / seconds:.0f}",
    ]


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@contextmanager
def _server(folder: Path) -> Iterator[tuple[str, Path]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    recipe, store = Path(__file__).parents[1] / "cluster" / "mlflow.sh", folder / "server.db"
    environment = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": sqlite_uri(store),
        "MLFLOW_WORKERS": "1",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    command = [str(recipe), str(folder), f"127.0.0.1:{port}"]
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdout=silent, stderr=silent, start_new_session=True) as server:
        try:
            while not _listening(port):
                if server.poll() is not None:
                    raise RuntimeError("MLflow's server did not start")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}", store
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
