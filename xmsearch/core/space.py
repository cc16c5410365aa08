"""Search spaces, as methods declare them and study files spell them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError

MAX_POINTS = 10_000


@dataclass(frozen=True, kw_only=True)
class _Conditional:
    when: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """The parameter is searched only while each parameter named here has one of the listed values."""

    def active(self, params: Mapping[str, Any]) -> bool:
        return all(name in params and params[name] in values for name, values in self.when.items())


@dataclass(frozen=True)
class Range(_Conditional):
    """Numbers from ``low`` to ``high``, both included.

    Parameters
    ----------
    low, high : int or float
        The bounds. If both are ``int``, the values are whole numbers.
    log : bool
        Spread the values evenly in their logarithm.
    step : int or float, optional
        Take only ``low``, ``low + step``, and so on.
    points : int, optional
        How many values a grid or a sweep takes; 9 by default.
    when : mapping, optional
        Search the parameter only while each parameter named here has one of the listed values.

    Examples
    --------
    >>> Range(1, 100, log=True, points=3).values()
    [1, 10, 100]
    >>> Range(0.0, 1.0, step=1 / 3).nearest(0.9)
    1.0
    """

    low: int | float
    high: int | float
    log: bool = False
    step: int | float | None = None
    points: int | None = None

    def __post_init__(self) -> None:
        if not -np.inf < self.low <= self.high < np.inf:
            raise InputError(f"a range needs finite bounds, the lower first, not {self.low!r} and {self.high!r}")
        if self.log and self.low <= 0:
            raise InputError(f"a logarithmic range needs bounds above 0, not {self.low!r}")
        if self.step is not None and not self.step > 0:
            raise InputError(f"a range's step must be above 0, not {self.step!r}")

    @property
    def integer(self) -> bool:
        return all(isinstance(value, int) for value in (self.low, self.high, self.step or 1))

    def values(self) -> list[Any]:
        """The range as a grid: by ``step``, else ``points`` of it (9 by default)."""
        if self.step:
            grid = self.low + self.step * np.arange(int((self.high - self.low) / self.step + 1e-9) + 1)
        else:
            grid = (np.geomspace if self.log else np.linspace)(self.low, self.high, self.points or 9)
        if self.integer:
            return list(dict.fromkeys(round(value) for value in grid))
        # Twelve digits turn 0.30000000000000004 into 0.3, but must not carry a bound such as 2/3 past itself.
        return list(dict.fromkeys(float(min(max(float(f"{value:.12g}"), self.low), self.high)) for value in grid))

    def nearest(self, value: float) -> float:
        value = min(max(value, self.low), self.high)
        if self.step:
            return min(self.values(), key=lambda point: abs(point - value))
        return round(value) if self.integer else float(value)


@dataclass(frozen=True)
class Choice(_Conditional):
    """One of some strings, numbers, booleans or ``None``.

    Parameters
    ----------
    choices : sequence
        The values.
    when : mapping, optional
        Search the parameter only while each parameter named here has one of the listed values.

    Examples
    --------
    >>> Choice([0.5, 1.0], when={"kernel": ["rbf"]}).active({"kernel": "linear"})
    False
    """

    choices: Sequence[Any]

    def values(self) -> list[Any]:
        return list(self.choices)

    def nearest(self, value: Any) -> Any:
        return self.choices[self.place(value) if value in self.choices else 0]

    def place(self, value: Any) -> int:
        """Where an equal choice is. One of the same type comes first, since 1 may be a count and 1.0 a share."""
        equal = [place for place, choice in enumerate(self.choices) if choice == value]
        return min(equal, key=lambda place: type(self.choices[place]) is not type(value))


Space = dict[str, Range | Choice]


@dataclass(frozen=True)
class ViewProfile:
    """The size of one view's training rows, and whether no value in them is negative."""

    n_samples: int
    n_features: int
    nonnegative: bool
    reduced: bool = False
    """The columns are the view's own components, from a PCA or an SVD."""


@dataclass(frozen=True)
class DataProfile:
    """What a search space may depend on: the training rows, as the method gets them after preprocessing."""

    x: ViewProfile
    y: ViewProfile
    n_classes: int
    unseen_classes: bool
    """The test classes are not in the training set, as with faces."""
