"""What a method's fits need, and running one of them within that."""

import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

from xmsearch.core import temporarily
from xmsearch.core.errors import InputError
from xmsearch.core.memo import Memo
from xmsearch.execution import children, limits
from xmsearch.fitting.isolation import import_libraries, run_fit
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit, Material
from xmsearch.usercode.code import MethodCode

MEMO_BYTES = 512 * 2**20


class Resources(NamedTuple):
    """What a fit needs, or a node has."""

    cpus: float
    gpus: float
    memory: float

    def holds(self, need: "Resources") -> bool:
        return self.cpus >= need.cpus and self.gpus >= need.gpus and self.memory >= need.memory

    def __str__(self) -> str:
        return f"{self.cpus:g} CPUs, {self.gpus:g} GPUs and {self.memory / 2**30:.1f} GB"


@dataclass(frozen=True, eq=False)
class Job:
    """What all the fits of one data set × method have in common, besides the data."""

    code: MethodCode
    cpus: int
    memory: int
    time_limit: float
    gpus: float = 0

    def __post_init__(self) -> None:
        if self.gpus > 1 and self.gpus % 1 or 0 < self.gpus < 0.001:  # noqa: RUF021
            raise InputError(f"`gpus` is a whole number, or a share of one GPU from 0.001 to 1; not {self.gpus:g}")

    @property
    def needs(self) -> Resources:
        return Resources(self.cpus, self.gpus, self.memory)

    def timed_out(self) -> Outcome:
        return Outcome(failure="timeout", error=f"ran past the time limit of {self.time_limit:g} s")


def run_limited(material: Material, job: Job, fit: Fit, memo: Memo, *, in_worker: bool) -> Outcome:
    """Only a worker may lose its process to the time limit."""
    import_libraries(job.code)
    try:
        with ExitStack() as stack:
            if job.code.custom:
                stack.enter_context(children.ended_afterwards(in_worker=in_worker))
            if in_worker:
                stack.enter_context(limits.exit_after(job.time_limit))
                stack.enter_context(temporarily.attribute(sys, "breakpointhook", _refuse_breakpoint))
            elif not job.gpus:
                stack.enter_context(limits.gpus_hidden())
            with limits.threads(job.cpus), limits.alarm(job.time_limit):
                outcome = run_fit(material, job.code, fit, memo)
    except limits.TimeUp:
        outcome = job.timed_out()
    outcome.finished = time.time()
    return outcome


def _refuse_breakpoint(*_: object, **__: object) -> None:
    """Ray's own debugger would wait for a connection until the time limit, and say so only in a log."""
    raise InputError("breakpoint() works only in the calling process: use --workers 0")
