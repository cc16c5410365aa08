"""Answers requests for fits: from the ledger, from a request already under way, or from the workers."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

from xmsearch.evaluation.outputs import Comparison
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit, Kept
from xmsearch.study.agenda import Agenda, Promise
from xmsearch.study.attempt import Attempt
from xmsearch.study.auto import AutoPlan
from xmsearch.study.cell import CellPlan
from xmsearch.study.ledger import LedgerWriter
from xmsearch.study.record import Trial
from xmsearch.study.tally import Tally
from xmsearch.usercode.watching import unchanged


class Request(NamedTuple):
    cell: CellPlan
    split: str
    fit: Fit


class Fits:
    def __init__(self, cells: Sequence[CellPlan | AutoPlan], ledger: LedgerWriter) -> None:
        self.agenda, self.ledger = Agenda(), ledger
        self.tallies = {(cell.dataset.name, cell.name): Tally(cell.count_fits()) for cell in cells}
        self.unsaved: dict[str, str] = {}
        """By method, why its models cannot be saved."""
        self.proposing_seconds = 0.0
        self._unsent: list[Request] = []
        self._awaited: dict[str, tuple[Promise[Outcome], list[CellPlan]]] = {}
        self._training: dict[str, list[Request]] = {}
        """For each training under way, the other fits that wait to share it."""

    def tally(self, cell: CellPlan | AutoPlan) -> Tally:
        return self.tallies[cell.dataset.name, cell.name]

    def recorded(self, cell: CellPlan, fit: Fit) -> Outcome | None:
        """The ledger's outcome, unless a file that the method read has changed, or one that the fit left is gone."""
        outcome = self.ledger.outcome(fit.key)
        if outcome is None or not unchanged(outcome.opened, cell.job.code):
            return None
        if (fit.save_model or fit.keep_outputs) and not self.ledger.is_whole(fit.key, outcome.source):
            return None
        return outcome

    def request(self, cell: CellPlan, split: str, fit: Fit) -> Promise[Outcome]:
        self.tally(cell).asked += 1
        if fit.key in self._awaited:
            promise, askers = self._awaited[fit.key]
            askers.append(cell)
            return promise
        promise = Promise()
        if outcome := self.recorded(cell, fit):
            self._settle(promise, [cell], outcome)
            return promise
        self._awaited[fit.key] = promise, [cell]
        if fit.training_key in self._training:
            self._training[fit.training_key].append(Request(cell, split, fit))
        else:
            self._training[fit.training_key] = []
            self._unsent.append(Request(cell, split, fit))
        return promise

    async def attempt(self, cell: CellPlan, split: str, params: dict[str, Any], fits: list[Fit]) -> Attempt:
        """Make a setting's validation fits side by side."""
        promises = [self.request(cell, split, fit) for fit in fits]
        return Attempt(params, [fit.key for fit in fits], [await each for each in promises], cell.validation_metrics)

    def take_unsent(self) -> list[Request]:
        """The fits that workers must make, each with what the ledger has kept for it."""
        requests, self._unsent = self._unsent, []
        return [request._replace(fit=self._with_kept(request.cell, request.fit)) for request in requests]

    def _with_kept(self, cell: CellPlan, fit: Fit) -> Fit:
        if fit.members:
            return replace(fit, kept=tuple(self._kept(member.fit, fit) for member in fit.members))
        source = self.ledger.training(fit.training_key)
        earlier = self.ledger.outcome(source) if source else None
        if not (source and earlier and unchanged(earlier.opened, cell.job.code)):
            return fit
        kept = self._kept(source, fit)
        if not kept.outputs:
            return fit
        comparison = Comparison(fit.comparison.measure or earlier.comparison[0], fit.comparison.hubness)
        return replace(fit, kept=(kept,), comparison=comparison)

    def _kept(self, source: str, fit: Fit) -> Kept:
        return Kept(self.ledger.outputs(source), self.ledger.model(source) if fit.save_model else {})

    def deliver(self, fit: Fit, outcome: Outcome) -> None:
        promise, askers = self._awaited.pop(fit.key)
        if not outcome.source:
            self.tally(askers[0]).fitted += 1
            self.tally(askers[0]).seconds += outcome.total_seconds
        outcome = self._with_training(fit, outcome)
        self.ledger.add_fit(fit.key, fit.training_key, outcome)
        self._unsent += self._training.pop(fit.training_key, [])
        self._settle(promise, askers, replace(outcome, model=None, outputs=None))

    def _with_training(self, fit: Fit, outcome: Outcome) -> Outcome:
        """A fit that trained nothing takes its times, traces and randomness from those that did."""
        if fit.members:
            trained = list(self.ledger.outcomes(member.fit for member in fit.members).values())
            seconds = {phase: sum(each.seconds.get(phase, 0) for each in trained) for phase in trained[0].seconds}
            return replace(outcome, seconds=seconds, deterministic=all(each.deterministic for each in trained))
        if not outcome.source:
            return outcome
        source = self.ledger.training(fit.training_key) or ""
        earlier = self.ledger.outcomes([source])[source]
        inherited = {name: getattr(earlier, name) for name in ("traces", "seconds", "deterministic", "output")}
        return replace(outcome, source=source, opened=earlier.opened | outcome.opened, **inherited)

    def _settle(self, promise: Promise[Outcome], askers: list[CellPlan], outcome: Outcome) -> None:
        for cell in askers:
            self.tally(cell).settled += 1
            self.tally(cell).failed += bool(outcome.failure)
            if outcome.model_error:
                self.unsaved.setdefault(cell.name, outcome.model_error)
        self.agenda.fulfil(promise, outcome)

    def note_trial(self, cell: CellPlan, trial: Trial) -> None:
        tally = self.tally(cell)
        if trial.state == "complete":
            tally.best = max(
                (value for value in (tally.best, trial.value) if value is not None), key=cell.objective.merit
            )

    @contextmanager
    def proposing(self) -> Iterator[None]:
        """Count the time inside towards the driver's own."""
        started = time.perf_counter()
        yield
        self.proposing_seconds += time.perf_counter() - started
