"""Work shared between trials: results of pure functions, kept within a memory budget."""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from xmsearch.core.hashing import digest

P = ParamSpec("P")
T = TypeVar("T")

_active: ContextVar["Memo | None"] = ContextVar("memo", default=None)


def _freeze(value: Any) -> int:
    """Make the arrays in ``value`` read-only, since the next trial gets the same ones, and count their bytes."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
        return value.nbytes
    if dataclasses.is_dataclass(value):
        value = list(vars(value).values())
    return sum(map(_freeze, value)) if isinstance(value, tuple | list) else 0


class Memo:
    """Keeps the most recently used values, up to ``budget`` bytes."""

    def __init__(self, budget: int) -> None:
        self._room = budget
        self._budget = budget
        self._kept: OrderedDict[str, tuple[Any, int]] = OrderedDict()

    def get(self, key: str, compute: Callable[[], T]) -> T:
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key][0]
        value = compute()
        size = _freeze(value) + 1024  # small values are not free either
        if size <= self._budget:
            self._kept[key] = value, size
            self._room -= size
            while self._room < 0:
                self._room += self._kept.popitem(last=False)[1][1]
        return value

    @contextmanager
    def active(self) -> Iterator[None]:
        """Serve the calls of ``shared`` functions from this memo."""
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)


def shared(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a pure function of arrays and JSON values whose result other trials can reuse.

    Arguments are matched by content. Callers must not write into the result. Outside a study nothing is kept.
    """

    @wraps(function)
    def lookup(*args: P.args, **kwargs: P.kwargs) -> T:
        memo = _active.get()
        if memo is None:
            return function(*args, **kwargs)
        key = digest(function.__module__, function.__qualname__, args, kwargs)
        return memo.get(key, lambda: function(*args, **kwargs))

    return lookup
