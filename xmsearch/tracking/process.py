"""Runs the logging in a process of its own, at low priority, so that MLflow never holds up the driver or a worker."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import TracebackType
from typing import Self

from xmsearch.tracking.location import QUIET

# MLflow would retry for minutes, and a repeated request can create a run twice. The follower does the retrying.
_IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}


class Tracker:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()

    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "xmsearch.tracking", str(self._folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=_IMPATIENT | os.environ | QUIET | {"OPENBLAS_NUM_THREADS": "1"},
            process_group=0 if os.name == "posix" else None,  # Ctrl-C is for the driver, which passes the word on
        )
        with suppress(AttributeError, OSError):
            os.setpriority(os.PRIO_PROCESS, self._process.pid, 15)  # that of Ray's workers
        return self

    def finish(self) -> str:
        """Wait until MLflow has everything. Returns why it has not, or an empty string."""
        problem, _ = self._process.communicate("finish")
        return problem or (
            f"the logger ended with status {self._process.returncode}" if self._process.returncode else ""
        )

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        if self._process.poll() is None:
            try:
                self._process.communicate(timeout=10)  # the closed pipe tells it to stop
            except (subprocess.TimeoutExpired, ValueError):
                self._process.kill()
                self._process.wait()
