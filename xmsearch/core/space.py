"""Search spaces, as methods declare them and study files spell them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MAX_POINTS = 10_000


@dataclass(frozen=True, kw_only=True)
class _Conditional:
    when: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The parameter is searched only while each parameter named here has one of the listed values."""

    def active(self, params: Mapping[str, Any]) -> bool:
        return all(name in params and params[name] in values for name, values in self.when.items())


@dataclass(frozen=True)
class Range(_Conditional):
    """Numbers from ``low`` to ``high``, both included. Whole numbers if both bounds are ``int``."""

    low: int | float
    high: int | float
    log: bool = False
    step: int | float | None = None
    points: int | None = None
    """How many values a grid or a sweep takes."""

    @property
    def integer(self) -> bool:
        return all(isinstance(value, int) for value in (self.low, self.high, self.step or 1))

    def values(self) -> list[Any]:
        """The range as a grid: by ``step``, else ``points`` of it (9 by default)."""
        if self.step:
            grid = self.low + self.step * np.arange(int((self.high - self.low) / self.step + 1e-9) + 1)
        else:
            grid = (np.geomspace if self.log else np.linspace)(self.low, self.high, self.points or 9)
        return list(dict.fromkeys(round(value) if self.integer else float(f"{value:.12g}") for value in grid))

    def nearest(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        if self.step:
            return min(self.values(), key=lambda point: abs(point - value))
        return round(value) if self.integer else float(value)


@dataclass(frozen=True)
class Choice(_Conditional):
    """One of some strings, numbers, booleans or ``None``."""

    choices: Sequence[Any]

    def values(self) -> list[Any]:
        return list(self.choices)

    def nearest(self, value: Any) -> Any:
        return self.choices[self.choices.index(value) if value in self.choices else 0]


Space = dict[str, Range | Choice]


@dataclass(frozen=True)
class ViewProfile:
    n_samples: int
    n_features: int
    nonnegative: bool


@dataclass(frozen=True)
class DataProfile:
    """What a search space may depend on: the training rows, as the method gets them after preprocessing."""

    x: ViewProfile
    y: ViewProfile
    n_classes: int
    unseen_classes: bool
    """The test classes are not in the training set, as with faces."""
