"""Ends the processes that a user's method leaves running."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import psutil

# Helpers of multiprocessing and joblib, which idle between uses, and would only be started again.
_SERVICES = ("resource_tracker", "forkserver")
_REUSED = ("popen_loky",)


@contextmanager
def ended_afterwards(*, in_worker: bool) -> Iterator[None]:
    """End what is started inside. A worker leads a process group, which also holds those whose parent has gone."""
    before, collected = _descendants(), _collected_children()
    sparing: tuple[str, ...] = _SERVICES
    try:
        yield
        sparing += _REUSED
    finally:
        started = _descendants()
        if in_worker and (started or _collected_children() != collected):
            started |= group()
        end(started - before, sparing)


def _collected_children() -> int:
    """A number that rises whenever a child has ended and been waited for."""
    if os.name != "posix":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt


def end(processes: Iterable[psutil.Process], sparing: tuple[str, ...] = ()) -> None:
    for process in processes:
        with suppress(psutil.Error):
            if not sparing or not any(name in " ".join(process.cmdline()) for name in sparing):
                process.kill()


def group() -> set[psutil.Process]:
    """The other members of the process group that this process leads, if it does."""
    members: set[psutil.Process] = set()
    if os.name == "posix" and os.getpgrp() == os.getpid():
        for pid in set(psutil.pids()) - {os.getpid()}:
            with suppress(OSError, psutil.Error):
                if os.getpgid(pid) == os.getpid():
                    members.add(psutil.Process(pid))
    return members


def _descendants() -> set[psutil.Process]:
    if hasattr(os, "waitid"):  # psutil reads about every process on the machine, so first ask if there is any child
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return set()
    return set(psutil.Process().children(recursive=True))
