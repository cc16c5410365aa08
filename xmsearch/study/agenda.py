"""A small scheduler for coroutines, so that each search reads as a plain loop while thousands run at once.

asyncio would serve, but a notebook already runs its loop, and Ray must start in the main thread.
"""

from collections import deque
from collections.abc import Coroutine, Generator, Iterable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Promise(Generic[T]):
    value: T

    def __init__(self) -> None:
        self.fulfilled = False
        self.waiting: list[tuple[Coroutine, Promise]] = []

    def __await__(self) -> Generator["Promise[T]", None, T]:
        if not self.fulfilled:
            yield self
        return self.value


class Agenda:
    def __init__(self) -> None:
        self._ready: deque[tuple[Coroutine, Promise]] = deque()
        self._unfinished: set[Coroutine] = set()

    @property
    def finished(self) -> bool:
        return not self._unfinished

    def start(self, coroutine: Coroutine[Any, Any, T]) -> Promise[T]:
        result: Promise[T] = Promise()
        self._unfinished.add(coroutine)
        self._ready.append((coroutine, result))
        return result

    async def gather(self, coroutines: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        """Run them side by side, and return their results in order."""
        promises = [self.start(coroutine) for coroutine in coroutines]
        return [await promise for promise in promises]

    def fulfil(self, promise: Promise[T], value: T) -> None:
        """Give a promise its value, unless it has one."""
        if not promise.fulfilled:
            promise.fulfilled, promise.value = True, value
            self._ready.extend(promise.waiting)

    def advance(self) -> None:
        """Run every coroutine until it has to wait."""
        while self._ready:
            coroutine, result = self._ready.popleft()
            try:
                coroutine.send(None).waiting.append((coroutine, result))
            except StopIteration as stop:
                self._unfinished.remove(coroutine)
                self.fulfil(result, stop.value)

    def close(self) -> None:
        for coroutine in self._unfinished:
            coroutine.close()
