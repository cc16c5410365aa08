"""Counts of components and atoms, which may be given as shares so that they carry over to more training samples."""

from math import ceil
from numbers import Integral

from xmsearch.core.constraints import COUNT, AnyOf, Number
from xmsearch.core.errors import InputError
from xmsearch.core.space import DataProfile, Range

COUNT_OR_SHARE = AnyOf(COUNT, Number(0, 1, above=True), None)


def resolve_count(wanted: int | float | None, n_samples: int, default: int) -> int:
    """A whole number stands for itself, a float for that share of the samples, and ``None`` for ``default``.

    >>> [resolve_count(wanted, 80, 10) for wanted in (1, 1.0, 0.25, None)]
    [1, 80, 20, 10]
    """
    if wanted is None:
        return default
    if isinstance(wanted, Integral):
        return int(wanted)
    return max(1, round(wanted * n_samples))


def sample_count(data: DataProfile) -> int:
    """The samples of which a share is taken: those of the smaller view."""
    return min(data.x.n_samples, data.y.n_samples)


def as_shares(counts: Range, n_samples: int) -> Range:
    """A range of counts as shares of the samples, rounded up to hundredths."""
    low, high = (min(1.0, ceil(100 * count / n_samples) / 100) for count in (counts.low, counts.high))
    return Range(low, high, log=counts.log)


def check_lowered(name: str, count: int, trained: int) -> None:
    """Refuse to adjust a count to more than was trained."""
    if count > trained:
        raise InputError(f"{name} can be lowered from {trained}, but raising it to {count} takes a new fit")
