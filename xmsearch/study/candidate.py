"""What ``auto`` may end with: a method with a setting, or a mixture or fusion of such candidates."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

from xmsearch.evaluation.outputs import Comparison
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit, Member, Mixing
from xmsearch.study.attempt import Attempt
from xmsearch.study.cell import CellPlan
from xmsearch.study.record import Trial

MIXTURE, FUSION = "mixture", "fusion"
Made = tuple[str, Outcome]
"""A fit's key and outcome."""
FitOf = Callable[..., Fit]
"""Takes a cell, a setting and options of ``Fit``."""


class Combination(NamedTuple):
    """Candidates with weights that sum to 1. With ``mixing`` their probabilities are mixed, or else their scores."""

    parts: tuple[tuple["Candidate", float], ...]
    mixing: Mixing | None = None

    @property
    def cell(self) -> CellPlan:
        return self.parts[0][0].cell

    def weights(self) -> dict[str, float]:
        """By method."""
        weights: dict[str, float] = {}
        for part, weight in self.parts:
            weights[part.use] = weights.get(part.use, 0) + weight
        return {use: round(weight, 3) for use, weight in weights.items()}

    def trained(self) -> Iterator[tuple["Candidate", float, dict[str, Any]]]:
        """The methods inside, each with its share of the whole and, in a mixture, how it is mixed."""
        for place, (part, weight) in enumerate(self.parts):
            if part.combination:
                yield from ((each, weight * share, more) for each, share, more in part.combination.trained())
            elif self.mixing:
                mixture = {"balance": self.mixing.balance, "measure": self.mixing.measure}
                yield part, weight, {"shares": self.mixing.shares[place], "mixture": mixture}
            else:
                yield part, weight, {}

    def fit(self, fit_of: FitOf, made: list[Made], **options: Any) -> Fit:
        """The fit that combines these fits of its parts. A part's scores count in units of their spread."""
        members = tuple(
            Member(key, Comparison(*outcome.comparison), weight / part.spread)
            for (part, weight), (key, outcome) in zip(self.parts, made, strict=True)
        )
        return fit_of(self.cell, {}, members=members, mixing=self.mixing, **options)


@dataclass(frozen=True)
class Candidate:
    """Its out-of-fold outputs are in the ledger."""

    cell: CellPlan
    trial: Trial
    attempt: Attempt
    combination: Combination | None = None
    """None for a single method."""

    @property
    def use(self) -> str:
        return self.trial.params["use"]

    @property
    def setting(self) -> dict[str, Any]:
        return self.cell.method.fixed | self.attempt.params

    @property
    def spread(self) -> float:
        return fmean(outcome.spread for outcome in self.attempt.outcomes) or 1.0

    def made(self, fold: int) -> Made:
        return self.attempt.fits[fold], self.attempt.outcomes[fold]
