"""A data set in memory: views whose rows belong to items, and the roles that a split gives them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from xmsearch.core.media import Media

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Side: TypeAlias = Literal["x", "y"]
SIDES: tuple[Side, Side] = ("x", "y")
Features: TypeAlias = "np.ndarray | csr_array | Media"


def other(side: str) -> Side:
    """The side that a query from ``side`` searches."""
    return "y" if side == "x" else "x"


@dataclass(frozen=True, eq=False)
class View:
    """Named rows. An item has any number of rows in a view, or none."""

    name: str
    features: Features
    """A row each: a finite, C-ordered matrix of float32 or float64, a sparse one, or texts or images."""
    items: np.ndarray
    """The number of each row's item. All the views of a data set share one numbering."""
    labels: np.ndarray
    """What methods train on: each row's class number (its item's, if unlabelled), or rows × classes booleans."""
    groups: np.ndarray | None = None
    """A number for each row; a group is never on both sides of a split."""
    ids: np.ndarray | None = None
    """The user's name for each row's item, as text, where the files gave one."""
    columns: tuple[str, ...] = ()
    """The features' names, where the file gave them."""
    encoders: tuple[str, ...] = ()
    """For texts or images, the encoders to choose from. The first is the default."""
    encoded: dict[str, np.ndarray] = field(default_factory=dict)
    """Every row's features from each encoder that learns nothing, once they have been computed."""
    revisions: dict[str, str] = field(default_factory=dict)
    """What tells one version of each of those encoders from another."""
    resolved: dict[str, Any] = field(default_factory=dict)
    """Each of those encoders as it was found (a ``features.encoders.Encoder``), which a saved model carries."""
    copies: np.ndarray | None = None
    """A number for each row, shared by items that hold copies of one row. A drawn split keeps them on one side."""
    places: np.ndarray | None = None
    """Each row's number in the user's file, where rows were left out or reordered. Parts count as one file."""

    def __len__(self) -> int:
        return len(self.items)

    def places_of(self, rows: np.ndarray) -> np.ndarray:
        """The numbers, from 0, by which the user knows these rows."""
        return rows if self.places is None else self.places[rows]


class Samples(NamedTuple):
    """Some rows of both views, as the arguments of ``fit``."""

    X: np.ndarray
    Y: np.ndarray
    labels_x: np.ndarray
    labels_y: np.ndarray


@dataclass(frozen=True, eq=False)
class Rows:
    """Row numbers in each view. They ascend, except in the result of ``Dataset.pairs``."""

    x: np.ndarray
    y: np.ndarray

    def of(self, side: str) -> np.ndarray:
        return self.x if side == "x" else self.y


@dataclass(frozen=True, eq=False)
class Split:
    """The rows in each role. A validation fold is a split of a training set, whose ``test`` rows are held out."""

    name: str
    train: Rows
    test: Rows
    gallery: Rows | None = None
    """What the test rows are ranked against, where that is not the other view's test rows."""
    validation: Rows | None = None
    """Given rows that replace the drawn folds. They are part of ``train``, unless that was cut down to a size."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Two views to match. A source with more views gives one of these for each pair, and they share their views."""

    name: str
    x: View
    y: View
    labelled: bool = True
    relevant: Literal["class", "item"] = "class"
    """What a query should find. Without labels the two are the same."""
    gallery: Literal["test", "train", "apart"] = "test"
    """What the gallery holds, which the folds imitate: the test items, mostly training rows, or rows of its own."""
    unseen_classes: bool = False
    """No test class is in the training set, so the folds are class-disjoint too."""
    queries: tuple[str, ...] = SIDES
    """The sides that serve as queries."""
    fixed_split: Split | None = None
    """The split that came with the data."""
    family: str = ""
    """The study file's name for the source, where it gave several pairs of views."""
    preprocess: dict[str, dict[str, Any]] = field(default_factory=dict)
    """``Preprocessor`` options for sides ``"x"`` and ``"y"``."""
    features: str = ""
    """Names a published feature set, such as ``wiki-sift-lda``. Published scores are comparable only on the same."""
    notes: tuple[str, ...] = ()
    """What a reader of the report should know about how the data was read."""
    warnings: tuple[str, ...] = ()
    """What may flatter the scores, such as test rows that are also training rows. The terminal shows these too."""
    classes: tuple[str, ...] = ()
    """The user's name for each class number."""
    leave_one_class_out: bool = False
    """Held-out classes are ranked against the rows of every class, in the folds too."""
    train_size: int | None = None
    """On a learning curve, the number of training items."""
    curve: str = ""
    """On a learning curve, the name that its data sets share."""

    @property
    def multilabel(self) -> bool:
        return self.x.labels.ndim == 2

    @property
    def paired(self) -> bool:
        """Whether any item has rows in both views."""
        return bool(np.isin(self.x.items, self.y.items).any())

    @property
    def is_identification(self) -> bool:
        """Whether a query seeks what no method trained on: its own item, or an unseen class."""
        return self.unseen_classes or self.relevant == "item"

    @property
    def seeks_seen_classes(self) -> bool:
        """Whether a query seeks its class, and the methods trained on that class."""
        return self.labelled and not self.is_identification

    def view(self, side: str) -> View:
        return self.x if side == "x" else self.y

    def relevance(self, side: str) -> np.ndarray:
        """For each row, what it must share with a row of the other view to be relevant to it."""
        return self.view(side).items if self.relevant == "item" else self.view(side).labels

    def clusters(self, side: str) -> np.ndarray:
        """A number for each row. Queries of one cluster are not independent: a group, an unseen class or an item."""
        view = self.view(side)
        if self.unseen_classes and self.labelled and not self.multilabel and not self._groups_span_classes:
            return view.labels
        if view.groups is not None:
            return view.groups
        return view.items if view.copies is None else view.copies

    @cached_property
    def _groups_span_classes(self) -> bool:
        """If none does, as with several sessions of each subject, the class is the larger cluster."""
        if self.x.groups is None or self.y.groups is None:
            return False
        groups, labels = np.concatenate([self.x.groups, self.y.groups]), np.concatenate([self.x.labels, self.y.labels])
        return len(np.unique(np.column_stack([groups, labels]), axis=0)) > len(np.unique(groups))

    def pairs(self, rows: Rows) -> Rows:
        """Every pair of rows that belong to one item, in the order of x's rows. An item that lacks a view has none."""
        of_x, of_y = self.x.items[rows.x], self.y.items[rows.y]
        by_item = np.argsort(of_y, kind="stable")
        first = np.searchsorted(of_y[by_item], of_x, side="left")
        counts = np.searchsorted(of_y[by_item], of_x, side="right") - first
        within_item = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        return Rows(np.repeat(rows.x, counts), rows.y[by_item[np.repeat(first, counts) + within_item]])

    def aligned(self, rows: Rows) -> bool:
        """Whether the two views' rows belong to the same items, place by place."""
        return np.array_equal(self.x.items[rows.x], self.y.items[rows.y])

    def take(self, rows: Rows) -> Samples:
        """These rows of two dense views."""
        X, Y = np.asarray(self.x.features[rows.x]), np.asarray(self.y.features[rows.y])
        return Samples(X, Y, self.x.labels[rows.x], self.y.labels[rows.y])

    def class_name(self, number: int) -> str:
        return self.classes[number] if self.classes else str(number)

    def direction(self, query: str) -> str:
        return f"{self.view(query).name}_to_{self.view(other(query)).name}"
