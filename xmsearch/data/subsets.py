"""Cuts a set of rows down, item by item: to so many a class, or to a size on a learning curve."""

import numpy as np

from xmsearch.core.dataset import SIDES, Dataset, Rows
from xmsearch.core.errors import InputError
from xmsearch.data.dealing import class_of_row, cut, presence, require_samples, stacked
from xmsearch.data.numbering import first_rows, ranks, renumber

_FIRST_OF_EACH = 3
"""Every class gets this many items before the large ones get more, so that folds can be drawn from a small set."""


def per_class(dataset: Dataset, rows: Rows, counts: list[int], rng: np.random.Generator) -> Rows:
    """So many items of each class in each view. In paired data the smaller subset lies inside the larger."""
    items = renumber(stacked(dataset, rows, "items"))
    is_lone = presence(items, rows) != 3
    lots = rng.permutation(len(is_lone)) if dataset.paired else None
    chosen = []
    for side, of_row, count in zip(SIDES, np.split(items, [len(rows.x)]), counts, strict=True):
        require_samples(dataset, side, rows.of(side), of_row, count, f"drawing {count} a class")
        first = first_rows(of_row)
        own, labels = of_row[first], dataset.view(side).labels[rows.of(side)][first]
        order = np.lexsort((rng.permutation(len(own)) if lots is None else lots[own], is_lone[own], labels))
        rank, _ = ranks(labels[order])
        chosen.append(rows.of(side)[np.isin(of_row, own[order[rank < count]])])
    return Rows(*chosen)


def of_size(dataset: Dataset, rows: Rows, size: int, rng: np.random.Generator) -> Rows:
    """The rows of ``size`` items. With the same random numbers, a smaller set lies inside a larger one."""
    items = renumber(stacked(dataset, rows, "items"))
    first = first_rows(items)
    if size > len(first):
        raise InputError(
            f"dataset {dataset.curve!r}: `train_sizes` asks for {size} items, but {len(first)} are there to train on"
        )
    classes, views, lots = class_of_row(dataset, rows)[first], presence(items, rows), rng.permutation(len(first))
    if dataset.unseen_classes and dataset.labelled:
        # Whole classes are added, as subjects would be.
        order = np.lexsort((lots, rng.permutation(classes.max() + 1)[classes]))
    else:
        order = _in_proportion(4 * classes + views if dataset.labelled else views, lots)
    _, chosen = cut(rows, np.isin(items, order[:size]))
    if dataset.labelled and not (dataset.unseen_classes or dataset.multilabel):
        for side in SIDES:
            labels = dataset.view(side).labels
            if len(lost := np.setdiff1d(labels[rows.of(side)], labels[chosen.of(side)])):
                raise InputError(
                    f"dataset {dataset.curve!r}: `train_sizes` asks for {size} items, "
                    f"too few to hold every class, such as {dataset.class_name(lost[0])!r}"
                )
    return chosen


def _in_proportion(strata: np.ndarray, lots: np.ndarray) -> np.ndarray:
    """An order in which every beginning holds each stratum's share. ``lots`` are the random numbers."""
    order = np.lexsort((lots, strata))
    rank, size = ranks(strata[order])
    return order[np.lexsort((lots[order], np.where(rank < _FIRST_OF_EACH, rank - _FIRST_OF_EACH, (rank + 0.5) / size)))]
