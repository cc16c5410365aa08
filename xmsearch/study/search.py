"""The search inside one training set.

Trial n is proposed from trials up to n − window, and pruned by the first folds of those before it. The trials are
therefore the same whatever the number of workers, the order in which fits end, or where a run was interrupted.
"""

import bisect
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from statistics import median_low
from typing import Any

from xmsearch.core.hashing import digest
from xmsearch.fitting.request import Fit
from xmsearch.study.agenda import Promise
from xmsearch.study.attempt import Attempt
from xmsearch.study.cell import CellPlan
from xmsearch.study.fits import Fits
from xmsearch.study.proposing import Proposer
from xmsearch.study.record import Trial

GIVE_UP_AFTER = 10
_GO_ON = 4
"""One trial in this many goes on from the first fold to the others."""
_LEAST_CURVES, _WARM_UP = 2, 3
"""No trial is pruned by step before this many have ended, nor within this many of its own steps."""
_NO_FLOOR = -1e300


class Search:
    def __init__(self, cell: CellPlan, split: str, fits: Fits, record: Callable[[Trial], None]) -> None:
        self._cell, self._split, self._fits, self._record = cell, split, fits, record
        self._space = cell.spaces[split]
        self._proposer = Proposer(cell, split)
        self._history = cell.search_key(split)
        self._first_folds: list[Promise[Attempt]] = []
        self._first_merits: list[tuple[float, ...]] = []
        """Sorted."""
        self._best_so_far: list[list[float]] = []
        """For each told trial of a method that learns in steps, its first fold's best merit up to each scored step."""
        self._start: Attempt | None = None
        self.told: list[Trial] = []
        self.winner: tuple[Trial, Attempt] | None = None
        self.error = ""
        """Why the first failed trial failed."""
        self.viable: Promise[bool] = Promise()
        """Whether any trial succeeds. It is known as soon as one does."""

    async def run(self, n_trials: int) -> None:
        """Go on until there have been so many trials."""
        running: deque[Promise[tuple[Trial, Attempt]]] = deque()
        for number in range(len(self.told), n_trials):
            if len(running) == self._cell.study.search.window:
                self._learn(*await running.popleft())
            if len(self.told) >= GIVE_UP_AFTER and not self.winner:
                break
            params = self._propose(number, await self._best_encoders(number))
            self._first_folds.append(Promise())
            running.append(
                self._fits.agenda.start(self._trial(number, params, self._floor(), self._is_certain(number)))
            )
        while running:
            self._learn(*await running.popleft())
        self._fits.agenda.fulfil(self.viable, False)

    async def _best_encoders(self, number: int) -> dict[str, Any]:
        count = self._proposer.n_encoder_trials
        if count == 1 or number < count:
            return self._space.encoders[0]
        merits = [(await promise).merit for promise in self._first_folds[:count]]
        return self._space.encoders[merits.index(max(merits))]

    def _propose(self, number: int, encoders: dict[str, Any]) -> dict[str, Any]:
        key = digest(self._history, number, encoders)
        params = self._fits.ledger.proposal(key)
        if params is None:
            with self._fits.proposing():
                params = self._proposer.propose(number, self.told, encoders)
            self._fits.ledger.add_proposal(key, params)
        return {name: self._original(name, value) for name, value in params.items()}

    def _original(self, name: str, stored: Any) -> Any:
        """The choice or default that the ledger's JSON turned into this list, since it may have been a tuple."""
        if not isinstance(stored, list):
            return stored
        known = [*self._space.dimensions[name].values(), self._cell.method.defaults.get(name)]
        return next((value for value in known if digest(value) == digest(stored)), stored)

    def _is_certain(self, number: int) -> bool:
        """Whether a trial runs on every fold. The start does, and so does any while those before it have failed."""
        return not number or not self._cell.halves(self._split) or (bool(self.told) and not self.winner)

    def _floor(self) -> tuple[float, ...]:
        """The median rule by step: a trial stops when its best so far is behind that of half of the others."""
        curves = self._best_so_far
        if len(curves) < _LEAST_CURVES or not self._cell.halves(self._split):
            return ()
        places = range(_WARM_UP, max(map(len, curves)))
        medians = [median_low(curve[min(place, len(curve) - 1)] for curve in curves) for place in places]
        return (*[_NO_FLOOR] * _WARM_UP, *medians)

    async def _trial(
        self, number: int, params: dict[str, Any], floor: tuple[float, ...], certain: bool
    ) -> tuple[Trial, Attempt]:
        cell, split = self._cell, self._split
        n_folds = len(cell.folds[split])
        refined = self._space.refines_start or number >= self._proposer.n_encoder_trials
        tries = self._space.tries(params) if refined else {}
        first_fit = cell.first_fold_fit(split, params, tries, floor, check_saving=not number)
        first = self._request(first_fit)
        others = self._other_folds(params) if certain and not tries else None

        outcome = await first
        chosen = {name: self._original(name, value) for name, value in outcome.chosen.items()}
        attempt = Attempt(params | chosen, [first_fit.key], [outcome], cell.validation_metrics)
        promising = await self._among_the_best(number, attempt)
        if others is None and not (attempt.error or outcome.pruned) and (certain or promising):
            others = self._other_folds(attempt.params)
        if others:
            keys, outcomes = [key for key, _ in others], [await promise for _, promise in others]
            attempt = replace(attempt, fits=attempt.fits + keys, outcomes=attempt.outcomes + outcomes)

        whole = len(attempt.fits) == n_folds and not outcome.pruned
        state: Any = "failed" if attempt.error else "complete" if whole else "pruned"
        names = cell.dataset.name, cell.name, split
        trial = Trial(*names, number, state, attempt.value, attempt.params, attempt.fits, attempt.step)
        self._record(trial)
        self._fits.note_trial(cell, trial)
        if state == "complete":
            self._fits.agenda.fulfil(self.viable, True)
        return trial, attempt

    def _request(self, fit: Fit) -> Promise:
        return self._fits.request(self._cell, self._split, fit)

    def _other_folds(self, params: dict[str, Any]) -> list[tuple[str, Promise]]:
        folds = range(1, len(self._cell.folds[self._split]))
        fits = [self._cell.validation_fit(self._split, fold, params) for fold in folds]
        return [(fit.key, self._request(fit)) for fit in fits]

    async def _among_the_best(self, number: int, attempt: Attempt) -> bool:
        """Successive halving: whether the first fold's score is in the best quarter of those so far."""
        if number:
            await self._first_folds[number - 1]
        bisect.insort(self._first_merits, attempt.merit)
        self._fits.agenda.fulfil(self._first_folds[number], attempt)
        n_better = len(self._first_merits) - bisect.bisect_right(self._first_merits, attempt.merit)
        return n_better < max(1, len(self._first_merits) // _GO_ON)

    def _learn(self, trial: Trial, attempt: Attempt) -> None:
        self.told.append(trial)
        self._history = digest(self._history, trial.state, trial.value, trial.params)
        self.error = self.error or attempt.error
        if attempt.curve:
            merits = map(self._cell.objective.merit, attempt.outcomes[0].curve["values"])
            self._best_so_far.append(list(accumulate(merits, max)))
        if trial.state != "complete":
            return
        if not trial.number:
            self._start = attempt
        if self.winner is None or (attempt.merit > self.winner[1].merit and self._beats_the_start(attempt)):
            self.winner = trial, attempt

    def _beats_the_start(self, attempt: Attempt) -> bool:
        confidence, rounds = self._cell.study.search.evidence, self._cell.partition.rounds(self._split)
        return self._start is None or attempt.beats(self._start, confidence, rounds)
