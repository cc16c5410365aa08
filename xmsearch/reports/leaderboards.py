"""The methods that a report sets side by side: those on one data set, from one study or several."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from xmsearch.reports.document import STYLES
from xmsearch.reports.repeats import AVERAGE, Score, Series, family_of


@dataclass
class Leaderboard:
    name: str
    series: dict[str, Series]
    """By label: the method's name, with the study's if there are several."""
    styles: Mapping[str, int]
    """A number for each label, the same on every board."""
    pairs: list["Leaderboard"] = field(default_factory=list)
    """A family's members."""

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
        return sorted(scored, key=lambda item: -item[1].score(self.main)[0])

    def comparable(self) -> list[dict[str, Series]]:
        """The methods, grouped by the test rows that they were scored on."""
        groups: dict[tuple[str, ...], dict[str, Series]] = defaultdict(dict)
        for label, series in self.series.items():
            groups[tuple(info.test_digest for info in series.infos)][label] = series
        return list(groups.values())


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
