"""Sends fits to Ray in batches, and runs again those whose worker died."""

import heapq
import itertools
import math
import queue
import time
from collections import Counter, defaultdict
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import ray

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import XmsearchError
from xmsearch.execution.capacity import Capacity
from xmsearch.execution.head import lost
from xmsearch.execution.job import Job, Resources
from xmsearch.execution.own_process import Interrupted
from xmsearch.execution.worker import run_batch
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit, Material
from xmsearch.fitting.versions import numerical_versions

_BATCH_SECONDS = 0.25  # long enough to hide a task's overhead, short enough to lose little in a crash
_TASKS_A_SECOND = 150  # each costs the driver about a millisecond, so on many cores batches are longer
_LARGEST_BATCH = 64
_ATTEMPTS = 6


@dataclass(order=True)
class _Request:
    place: tuple[int, int]
    material: Material = field(compare=False)
    job: Job = field(compare=False)
    fit: Fit = field(compare=False)
    deaths: int = field(default=0, compare=False)
    """Workers lost under this fit. After one it travels alone; after two it gets a process of its own."""


class Pool:
    def __init__(self, workers: int | None, *, embedded: bool = False) -> None:
        self._capacity = Capacity(workers, embedded=embedded)
        self._waiting: dict[float, list[_Request]] = defaultdict(list)
        """A heap for each number of GPUs, so that fits that wait for one keep no core idle."""
        self._order = itertools.count()
        self._sent: dict[Future, tuple[list[_Request], Any]] = {}
        self._ended: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._stored = cache(ray.put)
        self._without_views = cache(_without_views)
        self._tasks: dict[Resources, Any] = {}
        self._recent_seconds: dict[Job, float] = defaultdict(lambda: math.inf)
        """For one fit. Until that is known, and after a failure, fits travel alone."""
        self._unfinished = 0

    @property
    def cores(self) -> int:
        return self._capacity.cores

    def expect(self, job: Job) -> None:
        """Have the nodes checked for room for this job's fits before their turn comes."""
        if job.needs not in self._tasks:
            self._capacity.expect(job.needs)
            # By default a task with a GPU gets a new process, and would import PyTorch each time.
            options = {"max_calls": 0, "max_retries": 0, "enable_task_events": False}
            remote = ray.remote(num_cpus=job.cpus, num_gpus=job.gpus, memory=job.memory, **options)
            self._tasks[job.needs] = remote(run_batch)

    def submit(self, material: Material, job: Job, fit: Fit, priority: int) -> None:
        """Lower priorities go first, which keeps workers on the folds that they have already prepared."""
        self.expect(job)
        self._unfinished += 1
        self._queue(_Request((priority, next(self._order)), material, job, fit))

    def collect(self, timeout: float) -> list[tuple[Fit, Outcome]]:
        """Keep the cluster fed, and return the fits that have ended, waiting up to ``timeout`` for the first."""
        self._capacity.survey()
        self._dispatch()
        try:
            futures = [self._ended.get(timeout=timeout)]
        except queue.Empty:
            return []
        futures += [self._ended.get() for _ in range(self._ended.qsize())]
        ended = [each for future in futures for each in self._receive(future)]
        self._unfinished -= len(ended)
        return ended

    def cancel(self) -> None:
        for _, result in self._sent.values():
            ray.cancel(result, force=True)

    def _queue(self, request: _Request) -> None:
        heapq.heappush(self._waiting[request.job.gpus], request)

    def _dispatch(self) -> None:
        sent = Counter(batch[0].job.gpus for batch, _ in self._sent.values())
        for gpus, waiting in sorted(self._waiting.items(), reverse=True):
            room = self._capacity.room(gpus)
            while waiting and sent[gpus] < room and len(self._sent) < self._capacity.room():
                self._send(self._next_batch(waiting, room))
                sent[gpus] += 1

    def _next_batch(self, waiting: list[_Request], room: int) -> list[_Request]:
        batch = [heapq.heappop(waiting)]
        job = batch[0].job
        seconds = max(_BATCH_SECONDS, self.cores / _TASKS_A_SECOND)
        size = min(seconds / self._recent_seconds[job], self._unfinished / room, _LARGEST_BATCH, len(waiting) + 1)
        while len(batch) + 1 <= size and waiting[0].job is job and not (batch[0].deaths or waiting[0].deaths):
            batch.append(heapq.heappop(waiting))
        return batch

    def _send(self, batch: list[_Request]) -> None:
        """Views are stored apart from their data sets, so each crosses to a node once, however many share it."""
        first = batch[0]
        dataset = first.material.dataset
        parts = [self._without_views(dataset), dataset.x, dataset.y, *(request.material.split for request in batch)]
        fits = [request.fit for request in batch]
        task = self._tasks[first.job.needs]
        result = task.remote(first.job, fits, first.deaths > 1, numerical_versions(), *map(self._stored, parts))
        future = result.future()
        self._sent[future] = batch, result
        future.add_done_callback(self._arrive)

    def _arrive(self, future: Future) -> None:
        """Called in Ray's thread."""
        self._ended.put(future)

    def _receive(self, future: Future) -> list[tuple[Fit, Outcome]]:
        batch, _ = self._sent.pop(future)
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
        for not_started in batch[len(outcomes) :]:
            self._queue(not_started)
        job = batch[0].job
        mean = sum(outcome.total_seconds for outcome in outcomes) / len(outcomes)
        failed = any(outcome.failure for outcome in outcomes)
        before = min(self._recent_seconds[job], max(mean, _BATCH_SECONDS))
        self._recent_seconds[job] = math.inf if failed else (before + mean) / 2 + 1e-6
        return [(request.fit, outcome) for request, outcome in zip(batch, outcomes, strict=False)]

    def _retry(self, batch: list[_Request]) -> list[tuple[Fit, Outcome]]:
        self._capacity.survey(again=True)  # if Ray itself is gone, this stops the study before any fit is blamed
        if batch[0].deaths + 1 >= _ATTEMPTS:
            cause = f"was killed {_ATTEMPTS} times, probably for lack of memory"
            return [(batch[0].fit, Outcome(failure="crash", error=cause, finished=time.time()))]
        for request in batch:
            request.deaths += 1 if len(batch) > 1 or request.deaths else 2
            self._queue(request)
        return []


def _without_views(dataset: Dataset) -> Dataset:
    return replace(dataset, x=None, y=None)  # type: ignore[arg-type]
