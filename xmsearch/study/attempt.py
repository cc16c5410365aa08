"""What a trial's folds say: its score, its best step, and whether it beats another beyond noise."""

import bisect
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from xmsearch.evaluation.names import Metric
from xmsearch.fitting.outcome import Outcome


@dataclass(frozen=True)
class Attempt:
    """A setting, with its validation fits so far."""

    params: dict[str, Any]
    fits: list[str]
    outcomes: list[Outcome]
    metrics: tuple[Metric, ...]
    """The objective, then the metric that breaks its ties, if there is one."""

    @property
    def error(self) -> str:
        return next((outcome.error or outcome.failure for outcome in self.outcomes if outcome.failure), "")

    @cached_property
    def curve(self) -> dict[str, list[float]]:
        """The objective's mean over the folds, by step. A fold that stopped early stays at its last score."""
        if self.error or not self.outcomes[0].curve:
            return {}
        steps = sorted({step for each in self.outcomes for step in each.curve["steps"]})
        values = [fmean(each.curve["values"][_place(each, step)] for each in self.outcomes) for step in steps]
        return {"steps": steps, "values": values}

    @cached_property
    def step(self) -> int | None:
        """The curve's best. Of equals, the earliest."""
        if not self.curve:
            return None
        return int(self.curve["steps"][np.argmax(self.metrics[0].merit(np.array(self.curve["values"])))])

    @cached_property
    def value(self) -> float | None:
        """The objective's mean over the folds."""
        if self.error:
            return None
        if self.step:
            return self.curve["values"][self.curve["steps"].index(self.step)]
        return self._mean(self.metrics[0])

    @cached_property
    def merit(self) -> tuple[float, ...]:
        """What attempts are ordered by, the best last."""
        if self.error:
            return (-np.inf,)
        objective, *tie_breaks = self.metrics
        merits = [objective.merit(self.value), *(metric.merit(self._mean(metric)) for metric in tie_breaks)]
        return tuple(round(merit, 12) for merit in merits)

    def beats(self, other: "Attempt", confidence: float, rounds: int = 1) -> bool:
        """A one-sided paired t-test, over blocks of validation queries that share no item.

        The gain may show in the objective or in its smooth tie-break: rank-1 near 100% could never show one.
        Where the folds were drawn in several ``rounds``, a query is in that many blocks, and they count as one.
        """
        gains = (metric.merit(self._blocks(at) - other._blocks(at)) for at, metric in enumerate(self.metrics))
        return self.merit > other.merit and any(_beyond_noise(each, confidence, rounds) for each in gains)

    def _mean(self, metric: Metric) -> float:
        return fmean(outcome.scores["average"][metric.name] for outcome in self.outcomes)

    def _blocks(self, metric: int) -> np.ndarray:
        at_step = (each.blocks[_place(each, self.step) if self.step else 0] for each in self.outcomes)
        return np.concatenate([by_metric[metric] for by_metric in at_step])


def _beyond_noise(gains: np.ndarray, confidence: float, rounds: int) -> bool:
    n_independent = len(gains) / rounds
    if confidence <= 0.5 or n_independent < 2:
        return True
    from scipy.special import stdtrit

    error = gains.std(ddof=1) / np.sqrt(n_independent)
    return bool(gains.mean() > stdtrit(n_independent - 1, confidence) * error)


def _place(outcome: Outcome, step: float) -> int:
    """The place, in a fold's curve, of its latest score up to this step."""
    return bisect.bisect_right(outcome.curve["steps"], step) - 1
