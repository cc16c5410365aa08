"""What a Ray worker does with a batch of fits, or with another task."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

from xmsearch.core import temporarily
from xmsearch.core.dataset import Dataset, Split, View
from xmsearch.core.errors import XmsearchError
from xmsearch.core.memo import Memo
from xmsearch.execution.job import MEMO_BYTES, Job, run_limited
from xmsearch.execution.limits import Growth
from xmsearch.execution.output import Tail
from xmsearch.execution.own_process import run_in_own_process
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit, Material
from xmsearch.fitting.versions import numerical_versions


@dataclass
class _State:
    """What a worker keeps between tasks."""

    memo: Memo = field(default_factory=lambda: Memo(MEMO_BYTES))
    growth: Growth = field(default_factory=Growth)
    leaked: bool = False
    devices: str | None = None
    """The GPUs that its last task could see."""


_state = cache(_State)


def run_batch(
    job: Job,
    fits: list[Fit],
    isolate: bool,
    versions: dict[str, str],
    dataset: Dataset,
    x: View,
    y: View,
    *splits: Split,
) -> list[Outcome]:
    """The outcomes of the fits, or of the first few if they leak memory.

    The data set comes without its views, and there is a split for each fit: Ray fetches only those stored objects
    that are arguments of their own.
    """
    _require(versions)
    dataset = replace(dataset, x=x, y=y)
    work = [(Material(dataset, split), fit) for fit, split in zip(fits, splits, strict=True)]
    state, outcomes = _state(), []
    with _reserved_gpus(job.gpus):
        if isolate or _bound_to_other_gpus():
            return [run_in_own_process(material, job, fit) for material, fit in work]
        if state.leaked:
            _make_way()
        for material, fit in work:
            outcomes.append(_run(material, job, fit))
            state.leaked = job.code.custom and state.growth.too_large(job.code, job.memory, state.memo.used)
            if state.leaked:
                break
    return outcomes


def call(function: Callable[..., Any], arguments: tuple[Any, ...], gpus: float, versions: dict[str, str]) -> Any:
    _require(versions)
    with _reserved_gpus(gpus):
        if _bound_to_other_gpus():
            _make_way()
        return function(*arguments)


def _run(material: Material, job: Job, fit: Fit) -> Outcome:
    if not job.code.custom:
        return run_limited(material, job, fit, _state().memo, in_worker=True)
    with Tail() as tail:
        with tail.capturing():
            outcome = run_limited(material, job, fit, _state().memo, in_worker=True)
        outcome.output = tail.text()
    return outcome


def _require(versions: dict[str, str]) -> None:
    here = numerical_versions()
    differences = [f"{name} {here[name]}, not {wanted}" for name, wanted in versions.items() if here[name] != wanted]
    if differences:
        raise XmsearchError(f"a node has {'; '.join(differences)}. Install the same versions on every node")


@contextmanager
def _reserved_gpus(gpus: float) -> Iterator[None]:
    """Ray shows a task the GPUs that it reserved, in any order, but shows all of them to one that reserved none."""
    devices = sorted(os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")) if gpus else []
    with temporarily.environment({"CUDA_VISIBLE_DEVICES": ",".join(devices)}):
        yield
    if gpus and (torch := sys.modules.get("torch")):
        torch.cuda.empty_cache()  # the GPU's next task may run in another process


def _bound_to_other_gpus() -> bool:
    """Once CUDA is loaded, a process keeps the GPUs that it could see then."""
    state, devices = _state(), os.environ["CUDA_VISIBLE_DEVICES"]
    if state.devices not in (None, devices) and _cuda_loaded():
        return True
    state.devices = devices
    return False


def _cuda_loaded() -> bool:
    libraries = Path("/proc/self/maps")
    return not libraries.exists() or b"libcuda.so" in libraries.read_bytes()


def _make_way() -> NoReturn:
    """Ray starts a new worker, and the task is sent again."""
    os._exit(0)
