"""Whether a method is below the best by more than the luck of the test set, the splits and the seeds."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xmsearch.reports import clusters
from xmsearch.reports.repeats import Score, Series, has_fixed_test
from xmsearch.reports.t_tests import LEVEL, ROUNDING, Differences, corrected_resampled, holm, paired_over_clusters

ENOUGH_FREEDOM = 4
"""With less, a test misses even large differences: at 2 degrees of freedom t must pass 4.3."""


@dataclass(frozen=True)
class Margin:
    """How far one method is ahead of another, whichever way round the metric is."""

    value: float
    low: float
    high: float
    """The confidence interval. NaN if there is none."""


class Standings:
    """The order of methods that were scored on the same test rows, and the tests between them."""

    def __init__(self, methods: Mapping[str, Series], score: Score) -> None:
        self.methods = {label: series for label, series in methods.items() if series.has(score)}
        self.score = score
        self.unscored = [label for label in methods if label not in self.methods]
        self._merit = {label: each.sign(score[1]) * each.score(score)[0] for label, each in self.methods.items()}
        self.ranked = sorted(self.methods, key=lambda label: -self._merit[label])
        self._places = {label: place for place, label in enumerate(self.methods)}
        self.fixed = all(has_fixed_test(info) for series in self.methods.values() for info in series.infos)

    @cached_property
    def best(self) -> list[str]:
        """Several if they tie, and none if there is nothing to compare with."""
        if len(self.methods) < 2:
            return []
        return [label for label, merit in self._merit.items() if merit >= self._merit[self.ranked[0]] - ROUNDING]

    @cached_property
    def p(self) -> dict[str, float]:
        """Holm-adjusted and two-sided, against the best. A method that could not be tested is missing.

        The best is picked by the same scores that are then tested, so Holm's family is all pairs, not the best's alone.
        """
        if not self.best:
            return {}
        pairs = np.triu_indices(len(self.methods), 1)
        adjusted = np.zeros((len(self.methods), len(self.methods)))
        adjusted[pairs] = holm(self._differences.p()[pairs])
        against = zip(self.methods, (adjusted + adjusted.T)[self._places[self.ranked[0]]].tolist(), strict=True)
        return {label: p for label, p in against if label not in self.best and not math.isnan(p)}

    @property
    def worse(self) -> list[str]:
        return [label for label, p in self.p.items() if p < LEVEL]

    @property
    def untested(self) -> list[str]:
        return [label for label in self.methods if self.best and label not in self.best and label not in self.p]

    def p_against(self, reference: str) -> dict[str, float]:
        """For a method that was named beforehand, so that Holm's family is its pairs alone."""
        others = [label for label in self.methods if label != reference]
        if not others:
            return {}
        raw = self._differences.p()[self._places[reference], [self._places[label] for label in others]]
        return {label: p for label, p in zip(others, holm(raw).tolist(), strict=True) if not math.isnan(p)}

    def margin(self, first: str, second: str) -> Margin:
        """Where failures leave the two with different splits, it is the margin on those that they share."""
        pair = self._places[first], self._places[second]
        value = self.methods[first].sign(self.score[1]) * float(self._differences.mean[pair])
        if math.isnan(value):
            value = self._merit[first] - self._merit[second]
        half = self._differences.half_width(*pair)
        return Margin(value, value - half, value + half)

    def lacks_evidence(self, label: str) -> bool:
        """Whether there are too few repeats or clusters to tell a method from the best, as against a small margin."""
        if label not in self.p:
            return True
        pair = self._places[self.ranked[0]], self._places[label]
        mean, variance, freedom = (float(matrix[pair]) for matrix in self._differences[:3])
        if variance < ROUNDING**2 or round(freedom, 6) < ENOUGH_FREEDOM:
            return True
        p_if_variance_were_known = math.erfc(abs(mean) / math.sqrt(2 * variance))
        return p_if_variance_were_known * math.comb(len(self.methods), 2) < LEVEL

    @property
    def n_clusters(self) -> int:
        """Of the queries of a fixed test set."""
        return int(np.max(self._differences.n))

    @cached_property
    def _differences(self) -> Differences:
        test = _on_fixed_test if self.fixed else _on_redrawn_splits
        return test(list(self.methods.values()), self.score)


def _on_fixed_test(methods: Sequence[Series], score: Score) -> Differences:
    means, stds = np.array([series.score(score) for series in methods]).T
    n_runs = np.array([series.final.n for series in methods])
    seeds = np.where([series.final.once for series in methods], 0, stds**2 / n_runs)
    return paired_over_clusters(means, *clusters.deviations(methods, score), seeds, n_runs)


def _on_redrawn_splits(methods: Sequence[Series], score: Score) -> Differences:
    by_split = [_split_scores(series, score) for series in methods]
    splits = sorted(set().union(*by_split))
    scores = np.array([[values.get(split, np.nan) for split in splits] for values in by_split])
    ratios = (info.n_test / max(1, info.n_used - info.n_test) for each in methods for info in each.infos)
    return corrected_resampled(scores, max(ratios))


def _split_scores(series: Series, score: Score) -> dict[tuple[int, int], float]:
    """The score on each distinct split, by its place in the plan. A mean over folds would hide their spread."""
    sides, places = series.sides(score[0]), {}
    for info in series.infos:
        for repeat, splits in reversed(list(enumerate(info.splits))):
            places.update({(info.name, split): (repeat, place) for place, split in enumerate(splits)})
    values: dict[tuple[int, int], list[float]] = defaultdict(list)
    for run, outcome in series.successes:
        values[places[run.dataset, run.split]] += [outcome.scores[side][score[1]] for side in sides[run.dataset]]
    return {place: sum(scores) / len(scores) for place, scores in values.items()}
