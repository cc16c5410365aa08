"""Where a study's work runs: in this process, on an embedded Ray, or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Self

from xmsearch.core.errors import InputError
from xmsearch.execution.in_process import InProcessPool

if TYPE_CHECKING:
    from xmsearch.execution.pool import Pool


class Workers:
    """Starts nothing until it is used, and on leaving stops what it started.

    Parameters
    ----------
    address
        The ``host:port`` of a cluster's head. Without one, Ray runs on this machine.
    count
        How many tasks run at once; by default, one for each usable core. With 0 they run in this process, without Ray.

    Examples
    --------
    >>> with Workers(None, 0) as workers:
    ...     list(workers.map(pow, [(2, 3), (3, 2)]))
    [(0, 8), (1, 9)]
    """

    def __init__(self, address: str | None, count: int | None) -> None:
        if count is not None and count < 0:
            raise InputError(f"workers must be 0 (this process) or more, not {count}")
        if count == 0 and address:
            raise InputError("workers=0 runs in this process, so it cannot be combined with an address")
        self._address, self._count = address, count
        self._session = ExitStack()
        self._embedded = False
        self._room: int | None = None
        """The bytes of data that the running session was sized for."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._room = None
        self._session.close()

    def map(
        self, function: Callable[..., Any], argument_tuples: Sequence[tuple[Any, ...]], gpus: bool = False
    ) -> Iterator[tuple[int, Any]]:
        """Yield each call's place and result as it ends. With ``gpus``, a call gets a GPU if there are any."""
        if self._count == 0:
            yield from enumerate(function(*arguments) for arguments in argument_tuples)
        elif argument_tuples:
            self._connect(0)
            from xmsearch.execution.capacity import Capacity
            from xmsearch.execution.tasks import map_on_ray

            yield from map_on_ray(function, argument_tuples, Capacity(self._count, embedded=self._embedded), gpus=gpus)

    def pool(self, data_bytes: int) -> "Pool | InProcessPool":
        """A pool for fits on data of this size."""
        if self._count == 0:
            return InProcessPool()
        self._connect(data_bytes)
        from xmsearch.execution.pool import Pool

        return Pool(self._count, embedded=self._embedded)

    def _connect(self, data_bytes: int) -> None:
        from xmsearch.execution.session import SPARE_BYTES, connected

        if self._room is not None and (not self._embedded or data_bytes <= self._room + SPARE_BYTES / 2):
            return
        self._session.close()  # an embedded Ray's store cannot grow
        self._embedded = self._session.enter_context(connected(self._address, self._count, data_bytes))
        self._room = data_bytes
