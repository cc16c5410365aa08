"""The rows that one fit's method gets, after preprocessing that is learned on the training rows alone."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from xmsearch.core.dataset import SIDES, Dataset, Rows, Split
from xmsearch.core.hashing import digest
from xmsearch.core.matcher import Matcher
from xmsearch.core.memo import Memo
from xmsearch.features import views
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.fitting.request import Fit, Material


def training_rows(dataset: Dataset, split: Split, method: type[Matcher]) -> Rows:
    """The rows that a method learns from, each once. If it needs pairs, an item that lacks a view is left out."""
    if not method.needs_pairs or dataset.aligned(split.train):
        return split.train
    pairs = dataset.pairs(split.train)
    return Rows(np.unique(pairs.x), np.unique(pairs.y))


class Inputs:
    """Preprocessed rows are shared with the worker's other fits. A user's method gets copies: it may write to them."""

    def __init__(self, material: Material, method: type[Matcher], fit: Fit, memo: Memo, *, copy: bool) -> None:
        self._dataset, self._split = material
        self._method, self._fit, self._memo, self._copy = method, fit, memo, copy
        self._train = training_rows(*material, method)
        self._learned = {side: self._learn(side) for side in SIDES}

    @property
    def preprocessors(self) -> dict[str, Preprocessor]:
        return {side: preprocessor for side, (preprocessor, _) in self._learned.items()}

    def rows(self, role: str, side: Any) -> np.ndarray:
        """The rows of ``train``, ``test`` or ``gallery``."""
        preprocessor, learned_from = self._learned[side]
        numbers = getattr(self._split, role).of(side)
        if role == "train" and len(numbers) == len(learned_from):
            return self._own(learned_from)
        view = self._dataset.view(side)
        return self._own(self._memo.get(self._key(side, role), lambda: views.apply(preprocessor, view, numbers)))

    def arguments(self, learner: Callable[..., Any]) -> tuple[np.ndarray, ...]:
        """``(X, Y, labels)`` for pairs. Otherwise, or if the learner insists, ``(X, Y, labels_x, labels_y)``."""
        dataset, rows = self._dataset, self._train
        X, Y = (self._own(self._learned[side][1]) for side in SIDES)
        if self._method.needs_pairs and not _one_to_one(dataset, rows):
            pairs = dataset.pairs(rows)
            X, Y = X[np.searchsorted(rows.x, pairs.x)], Y[np.searchsorted(rows.y, pairs.y)]
            rows = pairs
        if dataset.aligned(rows) and _callable_with(learner, 3):
            return X, Y, dataset.x.labels[rows.x]
        return X, Y, dataset.x.labels[rows.x], dataset.y.labels[rows.y]

    def _learn(self, side: str) -> tuple[Preprocessor, np.ndarray]:
        view, options = self._dataset.view(side), self._fit.preprocess[side]
        return self._memo.get(self._key(side, "learned"), lambda: views.learn(view, self._train.of(side), options))

    def _key(self, side: str, role: str) -> str:
        options = self._fit.preprocess[side]
        identity = views.identity(self._dataset.view(side), options)
        return digest(self._fit.split, side, role, options, identity, len(self._train.of(side)))

    def _own(self, rows: np.ndarray) -> np.ndarray:
        return rows.copy() if self._copy else rows


def _one_to_one(dataset: Dataset, rows: Rows) -> bool:
    """Whether the rows are all the pairs as they stand."""
    return dataset.aligned(rows) and len(np.unique(dataset.x.items[rows.x])) == len(rows.x)


def _callable_with(function: Callable[..., Any], n_arguments: int) -> bool:
    further = list(inspect.signature(function).parameters.values())[n_arguments:]
    return all(each.default is not each.empty or each.kind != each.POSITIONAL_OR_KEYWORD for each in further)
