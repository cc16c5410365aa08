"""Sends fits to Ray in batches, and runs again those whose worker died."""

import heapq
import itertools
import math
import queue
import time
from collections import defaultdict
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import ray

from xmsearch.core.errors import XmsearchError
from xmsearch.execution.head import lost, node_resources
from xmsearch.execution.worker import Interrupted, Job, run_batch
from xmsearch.fitting.fit import Fit, Material
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.versions import numerical_versions

_BATCH_SECONDS = 0.25  # long enough to hide a task's overhead, short enough to lose little in a crash
_TASKS_A_SECOND = 150  # each costs the driver about a millisecond, so on many cores batches are longer
_LARGEST_BATCH = 64
_ATTEMPTS = 6
_WAIT_FOR_NODE = 8.0, 300.0  # seconds without a node that can hold a fit: at the start, and once there has been one


@dataclass(order=True)
class _Request:
    place: tuple[int, int]
    material: Material = field(compare=False)
    job: Job = field(compare=False)
    fit: Fit = field(compare=False)
    deaths: int = field(default=0, compare=False)
    """Workers lost under this fit. After one it travels alone; after two it gets a process of its own."""


class Pool:
    def __init__(self, workers: int | None) -> None:
        self._most = workers
        self._waiting: list[_Request] = []
        self._order = itertools.count()
        self._flying: dict[Future, tuple[list[_Request], Any]] = {}
        self._landed: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._stored = cache(ray.put)
        self._tasks: dict[tuple[int, int], Any] = {}
        self._recent_seconds: dict[Job, float] = defaultdict(lambda: math.inf)
        """For one fit. Until that is known, and after a failure, fits travel alone."""
        self._unfinished = 0
        self._nodes: list[dict[str, float]] = []
        self._surveyed = 0.0
        self._last_held: dict[tuple[int, int], tuple[float, bool]] = {}
        self.cores = 1

    def expect(self, job: Job) -> None:
        """Have the nodes checked for room for this job's fits before their turn comes."""
        if (job.cpus, job.memory) not in self._tasks:
            remote = ray.remote(num_cpus=job.cpus, memory=job.memory, max_retries=0, enable_task_events=False)
            self._tasks[job.cpus, job.memory] = remote(run_batch)
            self._last_held[job.cpus, job.memory] = time.monotonic(), False

    def submit(self, material: Material, job: Job, fit: Fit, priority: int) -> None:
        """Lower priorities go first, which keeps workers on the folds that they have already prepared."""
        self.expect(job)
        self._unfinished += 1
        heapq.heappush(self._waiting, _Request((priority, next(self._order)), material, job, fit))

    def collect(self, timeout: float) -> list[tuple[Fit, Outcome]]:
        """Keep the cluster fed, and return the fits that have ended, waiting up to ``timeout`` for the first."""
        self._survey()
        self._dispatch()
        try:
            futures = [self._landed.get(timeout=timeout)]
        except queue.Empty:
            return []
        futures += [self._landed.get() for _ in range(self._landed.qsize())]
        ended = [each for future in futures for each in self._land(future)]
        self._unfinished -= len(ended)
        return ended

    def _survey(self) -> None:
        now = time.monotonic()
        if now - self._surveyed < 1:
            return
        self._surveyed = now
        self._nodes = node_resources()
        self.cores = max(1, int(sum(node.get("CPU", 0) for node in self._nodes)))
        for (cpus, memory), (since, ever) in self._last_held.items():
            if any(node.get("CPU", 0) >= cpus and node.get("memory", 0) >= memory for node in self._nodes):
                self._last_held[cpus, memory] = now, True
            elif now - since > _WAIT_FOR_NODE[ever]:
                offers = {f"{n.get('CPU', 0):g} CPUs and {n.get('memory', 0) / 2**30:.1f} GB" for n in self._nodes}
                raise XmsearchError(
                    f"no node can hold a fit that needs {cpus} CPUs and {memory / 2**30:.1f} GB; the nodes have "
                    f"{', '.join(sorted(offers))}. Add a node, or set `cpus` and `memory_gb` for the method"
                )

    def _dispatch(self) -> None:
        # A second batch for each core waits inside Ray, so that no worker idles while the driver thinks.
        room = self._most if self._most and self._most < self.cores else 2 * self.cores
        while self._waiting and len(self._flying) < room:
            batch = self._next_batch(room)
            first = batch[0]
            data = map(self._stored, [first.material.dataset, *(request.material.split for request in batch)])
            task = self._tasks[first.job.cpus, first.job.memory]
            fits = [request.fit for request in batch]
            result = task.remote(first.job, fits, first.deaths > 1, numerical_versions(), *data)
            future = result.future()
            self._flying[future] = batch, result
            future.add_done_callback(self._arrive)

    def _arrive(self, future: Future) -> None:
        """Called in Ray's thread."""
        self._landed.put(future)

    def _next_batch(self, room: int) -> list[_Request]:
        batch = [heapq.heappop(self._waiting)]
        job = batch[0].job
        seconds = max(_BATCH_SECONDS, self.cores / _TASKS_A_SECOND)
        size = min(seconds / self._recent_seconds[job], self._unfinished / room, _LARGEST_BATCH, len(self._waiting) + 1)
        while len(batch) + 1 <= size and self._waiting[0].job is job and not batch[0].deaths + self._waiting[0].deaths:
            batch.append(heapq.heappop(self._waiting))
        return batch

    def _land(self, future: Future) -> list[tuple[Fit, Outcome]]:
        batch, _ = self._flying.pop(future)
        try:
            outcomes = future.result()
        except XmsearchError as error:
            raise XmsearchError(str(getattr(error, "cause", error))) from None
        except ray.exceptions.LocalRayletDiedError:
            raise lost("this machine's Ray node") from None
        except ray.exceptions.RayError as error:
            if isinstance(error, ray.exceptions.RayTaskError) and not isinstance(error, Interrupted):
                cause = str(error).strip().splitlines()[-1]
                raise XmsearchError(f"a node could not run fits; is this xmsearch installed on it? {cause}") from None
            return self._retry(batch)
        job = batch[0].job
        mean = sum(outcome.total_seconds for outcome in outcomes) / len(outcomes)
        failed = any(outcome.failure for outcome in outcomes)
        before = min(self._recent_seconds[job], max(mean, _BATCH_SECONDS))
        self._recent_seconds[job] = math.inf if failed else (before + mean) / 2 + 1e-6
        return [(request.fit, outcome) for request, outcome in zip(batch, outcomes, strict=True)]

    def _retry(self, batch: list[_Request]) -> list[tuple[Fit, Outcome]]:
        self._surveyed = 0.0
        self._survey()  # if Ray itself is gone, this stops the study before any fit is blamed
        if batch[0].deaths + 1 >= _ATTEMPTS:
            cause = f"was killed {_ATTEMPTS} times, probably for lack of memory"
            return [(batch[0].fit, Outcome(failure="crash", error=cause, finished=time.time()))]
        for request in batch:
            request.deaths += 1 if len(batch) > 1 or request.deaths else 2
            heapq.heappush(self._waiting, request)
        return []

    def cancel(self) -> None:
        for _, result in self._flying.values():
            ray.cancel(result, force=True)
