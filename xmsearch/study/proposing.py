"""Which setting each trial of a search tries: the start, each other encoder, the portfolio, then Optuna's."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from xmsearch.core.hashing import digest
from xmsearch.study.cell import CellPlan
from xmsearch.study.grid import Grid
from xmsearch.study.record import Trial
from xmsearch.study.setting import Setting

if TYPE_CHECKING:
    from xmsearch.study.sampling import Sampler


class Proposer:
    def __init__(self, cell: CellPlan, split: str) -> None:
        self._cell, self._space = cell, cell.spaces[split]
        self._kind, self._seed = cell.study.search.sampler, cell.seed(split, "search")
        self.n_encoder_trials = 1 if self._kind == "grid" else len(self._space.encoders)
        """These first trials differ in their encoders alone. The later ones keep the best."""
        self._points = [self._space.first_trial()]

    def propose(self, number: int, told: list[Trial], encoders: Setting) -> dict[str, Any]:
        space = self._space
        if self._kind == "grid":
            while len(self._points) <= number:
                self._points.append(next(self._grid))
            return space.complete(self._points[number], space.default_of)
        if number < self.n_encoder_trials:
            return space.complete(space.starts[0] | space.encoders[number], space.default_of)
        if self._kind == "qmc":
            return space.complete(encoders, self._sampler.quasi_random(number))
        if self._kind == "random":
            return space.complete(encoders, self._sampler.random(number))
        place = number - self.n_encoder_trials + 1
        if place < len(space.starts):
            return space.complete(space.starts[place] | dict(encoders), lambda name: self._beside_start(name, number))
        return self._sampler.tpe(number, told, lambda draw: space.complete(encoders, draw))

    def _beside_start(self, name: str, number: int) -> Any:
        """A portfolio knows nothing of the ranges that a study file states, so those are sampled."""
        if name in self._space.default:
            return self._space.default_of(name)
        return self._sampler.random(number + 2**20 * list(self._space.dimensions).index(name))(name)

    @cached_property
    def _grid(self) -> Any:
        grid = Grid(self._space.dimensions, self._space.context)
        start = digest(grid.as_listed(self._points[0]))
        return (point for point in grid.shuffled(self._seed) if digest(point) != start)

    @cached_property
    def _sampler(self) -> "Sampler":
        from xmsearch.study.sampling import Sampler

        return Sampler(self._space.dimensions, self._cell.objective, self._seed)
