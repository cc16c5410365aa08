"""Finds labels that were left among a view's features."""

from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.table import Table, dense, is_sparse
from xmsearch.data.sources.blocks import KEEP_ALL, Block


def class_codes(table: Table, columns: list[int]) -> list[int]:
    """A first or last column of a few whole numbers, beside nothing but fractions."""
    if len(table) < 12 or len(columns) < 3 or is_sparse(table.numbers):
        return []
    head = table.head(50)[:, columns].astype(float)
    whole = np.flatnonzero((head == np.round(head)).all(axis=0)).tolist()
    if whole not in ([0], [len(columns) - 1]):
        return []
    values = np.unique(table.column(columns[whole[0]]))
    return [columns[whole[0]]] if 1 < len(values) <= len(table) / 2 and (values % 1 == 0).all() else []


def refuse_leak(block: Block, labels: np.ndarray | None) -> list[str]:
    """Refuse a copy of the labels among a view's features, since it would make every score meaningless.

    A view that describes classes and not samples, as class embeddings do, is fine. It gets a note, which is returned.
    """
    origin = block.table.origin
    if block.vouched:
        return []
    if labels is None:
        found, what = class_codes(block.table, block.columns), "looks like labels; name it with `label:`,"
    else:
        labelled = np.flatnonzero(list(map(bool, labels.tolist())))
        features = block.features if len(labelled) == len(labels) else block.features[labelled]
        steady, by_class = _steady_columns(features, labels[labelled])
        if by_class is None and len(block.columns) > 1:
            return [f"{origin}: the whole view is constant within each class, as class embeddings are."]
        copies = [0] if by_class is None else _copies_of_labels(steady, by_class)
        found, what = [block.columns[at] for at in copies], "repeats the labels;"
    if found:
        places = [column + 1 for column in found]
        drop = places if len(places) <= 20 else f"{str(places[:20])[:-1]}, ...]"
        raise InputError(f"{origin}: {block.table.title(found[0])} {what} leave it out with `drop: {drop}`, {KEEP_ALL}")
    return []


def _steady_columns(features: Any, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The columns that are constant within each class and their classes × columns values; None if that is all."""
    names = np.array(["|".join(sorted(label)) for label in labels]) if labels.dtype == object else labels
    _, first, classes = np.unique(names, return_index=True, return_inverse=True)
    if len(first) < 2 or len(labels) < max(2 * len(first), 12):
        return np.empty(0, int), np.empty((0, 0))
    probe = np.linspace(0, len(labels) - 1, 64).astype(int)
    likely = np.flatnonzero((features[probe] != features[first[classes[probe]]]).sum(axis=0) == 0)
    values = features[:, likely]
    steady = likely[(values != values[first[classes]]).sum(axis=0) == 0]
    if len(steady) == features.shape[1]:
        return steady, None
    by_class = features[first][:, steady]
    used = np.flatnonzero((by_class != 0).sum(axis=0))
    return steady[used], dense(by_class[:, used])


def _copies_of_labels(steady: np.ndarray, by_class: np.ndarray) -> list[int]:
    """The columns with a different value for each class, or else an indicator column for every class."""
    columns = dict(zip(steady.tolist(), by_class.T, strict=True))
    if codes := [at for at, values in columns.items() if len(np.unique(values)) == len(values)]:
        return codes
    indicators = {values.nonzero()[0][0]: at for at, values in columns.items() if np.count_nonzero(values) == 1}
    return sorted(indicators.values()) if len(indicators) == len(by_class) else []
