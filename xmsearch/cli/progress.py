"""A running study's progress on the terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xmsearch.study.record import Progress

_LINE_EVERY = 10.0


def duration(seconds: float) -> str:
    if seconds < 300:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def describe(progress: "Progress") -> str:
    parts = [f"{progress.settled}/{progress.planned} {progress.unit}"]
    if progress.failed:
        parts.append(f"{progress.failed} failed")
    if progress.unit == "fits" and progress.settled >= progress.planned:
        return ", ".join([*parts, f"{progress.fitted} fitted now, {progress.settled - progress.fitted} reused"])
    parts.append(progress.current + ("" if progress.best is None else f": best validation {progress.best:.4f}"))
    if progress.seconds_left is not None:
        parts.append(f"{duration(progress.seconds_left)} left")
    return ", ".join(parts)


@contextmanager
def progress_display(*, bar: bool = True) -> Iterator[Callable[["Progress"], None]]:
    """Shows the progress, and each warning once, as soon as it arises."""
    warned: set[str] = set()
    with _counter(bar=bar) as count:

        def show(progress: "Progress") -> None:
            for warning in progress.warnings:
                if warning not in warned:
                    warned.add(warning)
                    print(f"warning: {warning}", file=sys.stderr, flush=True)
            count(progress)

        yield show


@contextmanager
def _counter(*, bar: bool) -> Iterator[Callable[["Progress"], None]]:
    """A bar on a terminal, and otherwise a line every few seconds."""
    if not (bar and sys.stderr.isatty()):
        printed = -_LINE_EVERY

        def line(progress: "Progress") -> None:
            nonlocal printed
            if progress.seconds_left == 0 or time.monotonic() - printed > _LINE_EVERY:
                printed = time.monotonic()
                print(describe(progress), file=sys.stderr, flush=True)

        yield line
        return
    from rich import progress as rich
    from rich.console import Console

    columns = rich.BarColumn(16), rich.TimeElapsedColumn(), rich.TextColumn("{task.description}", markup=False)
    with rich.Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as shown:
        task = shown.add_task("starting", total=None)
        yield lambda now: shown.update(task, description=describe(now), completed=now.settled, total=now.planned)
