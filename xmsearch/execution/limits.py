"""Holds a fit to its share of time, threads, GPUs and memory."""

import faulthandler
import gc
import signal
import sys
import threading
import traceback
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from types import FrameType

import psutil
from threadpoolctl import ThreadpoolController

from xmsearch.core import temporarily

_GRACE = 2.0  # seconds past the time limit before a fit that ignores signals loses its process
_DEBUGGERS = ("bdb", "pydevd", "_pydevd")
_LEAST_GROWTH = 2**28  # a process may grow this much from allocators and caches alone


class TimeUp(BaseException):
    """Not an ``Exception``, which a method might swallow."""


@contextmanager
def alarm(seconds: float) -> Iterator[None]:
    """Raise ``TimeUp`` in Python code that runs past the limit, unless a debugger is at work on it."""

    def ring(_signal: int, frame: FrameType | None) -> None:
        modules = [each.f_globals.get("__name__", "") for each, _ in traceback.walk_stack(frame)]
        stepping = getattr(sys.gettrace(), "__module__", None) or ""
        if not any(module.startswith(_DEBUGGERS) for module in [*modules, stepping]):
            raise TimeUp

    in_main_thread = threading.current_thread() is threading.main_thread()
    if not (hasattr(signal, "setitimer") and in_main_thread) or signal.getitimer(signal.ITIMER_REAL)[0]:
        yield  # no signal can be had, or the caller has an alarm of its own
        return
    handler = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


@contextmanager
def exit_after(seconds: float) -> Iterator[None]:
    """End this process soon after the limit. Native code does not see the alarm."""
    faulthandler.dump_traceback_later(seconds + _GRACE, exit=True, file=2)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Sums depend on the number of threads, so it is the same wherever a fit runs."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(count)
        stack.enter_context(_thread_pools(len(sys.modules)).limit(limits=count))
        yield


@lru_cache(maxsize=1)
def _thread_pools(_n_modules: int) -> ThreadpoolController:
    """Finding them is slow, so it is done again only after an import."""
    return ThreadpoolController()


@contextmanager
def gpus_hidden() -> Iterator[None]:
    """For the caller's own process. CUDA reads CUDA_VISIBLE_DEVICES once, so setting that would hide them for good."""
    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.enter_context(temporarily.attribute(torch.cuda, "is_available", lambda: False))
        yield


class Growth:
    """Finds out whether fits leave memory behind."""

    def __init__(self) -> None:
        self._kinds: set[Hashable] = set()
        self._base = 0

    def too_large(self, kind: Hashable, allowed: int, accounted: int) -> bool:
        """Call after each fit. The first of a ``kind`` may load libraries. ``accounted`` bytes are meant to stay."""
        if kind not in self._kinds:
            self._kinds.add(kind)
            self._base = _private_bytes() - accounted
        limit = self._base + accounted + max(allowed, _LEAST_GROWTH)
        if _private_bytes() <= limit:
            return False
        gc.collect()  # earlier fits' classes and modules, with all that was stored on them
        return _private_bytes() > limit


def _private_bytes() -> int:
    memory = psutil.Process().memory_info()
    return memory.rss - getattr(memory, "shared", 0)
