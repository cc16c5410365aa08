"""What a worker does with a batch: runs each fit within its limits, and turns whatever goes wrong into an outcome."""

import faulthandler
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from xmsearch.core.dataset import Dataset, Split
from xmsearch.core.errors import XmsearchError
from xmsearch.core.memo import Memo
from xmsearch.fitting.fit import Fit, Material
from xmsearch.fitting.isolation import run_fit
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.versions import numerical_versions
from xmsearch.usercode.code import MethodCode

MEMO_BYTES = 512 * 2**20
_GRACE = 2.0  # seconds past the time limit before a fit that ignores signals loses its process


@dataclass(frozen=True, eq=False)
class Job:
    """What all the fits of one data set × method have in common, besides the data."""

    code: MethodCode
    cpus: int
    memory: int
    time_limit: float
    gpus: float = 0


class Interrupted(Exception):
    """The fit's process was killed from outside, so the fit itself may be sound."""


class _TimeUp(BaseException):
    """Not an ``Exception``, which a method might swallow."""


def run_batch(
    job: Job, fits: list[Fit], isolate: bool, versions: dict[str, str], dataset: Dataset, *splits: Split
) -> list[Outcome]:
    """There is a split for each fit. Ray fetches only those stored objects that are arguments of their own."""
    here = numerical_versions()
    if here != versions:
        differences = [
            f"{name} {here[name]}, not {wanted}" for name, wanted in versions.items() if here[name] != wanted
        ]
        raise XmsearchError(f"a node has {'; '.join(differences)}. Install the same versions on every node")
    run = _isolated if isolate else _guarded
    return [run(Material(dataset, split), job, fit) for fit, split in zip(fits, splits, strict=True)]


@cache
def _process_state() -> tuple[Memo, ThreadpoolController]:
    return Memo(MEMO_BYTES), ThreadpoolController()


def _guarded(material: Material, job: Job, fit: Fit) -> Outcome:
    memo, pools = _process_state()
    try:
        with pools.limit(limits=job.cpus), _deadline(job.time_limit):
            outcome = run_fit(material, job.code, fit, memo)
    except _TimeUp:
        outcome = _timed_out(job)
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:500] + _place(error, job.code)
        outcome = Outcome(failure="error", error=cause, traceback=traceback.format_exc())
    outcome.finished = time.time()
    return outcome


def run_here(material: Material, job: Job, fit: Fit, memo: Memo) -> Outcome:
    try:
        with _process_state()[1].limit(limits=job.cpus):
            outcome = run_fit(material, job.code, fit, memo)
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:500] + _place(error, job.code)
        outcome = Outcome(failure="error", error=cause, traceback=traceback.format_exc())
    outcome.finished = time.time()
    return outcome


def _place(error: Exception, code: MethodCode) -> str:
    """The last line of the user's own code that the error passed through."""
    own = code.files
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in own]
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""


def _timed_out(job: Job) -> Outcome:
    return Outcome(failure="timeout", error=f"ran past the time limit of {job.time_limit:g} s")


@contextmanager
def _deadline(seconds: float) -> Iterator[None]:
    """Interrupt Python code at the limit. Native code does not see the signal, so its process ends soon after."""

    def time_up(*_: Any) -> None:
        raise _TimeUp

    signals = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    faulthandler.dump_traceback_later(seconds + _GRACE, exit=True, file=2)
    if signals:
        signal.signal(signal.SIGALRM, time_up)
        signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        if signals:
            signal.setitimer(signal.ITIMER_REAL, 0)
        faulthandler.cancel_dump_traceback_later()


def _isolated(material: Material, job: Job, fit: Fit) -> Outcome:
    """Run a fit that took a worker down in a process of its own, to see how it ends."""
    ours, theirs = Pipe()
    command = [sys.executable, "-m", __name__, str(theirs.fileno())]
    with subprocess.Popen(command, pass_fds=[theirs.fileno()]) as child, ours:
        theirs.close()
        started = None
        try:
            ours.send((material, job, fit))
            started = ours.recv()
            return ours.recv()
        except (EOFError, ConnectionError):
            status = child.wait()
    if started and time.time() - started > job.time_limit:
        outcome = _timed_out(job)
    elif -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT):
        raise Interrupted(signal.Signals(-status).name)
    else:
        how = f"signal {signal.Signals(-status).name}" if status < 0 else f"exit status {status}"
        outcome = Outcome(failure="crash", error=f"ended its process with {how}")
    outcome.finished = time.time()
    return outcome


def _serve_one(connection: Connection) -> None:
    def leave_with_parent() -> None:
        connection.poll(None)
        os._exit(1)

    request = connection.recv()
    threading.Thread(target=leave_with_parent, daemon=True).start()
    connection.send(time.time())
    connection.send(_guarded(*request))


if __name__ == "__main__":
    _serve_one(Connection(int(sys.argv[1])))
