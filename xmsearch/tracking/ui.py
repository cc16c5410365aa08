"""MLflow's UI for a folder of studies: on loopback, with one worker and no job runners."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlencode

from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.tracking.landing import PATH
from xmsearch.tracking.location import QUIET, is_server, redact, tracking_uri
from xmsearch.tracking.views import LANDING

_LIGHT = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
_START_SECONDS = 120


@contextmanager
def serving(out: Path, study: str | None, port: int) -> Iterator[tuple[str, subprocess.Popen | None]]:
    """The address of the study's runs, and the server unless ``MLFLOW_TRACKING_URI`` names one already."""
    uri = tracking_uri(out)
    if is_server(uri):
        yield redact(uri).rstrip("/") + "/" + _landing(uri, study), None
        return
    if "MLFLOW_TRACKING_URI" not in os.environ and not (out / "mlflow.db").is_file():
        raise InputError(f"{out} holds no mlflow.db; run a study first, or name its folder with --out")
    port = _free_port(port)
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--app-name", "xmsearch", "--no-serve-artifacts"]
    command += ["--default-artifact-root", (out / "mlartifacts").resolve().as_uri()]
    environment = os.environ | QUIET | _LIGHT | {"MLFLOW_BACKEND_STORE_URI": uri}  # it may hold a password
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True) as server,
    ):
        try:
            landing = _landing(uri, study)
            if not _listening(server, port):
                log.seek(0)
                raise XmsearchError(f"MLflow's server did not start:\n{redact(log.read()[-1000:])}")
            yield f"http://127.0.0.1:{port}{PATH}{landing}", server
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGTERM) if os.name == "posix" else server.terminate()


def _landing(uri: str, study: str | None) -> str:
    """The study's current runs, in the model-training view. MLflow would open on its GenAI pages."""
    with patch.dict(os.environ, QUIET, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0"):
        from mlflow import MlflowClient

        try:
            experiment = MlflowClient(uri).get_experiment_by_name(study) if study else None
        except Exception as error:
            raise XmsearchError(redact(f"cannot reach MLflow at {uri}: {error}")[:400]) from None
    view = {"workflowType": "machine_learning"}
    if experiment is None:
        return f"#/experiments?{urlencode(view)}"
    view["viewStateShareKey"] = LANDING
    return f"#/experiments/{experiment.experiment_id}/runs?{urlencode(view)}"


def _free_port(wanted: int) -> int:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", wanted))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _listening(server: subprocess.Popen, port: int) -> bool:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return True
        time.sleep(0.1)
    return False
