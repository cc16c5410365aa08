"""What a study will cost, from its ledger and a short pilot."""

import math
import sqlite3
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from xmsearch.execution.session import connected
from xmsearch.execution.worker import MEMO_BYTES
from xmsearch.fitting.fit import Fit
from xmsearch.study.driver import Driver
from xmsearch.study.ledger import FILE, LedgerWriter
from xmsearch.study.plan import CellPlan, Plan
from xmsearch.study.sampling import Sampler

_PILOT_FITS = 8  # for each method and source of data
_PILOT_SECONDS = 5.0  # after which a slow method's pilot stops
_SURVIVING = 0.5  # the share of trials that the median rule lets past the first fold
_PROCESS_BYTES = 250 * 2**20
_START_SECONDS = 10.0  # imports, Ray, and the report
_TRIAL_SECONDS = 0.03  # of one core, for Optuna and MLflow


@dataclass
class Line:
    """One method on one entry of ``datasets:``."""

    dataset: str
    method: str
    searches: int = 0
    fits: int = 0
    """At most. Pruning, and trials that repeat one another, make them fewer."""
    recorded: int = 0
    memory: int = 0
    cpu_seconds: float = 0.0
    error: str = ""
    """Why the pilot's fits failed, if they all did."""


@dataclass
class Forecast:
    lines: list[Line]
    parallel: int
    """How many fits can run at once."""
    data_bytes: int

    def bytes(self, cores: int) -> int:
        """On one machine: the driver and Ray with a copy of the data each, and every worker with its memo full."""
        worker = _PROCESS_BYTES + MEMO_BYTES + max(line.memory for line in self.lines)
        return 4 * _PROCESS_BYTES + 2 * self.data_bytes + min(cores, self.parallel) * worker

    def seconds(self, cores: int) -> float:
        return _START_SECONDS + sum(line.cpu_seconds for line in self.lines) / min(cores, self.parallel)


def forecast(plan: Plan, folder: Path) -> Forecast:
    """Nothing is written to ``folder``, and no test row is scored."""
    groups: dict[tuple[str, str], list[CellPlan]] = defaultdict(list)
    for cell in plan.cells:
        groups[cell.partition.source, cell.method.name].append(cell)
    lines = {key: Line(*key) for key in groups}
    progress = _recorded(plan, folder)
    left = {key: cells for key, cells in groups.items() if any(progress[cell][1] for cell in cells)}
    paces = _pilot(plan, left, lines) if left else {}
    for key, cells in groups.items():
        line = lines[key]
        for cell in cells:
            recorded, remaining = progress[cell]
            line.searches += sum(map(bool, cell.n_trials.values()))
            line.fits += recorded + remaining
            line.recorded += recorded
            line.memory = max(line.memory, cell.job.memory)
            line.cpu_seconds += _cost(cell, paces.get(key, 0)) * remaining / sum(cell.count_fits())
    searches = sum(line.searches for line in lines.values())
    parallel = max(searches * plan.spec.search.window, sum(cell.count_fits()[1] for cell in plan.cells))
    return Forecast(list(lines.values()), parallel, plan.data_bytes)


def _recorded(plan: Plan, folder: Path) -> dict[CellPlan, tuple[int, int]]:
    """The fits recorded and still to do, from a replay on a copy of the ledger."""
    with tempfile.TemporaryDirectory() as scratch:
        if (folder / FILE).is_file():
            with (
                closing(sqlite3.connect(folder / FILE)) as source,
                closing(sqlite3.connect(Path(scratch, FILE))) as copy,
            ):
                source.backup(copy)
        with closing(LedgerWriter(Path(scratch))) as ledger, closing(Driver(plan, ledger)) as driver:
            return {cell: (tally.settled, tally.planned - tally.settled) for cell, tally in driver.fits.tallies.items()}


def _cost(cell: CellPlan, pace: float) -> float:
    """Core seconds for the whole cell, if a validation fit takes ``pace``."""
    validation, test = cell.count_fits()
    search, trials = cell.study.search, sum(cell.n_trials.values())
    if search.prune:
        validation = trials + math.ceil((validation - trials) * (_SURVIVING if search.folds > 1 else 1))
    growth = (1.5 if search.folds == 1 else search.folds / (search.folds - 1)) ** 1.5  # a final fit has more rows
    runs = trials + test / (1 + sum(map(len, cell.method.sweeps.values())))
    return pace * cell.job.cpus * (validation + growth * test) + _TRIAL_SECONDS * runs


def _pilot(
    plan: Plan, groups: dict[tuple[str, str], list[CellPlan]], lines: dict[tuple[str, str], Line]
) -> dict[tuple[str, str], float]:
    """Seconds a fit, on one worker, so that work is shared between fits as in a search."""
    paces = {}
    with connected(None, 1, plan.data_bytes):
        from xmsearch.execution.pool import Pool

        pool = Pool(1)
        for key, cells in groups.items():
            outcomes, started = [], time.monotonic()
            for number in range(_PILOT_FITS):
                cell = cells[max(number - 1, 0) * len(cells) // _PILOT_FITS]
                fit = _pilot_fit(cell, number)
                pool.submit(cell.partition.materials[fit.split], cell.job, fit, 0)
                while not (ended := pool.collect(1)):
                    pass
                outcomes.append(ended[0][1])
                if number and time.monotonic() - started > _PILOT_SECONDS:
                    break
            # The first fit pays for imports, compilation and the work that later ones share.
            paces[key] = fmean(outcome.total_seconds for outcome in outcomes[1:])
            lines[key].error = outcomes[0].error if all(outcome.failure for outcome in outcomes) else ""
    return paces


def _pilot_fit(cell: CellPlan, number: int) -> Fit:
    split = next(iter(cell.spaces))
    context = cell.method.defaults | cell.method.fixed
    sampler = Sampler(
        "qmc" if cell.spaces[split] else "random", cell.spaces[split], context, cell.first_trial(split), 0
    )
    setting = cell.method.fixed | sampler.propose(number, [])
    if not cell.n_trials[split]:
        fit = cell.test_fit(split, number, setting, "scores")  # no search, so no work is shared between seeds
    else:
        fit = cell.validation_fits(split, setting)[0]
    return fit._replace(split=cell.partition.folds(split)[0])
