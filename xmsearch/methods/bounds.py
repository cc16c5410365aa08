"""Checks of numeric parameters, for ``check_params``."""

from math import inf
from numbers import Integral, Real

from xmsearch.core.errors import InputError


def check_counts(method: object, *names: str, optional: bool = False) -> None:
    """Each named parameter is a whole number from 1, or ``None`` if that is allowed."""
    _check(method, names, Integral, "a whole number from 1", optional)


def check_positive(method: object, *names: str, optional: bool = False) -> None:
    """Each named parameter is a finite number above 0, or ``None`` if that is allowed."""
    _check(method, names, Real, "a positive number", optional)


def check_from(method: object, least: float, *names: str, most: float = inf) -> None:
    """Each named parameter is a finite number from ``least`` to ``most``."""
    for name in names:
        value = getattr(method, name)
        if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most or value == inf:
            raise InputError(f"{name} must be a number from {least}{f' to {most}' * (most < inf)}, not {value!r}")


def _check(method: object, names: tuple[str, ...], kind: type, wanted: str, optional: bool) -> None:
    for name in names:
        value = getattr(method, name)
        if optional and value is None:
            continue
        if isinstance(value, bool) or not isinstance(value, kind) or not 0 < getattr(method, name) < inf:
            raise InputError(f"{name} must be {wanted}, not {value!r}")
