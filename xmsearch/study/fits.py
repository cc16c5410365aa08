"""Answers requests for fits: from the ledger, from a request already under way, or from the workers."""

from dataclasses import dataclass, replace

from xmsearch.fitting.fit import Fit
from xmsearch.fitting.outcome import Outcome
from xmsearch.study.agenda import Agenda, Promise
from xmsearch.study.ledger import LedgerWriter
from xmsearch.study.plan import CellPlan


@dataclass
class Tally:
    """How far one data set × method has come, counted in fits."""

    planned: int
    """It shrinks as trials are pruned."""
    settled: int = 0
    fitted: int = 0
    """Of those settled, the ones that the ledger did not have."""
    failed: int = 0
    seconds: float = 0.0
    best: float | None = None
    """The best validation score so far, over all splits."""


class Fits:
    def __init__(self, cells: list[CellPlan], ledger: LedgerWriter) -> None:
        self.agenda, self.ledger = Agenda(), ledger
        self.tallies = {cell: Tally(sum(cell.count_fits())) for cell in cells}
        self.unsent: list[tuple[CellPlan, str, Fit]] = []
        self._awaited: dict[str, tuple[Promise[Outcome], list[CellPlan]]] = {}

    def request(self, cell: CellPlan, split: str, fit: Fit) -> Promise[Outcome]:
        if fit.key in self._awaited:
            promise, askers = self._awaited[fit.key]
            askers.append(cell)
            return promise
        promise = Promise()
        if outcome := self.ledger.outcome(fit.key):
            self._settle(promise, [cell], outcome)
        else:
            self._awaited[fit.key] = promise, [cell]
            self.unsent.append((cell, split, fit))
        return promise

    def deliver(self, fit: Fit, outcome: Outcome) -> None:
        self.ledger.add_fit(fit.key, outcome)
        promise, askers = self._awaited.pop(fit.key)
        self.tallies[askers[0]].fitted += 1
        self.tallies[askers[0]].seconds += outcome.total_seconds
        self._settle(promise, askers, replace(outcome, model=None))

    def _settle(self, promise: Promise[Outcome], askers: list[CellPlan], outcome: Outcome) -> None:
        for cell in askers:
            self.tallies[cell].settled += 1
            self.tallies[cell].failed += bool(outcome.failure)
        self.agenda.keep(promise, outcome)
