"""Nested validation for one data set × method: search each training set, then score the winner on its test set."""

from dataclasses import replace

from xmsearch.core.hashing import digest
from xmsearch.fitting.outcome import Outcome
from xmsearch.study.auto import AutoPlan
from xmsearch.study.cell import CellPlan
from xmsearch.study.fits import Fits
from xmsearch.study.racing import Race
from xmsearch.study.record import Run
from xmsearch.study.tuning import Tuning


class Protocol:
    def __init__(self, cell: CellPlan | AutoPlan, fits: Fits, *, refit: bool) -> None:
        """With ``refit``, the first split's winner is also trained on every row."""
        self._cell, self._fits, self._refit = cell, fits, refit

    async def run(self) -> None:
        agenda = self._fits.agenda
        first, *others = self._cell.partition.splits
        scout = self._chooser(first)
        started = [agenda.start(self._split(first, scout))]
        # The other splits wait for one trial to succeed, so that a broken method costs one short search.
        if await scout.viable:
            started += [agenda.start(self._split(split, self._chooser(split))) for split in others]
        else:
            for split in others:
                self._abandon(split, scout.error)
        for promise in started:
            await promise
        self._fits.tally(self._cell).finish()

    def _chooser(self, split: str) -> Tuning | Race:
        if isinstance(self._cell, AutoPlan):
            return Race(self._cell, split, self._fits)
        return Tuning(self._cell, split, self._fits)

    async def _split(self, split: str, chooser: Tuning | Race) -> None:
        runs = await chooser.choose()
        if not runs:
            self._abandon(split, chooser.error)
            return
        work = [self._repeats(chooser, run) for run in runs]
        if split == self._cell.first_split:
            work.append(self._train_on_everything(chooser, runs[0]))
        await self._fits.agenda.gather(work)

    async def _repeats(self, chooser: Tuning | Race, template: Run) -> None:
        runs = [replace(template, repeat=repeat) for repeat in self._cell.partition.repeats_of(template.split)]
        if len(runs) > 1 and chooser.may_be_deterministic(template):
            first, *runs = runs
            key, outcome = await self._test(chooser, first)
            if outcome.failure:
                for run in runs:
                    self._fits.ledger.add(replace(run, fit=key))
                return
            if outcome.deterministic and await self._confirmed(chooser, runs[0], outcome):
                return
        await self._fits.agenda.gather(self._test(chooser, run) for run in runs)

    async def _confirmed(self, chooser: Tuning | Race, run: Run, first: Outcome) -> bool:
        """A user's method may be random in ways that cannot be seen, so a second seed must give the same scores."""
        if not any(part.method.code.custom for part in self._cell.parts):
            return True
        _, second = await chooser.test(run)
        return digest(first.scores, first.detail) == digest(second.scores, second.detail)

    async def _test(self, chooser: Tuning | Race, run: Run) -> tuple[str, Outcome]:
        key, outcome = await chooser.test(run)
        self._fits.ledger.add(replace(run, fit=key))
        return key, outcome

    async def _train_on_everything(self, chooser: Tuning | Race, winner: Run) -> None:
        """Unless asked for, such a model is named only if the ledger has it, so that one out of date is not."""
        if key := await chooser.refit(winner, if_recorded=not self._refit):
            self._fits.ledger.add_refit(winner.dataset, winner.method, key)

    def _abandon(self, split: str, error: str) -> None:
        """With no winner there is nothing to test, and the split's repeats count as failed."""
        cell, ledger = self._cell, self._fits.ledger
        outcome = Outcome(failure="error", error=f"no trial succeeded: {error}")
        key = digest(outcome.error)
        ledger.add_fit(key, key, outcome)
        for repeat in cell.partition.repeats_of(split):
            ledger.add(Run(cell.dataset.name, cell.name, split, repeat, dict(cell.method.spec.params), key))
