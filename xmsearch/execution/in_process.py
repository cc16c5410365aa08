"""Runs fits in the calling process, one after another, where a debugger can reach them."""

import heapq
import itertools
import warnings

from xmsearch.core.errors import InputError
from xmsearch.core.memo import Memo
from xmsearch.execution import machine
from xmsearch.execution.job import MEMO_BYTES, Job, run_limited
from xmsearch.execution.limits import Growth
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit, Material


class InProcessPool:
    """It has the methods of ``pool.Pool``."""

    cores = 1

    def __init__(self) -> None:
        self._waiting: list[tuple[int, int, Material, Job, Fit]] = []
        self._order = itertools.count()
        self._memo = Memo(MEMO_BYTES)
        self._growth = Growth()

    def expect(self, job: Job) -> None:
        if job.gpus > machine.gpus():
            raise InputError(
                f"{job.code.name} has `gpus: {job.gpus:g}`, but this machine has {machine.gpus()} GPUs; "
                "lower `gpus`, or leave it out to train on the CPU"
            )

    def submit(self, material: Material, job: Job, fit: Fit, priority: int) -> None:
        heapq.heappush(self._waiting, (priority, next(self._order), material, job, fit))

    def collect(self, timeout: float) -> list[tuple[Fit, Outcome]]:
        """Make the next fit, however long it takes."""
        if not self._waiting:
            return []
        *_, material, job, fit = heapq.heappop(self._waiting)
        if job.code.custom:
            outcome = run_limited(material, job, fit, self._memo, in_worker=False)
            self._growth.too_large(job.code, job.memory, self._memo.used)  # it frees what it can
        else:
            with warnings.catch_warnings(action="ignore"):  # as on a worker, whatever the caller's filters are
                outcome = run_limited(material, job, fit, self._memo, in_worker=False)
        return [(fit, outcome)]

    def cancel(self) -> None:
        self._waiting.clear()
