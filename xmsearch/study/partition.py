"""A data set cut into a study's splits and folds, each known by a hash of the rows in it."""

from typing import Any

import numpy as np
import xxhash

from xmsearch.core.dataset import Dataset, Rows, Split, View
from xmsearch.core.hashing import digest, seed_from
from xmsearch.core.space import DataProfile
from xmsearch.data.splits import folds, splits
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.fitting.fit import Material
from xmsearch.study.record import DatasetInfo
from xmsearch.study.spec import StudySpec


class Partition:
    def __init__(self, dataset: Dataset, source: str, study: StudySpec) -> None:
        self.dataset, self.source, self._study = dataset, source, study
        repeats = splits(dataset, study.datasets[source], study.seed, study.repeats)
        self.repeats = [[split.name for split in repeat] for repeat in repeats]
        self.splits = {split.name: split for repeat in repeats for split in repeat}
        self.materials: dict[str, Material] = {}
        self._row_hashes = [_row_hashes(view) for view in (dataset.x, dataset.y)]
        self.keys = {name: self._register(split) for name, split in self.splits.items()}
        self._folds: dict[str, list[str]] = {}
        self._profiles: dict[str, DataProfile] = {}

    def folds(self, split: str) -> list[str]:
        """The keys of the validation folds inside a split's training set."""
        if split not in self._folds:
            seed = seed_from(self._study.seed, self.source, split, "folds")
            drawn = folds(self.dataset, self.splits[split].train, self._study.search.folds, seed)
            self._folds[split] = [self._register(fold) for fold in drawn]
        return self._folds[split]

    def profile(self, split: str, rows: Rows, preprocess: dict[str, dict[str, Any]]) -> DataProfile:
        key = digest(split, rows.x, rows.y, preprocess)
        if key not in self._profiles:
            X, Y, labels, _ = self.dataset.take(rows)
            self._profiles[key] = DataProfile(
                Preprocessor(**preprocess["x"]).profile(X),
                Preprocessor(**preprocess["y"]).profile(Y),
                labels.shape[1] if self.dataset.multilabel else len(np.unique(labels)),
                self.dataset.unseen_classes,
            )
        return self._profiles[key]

    def _content(self, rows: Rows | None) -> str:
        if rows is None:
            return ""
        (of_x, of_y), data = self._row_hashes, self.dataset
        paired = data.pairs(rows).x.searchsorted(np.concatenate([rows.x, rows.y]))
        return digest(of_x[rows.x], of_y[rows.y], data.x.labels[rows.x], data.y.labels[rows.y], paired)

    def _register(self, split: Split) -> str:
        key = digest([self._content(rows) for rows in (split.train, split.test, split.gallery)], self.dataset.queries)
        self.materials[key] = Material(self.dataset, split)
        return key

    def info(self) -> DatasetInfo:
        data, first = self.dataset, next(iter(self.splits.values()))
        tests = [[self._content(self.splits[name].test) for name in repeat] for repeat in self.repeats]
        return DatasetInfo(
            name=data.name,
            family=data.family,
            views={"x": data.x.name, "y": data.y.name},
            directions={side: data.direction(side) for side in data.queries} | {"average": "average"},
            features=data.features,
            digest=digest(*self._row_hashes, data.x.labels, data.y.labels),
            splits=self.repeats,
            test_digest=digest(tests),
            fixed_test=all(repeat == tests[0] for repeat in tests),
            n_train=len(first.train.x),
            n_test=len(first.test.x),
            n_used=len(np.unique(np.concatenate([rows.x for s in self.splits.values() for rows in (s.train, s.test)]))),
            n_classes=data.x.labels.shape[1] if data.multilabel else len(np.unique(data.x.labels)),
            notes=list(data.notes),
        )


def _row_hashes(view: View) -> np.ndarray:
    """Hashing each row once lets every fold be hashed by its content at little cost."""
    return np.array([xxhash.xxh3_64_intdigest(row) for row in np.ascontiguousarray(view.features)], dtype=np.uint64)
