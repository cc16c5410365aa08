"""A data set cut into a study's splits and folds, each known by a hash of the rows in it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from xmsearch.core.dataset import SIDES, Dataset, Rows, Split
from xmsearch.core.hashing import digest, seed_from
from xmsearch.core.matcher import Matcher
from xmsearch.core.space import DataProfile
from xmsearch.data.catalog import SOURCES
from xmsearch.data.splits import default_rounds, folds, named_apart, splits
from xmsearch.features import views
from xmsearch.fitting.inputs import training_rows
from xmsearch.fitting.request import Material
from xmsearch.study.record import DatasetInfo
from xmsearch.study.setting import preprocessing
from xmsearch.study.spec import StudySpec

DEFAULT_FOLDS = 3
_ITEMS_FOR_ONE_FOLD = 1500
"""A third of so many is 500 held-out items, as many as three folds give a small data set."""


class Partition:
    def __init__(self, dataset: Dataset, source: str, study: StudySpec) -> None:
        self.dataset, self.source, self._study = dataset, source, study
        repeats = splits(dataset, study.datasets[source], study.seed, study.repeats)
        if study.search.each_repeat:
            repeats = named_apart(repeats)
        self.repeats = [[split.name for split in repeat] for repeat in repeats]
        self.splits = {split.name: split for repeat in repeats for split in repeat}
        self.materials: dict[str, Material] = {}
        self.truths: dict[str, str] = {}
        """For each key of ``materials``, a hash of what its queries should find. No training depends on that."""
        self._row_hashes = [views.row_hashes(view) for view in (dataset.x, dataset.y)]
        self.keys = {name: self._register(split) for name, split in self.splits.items()}
        self._folds: dict[str, list[str]] = {}
        self._profiles: dict[str, DataProfile] = {}
        self._choices: dict[tuple[str, str], dict[str, list[Any]]] = {}
        self._uneven: dict[tuple[str, str], bool] = {}

    def folds(self, split: str) -> list[str]:
        """The keys of the validation folds of a split's training set."""
        if split not in self._folds:
            whole = self.splits[split]
            large = len(np.unique(self.dataset.x.items[whole.train.x])) >= _ITEMS_FOR_ONE_FOLD
            count = self._study.search.folds or (1 if large else DEFAULT_FOLDS)
            seed = seed_from(self._study.seed, self.source, split, "folds")
            drawn = folds(self.dataset, whole, count, seed, self.rounds(split))
            self._folds[split] = [self._register(fold) for fold in drawn]
        return self._folds[split]

    def rounds(self, split: str) -> int:
        """How often the folds are drawn, so that each training row is held out that many times."""
        whole = self.splits[split]
        return 1 if self._study.search.folds or whole.validation else default_rounds(self.dataset, whole)

    def repeats_of(self, split: str) -> list[int]:
        return [repeat for repeat, names in enumerate(self.repeats) if split in names]

    @cached_property
    def everything(self) -> str:
        """The key of the split that trains on every row."""
        rows = Rows(np.arange(len(self.dataset.x)), np.arange(len(self.dataset.y)))
        return self._register(Split("all", rows, Rows(rows.x[:0], rows.y[:0])))

    @property
    def added_preprocessing(self) -> bool:
        """Whether the study file changes the preprocessing that is part of the source's published protocol."""
        published = dict(SOURCES[self._study.datasets[self.source].source].preprocess)
        return preprocessing({}, self.dataset.preprocess) != preprocessing({}, dict.fromkeys(SIDES, published))

    def profile(self, split: str, method: type[Matcher], preprocess: dict[str, dict[str, Any]]) -> DataProfile:
        """The split's training rows, as the method would get them."""
        key = digest(split, method.needs_pairs, preprocess)
        if key not in self._profiles:
            data, rows = self.dataset, training_rows(self.dataset, self.splits[split], method)
            x, y = (views.profile(data.view(side), rows.of(side), preprocess[side]) for side in SIDES)
            if method.needs_pairs:
                n_pairs = len(data.pairs(rows).x)
                x, y = replace(x, n_samples=n_pairs), replace(y, n_samples=n_pairs)
            self._profiles[key] = DataProfile(x, y, self._count_classes(data.x.labels[rows.x]), data.unseen_classes)
        return self._profiles[key]

    def choices(self, split: str, side: str) -> dict[str, list[Any]]:
        """The preprocessing that is worth searching for a view, judged on the split's training rows."""
        if (split, side) not in self._choices:
            self._choices[split, side] = views.choices(self.dataset.view(side), self.splits[split].train.of(side))
        return self._choices[split, side]

    def is_uneven(self, split: str, side: str) -> bool:
        """Whether a few of the view's columns drown the others in the split's training rows."""
        if (split, side) not in self._uneven:
            self._uneven[split, side] = views.is_uneven(self.dataset.view(side), self.splits[split].train.of(side))
        return self._uneven[split, side]

    def _count_classes(self, labels: np.ndarray) -> int:
        return labels.shape[1] if self.dataset.multilabel else len(np.unique(labels))

    def _register(self, split: Split) -> str:
        roles = split.train, split.test, split.gallery
        key = digest([self._content(rows) for rows in roles], self.dataset.queries)
        self.materials[key] = Material(self.dataset, split)
        self.truths[key] = self._truth(split)
        return key

    def _content(self, rows: Rows | None) -> str:
        """The rows' features and labels, and which of them belong together."""
        if rows is None:
            return ""
        (of_x, of_y), x, y = self._row_hashes, self.dataset.x, self.dataset.y
        items = _alike(x.items[rows.x], y.items[rows.y])
        return digest(of_x[rows.x], of_y[rows.y], x.labels[rows.x], y.labels[rows.y], items)

    def _truth(self, split: Split) -> str:
        data, scored = self.dataset, [split.test, split.gallery or split.test]
        items = _alike(*(data.view(side).items[rows.of(side)] for rows in scored for side in SIDES))
        clusters = _alike(*(data.clusters(side)[split.test.of(side)] for side in SIDES))
        return digest(data.relevant, items, clusters)

    def info(self) -> DatasetInfo:
        data, first = self.dataset, next(iter(self.splits.values()))
        tests = [[self._tested(self.splits[name]) for name in repeat] for repeat in self.repeats]
        fixed_test = all(repeat == tests[0] for repeat in tests)
        used = np.concatenate([rows.x for split in self.splits.values() for rows in (split.train, split.test)])
        return DatasetInfo(
            name=data.name,
            family=data.family,
            views={"x": data.x.name, "y": data.y.name},
            directions={side: data.direction(side) for side in data.queries} | {"average": "average"},
            features=data.features,
            digest=digest(*self._row_hashes, data.x.labels, data.y.labels),
            splits=self.repeats,
            test_digest=digest(tests[:1] if fixed_test else tests),
            fixed_test=fixed_test,
            n_train=len(first.train.x),
            n_test=len(first.test.x),
            n_used=len(np.unique(used)),
            n_classes=self._count_classes(data.x.labels),
            notes=[*data.notes, *views.notes(data.x), *views.notes(data.y), *_gallery_notes(data)],
            warnings=list(data.warnings),
            relevant=data.relevant if data.labelled else "item",
            drawn=data.fixed_split is None and not data.leave_one_class_out,
            n_folds=len(next(iter(self._folds.values()), [])) or None,
            train_size=data.train_size,
            curve=data.curve,
        )

    def _tested(self, split: Split) -> list[str]:
        return [self._content(split.test), self._content(split.gallery), self.dataset.relevant]


def _gallery_notes(dataset: Dataset) -> list[str]:
    if dataset.gallery != "train" or not dataset.seeks_seen_classes:
        return []
    return [
        "The gallery holds training rows, whose classes a supervised method has learned. Returning them class by "
        "class lifts MAP above chance even where the queries hold no information."
    ]


def _alike(*numbers: np.ndarray) -> np.ndarray:
    """Which of the numbers are equal, in a form that does not depend on the numbers that other rows have taken."""
    _, first, inverse = np.unique(np.concatenate(numbers), return_index=True, return_inverse=True)
    return first[inverse]
