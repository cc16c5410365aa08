"""A data set in memory, and the ways to name some of its rows."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class View:
    name: str
    features: np.ndarray
    """Samples × features: finite, C-ordered, float32 or float64."""
    labels: np.ndarray
    """A class number for each sample (each pair's own if unlabelled), or samples × classes booleans (multi-label)."""
    groups: np.ndarray | None = None
    """A number for each sample; a group is never on both sides of a split."""
    columns: tuple[str, ...] = ()
    """The features' names, where the file gave them."""


class Samples(NamedTuple):
    """Some rows of both views."""

    X: np.ndarray
    Y: np.ndarray
    labels_x: np.ndarray
    labels_y: np.ndarray


@dataclass(frozen=True, eq=False)
class Rows:
    """Ascending row numbers in each view."""

    x: np.ndarray
    y: np.ndarray

    @property
    def aligned(self) -> bool:
        return np.array_equal(self.x, self.y)

    def pairs(self) -> "Rows":
        """The rows that both views of a paired data set have here."""
        both = np.intersect1d(self.x, self.y)
        return Rows(both, both)


@dataclass(frozen=True, eq=False)
class Split:
    """Rows to fit on and rows to score on. A validation fold is a split of a training set."""

    name: str
    train: Rows
    test: Rows
    gallery: Rows | None = None
    """What the test rows are ranked against, where that is not the other view's test rows."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """Two views to match. A source with more views gives one of these for each pair."""

    name: str
    x: View
    y: View
    paired: bool = True
    """Row i of both views is the same object."""
    labelled: bool = True
    unseen_classes: bool = False
    """No test class is in the training set, so the folds are class-disjoint too."""
    queries: tuple[str, ...] = ("x", "y")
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
    classes: tuple[str, ...] = ()
    """The user's name for each class number."""
    leave_one_class_out: bool = False
    """Held-out classes are ranked against the rows of every class, in the folds too."""

    @property
    def multilabel(self) -> bool:
        return self.x.labels.ndim == 2

    def class_name(self, number: int) -> str:
        return self.classes[number] if self.classes else str(number)

    def direction(self, query: str) -> str:
        first, second = (self.x, self.y) if query == "x" else (self.y, self.x)
        return f"{first.name}_to_{second.name}"

    def take(self, rows: Rows) -> Samples:
        return Samples(self.x.features[rows.x], self.y.features[rows.y], self.x.labels[rows.x], self.y.labels[rows.y])
