"""Nested validation for one data set × method: search each training set, then score the winner on its test set."""

from typing import Any

from xmsearch.execution.outcome import Outcome
from xmsearch.hashing import digest
from xmsearch.study.fits import Fits
from xmsearch.study.plan import CellPlan
from xmsearch.study.record import Run
from xmsearch.study.search import Search


class Protocol:
    def __init__(self, cell: CellPlan, fits: Fits) -> None:
        self._cell, self._fits = cell, fits
        self._first = next(iter(cell.spaces))

    async def run(self) -> None:
        cell, start = self._cell, self._fits.agenda.start
        scout = Search(cell, self._first, self._fits)
        start(self._split(self._first, scout))
        # The other splits wait for one trial to succeed, so that a broken method costs one short search.
        viable = not cell.n_trials[self._first] or await scout.viable
        for split in list(cell.spaces)[1:]:
            if viable:
                start(self._split(split, Search(cell, split, self._fits)))
            else:
                self._fits.tallies[cell].planned -= cell.n_trials[split] * len(cell.folds[split])
                self._abandon(split, scout.error)

    async def _split(self, split: str, search: Search) -> None:
        cell, method = self._cell, self._cell.method
        await search.run()
        if cell.n_trials[split] and not search.winner:
            self._abandon(split, search.error)
            return
        setting = method.fixed | (search.winner.params if search.winner else {})
        trial = search.winner.number if search.winner else None
        self._fits.agenda.start(self._repeats(split, setting, trial))
        for parameter, points in method.sweeps.items():
            for point in points:
                swept = method.swept(setting, parameter, point)
                self._fits.agenda.start(self._repeats(split, swept, trial, parameter, point))

    async def _repeats(self, split: str, setting: dict[str, Any], *labels: Any) -> None:
        first, *others = self._cell.repeats_of(split)
        lead = self._fits.agenda.start(self._run(split, first, setting, *labels))
        if self._cell.deterministic:
            outcome = await lead
            if outcome.deterministic or outcome.failure:
                return
            self._fits.tallies[self._cell].planned += len(others)
        for repeat in others:
            self._fits.agenda.start(self._run(split, repeat, setting, *labels))

    async def _run(
        self,
        split: str,
        repeat: int,
        setting: dict[str, Any],
        trial: int | None,
        parameter: str = "",
        point: Any = None,
    ) -> Outcome:
        cell = self._cell
        keep = "scores" if parameter else "model" if (split, repeat) == (self._first, 0) else "detail"
        fit = cell.test_fit(split, repeat, setting, keep)
        outcome = await self._fits.request(cell, split, fit)
        params = cell.method.defaults | setting
        self._fits.ledger.add(
            Run(cell.dataset.name, cell.method.name, split, repeat, params, fit.key, trial, parameter, point)
        )
        return outcome

    def _abandon(self, split: str, error: str) -> None:
        """With no winner there is nothing to test, and the split's repeats count as failed."""
        cell, ledger = self._cell, self._fits.ledger
        outcome = Outcome(failure="error", error=f"no trial succeeded: {error}")
        key = digest(outcome.error)
        ledger.add_fit(key, outcome)
        for repeat in cell.repeats_of(split):
            ledger.add(Run(cell.dataset.name, cell.method.name, split, repeat, cell.method.fixed, key))
        self._fits.tallies[cell].planned -= cell.count_test_fits(split)
