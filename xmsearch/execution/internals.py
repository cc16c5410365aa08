"""Every use of Ray's private parts. ``tests/execution/test_internals.py`` names those that an upgrade has moved.

Left alone, Ray asks cloud metadata addresses where it is and aims a socket at a public address to learn its own. No
setting stops that, so the processes that would are not started.
"""

import os
import pkgutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import psutil

from xmsearch.core import temporarily
from xmsearch.core.errors import XmsearchError
from xmsearch.execution import children


def private(name: str) -> Any:
    """From ``module:attribute``."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        raise XmsearchError(f"this Ray has no {name}; install the version of Ray that xmsearch asks for") from None


def _replaced(name: str, value: Any) -> AbstractContextManager[None]:
    private(name)
    module, _, path = name.partition(":")
    owner, _, attribute = path.rpartition(".")
    return temporarily.attribute(private(f"{module}:{owner}"), attribute, value)


def _nothing(*_: Any, **__: Any) -> None:
    pass


# Starting and stopping


@contextmanager
def staying_local() -> Iterator[None]:
    """Variables switch these two off, but Ray reads them on import, which the caller may have done already."""
    with (
        _replaced("ray._private.ray_constants:ENABLE_RAY_CLUSTER", False),
        _replaced("ray._private.ray_constants:RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
    ):
        yield


def lost_workers_unreported() -> AbstractContextManager[None]:
    """Ray would print each to standard output. The pool deals with them."""
    return _replaced("ray._private.worker:listen_error_messages", _nothing)


def minimal_agent() -> AbstractContextManager[None]:
    """It opens no port, and cannot run jobs."""
    return _replaced("ray._private.utils:get_dashboard_dependency_error", ImportError)


@contextmanager
def embedded() -> Iterator[None]:
    """Have ``ray.init`` start only what tasks need, and ``ray.shutdown`` wait for nothing."""
    with ExitStack() as stack:
        stack.enter_context(_replaced("ray._private.node:Node.start_api_server", _nothing))
        stack.enter_context(_replaced("ray._private.node:Node.start_monitor", _nothing))
        stack.enter_context(_replaced("ray._private.node:Node.start_log_monitor", _nothing))
        kill_all = private("ray._private.node:Node.kill_all_processes")

        def kill_at_once(node: Any, **_: Any) -> None:
            processes = _processes_of(node)
            children.end(processes)
            kill_all(node, check_alive=False, allow_graceful=False, wait=True)

        stack.enter_context(_replaced("ray._private.node:Node.kill_all_processes", kill_at_once))
        stack.enter_context(minimal_agent())
        if os.name == "posix":
            stack.enter_context(_without_agents())
        stack.enter_context(_node_awaited())
        forget_token()
        stack.callback(forget_token)
        yield


@contextmanager
def _without_agents() -> Iterator[None]:
    """They have no work here, but Ray insists on both and waits for their ports. Idle processes stand in."""
    start = private("ray._private.services:start_ray_process")
    idle = subprocess.list2cmdline([sys.executable, "-I", "-S", "-c", "input()"])
    agents = "--dashboard_agent_command", "--runtime_env_agent_command"
    ports = "--metrics-agent-port", "--metrics_export_port", "--dashboard_agent_listen_port", "--runtime_env_agent_port"
    values = dict.fromkeys(agents, idle) | dict.fromkeys(ports, "-1")  # what an agent with no port reports

    def start_process(command: list[str], kind: str, **options: Any) -> Any:
        if kind == "raylet":
            kept = [word for word in command if word.partition("=")[0] not in values]
            command = [*kept, *(f"{flag}={value}" for flag, value in values.items())]
        return start(command, kind, **options)

    piped = {"RAY_enable_pipe_based_agent_to_parent_health_check": "1"}  # its input ends when the node does
    with temporarily.environment(piped), _replaced("ray._private.services:start_ray_process", start_process):
        yield


def _node_awaited() -> AbstractContextManager[None]:
    """Ray asks for its new node a moment too early, and then sleeps for a whole second."""
    get_node = private("ray._private.services:get_node")

    def get_once_registered(address: str, node_id: str) -> Any:
        client, deadline = private("ray._raylet:GcsClient")(address=address), time.monotonic() + 1
        while not client.get_all_node_info() and time.monotonic() < deadline:
            time.sleep(0.01)
        return get_node(address, node_id)

    return _replaced("ray._private.services:get_node", get_once_registered)


def _processes_of(node: Any) -> list[psutil.Process]:
    """With all that they started. The reaper is left to Ray."""
    pids = {process.pid for kind, process in node.live_processes() if kind != "reaper"}
    direct = [child for child in psutil.Process().children() if child.pid in pids]
    return [*direct, *(each for child in direct for each in child.children(recursive=True))]


def api_server_for_jobs_only() -> AbstractContextManager[None]:
    """Its usage module asks the metadata addresses."""
    start = private("ray._private.services:start_ray_process")

    def start_process(command: list[str], kind: str, **options: Any) -> Any:
        return start([*command, "--modules-to-load=JobHead"] if kind == "dashboard" else command, kind, **options)

    return _replaced("ray._private.services:start_ray_process", start_process)


def start_node(*, head: bool, **options: Any) -> Any:
    """What ``ray start`` does. The options are those of ``RayParams``."""
    params = private("ray._private.parameter:RayParams")(**options)
    node = private("ray._private.node:Node")(params, head=head, shutdown_at_exit=False, spawn_reaper=True)
    # Without this, a job may pick another cluster on this machine.
    private("ray._private.utils:write_ray_address")(node.gcs_address, options["temp_dir"])
    return node


def name_head_for_jobs(node: Any) -> None:
    """Jobs find the head by this key, which a module that is not loaded would write."""
    key = private("ray._private.ray_constants:KV_HEAD_NODE_ID_KEY")
    namespace = private("ray._private.ray_constants:KV_NAMESPACE_JOB")
    node.get_gcs_client().internal_kv_put(key, node.node_id.encode(), namespace=namespace)


# The token


def token_needed() -> bool:
    return private("ray._private.authentication.authentication_utils:is_token_auth_enabled")()


def forget_token() -> None:
    private("ray._raylet:AuthenticationTokenLoader.instance")().reset_cache()


def read_token() -> str:
    """As Ray finds it now. Empty if there is none."""
    forget_token()
    loader = private("ray._raylet:AuthenticationTokenLoader.instance")()
    return loader.get_raw_token() if loader.has_token() else ""


# The head's control service


def cluster_id(address: str) -> str:
    """Asked over plain gRPC, since Ray's own client waits 40 s at a port that is not Ray's, and logs as it waits."""
    request = private("ray.core.generated.gcs_service_pb2:GetClusterIdRequest")()
    service = private("ray.core.generated.gcs_service_pb2_grpc:NodeInfoGcsServiceStub")
    with private("ray._private.grpc_utils:init_grpc_channel")(address, [("grpc.enable_http_proxy", 0)]) as channel:
        return service(channel).GetClusterId(request, timeout=5).cluster_id.hex()


def control_client(address: str, cluster: str) -> Any:
    return private("ray._raylet:GcsClient")(address=address, cluster_id=cluster)


def session_control_client() -> Any:
    return private("ray._private.worker:global_worker").gcs_client


def cluster_metadata(client: Any) -> dict[str, Any] | None:
    return private("ray._common.usage.usage_lib:get_cluster_metadata")(client)


def local_cluster_address() -> str:
    """Raises ``ConnectionError`` if no node runs on this machine."""
    return private("ray._private.services:canonicalize_bootstrap_address")("auto")


def local_node_ids() -> set[str]:
    return private("ray._private.services:find_node_ids")()


# Ray Jobs


def largest_upload() -> int:
    return private("ray._private.ray_constants:DASHBOARD_CLIENT_MAX_SIZE")


def job_settings_variable() -> str:
    return private("ray._private.runtime_env.constants:RAY_JOB_CONFIG_JSON_ENV_VAR")


def jobs_client(address: str, request_options: Callable[[str, str], dict[str, Any]]) -> tuple[Any, str]:
    """A ``JobSubmissionClient`` that passes ``request_options(method, endpoint)`` to Requests, and the head's Ray."""
    send = private("ray.job_submission:JobSubmissionClient._do_request")

    class Client(private("ray.job_submission:JobSubmissionClient")):  # type: ignore[misc]
        def _do_request(self, method: str, endpoint: str, **options: Any) -> Any:
            return send(self, method, endpoint, **options, **request_options(method, endpoint))

    client = Client(address)
    return client, client._server_ray_version
