"""Calls one function many times on Ray, as encoding does."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import ray

from xmsearch.core.errors import XmsearchError
from xmsearch.execution.capacity import Capacity
from xmsearch.execution.job import Resources
from xmsearch.execution.worker import call
from xmsearch.fitting.versions import numerical_versions

_ATTEMPTS = 6


def map_on_ray(
    function: Callable[..., Any], argument_tuples: Sequence[tuple[Any, ...]], capacity: Capacity, *, gpus: bool
) -> Iterator[tuple[int, Any]]:
    capacity.survey()
    with_gpu = Resources(cpus=1, gpus=1, memory=0)
    needs = with_gpu if gpus and capacity.holds(with_gpu) else Resources(cpus=1, gpus=0, memory=0)
    capacity.expect(needs)
    options = {"max_calls": 0, "max_retries": _ATTEMPTS - 1, "enable_task_events": False}
    task = ray.remote(num_cpus=needs.cpus, num_gpus=needs.gpus, **options)(call)
    waiting = enumerate(argument_tuples)
    running: dict[Any, int] = {}
    try:
        while True:
            capacity.survey()
            for place, arguments in itertools.islice(waiting, max(0, capacity.room(needs.gpus) - len(running))):
                running[task.remote(function, arguments, needs.gpus, numerical_versions())] = place
            if not running:
                return
            for ended in ray.wait(list(running), timeout=1)[0]:
                yield running.pop(ended), _result(ended)
    finally:
        for unfinished in running:
            ray.cancel(unfinished, force=True)


def _result(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError:
        raise XmsearchError(f"a worker died {_ATTEMPTS} times at one task, probably for lack of memory") from None
