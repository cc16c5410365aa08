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
    parts = [f"{progress.settled}/{progress.planned} fits"]
    parts += [f"{progress.failed} failed"] * bool(progress.failed)
    if progress.settled < progress.planned:
        parts.append(progress.current + ("" if progress.best is None else f": best validation {progress.best:.4f}"))
        parts += [] if progress.seconds_left is None else [f"{duration(progress.seconds_left)} left"]
    else:
        parts.append(f"{progress.fitted} fitted now, {progress.settled - progress.fitted} reused")
    return ", ".join(parts)


@contextmanager
def progress_display() -> Iterator[Callable[["Progress"], None]]:
    """A bar on a terminal, and otherwise a line every few seconds."""
    if not sys.stderr.isatty():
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
    with rich.Progress(*columns, console=Console(stderr=True), refresh_per_second=4) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda now: bar.update(task, description=describe(now), completed=now.settled, total=now.planned)
