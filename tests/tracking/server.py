import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from tests.toy import wait_for
from xmsearch.tracking.location import QUIET

RECIPE = Path(__file__).parents[2] / "cluster" / "mlflow.sh"


def free_port(host="127.0.0.1"):
    with socket.socket() as probe:
        probe.bind((host, 0))
        return probe.getsockname()[1]


@contextmanager
def mlflow_server(folder, port, host="127.0.0.1"):
    """A real tracking server on loopback, from the cluster's recipe. It is killed without warning on the way out."""
    os.environ.update(QUIET)
    from mlflow import MlflowClient

    def answers():
        assert server.poll() is None
        try:
            return build_opener(ProxyHandler({})).open(f"http://{host}:{port}/health").status == 200
        except OSError:
            return False

    env = os.environ | {
        "MLFLOW_BACKEND_STORE_URI": f"sqlite:///{folder}/mlflow.db",
        "MLFLOW_WORKERS": "1",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    command = [RECIPE, folder, f"{host}:{port}"]
    with subprocess.Popen(command, env=env, start_new_session=True, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(answers)
            yield MlflowClient(f"http://{host}:{port}")
        finally:
            os.killpg(server.pid, signal.SIGKILL)
