"""Timing, and the table that the benchmarks print."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Row(NamedTuple):
    work: str
    beside: str
    ours: float
    theirs: float
    target: float
    quality: str


def best_time(function: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The shortest of some runs, in seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    names = list(header)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [names, ["---"] * len(names), *rows])


def ratios(rows: Iterable[Row]) -> str:
    def cells(row: Row) -> list[str]:
        ratio = row.theirs / row.ours
        target = f"{row.target:g}×" + ("" if ratio >= row.target else " **missed**")
        return [row.work, row.beside, f"{row.ours:.3g}", f"{row.theirs:.3g}", f"{ratio:.1f}×", target, row.quality]

    return table(["Work", "Beside", "Ours, s", "Theirs, s", "Ratio", "Target", "Quality"], map(cells, rows))
