"""Number a collection's classes and pair off its views."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, combinations

import numpy as np

from xmsearch.core.dataset import Dataset, Rows, Split, View
from xmsearch.core.errors import InputError, unknown
from xmsearch.data.catalog import SOURCES
from xmsearch.data.readers.table import natural_key
from xmsearch.data.sources.collection import TEST, TRAIN, UNUSED, Collection, RawView
from xmsearch.data.spec import DatasetSpec, SplitSpec


def assemble(name: str, collection: Collection, spec: DatasetSpec) -> list[Dataset]:
    protocol, notes = spec.protocol, list(collection.notes)
    raw = {view: _select(collection.views[view], spec, notes) for view in spec.view_names}
    if protocol and not protocol.given:
        raw = {view: replace(rows, sides=None) for view, rows in raw.items()}
    views, classes = _number(raw, paired=collection.paired)
    views = {key: replace(view, columns=collection.columns.get(key, ())) for key, view in views.items()}
    _check_protocol(views, classes, spec)
    leave_one_out = bool(protocol and protocol.leave_one_class_out)
    if leave_one_out and any(view.groups is not None for view in views.values()):
        notes.append("Groups are not used: each class is left out with all its samples.")
        views = {key: replace(view, groups=None) for key, view in views.items()}
    queries = spec.queries or SOURCES[spec.source].queries or spec.view_names
    datasets = []
    for x, y in combinations(views, 2):
        dataset = Dataset(
            name=name if len(views) == 2 else f"{name}/{x}-{y}",
            x=views[x],
            y=views[y],
            labelled=bool(classes),
            unseen_classes=not classes or leave_one_out or bool(protocol and protocol.unseen_classes),
            queries=tuple(side for side, view in (("x", x), ("y", y)) if view in queries),
            fixed_split=_fixed_split(raw[x].sides, raw[y].sides),
            family="" if len(views) == 2 else name,
            preprocess={"x": spec.preprocessing(x), "y": spec.preprocessing(y)},
            features=collection.features if _as_published(spec, {x, y}) else "",
            notes=tuple(dict.fromkeys(notes + _unpaired_note(spec, x, y, paired=collection.paired))),
            classes=classes,
            leave_one_class_out=leave_one_out,
        )
        if dataset.queries:
            datasets.append(_checked(dataset))
    return datasets


def _as_published(spec: DatasetSpec, views: set[str]) -> bool:
    source = SOURCES[spec.source]
    protocol = None if source.split is None else SplitSpec(**source.split)
    return spec.protocol == protocol and not (spec.unpaired or spec.classes) and views <= set(source.views)


def _unpaired_note(spec: DatasetSpec, x: str, y: str, *, paired: bool) -> list[str]:
    if not spec.unpaired:
        return []
    counts = spec.unpaired_counts(x, y)
    subset = f" Methods that need pairs train on the {min(counts)} a class that both views have." if paired else ""
    return [f"Unpaired training: {counts[0]} samples a class in {x} and {counts[1]} in {y}.{subset}"]


def _names(labels: np.ndarray) -> Iterable[str]:
    return chain.from_iterable(labels) if labels.dtype == object else labels.tolist()


def _select(view: RawView, spec: DatasetSpec, notes: list[str]) -> RawView:
    """The samples that take part: those on a side of the split, in the classes asked for."""
    keep = np.ones(len(view.features), dtype=bool) if view.sides is None else view.sides != UNUSED
    if view.labels is None:
        if spec.classes:
            raise InputError("`classes:` needs `labels:`")
    else:
        labels = view.labels
        if spec.classes:
            wanted, present = frozenset(map(str, spec.classes)), set(_names(labels))
            if absent := sorted(wanted - present):
                raise InputError("classes: " + unknown("class", absent[0], sorted(present, key=natural_key)[:50]))
            several = labels.dtype == object
            labels = labels & np.array(wanted) if several else np.where(np.isin(labels, list(wanted)), labels, "")
        keep &= np.array([bool(label) for label in labels.tolist()])
        view = replace(view, labels=labels)
    if keep.all():
        return view
    notes.append(f"{keep.sum()} of {len(keep)} samples are used; the rest are outside the split or the classes.")
    return view.take(keep)


def _number(raw: dict[str, RawView], *, paired: bool) -> tuple[dict[str, View], tuple[str, ...]]:
    """Training classes are numbered first, so that no test label can shift them."""
    labels = {name: view.labels for name, view in raw.items() if view.labels is not None}
    trained: set[str] = set()
    for name, values in labels.items():
        trained.update(_names(values if raw[name].sides is None else values[raw[name].sides == TRAIN]))
    every = set(chain.from_iterable(map(_names, labels.values())))
    classes = tuple(sorted(every, key=lambda label: (label not in trained, natural_key(label))))
    several = any(values.dtype == object and max(map(len, values), default=0) > 1 for values in labels.values())
    groups = np.unique(np.concatenate([[""], *(view.groups for view in raw.values() if view.groups is not None)]))
    longest = max(len(view.features) for view in raw.values())
    views = {
        name: View(
            name,
            np.ascontiguousarray(view.features),
            np.arange(len(view.features)) + (0 if paired else place * longest),
            _encode(labels[name], classes, several=several) if labels else np.arange(len(view.features)),
            None if view.groups is None else np.searchsorted(groups, view.groups),
        )
        for place, (name, view) in enumerate(raw.items())
    }
    if labels and len(classes) < 2:
        raise InputError(f"the labels name {len(classes)} class(es), {list(classes)}; matching needs two or more")
    return views, classes


def _encode(labels: np.ndarray, classes: tuple[str, ...], *, several: bool) -> np.ndarray:
    number = {label: index for index, label in enumerate(classes)}
    numbers = np.array([number[label] for label in _names(labels)], dtype=np.int64)
    if not several:
        return numbers
    matrix = np.zeros((len(labels), len(classes)), dtype=bool)
    counts = list(map(len, labels)) if labels.dtype == object else 1
    matrix[np.repeat(np.arange(len(labels)), counts), numbers] = True
    return matrix


def _check_protocol(views: dict[str, View], classes: tuple[str, ...], spec: DatasetSpec) -> None:
    protocol, multilabel = spec.protocol or SplitSpec(), next(iter(views.values())).labels.ndim == 2
    by_class = {
        "unpaired": spec.unpaired,
        "per_class": protocol.per_class,
        "leave_one_class_out": protocol.leave_one_class_out,
        "unseen_classes": protocol.unseen_classes and multilabel,
    }
    for key, used in by_class.items():
        if used and (multilabel or not classes):
            have = "several labels a sample" if multilabel else "no `labels:`"
            raise InputError(f"`{key}` needs one class for each sample, but the data has {have}")
    if protocol.leave_one_class_out and len(classes) < 3:
        raise InputError(f"`leave_one_class_out` needs three or more classes, not {len(classes)}")


def _fixed_split(x: np.ndarray | None, y: np.ndarray | None) -> Split | None:
    if x is None or y is None:
        return None
    train, test = (Rows(np.flatnonzero(x == side), np.flatnonzero(y == side)) for side in (TRAIN, TEST))
    for part, rows in (("training", train), ("test", test)):
        if min(len(rows.x), len(rows.y)) < 2:
            raise InputError(f"the split leaves {min(len(rows.x), len(rows.y))} {part} sample(s); it needs two or more")
    return Split("fixed", train, test)


def _classes_in(labels: np.ndarray) -> set[int]:
    return set((np.flatnonzero(labels.any(axis=0)) if labels.ndim == 2 else np.unique(labels)).tolist())


def _checked(dataset: Dataset) -> Dataset:
    """Refuses what cannot be scored, and finds out whether a given split's test classes are unseen."""
    x, y, split = dataset.x, dataset.y, dataset.fixed_split
    scored = (x.labels, y.labels) if split is None else (x.labels[split.test.x], y.labels[split.test.y])
    in_x, in_y = map(_classes_in, scored)
    if in_x != in_y and not dataset.multilabel:
        label = min(in_x ^ in_y)
        raise InputError(
            f"class {dataset.class_name(label)!r} has no {'test ' if split else ''}sample in view "
            f"{(y if label in in_x else x).name!r}, so it cannot be matched; name the classes to use in `classes:`"
        )
    spellings = Counter(label.casefold() for label in dataset.classes)
    notes = []
    if alike := [label for label in dataset.classes if spellings[label.casefold()] > 1]:
        notes.append(f"Classes that differ only in case, such as {alike[0]!r}, are kept apart.")
    unseen = dataset.unseen_classes
    if split is not None and dataset.labelled:
        new = in_x - _classes_in(x.labels[split.train.x]) - _classes_in(y.labels[split.train.y])
        unseen = new == in_x and not dataset.multilabel
        if new and not unseen:
            notes.append(f"{len(new)} test class(es), such as {dataset.class_name(min(new))!r}, are not in training.")
    return replace(dataset, unseen_classes=unseen, notes=(*dataset.notes, *notes))
