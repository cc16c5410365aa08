"""Calls one function many times on Ray, as encoding does."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import ray

from xmsearch.core.errors import XmsearchError
from xmsearch.execution.head import node_resources


def map_on_ray(
    function: Callable[..., Any],
    argument_tuples: Sequence[tuple[Any, ...]],
    *,
    gpus: bool,
    most: int | None,
    remote: bool,
) -> Iterator[tuple[int, Any]]:
    nodes = node_resources()
    n_gpus = int(sum(node.get("GPU", 0) for node in nodes)) if gpus else 0
    room = most or 2 * (n_gpus or max(1, int(sum(node.get("CPU", 0) for node in nodes))))
    task = ray.remote(num_cpus=1, num_gpus=min(n_gpus, 1), max_calls=0, max_retries=2, enable_task_events=False)(_call)
    waiting = enumerate(argument_tuples)
    running: dict[Any, int] = {}
    try:
        while True:
            for place, arguments in itertools.islice(waiting, room - len(running)):
                running[task.remote(function, arguments)] = place
            if not running:
                return
            for ended in ray.wait(list(running), timeout=1)[0]:
                yield running.pop(ended), _result(ended)
    finally:
        for unfinished in running:
            ray.cancel(unfinished, force=True)


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return function(*arguments)


def _result(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError:
        raise XmsearchError("a worker died three times at one task, probably for lack of memory") from None
