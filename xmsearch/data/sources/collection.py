"""What a source has read, before classes are numbered and views are paired off."""

from dataclasses import dataclass, field

import numpy as np

TRAIN, TEST, UNUSED = 0, 1, -1


@dataclass(frozen=True)
class RawView:
    features: np.ndarray
    labels: np.ndarray | None = None
    """A class name for each sample, or a frozenset of them where samples may have several."""
    groups: np.ndarray | None = None
    """A group name for each sample."""
    sides: np.ndarray | None = None
    """TRAIN, TEST or UNUSED for each sample, where the split is given."""

    def take(self, rows: np.ndarray) -> "RawView":
        return RawView(**{key: value[rows] for key, value in vars(self).items() if value is not None})


@dataclass
class Collection:
    views: dict[str, RawView]
    paired: bool = True
    features: str = ""
    """The name of the published features, if these are they."""
    notes: list[str] = field(default_factory=list)
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The features' names, by view."""


def train_then_test(n_train: int, n_test: int) -> np.ndarray:
    return np.repeat([TRAIN, TEST], [n_train, n_test])
