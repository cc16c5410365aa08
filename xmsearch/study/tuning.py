"""One method in one training set: its search, and the fits of the winner."""

from dataclasses import replace
from typing import Any

from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit
from xmsearch.study.cell import CellPlan
from xmsearch.study.fits import Fits
from xmsearch.study.record import Run
from xmsearch.study.search import Search
from xmsearch.study.setting import Setting, swept


class Tuning:
    """``racing.Race`` has the same methods, for ``auto``."""

    def __init__(self, cell: CellPlan, split: str, fits: Fits) -> None:
        self._cell, self._split, self._fits = cell, split, fits
        self._search = Search(cell, split, fits, fits.ledger.add)
        self._setting: dict[str, Any] = dict(cell.method.fixed)
        self.viable = self._search.viable
        if not cell.n_trials[split]:
            fits.agenda.fulfil(self.viable, True)

    @property
    def error(self) -> str:
        return self._search.error

    async def choose(self) -> list[Run]:
        """Search. Returns what to test, as runs that lack their repeat and fit: the winner, then the sweeps' points."""
        cell, method, search = self._cell, self._cell.method, self._search
        run = Run(cell.dataset.name, cell.name, self._split, 0, {}, "")
        if cell.n_trials[self._split]:
            await search.run(cell.n_trials[self._split])
            if not search.winner:
                return []
            trial, attempt = search.winner
            self._setting |= trial.params
            run = replace(run, trial=trial.number, step=trial.step, curve=attempt.curve)
        points = [
            replace(run, parameter=parameter, setting=point, curve={})
            for parameter, points in method.sweeps.items()
            for point in points
        ]
        if method.chooses_step:
            points = await self._fits.agenda.gather(map(self._with_own_step, points))
        if self._split == cell.first_split and (tracing := cell.curve_fit(self._setting)):
            run = replace(run, curve=(await self._fits.request(cell, self._split, tracing)).curve)
        return [replace(each, params=method.defaults | dict(self._setting_of(each))) for each in (run, *points)]

    async def _with_own_step(self, point: Run) -> Run:
        """A sweep's point stops at its own best step. The winner's would hide what the parameter does."""
        cell, setting = self._cell, self._setting_of(point)
        fits = [cell.validation_fit(self._split, fold, setting) for fold in range(len(cell.folds[self._split]))]
        return replace(point, step=(await self._fits.attempt(cell, self._split, {}, fits)).step)

    def _setting_of(self, run: Run) -> Setting:
        return swept(self._setting, run.parameter, run.setting) if run.parameter else self._setting

    def may_be_deterministic(self, run: Run) -> bool:
        return self._cell.method.deterministic(self._setting_of(run))

    async def test(self, run: Run) -> tuple[str, Outcome]:
        purpose = "sweep" if run.parameter else "final"
        fit = self._cell.test_fit(self._split, run.repeat, self._setting_of(run), purpose, step=run.step)
        return fit.key, await self._fits.request(self._cell, self._split, fit)

    async def refit(self, run: Run, *, if_recorded: bool) -> str | None:
        """Train the winner on every row. Returns the fit, unless that is not recorded and only such a one will do."""
        fit: Fit = self._cell.refit(self._setting, step=run.step)
        if if_recorded and not self._fits.recorded(self._cell, fit):
            return None
        await self._fits.request(self._cell, self._split, fit)
        return fit.key
