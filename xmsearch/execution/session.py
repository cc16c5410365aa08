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

from xmsearch.core import temporarily
from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.execution import internals, machine
from xmsearch.execution.head import greet, live_nodes, lost, reach

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://none",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or Ray uploads the working directory and builds a second environment
    "GRPC_VERBOSITY": "NONE",
}
NODE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: take loopback unless told an address, and look up none
    "RAY_AUTH_MODE": "token",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_ray_event": "0",
    "RAY_process_group_cleanup_enabled": "1",  # what a worker started ends with it
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
}
NO_TPUS = {"TPU": 0}  # detecting them asks a metadata address
SPARE_BYTES = 2**29  # of the object store, beyond the data
_LARGEST_MAC_STORE = 2**31  # Ray refuses more. What does not fit is mapped from the temporary folder
_LONGEST_TEMP = 22  # Ray's socket paths must stay under 104 bytes; it adds 64, and our folder 12


@contextmanager
def connected(address: str | None, workers: int | None, data_bytes: int) -> Iterator[bool]:
    """A Ray session: the caller's own if there is one, the cluster at ``address``, or else an embedded one.

    Gives whether it is an embedded one, which no other node can join.
    """
    with ExitStack() as stack:
        stack.enter_context(temporarily.environment(QUIET))
        import ray

        if ray.is_initialized():
            yield False
            return
        stack.enter_context(internals.staying_local())
        stack.enter_context(internals.lost_workers_unreported())
        options = _joining(address, stack) if address else _embedding(workers, data_bytes, stack)
        stack.callback(ray.shutdown)
        _init(options)
        yield not address


def _init(options: dict[str, Any]) -> None:
    import ray

    on_terminate, on_error = signal.getsignal(signal.SIGTERM), sys.excepthook
    try:
        with temporarily.environment({"PYTHONBREAKPOINT": os.environ.get("PYTHONBREAKPOINT")}):  # Ray takes it over
            ray.init(logging_level=logging.CRITICAL, log_to_driver=False, **options)
    except (RuntimeError, OSError, ValueError) as error:
        raise XmsearchError(f"could not start Ray at {options['address']}: {' '.join(str(error).split())}") from None
    finally:
        sys.excepthook = on_error  # Ray puts its own in place of both
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)


def _embedding(workers: int | None, data_bytes: int, stack: ExitStack) -> dict[str, Any]:
    # A token for this session alone, so that nothing is written to the home folder.
    stack.enter_context(temporarily.environment(NODE | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}))
    stack.enter_context(temporarily.environment({"RAY_preload_python_modules": "xmsearch.execution.preload"}))
    # It has no agent that could build an environment, and its workers inherit this one.
    stack.enter_context(temporarily.environment({internals.job_settings_variable(): None}))
    stack.enter_context(internals.embedded())
    folder = own_folder()
    stack.callback(shutil.rmtree, folder, ignore_errors=True)
    return {
        "address": "local",
        "num_cpus": workers or machine.usable_cores(),
        "num_gpus": machine.gpus(),
        "resources": dict(NO_TPUS),
        "include_dashboard": False,
        "object_store_memory": store_bytes(data_bytes + SPARE_BYTES),
        "_temp_dir": folder,
    }


def store_bytes(wanted: int) -> int:
    return min(wanted, _LARGEST_MAC_STORE) if sys.platform == "darwin" else wanted


def own_folder() -> str:
    """A new private folder for Ray's sockets and logs."""
    short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP or os.name != "posix"
    return tempfile.mkdtemp(prefix="xm-", dir=None if short else "/tmp")


def _joining(address: str, stack: ExitStack) -> dict[str, Any]:
    if "://" in address:
        raise InputError("--address takes the head's host:port, not a URL; from afar, use `xmsearch submit`")
    if address == "auto":
        try:
            address = internals.local_cluster_address()
        except ConnectionError:
            raise XmsearchError("no Ray node runs on this machine; start one with `xmsearch node`") from None
    reach(address)
    if not live_nodes(greet(address)).keys() & internals.local_node_ids():
        raise XmsearchError(
            f"this machine is not a node of the cluster at {address}: "
            "use `xmsearch submit`, or first join it with `xmsearch node --cpus 0`"
        )
    stack.enter_context(_printed_if_killed(f"error: {lost('the cluster, or was killed')}"))
    return {"address": address}


@contextmanager
def _printed_if_killed(message: str) -> Iterator[None]:
    """Have another process print this if ours dies inside. Ray ends a driver whose node is gone, and says nothing."""
    command = [sys.executable, "-I", "-S", "-c", "import sys; sys.stdin.read() or sys.exit(sys.argv[1])", message]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as witness:
        try:
            yield
        finally:
            witness.communicate(b"alive")
