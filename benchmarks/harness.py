"""Timing, and the table that the benchmarks print."""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

_CAPTURE: dict[str, Any] = {"capture_output": True, "text": True}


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


def peak_memory() -> int:
    """Of this process, in bytes."""
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    # On Linux that figure starts at the parent's peak.
    kibibytes = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return int(kibibytes) * 1024


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float, int]:
    """Call a module's function in a new interpreter. Returns its JSON result, the seconds, and peak memory in bytes."""
    code = (
        f"import json, sys; from {function.__module__} import {function.__name__} as function\n"
        "from benchmarks.harness import peak_memory\n"
        "result = function(*json.loads(sys.argv[1]))\n"
        "print('\\n' + json.dumps([result, peak_memory()]))"
    )
    seconds, ended = best_time(
        lambda: subprocess.run([sys.executable, "-c", code, json.dumps(arguments)], **_CAPTURE), 1
    )
    if ended.returncode:
        raise RuntimeError(ended.stderr[-3000:])
    result, peak = json.loads(ended.stdout.splitlines()[-1])
    return result, seconds, peak


def time_command(*arguments: object, repeats: int = 1) -> tuple[float, str]:
    """The seconds that an xmsearch command takes, start to finish, and what it prints."""
    command = [sys.executable, "-m", "xmsearch", *map(str, arguments)]
    seconds, ended = best_time(lambda: subprocess.run(command, check=True, **_CAPTURE), repeats)
    return seconds, ended.stdout


def write_study(folder: Path, **study: Any) -> Path:
    (folder / "study.yaml").write_text(json.dumps({"name": "bench", "repeats": 1} | study))
    return folder / "study.yaml"
