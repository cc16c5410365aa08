"""Nested validation for one data set × method: search each training set, then score the winner on its test set."""

from dataclasses import replace
from typing import Any

from xmsearch.core.hashing import digest
from xmsearch.fitting.outcome import Outcome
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
        final = Run(cell.dataset.name, method.name, split, 0, method.defaults | setting, "", trial)
        self._fits.agenda.start(self._repeats(setting, final))
        for parameter, points in method.sweeps.items():
            for point in points:
                swept = method.swept(setting, parameter, point)
                run = replace(final, params=method.defaults | swept, parameter=parameter, setting=point)
                self._fits.agenda.start(self._repeats(swept, run))

    async def _repeats(self, setting: dict[str, Any], template: Run) -> None:
        cell, split = self._cell, template.split
        first, *others = cell.repeats_of(split)
        lead = self._fits.agenda.start(self._run(setting, replace(template, repeat=first)))
        self._fits.tallies[cell].planned += len(others) * cell.deterministic
        if cell.method.deterministic(setting):
            key, outcome = await lead
            if outcome.deterministic or outcome.failure:
                self._fits.tallies[cell].planned -= len(others)
                for repeat in others if outcome.failure else ():
                    self._fits.ledger.add(replace(template, repeat=repeat, fit=key))
                return
        for repeat in others:
            self._fits.agenda.start(self._run(setting, replace(template, repeat=repeat)))

    async def _run(self, setting: dict[str, Any], run: Run) -> tuple[str, Outcome]:
        keep = "scores" if run.parameter else "model" if (run.split, run.repeat) == (self._first, 0) else "detail"
        fit = self._cell.test_fit(run.split, run.repeat, setting, keep)
        outcome = await self._fits.request(self._cell, run.split, fit)
        self._fits.ledger.add(replace(run, fit=fit.key))
        return fit.key, outcome

    def _abandon(self, split: str, error: str) -> None:
        """With no winner there is nothing to test, and the split's repeats count as failed."""
        cell, ledger = self._cell, self._fits.ledger
        outcome = Outcome(failure="error", error=f"no trial succeeded: {error}")
        key = digest(outcome.error)
        ledger.add_fit(key, outcome)
        for repeat in cell.repeats_of(split):
            ledger.add(Run(cell.dataset.name, cell.method.name, split, repeat, cell.method.fixed, key))
        self._fits.tallies[cell].planned -= cell.count_test_fits(split)
