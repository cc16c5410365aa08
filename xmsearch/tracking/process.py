"""Runs the logging in a process of its own, at low priority, so that MLflow never holds up the driver or a worker."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from xmsearch.tracking.database_file import needs_no_mlflow
from xmsearch.tracking.follower import FINISH, STOP, Follower
from xmsearch.tracking.location import QUIET, sqlite_file, tracking_uri

# MLflow would retry for minutes, and a repeated request can create a run twice. The follower does the retrying.
_IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
_SHORT_STUDY_SECONDS = 4.0
_STOP_SECONDS = 10


class Tracker:
    """Copies a study's ledger to MLflow while the block runs. Enter it once the replayed study is committed.

    On a SQLite store the process waits a few seconds before it loads anything. A study that ends by then is logged
    by the caller's own process, which is quicker.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._uri = tracking_uri(self._folder.parent)

    def __enter__(self) -> Self:
        file = sqlite_file(self._uri)
        delay = _SHORT_STUDY_SECONDS if file and needs_no_mlflow(file) else 0
        self._idle_until = time.monotonic() + delay
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "xmsearch.tracking", str(self._folder), str(delay)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            encoding="utf-8",
            env=_IMPATIENT | os.environ | QUIET | {"OPENBLAS_NUM_THREADS": "1", "PYTHONIOENCODING": "utf-8"},
            process_group=0 if os.name == "posix" else None,  # Ctrl-C is for the driver, which passes the word on
        )
        with suppress(AttributeError, OSError):
            os.setpriority(os.PRIO_PROCESS, self._process.pid, 15)  # that of Ray's workers
        return self

    def finish(self) -> str:
        """Wait until MLflow has everything. Returns why it has not, or an empty string."""
        if time.monotonic() < self._idle_until:
            return self._log_here(FINISH)
        problem, _ = self._process.communicate(FINISH)
        if self._process.returncode and not problem:
            return f"the logger ended with status {self._process.returncode}"
        return problem

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._process.poll() is not None:
            return
        if time.monotonic() < self._idle_until:
            self._log_here(STOP)
            return
        try:
            self._process.communicate(timeout=_STOP_SECONDS)  # the closed pipe tells it to stop
        except (subprocess.TimeoutExpired, ValueError):
            self._process.kill()
            self._process.wait()

    def _log_here(self, ending: str) -> str:
        self._process.kill()
        self._process.communicate()
        follower = Follower(self._folder, self._uri)
        follower.tell(ending)
        return follower.follow()
