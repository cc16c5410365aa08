"""From single runs to the repeats behind each mean ± std."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from xmsearch.core.space import Space
from xmsearch.fitting.outcome import Outcome
from xmsearch.reports.layouts import Layouts
from xmsearch.study.record import Cell, DatasetInfo, Manifest, Record, Run, Trial

AVERAGE = "average"
Score = tuple[str, str]
"""A direction and a metric."""


@dataclass
class Repeats:
    """The test scores of one method at one setting."""

    values: np.ndarray
    """Repeats × directions × metrics. NaN unless the repeat is ``done``."""
    done: np.ndarray
    failed: np.ndarray
    copied: np.ndarray
    """The repeat was not run, because a deterministic fit of an earlier repeat stands for it."""
    deterministic: bool
    drawn: bool = False
    """Another repeat would have had another split."""

    @property
    def counted(self) -> np.ndarray:
        return self.done & ~self.copied

    @property
    def n(self) -> int:
        return int(self.counted.sum())

    @property
    def n_failed(self) -> int:
        return int(self.failed.sum())

    @property
    def n_pending(self) -> int:
        return int((~self.done & ~self.failed).sum())

    @property
    def once(self) -> bool:
        """One deterministic fit stands for every repeat."""
        return self.deterministic and not self.drawn and self.n == 1 and bool(self.done.all())

    def shortfall(self) -> str:
        """What goes after a mean that lacks some repeats: `` (3 failed)``. Empty if it has them all."""
        counts = {"failed": self.n_failed, "to come": self.n_pending}
        lacking = ", ".join(f"{n} {state}" for state, n in counts.items() if n)
        return f" ({lacking})" if lacking else ""

    @cached_property
    def mean(self) -> np.ndarray:
        return self.values[self.counted].mean(axis=0) if self.n else np.full(self.values.shape[1:], np.nan)

    @cached_property
    def std(self) -> np.ndarray:
        return self.values[self.counted].std(axis=0, ddof=1) if self.n > 1 else np.full(self.values.shape[1:], np.nan)


@dataclass
class Series:
    """All that one method did on one data set, or on a family of them."""

    record: Record
    dataset: str
    method: str
    directions: list[str]
    cells: list[Cell]
    """One for each pair of views."""
    final: Repeats
    sweeps: dict[str, list[Repeats]]
    """By parameter, in the order of its settings."""
    runs: list[Run]
    """The final ones."""
    trials: list[Trial]
    layouts: Layouts = field(default_factory=Layouts)

    @property
    def infos(self) -> list[DatasetInfo]:
        return [self.record.manifest.datasets[cell.dataset] for cell in self.cells]

    @property
    def shares_a_search(self) -> bool:
        """Whether several repeats test the winner of one search."""
        return bool(self.trials) and any(info.splits[0] in info.splits[1:] for info in self.infos)

    @property
    def is_family(self) -> bool:
        return self.dataset != self.cells[0].dataset

    @cached_property
    def successes(self) -> list[tuple[Run, Outcome]]:
        """The final runs that are in the mean, with every split in each repeat."""
        runs = [run for run in self.runs if self.final.counted[run.repeat]]
        in_order = sorted([*runs, *self.stand_ins], key=lambda run: run.repeat) if self.stand_ins else runs
        return [(run, self.record.outcomes[run.fit]) for run in in_order]

    @cached_property
    def stand_ins(self) -> list[Run]:
        """Deterministic runs again, for each repeat in which only the splits with a random winner were fitted."""
        fitted = {(run.dataset, run.split, run.repeat) for run in self.runs}
        outcomes = self.record.outcomes
        standing = {(run.dataset, run.split): run for run in self.runs if _stands(outcomes[run.fit])}
        return [
            replace(standing[info.name, split], repeat=repeat)
            for repeat in np.flatnonzero(self.final.counted).tolist()
            for info in self.infos
            for split in info.splits[repeat]
            if (info.name, split, repeat) not in fitted
        ]

    def by_repeat(self, score: Score, point: Repeats | None = None) -> np.ndarray:
        """The values behind the mean at a sweep's point or, by default, of the final runs."""
        (direction, metric), metrics, point = score, self.record.manifest.metrics, point or self.final
        if direction not in self.directions or metric not in metrics:
            return np.empty(0)
        return point.values[point.counted, self.directions.index(direction), metrics.index(metric)]

    def sign(self, metric: str) -> int:
        """What a score is multiplied by to make more of it better."""
        return -1 if metric in self.record.manifest.lower_is_better else 1

    def has(self, score: Score) -> bool:
        return self.by_repeat(score).size > 0

    def score(self, score: Score, point: Repeats | None = None) -> tuple[float, float]:
        """Mean and std, each NaN if there are too few runs."""
        (direction, metric), point = score, point or self.final
        if not self.by_repeat(score, point).size:
            return np.nan, np.nan
        at = self.directions.index(direction), self.record.manifest.metrics.index(metric)
        return float(point.mean[at]), float(point.std[at])

    def sides(self, direction: str) -> dict[str, list[str]]:
        """By data set, the query sides whose mean a direction is."""
        return {
            info.name: [side for side in query_sides(info) if direction in _parts(info, side)] for info in self.infos
        }

    def details(self, direction: str, kind: str, name: str) -> list[Any]:
        """One item of ``Outcome.detail`` from each final run and query side of a direction."""
        sides = self.sides(direction)
        found = (out.detail.get(side, {}).get(kind, {}) for run, out in self.successes for side in sides[run.dataset])
        return [items[name] for items in found if name in items]

    def chance(self, score: Score) -> float:
        """What a random ranking is expected to score. NaN until a final run has said."""
        levels = self.details(score[0], "chance", score[1])
        return float(np.mean(levels)) if levels else np.nan

    def seconds(self, stage: str) -> float:
        """The median over the final runs."""
        times = [outcome.seconds[stage] for _, outcome in self.successes if stage in outcome.seconds]
        return float(np.median(times)) if times else np.nan

    @cached_property
    def searches(self) -> dict[tuple[str, str], list[Trial]]:
        """The trials by data set and split."""
        searches = defaultdict(list)
        for trial in self.trials:
            searches[trial.dataset, trial.split].append(trial)
        return dict(searches)

    @cached_property
    def winners(self) -> list[Trial]:
        """The trial that each finished search chose."""
        chosen = {(run.dataset, run.split, run.trial) for run in self.runs}
        return [trial for trial in self.trials if (trial.dataset, trial.split, trial.number) in chosen]

    def space(self, dataset: str, split: str) -> Space:
        return next(cell for cell in self.cells if cell.dataset == dataset).spaces.get(split, {})


def _stands(outcome: Outcome) -> bool:
    """Whether a fit serves for the later repeats of its split."""
    return outcome.deterministic and not outcome.failure


def query_sides(info: DatasetInfo) -> list[str]:
    return [side for side in info.directions if side != AVERAGE]


def family_of(info: DatasetInfo) -> str:
    """The name of the pairs of views that are averaged with this one. Each size of a learning curve has its own."""
    return f"{info.family}/{info.train_size}" if info.family and info.curve else info.family


def is_drawn(info: DatasetInfo) -> bool:
    """Format 1 did not say, but it named a drawn split after its repeat."""
    return info.drawn or info.splits == [["0"]]


def has_fixed_test(info: DatasetInfo) -> bool:
    """Whether every repeat has the same test rows, and not just because there is only one."""
    return info.fixed_test and not (is_drawn(info) and len(info.splits) == 1)


def all_series(record: Record, layouts: Layouts | None = None) -> list[Series]:
    """One for each cell, in the study's order, then one for each method that covers a whole family."""
    runs: dict[tuple[str, str], list[Run]] = defaultdict(list)
    trials: dict[tuple[str, str], list[Trial]] = defaultdict(list)
    for run in record.runs:
        runs[run.dataset, run.method].append(run)
    for trial in record.trials:
        trials[trial.dataset, trial.method].append(trial)
    layouts = layouts or Layouts()
    singles = [
        _of_cell(record, cell, runs[cell.dataset, cell.method], trials[cell.dataset, cell.method], layouts)
        for cell in record.manifest.cells
    ]
    families: dict[tuple[str, str], list[Series]] = defaultdict(list)
    for series in singles:
        families[family_of(series.infos[0]), series.method].append(series)
    return singles + [
        _of_family(family, pairs)
        for (family, _), pairs in families.items()
        if family and len(pairs) == _n_pairs(record.manifest, family)
    ]


def _n_pairs(manifest: Manifest, family: str) -> int:
    return sum(family_of(info) == family for info in manifest.datasets.values())


def _of_cell(record: Record, cell: Cell, runs: list[Run], trials: list[Trial], layouts: Layouts) -> Series:
    info = record.manifest.datasets[cell.dataset]
    points: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        points[run.parameter, repr(run.setting) if run.parameter else ""].append(run)
    sweeps = {
        parameter: [_repeats(record, info, points[parameter, repr(setting)]) for setting in settings]
        for parameter, settings in cell.sweeps.items()
    }
    final = points["", ""]
    directions = list(info.directions.values())
    return Series(
        record,
        cell.dataset,
        cell.method,
        directions,
        [cell],
        _repeats(record, info, final),
        sweeps,
        final,
        trials,
        layouts,
    )


def _repeats(record: Record, info: DatasetInfo, runs: Sequence[Run]) -> Repeats:
    metrics = record.manifest.metrics
    own = {(run.repeat, run.split): record.outcomes[run.fit] for run in runs}
    succeeded = [(split, outcome) for (_, split), outcome in own.items() if not outcome.failure]
    standing = {split: outcome for split, outcome in succeeded if _stands(outcome)}
    # A method may be random in a way that no one fit shows.
    deterministic = bool(succeeded) and all(o.deterministic and o.scores == standing[s].scores for s, o in succeeded)
    values = np.full((len(info.splits), len(info.directions), len(metrics)), np.nan)
    done, failed, copied = np.zeros((3, len(info.splits)), bool)
    for repeat, splits in enumerate(info.splits if runs else []):
        ended = [outcome for split in splits if (outcome := own.get((repeat, split)) or standing.get(split))]
        if any(outcome.failure for outcome in ended):
            failed[repeat] = True
        elif len(ended) == len(splits):
            scores = [[[each.scores[side][name] for name in metrics] for side in info.directions] for each in ended]
            values[repeat] = scores[0] if len(scores) == 1 else np.mean(scores, axis=0)
            done[repeat] = True
            copied[repeat] = not any((repeat, split) in own for split in splits)
    return Repeats(values, done, failed, copied, deterministic, is_drawn(info))


def _parts(info: DatasetInfo, side: str) -> tuple[str, ...]:
    """The directions to which one side's queries contribute."""
    gallery = "y" if side == "x" else "x"
    return f"{info.views[side]}_to_any", f"any_to_{info.views[gallery]}", AVERAGE, info.directions[side]


def _of_family(family: str, pairs: list[Series]) -> Series:
    infos = [pair.infos[0] for pair in pairs]
    views = dict.fromkeys(view for info in infos for view in info.views.values())
    ordered = [_parts(info, side) if side != AVERAGE else () for info in infos for side in info.directions]
    names = [AVERAGE, *(f"{view}_to_any" for view in views), *(f"any_to_{view}" for view in views)]
    directions = [name for name in names if any(name in parts for parts in ordered)]
    members = np.array([[name in parts for parts in ordered] for name in directions])

    def pooled(points: Sequence[Repeats]) -> Repeats:
        every = np.concatenate([point.values for point in points], axis=1)
        done = np.all([point.done for point in points], axis=0)
        values = np.stack([every[:, member].mean(axis=1) for member in members], axis=1)
        return Repeats(
            np.where(done[:, None, None], values, np.nan),
            done,
            np.any([point.failed for point in points], axis=0),
            np.all([point.copied for point in points], axis=0),
            all(point.deterministic for point in points),
            any(point.drawn for point in points),
        )

    cells = [pair.cells[0] for pair in pairs]
    sweeps = {
        parameter: [pooled(points) for points in zip(*(pair.sweeps[parameter] for pair in pairs), strict=True)]
        for parameter, settings in cells[0].sweeps.items()
        if all(cell.sweeps.get(parameter) == settings for cell in cells)
    }
    runs, trials = [run for pair in pairs for run in pair.runs], [trial for pair in pairs for trial in pair.trials]
    final = pooled([pair.final for pair in pairs])
    return Series(
        pairs[0].record, family, pairs[0].method, directions, cells, final, sweeps, runs, trials, pairs[0].layouts
    )
