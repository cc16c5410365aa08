"""The search inside one training set.

Trial n is proposed, and pruned, from trials up to n − window alone. The trials are therefore the same whatever the
number of workers, the order in which fits end, or where a run was interrupted.
"""

import bisect
from collections import deque
from functools import cached_property
from statistics import fmean
from typing import Any

from xmsearch.core.hashing import digest
from xmsearch.fitting.outcome import Outcome
from xmsearch.study.agenda import Promise
from xmsearch.study.fits import Fits
from xmsearch.study.plan import CellPlan
from xmsearch.study.record import Trial
from xmsearch.study.sampling import Sampler

GIVE_UP_AFTER = 10
_PRUNE_AFTER = 4  # complete trials


class Search:
    def __init__(self, cell: CellPlan, split: str, fits: Fits) -> None:
        self._cell, self._split, self._fits = cell, split, fits
        self._told: list[Trial] = []
        self._history = cell.search_key(split)
        self._running_means: list[list[float]] = [[] for _ in cell.folds[split][1:]]
        """For each fold but the last, the complete trials' means up to it, sorted."""
        self._best: tuple[float, ...] = ()
        self.winner: Trial | None = None
        self.error = ""
        """Why the first failed trial failed."""
        self.viable: Promise[bool] = Promise()
        """Whether any trial succeeds. It is known as soon as one does."""

    async def run(self) -> None:
        cell, agenda = self._cell, self._fits.agenda
        running: deque[Promise[tuple[Trial, list[Outcome]]]] = deque()
        for number in range(cell.n_trials[self._split]):
            if len(running) == cell.study.search.window:
                self._learn(*await running.popleft())
            if len(self._told) >= GIVE_UP_AFTER and not self.winner:
                break
            running.append(agenda.start(self._trial(number, self._propose(number), self._thresholds())))
        while running:
            self._learn(*await running.popleft())
        self._fits.tallies[cell].planned -= (cell.n_trials[self._split] - len(self._told)) * len(
            cell.folds[self._split]
        )
        agenda.keep(self.viable, False)
        vars(self).pop("_sampler", None)

    @cached_property
    def _sampler(self) -> Sampler:
        cell, split = self._cell, self._split
        context, seed = cell.method.defaults | cell.method.fixed, cell.seed(split, "search")
        return Sampler(cell.study.search.sampler, cell.spaces[split], context, cell.first_trial(split), seed)

    def _propose(self, number: int) -> dict[str, Any]:
        key = digest(self._history, number)
        params = self._fits.ledger.proposal(key)
        if params is None:
            params = self._sampler.propose(number, self._told)
            self._fits.ledger.add_proposal(key, params)
        return {
            name: self._original(name, value) if isinstance(value, list) else value for name, value in params.items()
        }

    def _original(self, name: str, stored: list[Any]) -> Any:
        """The choice or default that the ledger's JSON turned into this list, since it may have been a tuple."""
        known = [*self._cell.spaces[self._split][name].values(), self._cell.method.defaults.get(name)]
        return next((value for value in known if digest(value) == digest(stored)), stored)

    def _thresholds(self) -> list[float]:
        """The median rule: after each fold, a trial goes on unless it is behind half of the complete ones."""
        if not self._cell.study.search.prune:
            return []
        return [means[(len(means) - 1) // 2] for means in self._running_means if len(means) >= _PRUNE_AFTER]

    async def _trial(self, number: int, params: dict[str, Any], thresholds: list[float]) -> tuple[Trial, list[Outcome]]:
        cell, split = self._cell, self._split
        fits = cell.validation_fits(split, params)
        # With nothing to prune by, the folds can run side by side.
        asked = [] if thresholds else [self._fits.request(cell, split, fit) for fit in fits]
        outcomes = [await promise for promise in asked]
        while len(outcomes) < len(fits) and (not outcomes or self._promising(outcomes, thresholds)):
            outcomes.append(await self._fits.request(cell, split, fits[len(outcomes)]))
        failed = any(outcome.failure for outcome in outcomes)
        state: Any = "failed" if failed else "complete" if len(outcomes) == len(fits) else "pruned"
        value = None if failed else self._scores(outcomes)[0]
        keys = [fit.key for fit in fits[: len(outcomes)]]
        trial = Trial(cell.dataset.name, cell.method.name, split, number, state, value, params, keys)
        self._fits.ledger.add(trial)
        tally = self._fits.tallies[cell]
        tally.planned -= len(fits) - len(outcomes)
        if value is not None and state == "complete":
            tally.best = max(value, tally.best or value)
            self._fits.agenda.keep(self.viable, True)
        return trial, outcomes

    def _promising(self, outcomes: list[Outcome], thresholds: list[float]) -> bool:
        return not outcomes[-1].failure and self._scores(outcomes)[0] >= thresholds[len(outcomes) - 1]

    def _scores(self, outcomes: list[Outcome]) -> tuple[float, ...]:
        """The objective's mean over these folds, then that of the metric that breaks its ties."""
        metrics = self._cell.validation_metrics
        return tuple(fmean(outcome.scores["average"][metric] for outcome in outcomes) for metric in metrics)

    def _learn(self, trial: Trial, outcomes: list[Outcome]) -> None:
        self._told.append(trial)
        self._history = digest(self._history, trial.state, trial.value)
        self.error = self.error or next((outcome.error for outcome in outcomes if outcome.failure), "")
        if trial.state == "complete":
            for fold, means in enumerate(self._running_means):
                bisect.insort(means, self._scores(outcomes[: fold + 1])[0])
            scores = tuple(round(score, 12) for score in self._scores(outcomes))
            if scores > self._best:
                self._best, self.winner = scores, trial
