"""``auto`` in one training set: a heat for every method, more trials for the best, then a fusion of their scores."""

from collections import Counter
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from xmsearch.evaluation.outputs import Comparison
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit, Member
from xmsearch.study.agenda import Promise
from xmsearch.study.attempt import Attempt
from xmsearch.study.auto import FINALISTS, AutoPlan
from xmsearch.study.cell import CellPlan
from xmsearch.study.fits import Fits
from xmsearch.study.record import Run, Trial
from xmsearch.study.search import Search

_CANDIDATES, _ROUNDS = 4, 3
"""The best entrants that may be fused, and how often the fusion may gain a share."""
_UNTRAINED = "cosine"
"""It is a candidate even when it is behind: it costs nothing, and its mistakes are unlike the others'."""


class Candidate(NamedTuple):
    """An entrant's winner, with its out-of-fold outputs in the ledger."""

    cell: CellPlan
    trial: Trial
    attempt: Attempt

    @property
    def setting(self) -> dict[str, Any]:
        return self.cell.method.fixed | self.attempt.params

    @property
    def spread(self) -> float:
        """Its scores are divided by this, so that a share means the same for every method."""
        return fmean(outcome.spread for outcome in self.attempt.outcomes) or 1.0


class Race:
    """It has the methods of ``tuning.Tuning``."""

    def __init__(self, plan: AutoPlan, split: str, fits: Fits) -> None:
        self._plan, self._split, self._fits = plan, split, fits
        self._searches = {cell: Search(cell, split, fits, lambda _: None) for cell in plan.parts}
        self._recorded: dict[tuple[CellPlan, int], Trial] = {}
        """Each entrant's trials, by their number in its own search, as they are numbered in the race."""
        self._n_trials = 0
        self._candidates: list[Candidate] = []
        self._shares: Counter[int] = Counter()
        """By place in the candidates."""
        self.viable: Promise[bool] = Promise()

    @property
    def error(self) -> str:
        return next((search.error for search in self._searches.values() if search.error), "")

    async def choose(self) -> list[Run]:
        plan = self._plan
        ranked = await self._stage(plan.parts, plan.heat_trials)
        self._fits.agenda.fulfil(self.viable, bool(ranked))
        if not ranked:
            return []
        ranked = await self._stage(ranked[:FINALISTS], plan.finalist_trials)
        cells = [cell for place, cell in enumerate(ranked) if place < _CANDIDATES or cell.method.use == _UNTRAINED]
        candidates = await self._fits.agenda.gather(map(self._with_outputs, cells))
        self._candidates = [candidate for candidate in candidates if not candidate.attempt.error]
        if not self._candidates:
            return []
        winner = await self._fuse()
        members = [
            {"use": each.cell.method.use, "params": each.attempt.params, "weight": weight, "value": each.attempt.value}
            for each, weight in self._weighted(self._shares)
        ]
        params = {"weights": self._named(self._shares)}
        return [Run(plan.dataset.name, plan.name, self._split, 0, params, "", winner.number, members=members)]

    async def _stage(self, cells: list[CellPlan], n_trials: int) -> list[CellPlan]:
        """Take these entrants' searches to so many trials. Returns all that have a winner, the best first."""
        budgets = {cell: cell.fitting_trials(self._split, n_trials) for cell in cells}
        await self._fits.agenda.gather(self._searches[cell].run(budget) for cell, budget in budgets.items())
        for cell in cells:
            for trial in self._searches[cell].told:
                if (cell, trial.number) not in self._recorded:
                    self._recorded[cell, trial.number] = self._record(trial, cell.method.use)
        merits = {cell: search.winner[1].merit for cell, search in self._searches.items() if search.winner}
        return sorted(merits, key=merits.__getitem__, reverse=True)

    def _record(self, trial: Trial, use: str) -> Trial:
        numbered = replace(trial, number=self._n_trials, params={"use": use} | trial.params)
        self._n_trials += 1
        self._fits.ledger.add(numbered)
        return numbered

    async def _with_outputs(self, cell: CellPlan) -> Candidate:
        winner = self._searches[cell].winner
        assert winner
        trial, folds = winner[0], range(len(cell.folds[self._split]))
        fits = [cell.validation_fit(self._split, fold, trial.params, keep_outputs=True) for fold in folds]
        return Candidate(
            cell, self._recorded[cell, trial.number], await self._fits.attempt(cell, self._split, trial.params, fits)
        )

    async def _fuse(self) -> Trial:
        """Greedy forward selection on the out-of-fold scores. The best entrant starts with two shares."""
        self._shares = Counter({0: 2})
        winner, best = self._candidates[0].trial, self._candidates[0].attempt
        for _ in range(_ROUNDS):
            grown = [self._shares + Counter([place]) for place in range(len(self._candidates))]
            fusions = [shares for shares in grown if len(shares) > 1]
            attempts = await self._fits.agenda.gather(map(self._try_fusion, fusions))
            before = best
            for shares, attempt in zip(fusions, attempts, strict=True):
                state: Any = "failed" if attempt.error else "complete"
                names = self._plan.dataset.name, self._plan.name, self._split
                trial = self._record(Trial(*names, 0, state, attempt.value, attempt.params, attempt.fits), "fusion")
                if attempt.merit > best.merit:
                    self._shares, winner, best = shares, trial, attempt
            if best is before:
                break
        return winner

    async def _try_fusion(self, shares: Counter[int]) -> Attempt:
        cell, fits = self._candidates[0].cell, []
        for fold in range(len(cell.folds[self._split])):
            made = [(each.attempt.fits[fold], each.attempt.outcomes[fold]) for each, _ in self._weighted(shares)]
            fits.append(cell.validation_fit(self._split, fold, {}, members=self._members(shares, made)))
        return await self._fits.attempt(cell, self._split, {"weights": self._named(shares)}, fits)

    def _weighted(self, shares: Counter[int]) -> list[tuple[Candidate, float]]:
        return [(self._candidates[place], count / shares.total()) for place, count in sorted(shares.items())]

    def _named(self, shares: Counter[int]) -> dict[str, float]:
        return {each.cell.method.use: round(weight, 3) for each, weight in self._weighted(shares)}

    def _members(self, shares: Counter[int], made: list[tuple[str, Outcome]]) -> tuple[Member, ...]:
        return tuple(
            Member(key, Comparison(*outcome.comparison or ()), weight / candidate.spread)
            for (candidate, weight), (key, outcome) in zip(self._weighted(shares), made, strict=True)
        )

    def may_be_deterministic(self, run: Run) -> bool:
        return all(each.cell.method.deterministic(each.setting) for each, _ in self._weighted(self._shares))

    async def test(self, run: Run) -> tuple[str, Outcome]:
        def fit_of(cell: CellPlan, setting: dict[str, Any], **options: Any) -> Fit:
            return cell.test_fit(self._split, run.repeat, setting, "final", **options)

        fits = [fit_of(each.cell, each.setting, keep_outputs=True) for each, _ in self._weighted(self._shares)]
        return await self._fused(fits, fit_of)

    async def refit(self, run: Run, *, if_recorded: bool) -> str | None:
        fits = {each.cell: each.cell.refit(each.setting) for each, _ in self._weighted(self._shares)}
        if if_recorded and not all(self._fits.recorded(cell, fit) for cell, fit in fits.items()):
            return None
        key, _ = await self._fused(list(fits.values()), CellPlan.refit)
        return key

    async def _fused(self, fits: list[Fit], fit_of: Any) -> tuple[str, Outcome]:
        """Make the members' fits, then the one that ``fit_of`` gives for their fusion, unless a member fails."""
        cells = [each.cell for each, _ in self._weighted(self._shares)]
        promises = [self._fits.request(cell, self._split, fit) for cell, fit in zip(cells, fits, strict=True)]
        made = [(fit.key, await promise) for fit, promise in zip(fits, promises, strict=True)]
        for key, outcome in made:
            if outcome.failure:
                return key, outcome
        fusion = fit_of(cells[0], {}, members=self._members(self._shares, made))
        return fusion.key, await self._fits.request(cells[0], self._split, fusion)
