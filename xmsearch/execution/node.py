"""One node of a cluster, in the foreground. Unlike ``ray start``, it contacts no address outside the cluster."""

import ipaddress
import logging
import os
import shutil
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from xmsearch.core import temporarily
from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.execution import children, internals, machine
from xmsearch.execution.head import (
    Unreachable,
    greet,
    host_and_port,
    live_nodes,
    publish_versions,
    reach,
    require_token,
)
from xmsearch.execution.session import NO_TPUS, NODE, QUIET, own_folder, store_bytes

JOBS_PORT = 8265
_STORE_SHARE = 0.25  # of a node's stated memory, for the data sets; the rest is for fits


@dataclass(frozen=True)
class Size:
    """What a node offers to fits. ``None`` means all that this process may use."""

    cpus: int | None = None
    memory_gb: float | None = None
    gpus: int | None = None

    def options(self) -> dict[str, Any]:
        options = {
            "num_cpus": machine.usable_cores() if self.cpus is None else self.cpus,
            "num_gpus": machine.gpus() if self.gpus is None else self.gpus,
            "resources": dict(NO_TPUS),
        }
        if self.memory_gb is None:
            return options
        store = store_bytes(int(self.memory_gb * 2**30 * _STORE_SHARE))
        return options | {"memory": int(self.memory_gb * 2**30) - store, "object_store_memory": store}


def serve_head(address: str, size: Size, *, jobs: str | None, say: Callable[[str], None]) -> None:
    """Run a head at ``address`` until interrupted. Ray Jobs listens at ``jobs``, by default on the same host."""
    ip, port = _own(address)
    jobs_ip, jobs_port = _own(jobs or f"{ip}:{JOBS_PORT}")
    if (ip, port) == (jobs_ip, jobs_port):
        raise InputError(f"nodes and jobs cannot share the port {port}")
    with _prepared() as stack:
        stack.enter_context(internals.api_server_for_jobs_only())
        # The API server would offer metrics on every interface. Given an impossible port, it goes on without.
        stack.enter_context(temporarily.environment({"DASHBOARD_METRIC_PORT": "-1"}))
        options = {"gcs_server_port": port, "dashboard_host": jobs_ip, "dashboard_port": jobs_port}
        options |= {"dashboard_agent_listen_port": 0}  # any free port, so that two heads can share a machine
        with _started(ip, size, head=True, include_dashboard=True, no_monitor=True, **options) as node:
            publish_versions(node.get_gcs_client())
            internals.name_head_for_jobs(node)
            say(f"The head is up. Nodes join at {ip}:{port}; submit to http://{jobs_ip}:{jobs_port}")
            _watch(node, say)


def serve_worker(address: str, size: Size, *, wait: float, say: Callable[[str], None]) -> None:
    """Run a node of the cluster at ``address`` until interrupted. Its head has ``wait`` seconds to come up."""
    deadline = time.monotonic() + wait
    with _prepared() as stack:
        while True:
            try:
                ip = reach(address)
                greet(address)
                break
            except Unreachable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)
        stack.enter_context(internals.minimal_agent())  # only the head's runs jobs
        with _started(ip, size, head=False, gcs_address=address) as node:
            say(f"Joined {address} as {ip}")
            _watch(node, lambda _: None)


def _own(address: str) -> tuple[str, int]:
    """The IP address and port, if this machine can listen there."""
    host, port = host_and_port(address)
    try:
        ip = socket.gethostbyname(host)
        socket.create_server((ip, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(f"cannot listen at {address} ({reason}); give a free port on this machine's address") from None
    # Ray hands the address to the other nodes, and takes any but 127.0.0.1 for a reason to listen everywhere.
    parsed = ipaddress.ip_address(ip)
    if parsed.is_unspecified or (parsed.is_loopback and host not in ("127.0.0.1", "localhost")):
        raise InputError(f"{host} stands for {ip} here; give the IP address by which others reach this machine")
    return ip, port


@contextmanager
def _prepared() -> Iterator[ExitStack]:
    # Jobs call `python`, which must be this one.
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    with ExitStack() as stack:
        stack.enter_context(temporarily.environment(QUIET | NODE | {"PATH": path}))
        stack.enter_context(internals.staying_local())
        logging.getLogger("ray").setLevel(logging.CRITICAL)
        require_token()
        yield stack


@contextmanager
def _started(ip: str, size: Size, *, head: bool, **options: Any) -> Iterator[Any]:
    """Ray's processes. Their logs are kept only after a failure."""
    folder, node = own_folder(), None
    options |= size.options() | {"node_ip_address": ip, "node_name": ip, "include_log_monitor": False}
    try:
        try:
            node = internals.start_node(head=head, temp_dir=folder, **options)
        except Exception as error:
            raise XmsearchError(f"could not start Ray: {' '.join(str(error).split())[:400]}") from None
        yield node
    except XmsearchError as error:
        raise XmsearchError(f"{error} (Ray's logs are in {folder})") from None
    finally:
        if node:
            _stop(node)
        if not isinstance(sys.exception(), XmsearchError):
            shutil.rmtree(folder, ignore_errors=True)


def _stop(node: Any) -> None:
    """Ray ends only its direct children. The others may wait a minute for a head that is gone."""
    family = psutil.Process().children(recursive=True)
    node.kill_all_processes(check_alive=False, allow_graceful=True, wait=True)
    children.end(psutil.wait_procs(family, timeout=3)[1])


def _watch(node: Any, say: Callable[[str], None]) -> None:
    """Report the nodes that come and go, until one of this node's processes ends."""
    known: set[str] = set()
    while not (dead := node.dead_processes()):
        try:
            nodes = live_nodes(node.get_gcs_client())
        except Unreachable:
            continue  # the raylet waits a minute for the head, and then ends
        if known != nodes.keys():
            known = set(nodes)
            cpus = sum(about.resources_total.get("CPU", 0) for about in nodes.values())
            gpus = sum(about.resources_total.get("GPU", 0) for about in nodes.values())
            say(f"Nodes: {len(nodes)}, CPUs: {cpus:g}, GPUs: {gpus:g}")
        time.sleep(0.5)
    raise XmsearchError(f"Ray's {dead[0][0]} ended" + ("" if node.head else "; is the head still up?"))
