"""Training and test rows for each repeat, and validation folds inside a training set.

Both deal out *units*, the sets of rows that must stay together (a pair, a group, an unseen class), within *strata*.
Units and strata are numbered in order of appearance, so a draw depends only on the rows that it divides.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xmsearch.core.dataset import Dataset, Rows, Split, View
from xmsearch.core.errors import InputError
from xmsearch.core.hashing import seed_from
from xmsearch.data.spec import DatasetSpec, SplitSpec

_HOLD_OUT = 1 / 3
_GROUP_DRAWS = 50
"""Groups that mix classes cannot be stratified exactly, so a draw that strands a class is made again."""


def splits(dataset: Dataset, spec: DatasetSpec, seed: int, repeats: int) -> list[list[Split]]:
    """For each repeat, the splits whose scores are averaged. Splits of one name have the same rows."""
    result = []
    for repeat in range(repeats):
        rng = np.random.default_rng(seed_from(seed, dataset.family or dataset.name, repeat))
        drawn = _draw(dataset, spec.protocol or SplitSpec(), str(repeat), rng)
        if counts := spec.unpaired_counts(dataset.x.name, dataset.y.name):
            names = [f"{repeat}-{split.name}" if dataset.leave_one_class_out else str(repeat) for split in drawn]
            drawn = [
                Split(name, _sample(dataset, split.train, counts, rng), split.test, split.gallery)
                for name, split in zip(names, drawn, strict=True)
            ]
        result.append(drawn)
    return result


def folds(dataset: Dataset, split: Split, k: int, seed: int) -> list[Split]:
    """``k`` validation folds of the training rows that imitate the test. One fold is a hold-out of a third."""
    train = split.train
    purpose = f"{k} validation folds (lower search.folds)" if k > 2 else "validation"
    parts = _divide(dataset, train, k, _HOLD_OUT, np.random.default_rng(seed), purpose)
    gallery = train if dataset.leave_one_class_out else None
    return [Split(f"fold{index}", kept, held, gallery) for index, (kept, held) in enumerate(parts)]


def _draw(dataset: Dataset, protocol: SplitSpec, name: str, rng: np.random.Generator) -> list[Split]:
    if dataset.fixed_split is not None:
        return [dataset.fixed_split]
    rows = Rows(np.arange(len(dataset.x.labels)), np.arange(len(dataset.y.labels)))
    if dataset.leave_one_class_out:
        labels = _stacked_labels(dataset, rows)
        return [Split(f"out{label}", *_cut(rows, labels == label), gallery=rows) for label in np.unique(labels)]
    if protocol.per_class:
        rows = _sample(dataset, rows, [protocol.per_class] * 2, rng)
    return [Split(name, *_divide(dataset, rows, 1, protocol.test_fraction, rng, "a training and a test set")[0])]


def _sides(dataset: Dataset, rows: Rows) -> Iterator[tuple[View, np.ndarray]]:
    yield dataset.x, rows.x
    yield dataset.y, rows.y


def _stacked_labels(dataset: Dataset, rows: Rows) -> np.ndarray:
    return np.concatenate([view.labels[index] for view, index in _sides(dataset, rows)])


def _cut(rows: Rows, held: np.ndarray) -> tuple[Rows, Rows]:
    """The rows kept and the rows held out, from a mask over x's rows followed by y's."""
    in_x, in_y = held[: len(rows.x)], held[len(rows.x) :]
    return Rows(rows.x[~in_x], rows.y[~in_y]), Rows(rows.x[in_x], rows.y[in_y])


def _renumber(values: np.ndarray) -> np.ndarray:
    """0, 1, ... in order of first appearance."""
    _, first, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def _sample(dataset: Dataset, rows: Rows, counts: list[int], rng: np.random.Generator) -> Rows:
    """So many rows of each class in each view. In paired data the smaller subset lies inside the larger."""
    chosen, order = [], np.empty(0, dtype=int)
    for (view, index), count in zip(_sides(dataset, rows), counts, strict=True):
        _require_samples(dataset, view, index, count, f"drawing {count} a class")
        labels = _renumber(view.labels[index])
        if not (dataset.paired and order.size):
            order = np.lexsort((rng.permutation(len(index)), labels))
        rank = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
        chosen.append(np.sort(index[order[rank < count]]))
    return Rows(*chosen)


def _require_samples(dataset: Dataset, view: View, index: np.ndarray, least: int, purpose: str) -> None:
    labels, sizes = np.unique(view.labels[index], return_counts=True)
    if sizes.min() < least:
        raise InputError(
            f"dataset {dataset.name!r}: class {dataset.class_name(labels[sizes.argmin()])!r} has only {sizes.min()} "
            f"sample(s) of view {view.name!r} to draw on, too few for {purpose}"
        )


@dataclass(frozen=True)
class _Units:
    of_row: np.ndarray
    """The unit of each of x's rows, then of each of y's."""
    strata: np.ndarray
    """The stratum of each unit."""
    kind: str

    def shuffled(self, rng: np.random.Generator) -> np.ndarray:
        """The units in random order within their strata."""
        return np.lexsort((rng.permutation(len(self.strata)), self.strata))


def _units(dataset: Dataset, rows: Rows) -> _Units:
    labels = _stacked_labels(dataset, rows)
    groups = None
    if dataset.x.groups is not None and dataset.y.groups is not None:
        groups = _renumber(np.concatenate([dataset.x.groups[rows.x], dataset.y.groups[rows.y]]))
    if dataset.unseen_classes:
        units = _renumber(labels if groups is None else _linked(_renumber(labels), groups))
        kind = "groups that share no class" if groups is not None else "classes" if dataset.labelled else "pairs"
        return _Units(units, np.zeros(units.max() + 1, dtype=int), kind)
    classes = _renumber(_rarest_label(labels) if dataset.multilabel else labels)
    if groups is not None:
        return _Units(groups, classes[np.unique(groups, return_index=True)[1]], "groups")
    units = _renumber(np.concatenate([rows.x, rows.y])) if dataset.paired else np.arange(len(labels))
    # Pairs, rows of x alone and rows of y alone are dealt separately, so that every fold gets its share of each.
    presence = np.bincount(units, weights=np.repeat([1, 2], [len(rows.x), len(rows.y)])).astype(int)
    return _Units(units, 4 * classes[np.unique(units, return_index=True)[1]] + presence, "samples")


def _rarest_label(labels: np.ndarray) -> np.ndarray:
    return np.where(labels, labels.sum(axis=0), len(labels) + 1).argmin(axis=1)


def _linked(classes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A number for each set of rows that a class or a group ties together."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = classes.max() + groups.max() + 2
    links = coo_array((np.ones(len(classes)), (classes, classes.max() + 1 + groups)), shape=(size, size))
    return connected_components(links, directed=False)[1][classes]


def _divide(
    dataset: Dataset, rows: Rows, k: int, fraction: float, rng: np.random.Generator, purpose: str
) -> list[tuple[Rows, Rows]]:
    """The rows kept and held out in each of ``k`` folds, or in one hold-out of ``fraction``."""
    units = _units(dataset, rows)
    by_class = not (dataset.unseen_classes or dataset.multilabel)
    stratified = by_class and units.kind == "samples"
    # A gallery of one class would be ranked perfectly by any method.
    least = 2 if dataset.unseen_classes and dataset.x.groups is None and not dataset.leave_one_class_out else 1
    if stratified:
        for view, index in _sides(dataset, rows):
            _require_samples(dataset, view, index, max(k, 2), purpose)
    if len(units.strata) < least * max(k, 2):
        raise InputError(f"dataset {dataset.name!r}: {len(units.strata)} {units.kind} are too few for {purpose}")
    for _ in range(_GROUP_DRAWS):
        order, fold = units.shuffled(rng), np.empty(len(units.strata), dtype=int)
        if k > 1:
            fold[order] = np.arange(len(order)) % k
        elif stratified:
            fold[order] = ~_share_of_each(units.strata[order], fraction)
        else:
            fold[order] = ~_evenly_spaced(len(order), fraction, least, rng)
        parts = [_cut(rows, fold[units.of_row] == index) for index in range(k)]
        fault = _fault(dataset, parts, by_class=by_class)
        if fault is None:
            return parts
    raise InputError(f"dataset {dataset.name!r}: {fault} too few {units.kind} for {purpose}")


def _share_of_each(strata: np.ndarray, fraction: float) -> np.ndarray:
    """Marks the first ``fraction`` of each sorted stratum: at least one unit, but never all."""
    start = np.searchsorted(strata, strata)
    size = np.searchsorted(strata, strata, side="right") - start
    return np.arange(len(strata)) - start < np.minimum(np.maximum(np.floor(size * fraction + 0.5), 1), size - 1)


def _evenly_spaced(size: int, fraction: float, least: int, rng: np.random.Generator) -> np.ndarray:
    """Marks ``fraction`` of the positions at even steps, which gives each stratum its share to within one."""
    count = int(np.clip(round(size * fraction), least, size - least))
    marks = np.zeros(size, dtype=bool)
    marks[(np.arange(count) * size + rng.integers(size)) // count] = True
    return marks


def _fault(dataset: Dataset, parts: list[tuple[Rows, Rows]], *, by_class: bool) -> str | None:
    """What is left with no rows on one side, as the start of a sentence."""
    for kept, held in parts:
        for view, seen, unseen in ((dataset.x, kept.x, held.x), (dataset.y, kept.y, held.y)):
            if not (len(seen) and len(unseen)):
                return f"view {view.name!r} has"
            if by_class and len(lost := np.setdiff1d(view.labels[unseen], view.labels[seen])):
                return f"class {dataset.class_name(lost[0])!r} has"
    return None
