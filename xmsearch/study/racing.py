"""``auto`` in one training set: a heat for every method, more trials for the best, then their combination."""

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from xmsearch.core.dataset import SIDES, Side
from xmsearch.core.measures import CROSS_ENTROPY
from xmsearch.fitting import keeping
from xmsearch.fitting.mixing import best_shares, mistakes
from xmsearch.fitting.request import Fit, Mixing
from xmsearch.study.agenda import Promise
from xmsearch.study.attempt import Attempt
from xmsearch.study.auto import FINALISTS, AutoPlan
from xmsearch.study.candidate import FUSION, MIXTURE, Candidate, Combination, FitOf, Made
from xmsearch.study.cell import CellPlan
from xmsearch.study.fits import Fits
from xmsearch.study.record import Run, Trial
from xmsearch.study.search import Search

_CANDIDATES, _ROUNDS = 3, 3
"""The best methods that may be fused, and how often the fusion may gain a share."""
_WITHOUT_CLASSES = "cca", "cosine"
"""Candidates even when they are behind. They can pick a query's own partner out of its class, as the others cannot."""
_BALANCES = 0.5, 0.0
_MEASURES = "dot", CROSS_ENTROPY
"""The second spreads out the unlikely pairs, which lets a fusion's other members order the likely ones."""


class Race:
    """It has the methods of ``tuning.Tuning``."""

    def __init__(self, plan: AutoPlan, split: str, fits: Fits) -> None:
        self._plan, self._split, self._fits = plan, split, fits
        self._gather = fits.agenda.gather
        self._searches = {cell: Search(cell, split, fits, lambda _: None) for cell in plan.parts}
        self._recorded: dict[tuple[CellPlan, int], Trial] = {}
        """Each entrant's trials, by their number in its own search, as they are numbered in the race."""
        self._n_trials = 0
        self._chosen = Combination(())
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
        classifiers = [cell for cell in plan.classifiers if cell in ranked]
        finalists = [cell for cell in ranked if cell not in classifiers][: FINALISTS - len(classifiers)]
        if plan.searches_classifiers:
            finalists += classifiers
        ranked = await self._stage(finalists, plan.finalist_trials)
        candidates = await self._candidates(ranked, await self._mix(classifiers))
        if not candidates:
            return []
        winner = await self._fuse(candidates)
        members = [
            {"use": each.use, "params": each.attempt.params, "weight": weight, "value": each.attempt.value, **more}
            for each, weight, more in self._chosen.trained()
        ]
        params = {"weights": self._chosen.weights()}
        return [Run(plan.dataset.name, plan.name, self._split, 0, params, "", winner.number, members=members)]

    async def _stage(self, cells: list[CellPlan], n_trials: int) -> list[CellPlan]:
        """Take these entrants' searches to so many trials. Returns all that have a winner, the best first."""
        budgets = {cell: cell.fitting_trials(self._split, n_trials) for cell in cells}
        await self._gather(self._searches[cell].run(budget) for cell, budget in budgets.items())
        for cell in cells:
            for trial in self._searches[cell].told:
                if (cell, trial.number) not in self._recorded:
                    self._recorded[cell, trial.number] = self._record(trial, cell.method.use)
        merits = {cell: search.winner[1].merit for cell, search in self._searches.items() if search.winner}
        return sorted(merits, key=merits.__getitem__, reverse=True)

    async def _candidates(self, ranked: list[CellPlan], mixture: Candidate | None) -> list[Candidate]:
        """What may be fused. The first is the one to start from."""
        mixed = self._plan.classifiers if mixture else []
        best = [cell for cell in ranked if cell not in mixed][:_CANDIDATES]
        cells = [cell for cell in ranked if cell in (ranked[0], *best) or cell.method.use in _WITHOUT_CLASSES]
        winners = [winner for winner in await self._gather(map(self._winner, cells)) if not winner.attempt.error]
        if not mixture:
            return winners
        # The best of many scores is partly luck, so a single method leads only on evidence.
        if winners and self._beats(winners[0], mixture):
            return [*winners, mixture]
        return [mixture, *(winner for winner in winners if winner.cell not in mixed)]

    async def _winner(self, cell: CellPlan) -> Candidate:
        winner = self._searches[cell].winner
        assert winner
        return Candidate(cell, self._recorded[cell, winner[0].number], await self._with_outputs(cell, winner[0].params))

    async def _mix(self, classifiers: list[CellPlan]) -> Candidate | None:
        """The best mixture of these classifiers' portfolios, if there is one."""
        settings = [(cell, params) for cell in classifiers for params in self._classifier_settings(cell)]
        attempts = await self._gather(self._with_outputs(cell, params) for cell, params in settings)
        tried = [
            self._candidate(cell, each, cell.method.use) for (cell, _), each in zip(settings, attempts, strict=True)
        ]
        tried = [candidate for candidate in tried if not candidate.attempt.error]
        if not tried:
            return None
        shares = best_shares({side: np.array([self._mistakes(each, side) for each in tried]) for side in SIDES})
        parts = tuple((tried[place], (x + y) / 2) for place, (x, y) in shares.items())
        mixings = [Mixing(tuple(shares.values()), balance, measure) for measure in _MEASURES for balance in _BALANCES]
        mixtures = await self._try([Combination(parts, mixing) for mixing in mixings])
        return max(mixtures, key=lambda mixture: mixture.attempt.merit, default=None)

    def _classifier_settings(self, cell: CellPlan) -> list[dict[str, Any]]:
        """Its first setting with each pair of encoders, and the others with the best pair."""
        space, winner = cell.spaces[self._split], self._searches[cell].winner
        assert winner
        best_pair = {name: winner[0].params[name] for name in space.encoders[0]}
        given = [space.starts[0] | pair for pair in space.encoders]
        given += [start | best_pair for start in space.starts[1 : self._plan.finalist_trials]]
        if self._plan.searches_classifiers:
            given.append(winner[0].params)
        settings = []
        for start in given:
            # With the rest at their defaults, the embeddings are the probabilities themselves.
            complete = space.complete(start, space.default_of)
            setting = {name: value for name, value in complete.items() if name not in cell.method.adjustable}
            if setting not in settings:
                settings.append(setting)
        return settings

    def _mistakes(self, classifier: Candidate, side: Side) -> np.ndarray:
        cell, ledger = classifier.cell, self._fits.ledger
        folds = zip(cell.folds[self._split], classifier.attempt.fits, strict=True)
        return np.concatenate(
            [mistakes(cell.partition.materials[rows], keeping.unpack(ledger.outputs(fit)), side) for rows, fit in folds]
        )

    async def _fuse(self, candidates: list[Candidate]) -> Trial:
        """Greedy forward selection on the out-of-fold scores. The first candidate starts with two shares."""

        def fusion(shares: Counter[int]) -> Combination:
            return Combination(tuple((candidates[place], n / shares.total()) for place, n in sorted(shares.items())))

        shares, best = Counter({0: 2}), candidates[0]
        for _ in range(_ROUNDS):
            grown = [shares + Counter([place]) for place in range(len(candidates))]
            grown = [each for each in grown if len(each) > 1]
            fusions = await self._try(list(map(fusion, grown)))
            leader = max(fusions, key=lambda each: each.attempt.merit, default=best)
            if leader.attempt.merit <= best.attempt.merit:
                break
            shares, best = next(each for each in grown if fusion(each) == leader.combination), leader
        self._chosen = best.combination or fusion(shares)
        return best.trial

    def _beats(self, candidate: Candidate, other: Candidate) -> bool:
        plan = self._plan
        return candidate.attempt.beats(other.attempt, plan.study.search.evidence, plan.partition.rounds(self._split))

    async def _with_outputs(self, cell: CellPlan, params: dict[str, Any]) -> Attempt:
        fits = [self._fold_fit(fold, cell, params, keep_outputs=True) for fold in range(len(cell.folds[self._split]))]
        return await self._fits.attempt(cell, self._split, params, fits)

    async def _try(self, combinations: list[Combination]) -> list[Candidate]:
        """Each is a trial. Returns those that did not fail."""
        attempts = await self._gather(map(self._validate, combinations))
        tried = [
            self._candidate(each.cell, attempt, MIXTURE if each.mixing else FUSION, each)
            for each, attempt in zip(combinations, attempts, strict=True)
        ]
        return [candidate for candidate in tried if not candidate.attempt.error]

    async def _validate(self, combination: Combination) -> Attempt:
        cell, mixing, fits = combination.cell, combination.mixing, []
        for fold in range(len(cell.folds[self._split])):
            made = [part.made(fold) for part, _ in combination.parts]
            fits.append(combination.fit(partial(self._fold_fit, fold), made, keep_outputs=bool(mixing)))
        params: dict[str, Any] = {"weights": combination.weights()}
        if mixing:
            params |= {"balance": mixing.balance, "measure": mixing.measure}
        return await self._fits.attempt(cell, self._split, params, fits)

    def _fold_fit(self, fold: int, cell: CellPlan, params: dict[str, Any], **options: Any) -> Fit:
        return cell.validation_fit(self._split, fold, params, **options)

    def _candidate(
        self, cell: CellPlan, attempt: Attempt, use: str, combination: Combination | None = None
    ) -> Candidate:
        """Record an attempt as the next trial."""
        state: Any = "failed" if attempt.error else "complete"
        names = self._plan.dataset.name, self._plan.name, self._split
        trial = self._record(Trial(*names, 0, state, attempt.value, attempt.params, attempt.fits), use)
        self._fits.note_trial(cell, trial)
        return Candidate(cell, trial, attempt, combination)

    def _record(self, trial: Trial, use: str) -> Trial:
        numbered = replace(trial, number=self._n_trials, params={"use": use} | trial.params)
        self._n_trials += 1
        self._fits.ledger.add(numbered)
        return numbered

    def may_be_deterministic(self, run: Run) -> bool:
        return all(each.cell.method.deterministic(each.setting) for each, _, _ in self._chosen.trained())

    async def test(self, run: Run) -> Made:
        def fit_of(cell: CellPlan, setting: dict[str, Any], **options: Any) -> Fit:
            return cell.test_fit(self._split, run.repeat, setting, "final", **options)

        return await self._make(self._chosen, fit_of, {"keep_outputs": True})

    async def refit(self, run: Run, *, if_recorded: bool) -> str | None:
        trainings = ((each.cell, each.cell.refit(each.setting)) for each, _, _ in self._chosen.trained())
        if if_recorded and not all(self._fits.recorded(cell, fit) for cell, fit in trainings):
            return None
        key, _ = await self._make(self._chosen, CellPlan.refit, {})
        return key

    async def _make(self, combination: Combination, fit_of: FitOf, of_parts: dict[str, Any], **options: Any) -> Made:
        """Make the parts' fits, with the options ``of_parts``, and then combine them, unless one fails."""

        async def make_part(part: Candidate) -> Made:
            if part.combination:
                return await self._make(part.combination, fit_of, of_parts, **of_parts)
            fit = fit_of(part.cell, part.setting, **of_parts)
            return fit.key, await self._fits.request(part.cell, self._split, fit)

        made = await self._gather(make_part(part) for part, _ in combination.parts)
        for key, outcome in made:
            if outcome.failure:
                return key, outcome
        fit = combination.fit(fit_of, made, **options)
        return fit.key, await self._fits.request(combination.cell, self._split, fit)
