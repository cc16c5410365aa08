"""The methods that a report sets side by side: those on one data set, from one study or several."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from xmsearch.reports import wording
from xmsearch.reports.document import STYLES
from xmsearch.reports.repeats import AVERAGE, Score, Series, family_of
from xmsearch.reports.significance import Standings


@dataclass
class Leaderboard:
    """The methods on one data set or family."""

    name: str
    series: dict[str, Series]
    """By label: the method's name, with the study's if there are several."""
    styles: Mapping[str, int]
    """A number for each label, the same on every board."""
    pairs: list["Leaderboard"] = field(default_factory=list)
    """A family's members."""
    _standings: dict[Score, list[Standings]] = field(default_factory=dict)

    @property
    def first(self) -> Series:
        return next(iter(self.series.values()))

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.series.values() for name in each.record.manifest.metrics))

    @property
    def directions(self) -> list[str]:
        """Without the average of a single direction."""
        named = [direction for direction in self.first.directions if direction != AVERAGE]
        return named if len(named) == 1 else [*named, AVERAGE]

    @property
    def overall(self) -> str:
        """The direction that sums up the others."""
        return self.directions[-1]

    @property
    def main(self) -> Score:
        return self.overall, self.metrics[0]

    def sign(self, metric: str) -> int:
        """What a score is multiplied by to make more of it better."""
        return min(series.sign(metric) for series in self.series.values())

    def decimals(self, metric: str) -> int:
        """One more than usual where that would otherwise hide a spread."""
        usual = wording.decimals(metric)
        stds = (each.score((direction, metric))[1] for each in self.series.values() for direction in self.directions)
        return usual + 1 if any(0.05 <= std * 10**usual < 0.5 for std in stds) else usual

    def flagged(self, label: str) -> str:
        """The label, with the runs that the method's mean lacks."""
        return label + self.series[label].final.shortfall()

    def chance(self, score: Score) -> float:
        levels = (series.chance(score) for series in self.series.values())
        return next((level for level in levels if not math.isnan(level)), math.nan)

    def styled(self, labels: Sequence[str]) -> dict[str, int]:
        """A style for as many of the labels as a figure holds: the same in every figure, if there are enough."""
        few = len(self.styles) <= STYLES
        return {label: self.styles[label] if few else place for place, label in enumerate(labels[:STYLES])}

    def ranked(self) -> list[tuple[str, Series]]:
        """The methods that have a headline score, best first."""
        scored = [(label, series) for label, series in self.series.items() if series.has(self.main)]
        sign = self.sign(self.main[1])
        return sorted(scored, key=lambda item: -sign * item[1].score(self.main)[0])

    def comparable(self) -> list[dict[str, Series]]:
        """The methods, grouped by the test rows that they were scored on."""
        groups: dict[tuple[str, ...], dict[str, Series]] = defaultdict(dict)
        for label, series in self.series.items():
            groups[tuple(info.test_digest for info in series.infos)][label] = series
        return list(groups.values())

    def standings(self, score: Score) -> list[Standings]:
        """One for each group of comparable methods."""
        if score not in self._standings:
            self._standings[score] = [Standings(group, score) for group in self.comparable()]
        return self._standings[score]


def leaderboards(studies: Mapping[str, list[Series]]) -> list[Leaderboard]:
    """One for each data set or family of the studies, whose series are given by the study's name."""
    found: dict[tuple[str, ...], Leaderboard] = {}
    styles: dict[str, int] = {}
    top: dict[tuple[str, ...], Leaderboard] = {}
    for study, every in studies.items():
        for series in every:
            label = f"{series.method} ({study})" if len(studies) > 1 else series.method
            styles.setdefault(label, len(styles))
            found.setdefault(_key(series), Leaderboard(series.dataset, {}, styles)).series[label] = series
        for key, pair in _places(every):
            board = top.setdefault(key, found[key])
            if pair != key and not any(found[pair] is known for known in board.pairs):
                board.pairs.append(found[pair])
    names = Counter(board.name for board in top.values())
    for board in top.values():
        if names[board.name] > 1:  # studies that use one name for different views
            board.name += f" in {board.first.record.manifest.name}"
    return list(top.values())


def _key(series: Series) -> tuple[str, ...]:
    return series.dataset, *series.directions


def _places(every: list[Series]) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    """For each cell, the board that it comes under (its family's, if there is one) and its own."""
    families = {series.dataset: _key(series) for series in every if series.is_family}
    for series in every:
        if not series.is_family:
            yield families.get(family_of(series.infos[0]), _key(series)), _key(series)
