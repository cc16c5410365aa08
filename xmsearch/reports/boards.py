"""The methods that a report sets side by side: those on one data set, from one study or several."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from xmsearch.reports.repeats import AVERAGE, Series, all_series
from xmsearch.study.record import Record


@dataclass
class Board:
    name: str
    series: dict[str, Series]
    """By label: the method's name, with the study's if there are several."""
    styles: Mapping[str, int]
    """A number for each label, the same on every board."""
    pairs: list["Board"] = field(default_factory=list)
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

    def ranked(self) -> list[tuple[str, Series]]:
        """The methods that have a headline score, best first."""
        means = {
            label: series.final.mean[at]
            for label, series in self.series.items()
            if series.final.n and (at := series.at(self.overall, self.metrics[0]))
        }
        return [(label, self.series[label]) for label in sorted(means, key=lambda label: -means[label])]

    def comparable(self) -> list[dict[str, Series]]:
        """The methods, grouped by the test rows that they were scored on."""
        groups: dict[tuple[str, ...], dict[str, Series]] = defaultdict(dict)
        for label, series in self.series.items():
            groups[tuple(info.test_digest for info in series.infos)][label] = series
        return list(groups.values())


def boards(records: Mapping[str, Record]) -> list[Board]:
    """One for each data set or family of the studies, which are given by name."""
    found: dict[tuple[str, ...], Board] = {}
    styles: dict[str, int] = {}
    top: dict[tuple[str, ...], Board] = {}
    for study, record in records.items():
        every = all_series(record)
        for series in every:
            label = f"{series.method} ({study})" if len(records) > 1 else series.method
            styles.setdefault(label, len(styles))
            found.setdefault(_key(series), Board(series.dataset, {}, styles)).series[label] = series
        for key, pair in _places(every):
            board = top.setdefault(key, found[key])
            if pair != key and not any(found[pair] is known for known in board.pairs):
                board.pairs.append(found[pair])
    return list(top.values())


def _key(series: Series) -> tuple[str, ...]:
    return series.dataset, *series.directions


def _places(every: list[Series]) -> Iterator[tuple[tuple[str, ...], tuple[str, ...]]]:
    """For each cell, the board that it comes under (its family's, if there is one) and its own."""
    families = {series.dataset: _key(series) for series in every if series.is_family}
    for series in every:
        if not series.is_family:
            yield families.get(series.infos[0].family, _key(series)), _key(series)
