"""Runs a fit that took a worker down in a process of its own, to see how it ends."""

import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from xmsearch.core.memo import Memo
from xmsearch.execution import children
from xmsearch.execution.job import MEMO_BYTES, Job, run_limited
from xmsearch.execution.output import Tail
from xmsearch.fitting.isolation import import_libraries
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit, Material

_FROM_OUTSIDE = ("SIGKILL", "SIGTERM", "SIGINT")


class Interrupted(Exception):
    """The fit's process was killed from outside, so the fit itself may be sound."""


def run_in_own_process(material: Material, job: Job, fit: Fit) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch, Tail() as tail:
        started, result = Path(scratch, "started"), Path(scratch, "outcome")
        command = [sys.executable, "-u", "-m", __name__, scratch]
        pipes = {"stdin": subprocess.PIPE, "stdout": tail.file, "stderr": tail.file}
        with subprocess.Popen(command, **pipes) as child, suppress(BrokenPipeError):  # type: ignore[call-overload]
            pickle.dump(sys.path, child.stdin)
            pickle.dump((material, job, fit), child.stdin, pickle.HIGHEST_PROTOCOL)
            child.stdin.flush()
            child.wait()
        children.end(children.group(), sparing=("resource_tracker",))
        if result.exists():
            outcome = pickle.loads(result.read_bytes())
        elif started.exists() and time.time() - float(started.read_text()) > job.time_limit:
            outcome = job.timed_out()
        else:
            outcome = _crashed(child.returncode)
        outcome.output, outcome.finished = tail.text(), time.time()
    return outcome


def _crashed(status: int) -> Outcome:
    if status >= 0:
        return Outcome(failure="crash", error=f"ended its process with exit status {status}")
    if (name := signal.Signals(-status).name) in _FROM_OUTSIDE:
        raise Interrupted(name)
    return Outcome(failure="crash", error=f"ended its process with signal {name}")


def _serve(folder: Path) -> None:
    sys.path[:] = pickle.load(sys.stdin.buffer)
    material, job, fit = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    import_libraries(job.code)
    (folder / "started").write_text(str(time.time()))
    outcome = run_limited(material, job, fit, Memo(MEMO_BYTES), in_worker=True)
    (folder / "partial").write_bytes(pickle.dumps(outcome))
    (folder / "partial").rename(folder / "outcome")
    os._exit(0)  # without waiting for threads that the method left


def _leave_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
