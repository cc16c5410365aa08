"""MLflow's server for a folder of studies: on loopback, with one worker and no job runners."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NoReturn

from xmsearch.core.addresses import redact
from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.tracking import database_file
from xmsearch.tracking.landing import ENDS_WITH_INPUT
from xmsearch.tracking.location import ARTIFACTS, DATABASE, QUIET, is_own_store

_LIGHT = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
_HOST = "127.0.0.1"
_START_SECONDS = 120


@dataclass
class Server:
    port: int
    process: subprocess.Popen
    log: IO[str]

    @property
    def address(self) -> str:
        return f"http://{_HOST}:{self.port}"

    def wait(self) -> NoReturn:
        """Only Ctrl-C is a good end."""
        self.process.wait()
        self._fail("stopped")

    def wait_until_listening(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex((_HOST, self.port)) == 0:
                    return
            time.sleep(0.1)
        self._fail("did not start")

    def _fail(self, what: str) -> NoReturn:
        self.log.seek(0)
        raise XmsearchError(f"MLflow's server {what}. The end of its log:\n{redact(self.log.read())[-1000:]}")


def prepare_store(uri: str, out: Path) -> None:
    """Refuse a folder without a store, and let one that has moved find its artifacts."""
    if not is_own_store(uri, out):
        return
    file = out / DATABASE
    if not file.is_file():
        raise InputError(f"{out} holds no {DATABASE}; run or sync a study first, or name its folder with --out")
    try:
        with closing(database_file.connect(file)) as connection:
            database_file.relocate(connection, out)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_READONLY:
            raise XmsearchError(f"cannot read {file} ({error}); remove it, and `xmsearch sync` rebuilds it") from None


@contextmanager
def serving(uri: str, out: Path, port: int) -> Iterator[Server]:
    port = _free_port(port)
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", _HOST, "--port", str(port), "--workers", "1"]
    command += ["--app-name", "xmsearch", "--no-serve-artifacts", "--uvicorn-opts=--no-access-log"]
    command += ["--default-artifact-root", (out.resolve() / ARTIFACTS).as_uri()]
    # The store's address may hold a password, so it is kept off the command line.
    environment = os.environ | QUIET | _LIGHT | {"MLFLOW_BACKEND_STORE_URI": uri, ENDS_WITH_INPUT: "1"}
    with (
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        ) as process,
    ):
        try:
            server = Server(port, process, log)
            server.wait_until_listening()
            yield server
        finally:
            if os.name == "posix":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGTERM)
            else:
                process.terminate()


def _free_port(wanted: int) -> int:
    with socket.socket() as probe:
        if os.name == "posix":  # as the server does: the connections of one that has just stopped are no obstacle
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((_HOST, wanted))
        except OSError:
            probe.bind((_HOST, 0))
        return probe.getsockname()[1]
