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


def _arrays(value: Any) -> list[np.ndarray]:
    """The arrays in a result."""
    if isinstance(value, np.ndarray):
        return [value]
    if dataclasses.is_dataclass(value):
        value = list(vars(value).values())
    return [array for part in value for array in _arrays(part)] if isinstance(value, tuple | list) else []


class Memo:
    """Keeps the most recently used values, up to ``budget`` bytes."""

    def __init__(self, budget: int) -> None:
        self._room = budget
        self._budget = budget
        self._kept: OrderedDict[str, tuple[Any, int]] = OrderedDict()
        self._digests: dict[int, str | None] = {}
        """By ``id``, for the arrays in kept values. They cannot change, so each is hashed at most once."""

    @property
    def used(self) -> int:
        """The bytes that it holds."""
        return self._budget - self._room

    def get(self, key: str, compute: Callable[[], T]) -> T:
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key][0]
        value = compute()
        arrays = _arrays(value)
        for array in arrays:
            array.flags.writeable = False  # the next trial gets the same ones
        size = sum(array.nbytes for array in arrays) + 1024  # small values are not free either
        if size <= self._budget:
            self._kept[key] = value, size
            self._room -= size
            for array in arrays:
                self._digests.setdefault(id(array), None)
            while self._room < 0:
                self._drop_oldest()
        return value

    def _drop_oldest(self) -> None:
        _, (value, size) = self._kept.popitem(last=False)
        self._room += size
        for array in _arrays(value):
            self._digests.pop(id(array), None)

    def describe(self, value: Any) -> Any:
        """An argument as a JSON value, in which digests stand for arrays."""
        if isinstance(value, np.ndarray):
            found = self._digests.get(id(value)) or digest(value)
            if id(value) in self._digests:
                self._digests[id(value)] = found
            return {"array": found}
        if dataclasses.is_dataclass(value):
            return {type(value).__qualname__: self.describe(vars(value))}
        if isinstance(value, dict):
            return {name: self.describe(part) for name, part in value.items()}
        return [self.describe(part) for part in value] if isinstance(value, tuple | list) else value

    @contextmanager
    def active(self) -> Iterator[None]:
        """Serve the calls of ``shared`` functions from this memo."""
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)


def shared(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a pure function of arrays, JSON values and dataclasses of them, whose result other trials can reuse.

    Arguments are matched by content. Callers must not write into the result. Outside a study nothing is kept.
    """

    @wraps(function)
    def lookup(*args: P.args, **kwargs: P.kwargs) -> T:
        memo = _active.get()
        if memo is None:
            return function(*args, **kwargs)
        key = digest(function.__module__, function.__qualname__, memo.describe([args, kwargs]))
        return memo.get(key, lambda: function(*args, **kwargs))

    return lookup
