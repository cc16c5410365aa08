"""Over which settings of a sweep the score stays near its best, and what to make of that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from xmsearch.reports import wording

WIDE, MODERATE = 2, 1
"""In decades."""


@dataclass(frozen=True)
class Point:
    setting: Any
    mean: float
    std: float = math.nan
    failed: bool = False
    """One of its repeats, or more."""
    pending: bool = False

    @property
    def sound(self) -> bool:
        return not self.failed and not math.isnan(self.mean)


class Sweep:
    """The points of one parameter's sweep, in ascending order if the settings are numbers."""

    def __init__(self, points: Sequence[Point], tolerance: float, chance: float = math.nan, sign: int = 1) -> None:
        """``sign`` is −1 for a metric of which less is better."""
        self.ordered = all(wording.is_number(point.setting) for point in points)
        self.points = sorted(points, key=lambda point: point.setting) if self.ordered else list(points)
        self.tolerance, self.chance, self.sign = tolerance, chance, sign
        self.sound = [point for point in self.points if point.sound]
        self.best = max(self.sound, key=self._merit, default=None)
        self._digits = wording.digits_to_tell_apart(point.setting for point in points)

    def name(self, point: Point) -> str:
        return wording.setting(point.setting, self._digits)

    def _merit(self, point: Point) -> float:
        return self.sign * point.mean

    def within(self, point: Point) -> bool:
        if self.best is None or not point.sound:
            return False
        return self._merit(self.best) - self._merit(point) <= self.tolerance * abs(self.best.mean) + 1e-12

    @cached_property
    def stable(self) -> list[Point]:
        """The widest run of neighbours within the tolerance, which need not hold the best. Without an order, all."""
        if not self.ordered:
            return list(filter(self.within, self.points))
        runs = [list(run) for inside, run in groupby(self.points, self.within) if inside]
        logarithmic = self.points[0].setting >= 0

        def width(run: list[Point]) -> tuple[float, int, float]:
            extent = _decades(run) if logarithmic else run[-1].setting - run[0].setting
            return round(extent, 9), len(run), max(map(self._merit, run))

        return max(runs, key=width, default=[])

    @property
    def decades(self) -> float | None:
        """The stable range's width, not counting a setting of 0."""
        return _decades(self.stable) if self.ordered and self.stable and self.points[0].setting >= 0 else None

    @property
    def edges(self) -> list[str]:
        """The ends of the sweep that cut the stable range short. Below a setting of 0 there is nothing to try."""
        if not self.ordered or not self.stable:
            return []
        edges = []
        if self.stable[0] is self.points[0] and self.points[0].setting != 0:
            edges.append("lower")
        if self.stable[-1] is self.points[-1]:
            edges.append("upper")
        return edges

    def extent(self) -> str:
        names = list(map(self.name, self.stable))
        if self.ordered and len(names) > 1:
            return f"{names[0]} to {names[-1]}"
        return wording.listed(names) or wording.MISSING

    def verdict(self) -> str:
        n_failed, n_pending = sum(p.failed for p in self.points), sum(p.pending for p in self.points)
        sentences = [self._judgement()]
        if self.best and not self._at_chance:
            if self.edges:
                ends = "both edges" if self.edges[1:] else f"the {self.edges[0]} edge"
                sentences.append(f"Runs into {ends} of the sweep.")
            worst = min(self.sound, key=self._merit)
            if not self.within(worst):
                change = f" by {abs(1 - worst.mean / self.best.mean):.0%}," if self.best.mean else ""
                verb = "Falls" if self.sign > 0 else "Worsens"
                sentences.append(f"{verb}{change} to {worst.mean:.3f}, at {self.name(worst)}.")
        if n_failed:
            failed = [self.name(point) for point in self.points if point.failed]
            sentences.append(f"Runs failed at {wording.listed(failed, 4)}.")
        if n_pending:
            sentences.append(f"Provisional: {wording.count(n_pending, 'setting')} unfinished.")
        return " ".join(sentences)

    @property
    def _at_chance(self) -> bool:
        if self.best is None:
            return False
        return self._merit(self.best) <= self.sign * self.chance + self.tolerance * abs(self.chance)

    def _judgement(self) -> str:
        if self.best is None or len(self.sound) < 2:
            return "Too few settings have a score."
        if self._at_chance:
            return "No better than chance at any setting."
        if len(self.stable) == len(self.points):
            same = len({point.mean for point in self.points}) == 1
            return "No effect: every setting scores the same." if same else "Stable over the whole sweep."
        if len(self.stable) == 1:
            near = [self.name(point) for point in self.points if self.within(point)]
            if len(near) > 1:
                return f"Sensitive: only {wording.listed(near)} are near the best, and no two are neighbours."
            return f"Sensitive: only {self.extent()} is near the best."
        if not self.decades:
            return f"Stable at {len(self.stable)} of {len(self.points)} settings."
        decades = round(self.decades, 1)
        return f"Stable over a {'wide' if decades >= WIDE else 'moderate' if decades >= MODERATE else 'narrow'} range."


def _decades(run: Sequence[Point]) -> float:
    positive = [point.setting for point in run if point.setting > 0]
    return math.log10(positive[-1] / positive[0]) if positive else 0.0
