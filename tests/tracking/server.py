import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

from tests.toy import wait_for
from xmsearch.tracking.location import QUIET


@contextmanager
def mlflow_server(folder, port):
    """A real tracking server on loopback, killed without warning on the way out."""
    os.environ.update(QUIET)
    from mlflow import MlflowClient

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    folder.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += [
        "--backend-store-uri",
        f"sqlite:///{folder}/mlflow.db",
        "--artifacts-destination",
        str(folder / "files"),
    ]
    env = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(listening)
            yield MlflowClient(f"http://127.0.0.1:{port}")
        finally:
            os.killpg(server.pid, signal.SIGKILL)
