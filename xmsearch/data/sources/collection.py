"""What a source has read, before classes are numbered and views are paired off."""

from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from itertools import chain
from typing import Any

import numpy as np

from xmsearch.core.dataset import Features
from xmsearch.core.media import Media
from xmsearch.data.numbering import first_rows, renumber
from xmsearch.features.preprocessing import is_sparse


class Role(IntEnum):
    """What a given split does with a row."""

    TRAIN = 0
    VALIDATION = 1
    TEST = 2
    GALLERY = 3
    UNUSED = 4


@dataclass(frozen=True)
class RawView:
    """A view's rows. Every field has one entry for each."""

    features: Features
    items: np.ndarray
    """The item's number, from 0. All the views of a collection share one numbering."""
    places: np.ndarray
    """The row's number in the user's file."""
    labels: np.ndarray | None = None
    """A class name, or a frozenset of them where samples may have several."""
    groups: np.ndarray | None = None
    """A group name."""
    roles: np.ndarray | None = None
    """A ``Role``, where the split is given."""
    ids: np.ndarray | None = None
    """The user's name for the item."""

    @classmethod
    def in_order(cls, features: Features, **known: np.ndarray) -> "RawView":
        """A view with a row for each item, in the items' order."""
        rows = np.arange(len(features) if isinstance(features, Media) else features.shape[0])
        return cls(features, rows, rows, **known)

    def __len__(self) -> int:
        return len(self.items)

    @property
    def known(self) -> dict[str, Any]:
        """The fields that have values."""
        return {each.name: getattr(self, each.name) for each in fields(self) if getattr(self, each.name) is not None}

    @property
    def slots(self) -> np.ndarray:
        """A number for each row, shared by the rows of one item in one role."""
        return self.items * len(Role) + (0 if self.roles is None else self.roles)

    def take(self, rows: np.ndarray) -> "RawView":
        """The rows with these numbers, in this order."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return RawView(**{name: values[rows] for name, values in self.known.items()})

    def pooled(self) -> "RawView":
        """One row for each item: the mean of its rows."""
        owners = renumber(self.slots)
        features = self.features
        if isinstance(features, Media):
            members = np.split(np.argsort(owners, kind="stable"), np.bincount(owners).cumsum()[:-1])
            features = features.pooled(members)
        else:
            from scipy.sparse import csr_array

            weights = (1 / np.bincount(owners)[owners]).astype(features.dtype)
            features = csr_array((weights, (owners, np.arange(len(self))))) @ features
        return replace(self.take(first_rows(owners)), features=features)


@dataclass
class Collection:
    views: dict[str, RawView]
    features: str = ""
    """The name of the published features, if these are they."""
    notes: list[str] = field(default_factory=list)
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The features' names, by view."""
    named_items: bool = False
    """The user's ids say which rows belong together, and not just the rows' order."""


def train_then_test(n_train: int, n_test: int) -> np.ndarray:
    return np.repeat([Role.TRAIN, Role.TEST], [n_train, n_test])


def stack(blocks: list[Any]) -> Any:
    """Dense, sparse or raw rows, one block after another. If any block is sparse, so is the result."""
    if isinstance(blocks[0], Media):
        return Media(blocks[0].kind, list(chain.from_iterable(block.values for block in blocks)))
    if any(map(is_sparse, blocks)):
        from scipy.sparse import csr_array, vstack

        return vstack([csr_array(block) for block in blocks], format="csr")
    return np.concatenate(blocks)
