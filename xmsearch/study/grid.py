"""Every point of a space once, in a seeded order, without listing them.

Optuna's GridSampler knows no conditions, and would repeat a point for each value of an inactive parameter.
"""

import bisect
import itertools
import math
import random
from collections.abc import Iterator
from typing import Any

from xmsearch.core.space import Choice, Space
from xmsearch.study.setting import Setting


class Grid:
    """A point is a *branch*, the values of the parameters that some ``when`` reads, and a value for each other."""

    def __init__(self, space: Space, context: Setting) -> None:
        self._space, self._context = space, context
        self._values = {name: dimension.values() for name, dimension in space.items()}
        self._parents = {parent for dimension in space.values() for parent in dimension.when}
        self._branches: list[dict[str, Any]] = [{}]
        for name in (name for name in space if name in self._parents):
            self._branches = [grown for branch in self._branches for grown in self._grow(branch, name)]
        sizes = (math.prod(len(self._values[name]) for name in self._free(branch)) for branch in self._branches)
        self._starts = [0, *itertools.accumulate(sizes)]
        self.size = self._starts[-1]

    def __contains__(self, point: dict[str, Any]) -> bool:
        return all(value in self._values[name] for name, value in point.items())

    def as_listed(self, point: dict[str, Any]) -> dict[str, Any]:
        """A point with the grid's own values, which may have 0.0 for its 0. One outside the grid stays as it is."""
        if point not in self:
            return point
        return {name: Choice(self._values[name]).nearest(value) for name, value in point.items()}

    def shuffled(self, seed: int) -> Iterator[dict[str, Any]]:
        """Any first part is a fair sample. This is Fisher and Yates's shuffle, holding only the places that moved."""
        generator = random.Random(seed)
        moved: dict[int, int] = {}
        for place in range(self.size):
            drawn = generator.randrange(place, self.size)
            yield self._point(moved.get(drawn, drawn))
            moved[drawn] = moved.get(place, place)

    def _point(self, number: int) -> dict[str, Any]:
        place = bisect.bisect_right(self._starts, number) - 1
        point, rest = dict(self._branches[place]), number - self._starts[place]
        for name in self._free(self._branches[place]):
            rest, index = divmod(rest, len(self._values[name]))
            point[name] = self._values[name][index]
        return point

    def _grow(self, branch: dict[str, Any], name: str) -> list[dict[str, Any]]:
        return [branch | {name: value} for value in self._values[name]] if self._active(name, branch) else [branch]

    def _free(self, branch: dict[str, Any]) -> list[str]:
        return [name for name in self._space if name not in self._parents and self._active(name, branch)]

    def _active(self, name: str, branch: dict[str, Any]) -> bool:
        return self._space[name].active({**self._context, **branch})
