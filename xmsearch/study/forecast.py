"""What a study will cost, from its ledger and a short pilot."""

import tempfile
import time
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from xmsearch.execution import machine
from xmsearch.execution.job import MEMO_BYTES
from xmsearch.execution.workers import Workers
from xmsearch.fitting.request import Fit
from xmsearch.study.auto import AutoPlan
from xmsearch.study.cell import CellPlan
from xmsearch.study.driver import Driver
from xmsearch.study.ledger import FILE, Ledger, LedgerWriter
from xmsearch.study.plan import Plan
from xmsearch.study.sampling import Sampler
from xmsearch.study.tally import Tally

_PILOT_FITS = 8  # for each method and source of data
_PILOT_SECONDS = 5.0  # after which a slow method's pilot stops
_PROCESS_BYTES = 250 * 2**20
_START_SECONDS = 7.0  # imports, Ray, and the report
_FIT_SECONDS = 0.005  # of one core, for Optuna and MLflow


@dataclass
class Line:
    """One method on one entry of ``datasets:``."""

    dataset: str
    method: str
    searches: int = 0
    fits: int = 0
    """A guess, since pruning decides."""
    recorded: int = 0
    memory: int = 0
    gpus: float = 0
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


def forecast(plan: Plan, folder: Path, workers: Workers) -> Forecast:
    """Nothing is written to ``folder``, and no test row is scored."""
    groups: dict[tuple[str, str], list[CellPlan | AutoPlan]] = defaultdict(list)
    for cell in plan.cells:
        groups[cell.partition.source, cell.name].append(cell)
    tallies, lines = _recorded(plan, folder), []
    for key, cells in groups.items():
        line, parts = Line(*key), [part for cell in cells for part in cell.parts]
        of_cells = [tallies[cell.dataset.name, cell.name] for cell in cells]
        line.fits = sum(tally.planned for tally in of_cells)
        line.recorded = sum(tally.settled for tally in of_cells)
        line.searches = sum(bool(count) for cell in cells for count in cell.parts[0].n_trials.values())
        line.memory, line.gpus = max(part.job.memory for part in parts), parts[0].job.gpus
        if line.fits > line.recorded:
            pace, line.error = _pilot(parts, workers.pool(plan.data_bytes))
            line.cpu_seconds = (line.fits - line.recorded) * (pace * _weight(parts) + _FIT_SECONDS)
        lines.append(line)
    searching = sum(line.searches for line in lines) * plan.spec.search.window
    testing = sum(_test_fits(cell.parts[0]) for cell in plan.cells)
    return Forecast(lines, max(searching, testing), plan.data_bytes)


def _recorded(plan: Plan, folder: Path) -> dict[tuple[str, str], Tally]:
    """How far each cell is, from a replay on a copy of the ledger."""
    with tempfile.TemporaryDirectory() as scratch:
        if (folder / FILE).is_file():
            with closing(Ledger(folder)) as source:
                source.copy_to(Path(scratch, FILE))
        with closing(_Replay(Path(scratch))) as ledger, closing(Driver(plan, ledger)) as driver:
            return driver.fits.tallies


class _Replay(LedgerWriter):
    """A copy of a ledger's database, which takes the large files to be where they were."""

    def is_whole(self, *owners: str) -> bool:
        return True


def _test_fits(cell: CellPlan) -> int:
    return cell.count_fits() - cell.count_validation_fits()


def _weight(cells: list[CellPlan]) -> float:
    """The core seconds of an average fit, for each second of a pilot's fit. A final fit has more rows."""
    n_folds = max(len(folds) for cell in cells for folds in cell.folds.values())
    growth = (n_folds / (n_folds - 1) if n_folds > 1 else 1.5) ** 1.5
    work = sum(cell.job.cpus * (cell.count_validation_fits() + growth * _test_fits(cell)) for cell in cells)
    return work / sum(cell.count_fits() for cell in cells)


def _pilot(cells: list[CellPlan], pool: Any) -> tuple[float, str]:
    """Seconds a fit and, if all fail, why. They run one at a time, so that work is shared as in a search."""
    outcomes, started = [], time.monotonic()
    for number in range(_PILOT_FITS):
        cell = cells[max(number - 1, 0) * len(cells) // _PILOT_FITS]
        fit = _pilot_fit(cell, number)
        job = cell.job if cell.job.gpus <= machine.gpus() else replace(cell.job, gpus=0)  # planning for a cluster
        pool.submit(cell.partition.materials[fit.split], job, fit, 0)
        while not (ended := pool.collect(1)):
            pass
        outcomes.append(ended[0][1])
        if number and time.monotonic() - started > _PILOT_SECONDS:
            break
    # The first fit pays for imports, compilation and the work that later ones share.
    pace = fmean(outcome.total_seconds for outcome in outcomes[1:])
    return pace, outcomes[0].error if all(outcome.failure for outcome in outcomes) else ""


def _pilot_fit(cell: CellPlan, number: int) -> Fit:
    split, space = cell.first_split, cell.spaces[cell.first_split]
    params = space.first_trial()
    if number and space.dimensions:
        params = space.complete(space.encoders[0], Sampler(space.dimensions, cell.objective, 0).quasi_random(number))
    fit = cell.validation_fit(split, 0, params)
    return replace(fit, seed=number)  # with no search, no work is shared between seeds
