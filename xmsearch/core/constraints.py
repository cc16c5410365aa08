"""The values that a method's numeric parameters may take, as ``Matcher.constraints`` declares them."""

from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from typing import Any, Protocol

from xmsearch.core.errors import InputError


class Constraint(Protocol):
    """A set of values. Its ``str`` completes the sentence "alpha must be ..."."""

    def allows(self, value: Any) -> bool: ...


@dataclass(frozen=True)
class Number:
    """A finite number from ``low`` to ``high``.

    Parameters
    ----------
    low, high : float
        The bounds.
    whole : bool
        Only integers will do.
    above : bool
        ``low`` itself is left out.

    Examples
    --------
    >>> Number(0, 1).allows(1.5)
    False
    >>> str(Number(0, 1, above=True))
    'a number above 0 and up to 1'
    """

    low: float
    high: float = inf
    whole: bool = False
    above: bool = False

    def allows(self, value: Any) -> bool:
        kind: type = Integral if self.whole else Real
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        if not is_number:
            return False
        if self.above and value == self.low:
            return False
        return bool(self.low <= value <= self.high and abs(value) < inf)

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        if self.high == inf:
            return f"{kind} above {self.low}" if self.above else f"{kind} from {self.low}"
        if self.above:
            return f"{kind} above {self.low} and up to {self.high}"
        return f"{kind} from {self.low} to {self.high}"


class AnyOf:
    """What any of some constraints allows. ``None`` or a string among them stands for itself.

    Examples
    --------
    >>> AnyOf(COUNT, None).allows(None)
    True
    >>> str(AnyOf(POSITIVE, "auto"))
    "a number above 0 or 'auto'"
    """

    def __init__(self, *alternatives: Constraint | str | None) -> None:
        self.constants = [part for part in alternatives if part is None or isinstance(part, str)]
        self.constraints = [part for part in alternatives if part is not None and not isinstance(part, str)]

    def allows(self, value: Any) -> bool:
        if value is None or isinstance(value, str):
            return value in self.constants
        return any(constraint.allows(value) for constraint in self.constraints)

    def __str__(self) -> str:
        return " or ".join([*map(str, self.constraints), *map(repr, self.constants)])


COUNT = Number(1, whole=True)
POSITIVE = Number(0, above=True)
NONNEGATIVE = Number(0)
FRACTION = Number(0, 1)
SEED = AnyOf(Number(0, whole=True), None)


def check(name: str, value: Any, constraint: Constraint) -> None:
    """Raise ``InputError`` unless ``constraint`` allows the parameter's value."""
    if not constraint.allows(value):
        raise InputError(f"{name} must be {constraint}, not {value!r}")
