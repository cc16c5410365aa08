"""Starting Ray on this machine without it calling out, or joining a cluster."""

import logging
import os
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.execution.head import greet, live_nodes, lost, reach

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://none",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or Ray uploads the working directory and builds a second environment
    "GRPC_VERBOSITY": "NONE",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
NODE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: take loopback unless told an address, and look up none
    "RAY_AUTH_MODE": "token",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_ray_event": "0",
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
}
SPARE_BYTES = 2**29  # of the object store, beyond the data
_LONGEST_TEMP = 22  # Ray's socket paths must stay under 104 bytes; it adds 64, and our folder 12


@contextmanager
def connected(address: str | None, workers: int | None, data_bytes: int) -> Iterator[None]:
    """A Ray session: the cluster at ``address``, the caller's own if there is one, or else an embedded one."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, QUIET))
        import ray

        if not ray.is_initialized():
            stack.enter_context(patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
            # Ray prints every lost worker to standard output. The pool deals with them.
            stack.enter_context(patch("ray._private.worker.listen_error_messages"))
            options = _joining(address, stack) if address else _embedding(workers, data_bytes, stack)
            stack.callback(ray.shutdown)
            _init(options)
        yield


def _init(options: dict[str, Any]) -> None:
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(logging_level=logging.CRITICAL, log_to_driver=False, **options)
    except (RuntimeError, OSError, ValueError) as error:
        raise XmsearchError(f"could not start Ray at {options['address']}: {' '.join(str(error).split())}") from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray puts its own in place


def _embedding(workers: int | None, data_bytes: int, stack: ExitStack) -> dict[str, Any]:
    from ray._raylet import AuthenticationTokenLoader

    # A token for this session alone, so that nothing is written to the home folder.
    stack.enter_context(patch.dict(os.environ, NODE, RAY_AUTH_TOKEN=secrets.token_hex(32)))
    AuthenticationTokenLoader.instance().reset_cache()
    stack.callback(AuthenticationTokenLoader.instance().reset_cache)
    stay_inside(stack)
    # The API server asks cloud metadata addresses where it is, and no setting stops it. The monitors only cost time.
    for process in ("api_server", "monitor", "log_monitor"):
        stack.enter_context(patch(f"ray._private.node.Node.start_{process}"))
    stack.enter_context(patch("ray._private.utils.get_dashboard_dependency_error", ImportError))  # a minimal agent
    folder = own_folder()
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    return {
        "address": "local",
        "num_cpus": workers,
        "num_gpus": 0,
        "resources": {"TPU": 0},  # detecting TPUs asks a metadata address too
        "include_dashboard": False,
        "object_store_memory": data_bytes + SPARE_BYTES,
        "_temp_dir": folder,
    }


def own_folder() -> str:
    """A new private folder for Ray's sockets and logs."""
    short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP or os.name != "posix"
    return tempfile.mkdtemp(prefix="xm-", dir=None if short else "/tmp")


def stay_inside(stack: ExitStack) -> None:
    """Keep Ray from finding this machine's address by aiming a socket at a public one."""
    stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))


def _joining(address: str, stack: ExitStack) -> dict[str, Any]:
    from ray._private import services

    if "://" in address:
        raise InputError("--address takes the head's host:port, not a URL; from afar, use `xmsearch submit`")
    stay_inside(stack)
    if address == "auto":
        try:
            address = services.canonicalize_bootstrap_address(address)
        except ConnectionError:
            raise XmsearchError("no Ray node runs on this machine; start one with `xmsearch node`") from None
    reach(address)
    if not live_nodes(greet(address)).keys() & services.find_node_ids():
        raise XmsearchError(
            f"this machine is not a node of the cluster at {address}: "
            "use `xmsearch submit`, or first join it with `xmsearch node --cpus 0`"
        )
    stack.enter_context(_last_word(f"error: {lost('the cluster, or was killed')}"))
    return {"address": address}


@contextmanager
def _last_word(message: str) -> Iterator[None]:
    """Have another process print this if ours dies inside. Ray ends a driver whose node is gone, and says nothing."""
    command = [sys.executable, "-I", "-S", "-c", "import sys; sys.stdin.read() or sys.exit(sys.argv[1])", message]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as witness:
        try:
            yield
        finally:
            witness.communicate(b"alive")
