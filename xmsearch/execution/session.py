"""Starting Ray on this machine without it calling out, or joining a cluster."""

import logging
import os
import secrets
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from xmsearch.errors import InputError, XmsearchError

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://none",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or Ray uploads the working directory and builds a second environment
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "0",
}
_EMBEDDED = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system: listen on loopback, and look up no address of our own
    "RAY_AUTH_MODE": "token",
    "RAY_enable_metrics_collection": "0",
    "RAY_task_events_report_interval_ms": "0",
    "RAY_enable_ray_event": "0",
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
}
_LONGEST_TEMP = 22  # Ray's socket paths must stay under 104 bytes; it adds 64, and our folder 12


@contextmanager
def connected(address: str | None, workers: int | None, data_bytes: int) -> Iterator[None]:
    """A Ray session: the cluster at ``address``, the caller's own if there is one, or else an embedded one."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, QUIET))
        import ray

        if not ray.is_initialized():
            stack.enter_context(patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
            options = _joining(address, stack) if address else _embedding(workers, data_bytes, stack)
            stack.callback(ray.shutdown)
            _init(options)
        yield


def _init(options: dict[str, Any]) -> None:
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(logging_level=logging.CRITICAL, log_to_driver=False, **options)
    except ray.exceptions.AuthenticationError:
        raise XmsearchError(
            f"the cluster at {options['address']} needs its own token: set RAY_AUTH_TOKEN_PATH to the file that holds it"
        ) from None
    except (RuntimeError, OSError, ValueError) as error:
        raise XmsearchError(f"could not start Ray at {options['address']}: {' '.join(str(error).split())}") from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray puts its own in place


def _embedding(workers: int | None, data_bytes: int, stack: ExitStack) -> dict[str, Any]:
    from ray._raylet import AuthenticationTokenLoader

    # A token for this session alone, so that nothing is written to the home folder.
    stack.enter_context(patch.dict(os.environ, _EMBEDDED, RAY_AUTH_TOKEN=secrets.token_hex(32)))
    AuthenticationTokenLoader.instance().reset_cache()
    stack.callback(AuthenticationTokenLoader.instance().reset_cache)
    stack.enter_context(patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False))
    # The API server asks cloud metadata addresses where it is, and no setting stops it. The monitors only cost time.
    for process in ("api_server", "monitor", "log_monitor"):
        stack.enter_context(patch(f"ray._private.node.Node.start_{process}"))
    stack.enter_context(patch("ray._private.utils.get_dashboard_dependency_error", ImportError))  # a minimal agent
    short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP or os.name != "posix"
    folder = tempfile.TemporaryDirectory(prefix="xm-", dir=None if short else Path("/tmp"), ignore_cleanup_errors=True)
    return {
        "address": "local",
        "num_cpus": workers,
        "num_gpus": 0,
        "resources": {"TPU": 0},  # detecting TPUs asks a metadata address too
        "include_dashboard": False,
        "object_store_memory": data_bytes + 2**29,
        "_temp_dir": stack.enter_context(folder),
    }


def _joining(address: str, stack: ExitStack) -> dict[str, Any]:
    if "://" in address:
        raise InputError(f"--address takes the head's host:port, not {address!r}; from afar, use `xmsearch submit`")
    # Without these, Ray retries a port that is not Ray's for many minutes.
    stack.enter_context(patch("ray._private.ray_constants.NUM_REDIS_GET_RETRIES", 1))
    stack.enter_context(patch.dict(os.environ, RAY_py_gcs_connect_timeout_s="3"))
    if address == "auto":
        return {"address": address}
    own_address = reach(address)
    # Ray would find its own address by aiming a socket at a public one.
    stack.enter_context(patch("ray._private.services.node_ip_address_from_perspective", lambda *_: own_address))
    return {"address": address}


def reach(address: str) -> str:
    """Check that something listens at ``host:port``. Returns this machine's address as seen from there."""
    try:
        place = urlsplit(address if "://" in address else f"//{address}")
        port = place.port or {"http": 80, "https": 443}[place.scheme]
    except (ValueError, KeyError):
        raise InputError(f"{address!r} is not an address of the form host:port") from None
    try:
        with socket.create_connection((place.hostname, port), timeout=5) as probe:
            return probe.getsockname()[0]
    except OSError as error:
        raise XmsearchError(f"no Ray cluster answers at {place.hostname}:{port}: {error}") from None
