"""Checks on a cluster's head before joining it. Left to itself, Ray retries each of these mistakes for minutes."""

import json
import os
import platform
import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from xmsearch.core.errors import InputError, XmsearchError
from xmsearch.execution import internals
from xmsearch.fitting.versions import numerical_versions

PATIENCE = 30  # seconds of silence after which the head counts as lost. At 60, Ray ends the process without a word
_VERSIONS = b"xmsearch_versions"


class Unreachable(XmsearchError):
    """Nothing answers at the address, though it may later."""


def host_and_port(address: str) -> tuple[str, int]:
    """From ``host:port``, or from an HTTP address."""
    if "@" in address:
        raise InputError("the address must not hold a user or password; Ray's token goes in RAY_AUTH_TOKEN_PATH")
    with suppress(ValueError, KeyError):
        place = urlsplit(address if "://" in address else f"//{address}")
        if place.hostname and place.hostname.encode("idna"):
            return place.hostname, place.port or {"http": 80, "https": 443}[place.scheme]
    raise InputError(f"{address!r} is not an address of the form host:port")


def reach(address: str) -> str:
    """Check that something listens at ``address``. Returns this machine's address as seen from there."""
    host, port = host_and_port(address)
    try:
        with socket.create_connection((host, port), timeout=5) as probe:
            return probe.getsockname()[0]
    except OSError as error:
        raise Unreachable(f"no Ray cluster answers at {host}:{port}: {error}") from None


def require_token() -> None:
    from ray.exceptions import AuthenticationError

    if not internals.token_needed():
        return
    try:
        token = internals.read_token()
    except (AuthenticationError, UnicodeDecodeError):
        token = ""
    if not token:
        raise InputError(f"found no token in {_token_source()}; set RAY_AUTH_TOKEN_PATH to the cluster's token file")
    if not (token.isascii() and token.isprintable()):  # an HTTP client would quote it in its refusal
        raise InputError(f"the token in {_token_source()} must be one line of ASCII text")


def wrong_token(address: str) -> XmsearchError:
    return XmsearchError(f"the cluster at {address} refused the token in {_token_source()}; use a copy of the head's")


def _token_source() -> str:
    if os.environ.get("RAY_AUTH_TOKEN"):
        return "RAY_AUTH_TOKEN"
    return os.environ.get("RAY_AUTH_TOKEN_PATH") or "~/.ray/auth_token"


def require_same(theirs: Mapping[str, str], ours: Mapping[str, str]) -> None:
    differences = [
        f"{name} {version} (here: {ours.get(name)})" for name, version in theirs.items() if version != ours.get(name)
    ]
    if differences:
        raise XmsearchError(f"the head has {', '.join(differences)}; install the same versions on every machine")


def greet(address: str) -> Any:
    """A client of the head's control service, once the port, the token and the versions have proved right."""
    import ray

    require_token()
    gcs = internals.control_client(address, _cluster_id(address))
    if not (about := internals.cluster_metadata(gcs)):
        raise Unreachable(f"the head at {address} is still starting")
    theirs = {"Ray": about["ray_version"], "Python": about["python_version"]}
    theirs |= json.loads(gcs.internal_kv_get(_VERSIONS, timeout=PATIENCE) or "{}")
    require_same(theirs, {"Ray": ray.__version__, "Python": platform.python_version(), **numerical_versions()})
    return gcs


def _cluster_id(address: str) -> str:
    import grpc

    try:
        return internals.cluster_id(address)
    except grpc.RpcError as error:
        if error.code() == grpc.StatusCode.UNAUTHENTICATED:
            raise wrong_token(address) from None
    raise Unreachable(f"{address} does not answer as a Ray head; give the port that nodes join, by default 6379")


def publish_versions(gcs: Any) -> None:
    """Let ``greet`` turn away a node or a driver whose fits could differ from the head's."""
    gcs.internal_kv_put(_VERSIONS, json.dumps(numerical_versions()).encode())


def live_nodes(gcs: Any) -> dict[str, Any]:
    """By their ids. Unlike ``ray.nodes``, this gives up when the head is gone."""
    import ray

    for seconds in (1, PATIENCE):
        with suppress(ray.exceptions.RayError):
            nodes = gcs.get_all_node_info(timeout=seconds)
            return {key.hex(): node for key, node in nodes.items() if node.state == node.ALIVE}
        try:
            reach(gcs.address)  # a busy head is worth the longer wait, and a closed port is not
        except Unreachable:
            break
    raise lost(f"the cluster's head at {gcs.address}")


def lost(what: str) -> Unreachable:
    return Unreachable(f"lost {what}. Every recorded fit is safe, and the same command resumes")


def node_resources() -> list[dict[str, float]]:
    """What each live node of the current session offers."""
    import ray

    nodes = live_nodes(internals.session_control_client())
    if ray.get_runtime_context().get_node_id() not in nodes:
        raise lost("this machine's Ray node")
    return [dict(node.resources_total) for node in nodes.values()]
