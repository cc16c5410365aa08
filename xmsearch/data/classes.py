"""From the names of classes to the numbers that methods train on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from xmsearch.core.errors import InputError, unknown
from xmsearch.data.readers.table import natural_key
from xmsearch.data.roles import TRAINING, rows_in
from xmsearch.data.sources.collection import RawView


def keep_classes(views: dict[str, RawView], classes: list[int | str]) -> dict[str, RawView]:
    """The views with every other label erased."""
    labels = {name: view.labels for name, view in views.items() if view.labels is not None}
    if not labels:
        raise InputError("`classes:` needs `labels:`")
    wanted = frozenset(map(str, classes))
    kept = {}
    for name, values in labels.items():
        present = set(_names(values))
        if absent := sorted(wanted - present):
            raise InputError("classes: " + unknown("class", absent[0], sorted(present, key=natural_key)[:50]))
        if values.dtype == object:
            kept[name] = replace(views[name], labels=values & np.array(wanted))
        else:
            kept[name] = replace(views[name], labels=np.where(np.isin(values, list(wanted)), values, ""))
    return kept


def number_classes(views: dict[str, RawView]) -> tuple[dict[str, np.ndarray], tuple[str, ...]]:
    """Each view's class numbers, and the classes' names. Without labels, each item is a class that has no name.

    Training classes are numbered first, so that no test label can shift them.
    """
    labels = {name: view.labels for name, view in views.items() if view.labels is not None}
    if not labels:
        return {name: view.items for name, view in views.items()}, ()
    trained = {label for name, values in labels.items() for label in _names(values[rows_in(views[name], *TRAINING)])}
    every = set(chain.from_iterable(map(_names, labels.values())))
    classes = tuple(sorted(every, key=lambda label: (label not in trained, natural_key(label))))
    if len(classes) < 2:
        raise InputError(f"the labels name {len(classes)} class(es), {list(classes)}; matching needs two or more")
    several = any(values.dtype == object and max(map(len, values)) > 1 for values in labels.values())
    return {name: _encode(values, classes, several=several) for name, values in labels.items()}, classes


def classes_in(labels: np.ndarray) -> set[int]:
    return set((np.flatnonzero(labels.any(axis=0)) if labels.ndim == 2 else np.unique(labels)).tolist())


def spelling_notes(classes: tuple[str, ...]) -> list[str]:
    spellings = Counter(label.casefold() for label in classes)
    alike = [label for label in classes if spellings[label.casefold()] > 1]
    return [f"Classes that differ only in case, such as {alike[0]!r}, are kept apart."] if alike else []


def _names(labels: np.ndarray) -> Iterable[str]:
    return chain.from_iterable(labels) if labels.dtype == object else labels.tolist()


def _encode(labels: np.ndarray, classes: tuple[str, ...], *, several: bool) -> np.ndarray:
    number = {label: index for index, label in enumerate(classes)}
    numbers = np.array([number[label] for label in _names(labels)], dtype=np.int64)
    if not several:
        return numbers
    matrix = np.zeros((len(labels), len(classes)), dtype=bool)
    counts = list(map(len, labels)) if labels.dtype == object else 1
    matrix[np.repeat(np.arange(len(labels)), counts), numbers] = True
    return matrix
