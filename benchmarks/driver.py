"""What the driver costs: over 5,000 trials, and with 256 simulated cores.

The simulation keeps the real driver, Optuna, ledger and Ray tasks. Only the fits are replaced: a task returns at once,
and its result is held back until a simulated core would have spent 0.2 s on each fit.
"""

import gc
import heapq
import queue
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.empty import STEPS, TRACES, empty_study
from benchmarks.harness import table
from xmsearch.execution import pool
from xmsearch.execution.session import connected
from xmsearch.execution.workers import Workers
from xmsearch.fitting.outcome import Outcome
from xmsearch.study.driver import Driver
from xmsearch.study.file import read_study
from xmsearch.study.ledger import writing
from xmsearch.study.plan import make_plan

CORES, FIT_SECONDS, MANY_TRIALS = 256, 0.2, 5000


def run() -> str:
    gc.set_threshold(100_000)  # as the command does
    with connected(None, None, 0):
        return f"{_growth()}\n\n{_capacity()}"


@contextmanager
def _driven(repeats: int = 1, **search: Any) -> Iterator[tuple[list[float], float]]:
    """When each fit ended, and the CPU seconds of the driver's process."""
    with TemporaryDirectory() as scratch:
        study, folder = read_study(empty_study(Path(scratch), **search)), Path(scratch, "bench")
        study.spec.repeats = repeats
        plan = make_plan(study)
        with writing(folder) as ledger:
            started = time.process_time()
            with closing(Driver(plan, ledger)) as driver:
                driver.run(Workers(None, None), lambda _: None)
            cpu, outcomes = time.process_time() - started, ledger.record().outcomes
        yield sorted(outcome.finished for outcome in outcomes.values()), cpu


def _growth() -> str:
    rows, tenth = [], MANY_TRIALS // 10
    for sampler in ("random", "tpe"):
        with _driven(trials=MANY_TRIALS, folds=1, sampler=sampler, window=64) as (ends, _):
            # The first hundred hold the workers' imports, which would flatter the ratio.
            first, last = (1000 * (ends[at + tenth] - ends[at]) / tenth for at in (100, len(ends) - tenth - 1))
        rows.append([sampler, f"{first:.2f}", f"{last:.2f}", f"{last / first:.2f}"])
    return table([f"{MANY_TRIALS} trials, ms a trial", "First tenth", "Last tenth", "Ratio"], rows)


def _capacity() -> str:
    rows, costs = [], {}
    for sampler, folds in (("random", 3), ("random", 10), ("tpe", 3), ("tpe", 10)):
        repeats = 400 // folds
        with (
            patch.object(pool, "Pool", _SimulatedPool),
            patch.object(pool, "run_batch", _instant_batch()),
            _driven(repeats, trials=40, folds=folds, sampler=sampler, window=8) as (ends, cpu),
        ):
            middle = ends[len(ends) // 10 : -len(ends) // 10]
        costs[sampler, folds] = cpu / (repeats * 40)
        rate = len(middle) / (middle[-1] - middle[0])
        rows.append([sampler, folds, f"{1000 * cpu / len(ends):.2f}", f"{rate:.0f}", f"{rate * FIT_SECONDS:.0f}"])
    a_fit = (costs["random", 10] - costs["random", 3]) / 7
    trials = ", ".join(f"{1000 * (costs[name, 3] - 3 * a_fit):.2f} ms a {name} trial" for name in ("random", "tpe"))
    header = ["Sampler", "Fits a trial", "Driver CPU, ms a fit", "Fits/s", f"Cores busy, of {CORES}"]
    return f"{table(header, rows)}\n\nThe driver spends {1000 * a_fit:.2f} ms a fit, and beside that {trials}."


def _instant_batch() -> Any:
    def run_batch(job: Any, fits: list[Any], *_: Any) -> list[Outcome]:
        traces = {name: [0.1 * step for step in range(STEPS)] for name in TRACES}
        scores = [dict.fromkeys(("x", "y", "average"), {"map": fit.params.get("a", 0.5)}) for fit in fits]  # noqa: RUF024
        return [Outcome(each, traces, {"fit": FIT_SECONDS}, blocks=[[[]]]) for each in scores]

    return run_batch


class _SimulatedPool(pool.Pool):
    cores = CORES

    def __init__(self, workers: int | None, **options: Any) -> None:
        super().__init__(workers, **options)
        self._capacity.room = lambda gpus=0: 2 * CORES
        self._arrived: queue.SimpleQueue = queue.SimpleQueue()
        self._stop = threading.Event()
        threading.Thread(target=self._occupy_cores, daemon=True).start()

    def _arrive(self, future: Any) -> None:
        self._arrived.put((time.time(), future))

    def _occupy_cores(self) -> None:
        free, running = [0.0] * CORES, []
        while not self._stop.wait(0.005):
            for _ in range(self._arrived.qsize()):
                arrival, future = self._arrived.get()
                end = max(arrival, free[0])
                for outcome in future.result():
                    end = outcome.finished = end + FIT_SECONDS
                heapq.heapreplace(free, end)
                heapq.heappush(running, (end, id(future), future))
            while running and running[0][0] <= time.time():
                self._ended.put(heapq.heappop(running)[2])

    def cancel(self) -> None:
        self._stop.set()
