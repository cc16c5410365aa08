"""From what a source has read to data sets: one for each pair of views and each training size."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from xmsearch.core.dataset import Dataset, Rows, View, other
from xmsearch.core.errors import InputError
from xmsearch.core.media import Media
from xmsearch.data import roles
from xmsearch.data.catalog import SOURCES
from xmsearch.data.classes import classes_in, keep_classes, number_classes, spelling_notes
from xmsearch.data.copies import Settled, settle
from xmsearch.data.numbering import renumber
from xmsearch.data.sources.collection import Collection, RawView, Role
from xmsearch.data.spec import DatasetSpec, SplitSpec

_LEFT_OUT_CLASS = (
    "The left-out class's rows are the only ones in the gallery that were not trained on. A flexible method can find "
    "them by that alone, and score far above chance on noise. `split: {unseen_classes: true}` is free of this."
)


def assemble(name: str, collection: Collection, spec: DatasetSpec) -> list[Dataset]:
    notes, protocol = list(collection.notes), spec.protocol or SplitSpec()
    raw = _in_one_order(_selected(collection, spec, notes))
    roles.refuse_shared_groups(raw)
    data = settle(raw, spec, named_items=collection.named_items, notes=notes)
    views, classes = _views(data, collection, spec)
    _check_protocol(views, classes, spec)
    by_item = spec.relevant == "item" or not classes
    warnings = roles.shared_rows(data, spec, by_item=by_item)
    if protocol.leave_one_class_out:
        warnings.append(_LEFT_OUT_CLASS)
    queries = spec.queries or SOURCES[spec.source].queries or spec.view_names
    datasets = []
    for x, y in combinations(views, 2):
        dataset = Dataset(
            name=name if len(views) == 2 else f"{name}/{x}-{y}",
            x=views[x],
            y=views[y],
            labelled=bool(classes),
            relevant="item" if by_item else "class",
            gallery="test" if by_item else roles.gallery_kind(data, spec),
            unseen_classes=not classes or protocol.leave_one_class_out or protocol.unseen_classes,
            queries=tuple(side for side, view in (("x", x), ("y", y)) if view in queries),
            fixed_split=roles.fixed_split({x: data.views[x], y: data.views[y]}, spec),
            family="" if len(views) == 2 else name,
            preprocess={"x": spec.preprocessing(x), "y": spec.preprocessing(y)},
            features=collection.features if _as_published(spec, {x, y}) else "",
            warnings=tuple(warnings),
            classes=classes,
            leave_one_class_out=protocol.leave_one_class_out,
        )
        if not dataset.queries:
            continue
        own_notes = spelling_notes(classes) + _unpaired_notes(dataset, spec)
        if np.array_equal(data.contents[x].hashes, data.contents[y].hashes):
            own_notes.append(f"Views {x!r} and {y!r} hold the same values.")
        dataset = _find_unseen(dataset, own_notes)
        _check_scorable(dataset, own_notes)
        datasets += _learning_curve(replace(dataset, notes=tuple(dict.fromkeys(notes + own_notes))), spec)
    return datasets


def _selected(collection: Collection, spec: DatasetSpec, notes: list[str]) -> dict[str, RawView]:
    """The rows that take part: those that have a role and a class that is asked for."""
    views, protocol = {name: collection.views[name] for name in spec.view_names}, spec.protocol
    if spec.classes:
        views = keep_classes(views, spec.classes)
    # A source that leaves classes out has groups that span all of them, as actors do actions.
    by_default = (SOURCES[spec.source].split or {}).get("leave_one_class_out")
    leaves_classes_out = protocol and (protocol.leave_one_class_out or (by_default and protocol.unseen_classes))
    for name, view in views.items():
        keep = np.ones(len(view), dtype=bool) if view.roles is None else view.roles != Role.UNUSED
        if view.labels is not None:
            keep &= np.array([bool(label) for label in view.labels.tolist()])
        if not keep.any():
            raise InputError(f"no sample of view {name!r} is left: each lacks a label or is outside the split")
        if not keep.all():
            notes.append(
                f"{keep.sum()} of {len(keep)} samples are used; the rest are outside the split or the classes."
            )
        view = view.take(np.flatnonzero(keep))
        if protocol is not None and not protocol.given:
            view = replace(view, roles=None)
        if leaves_classes_out and view.groups is not None:
            notes.append("Groups are not used: each class is left out with all its samples.")
            view = replace(view, groups=None)
        views[name] = view
    return views


def _in_one_order(views: dict[str, RawView]) -> dict[str, RawView]:
    """A view with just one row for each row of the first view is put in that view's order."""
    first = next(iter(views.values())).slots
    order = np.argsort(first)
    if len(np.unique(first)) < len(first):
        return views
    aligned = dict(views)
    for name, view in views.items():
        own_order = np.argsort(view.slots)
        if np.array_equal(view.slots[own_order], first[order]):
            aligned[name] = view.take(own_order[np.argsort(order)])
    return aligned


def _views(data: Settled, collection: Collection, spec: DatasetSpec) -> tuple[dict[str, View], tuple[str, ...]]:
    """The views with their items, groups and classes numbered from 0, and the classes' names."""
    ends = np.cumsum([len(view) for view in data.views.values()])
    items = np.split(renumber(np.concatenate([view.items for view in data.views.values()])), ends[:-1])
    raw = {name: replace(view, items=numbers) for (name, view), numbers in zip(data.views.items(), items, strict=True)}
    labels, classes = number_classes(raw)
    groups = np.unique(np.concatenate([[""], *(view.groups for view in raw.values() if view.groups is not None)]))
    views = {
        name: View(
            name,
            np.ascontiguousarray(view.features) if isinstance(view.features, np.ndarray) else view.features,
            view.items,
            labels[name],
            groups=None if view.groups is None else np.searchsorted(groups, view.groups),
            ids=view.ids,
            columns=collection.columns.get(name, ()),
            encoders=tuple(spec.encoders(name)) if isinstance(view.features, Media) else (),
            copies=None if data.ties is None else data.ties[data.views[name].items],
            places=None if np.array_equal(view.places, np.arange(len(view))) else view.places,
        )
        for name, view in raw.items()
    }
    return views, classes


def _as_published(spec: DatasetSpec, views: set[str]) -> bool:
    source = SOURCES[spec.source]
    protocol = None if source.split is None else SplitSpec(**source.split)
    changed = spec.unpaired or spec.classes or spec.gallery or spec.train_sizes or spec.relevant == "item"
    return spec.protocol == protocol and not changed and views <= set(source.views)


def _unpaired_notes(dataset: Dataset, spec: DatasetSpec) -> list[str]:
    x, y = dataset.x.name, dataset.y.name
    counts = spec.unpaired_counts(x, y)
    if not counts:
        return []
    note = f"Unpaired training: {counts[0]} samples a class in {x} and {counts[1]} in {y}."
    if dataset.paired:
        note += f" Methods that need pairs train on the {min(counts)} a class that both views have."
    return [note]


def _learning_curve(dataset: Dataset, spec: DatasetSpec) -> list[Dataset]:
    if not spec.train_sizes:
        return [dataset]
    sizes = sorted(set(spec.train_sizes))
    return [replace(dataset, name=f"{dataset.name}/{size}", curve=dataset.name, train_size=size) for size in sizes]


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
    if not classes and (spec.relevant == "class" or spec.gallery == "train"):
        raise InputError(f"`{'gallery: train' if spec.gallery == 'train' else 'relevant: class'}` needs `labels:`")
    for name, view in views.items():
        chosen = spec.preprocessing(name).get("encoder")
        if chosen is not None and chosen not in view.encoders:
            raise InputError(f"preprocess: {chosen!r} is not among the `encoder:` of view {name!r}")


def _find_unseen(dataset: Dataset, notes: list[str]) -> Dataset:
    """Finds out whether the test classes are unseen: a given split shows it, and so do classes of one item each."""
    x, y, split = dataset.x, dataset.y, dataset.fixed_split
    if not dataset.labelled:
        return dataset
    if split is None:
        each_its_own = not dataset.multilabel and len(dataset.classes) == len(np.union1d(x.items, y.items))
        return replace(dataset, unseen_classes=dataset.unseen_classes or each_its_own)
    tested = classes_in(x.labels[split.test.x])
    new = tested - classes_in(x.labels[split.train.x]) - classes_in(y.labels[split.train.y])
    unseen = new == tested and not dataset.multilabel
    if new and not unseen:
        notes.append(f"{len(new)} test class(es), such as {dataset.class_name(min(new))!r}, are not in training.")
    return replace(dataset, unseen_classes=unseen)


def _check_scorable(dataset: Dataset, notes: list[str]) -> None:
    """Refuses a protocol in which queries have nothing to find."""
    split = dataset.fixed_split
    if split is None and dataset.gallery == "train" and dataset.unseen_classes:
        raise InputError("`gallery: train` holds nothing relevant, since each class has just one item")
    test = Rows(np.arange(len(dataset.x)), np.arange(len(dataset.y))) if split is None else split.test
    gallery = test
    if split is not None:
        gallery = split.gallery or (split.train if dataset.gallery == "train" else test)
    if gallery is test and dataset.relevant == "class" and not dataset.multilabel:
        in_x, in_y = classes_in(dataset.x.labels[test.x]), classes_in(dataset.y.labels[test.y])
        if in_x != in_y:
            label = min(in_x ^ in_y)
            raise InputError(
                f"class {dataset.class_name(label)!r} has no {'test ' if split else ''}sample in view "
                f"{(dataset.y if label in in_x else dataset.x).name!r}, so it cannot be matched; "
                "name the classes to use in `classes:`"
            )
    for side in dataset.queries:
        sought, offered = (
            dataset.relevance(side)[test.of(side)],
            dataset.relevance(other(side))[gallery.of(other(side))],
        )
        found = sought[:, offered.any(axis=0)].any(axis=1) if sought.ndim == 2 else np.isin(sought, offered)
        name = dataset.view(side).name
        if not found.any():
            advice = (
                "; rows are partners if they share an id, in `items:` or `id:`" if dataset.relevant == "item" else ""
            )
            raise InputError(f"no query of view {name!r} has a row of its {dataset.relevant} in the gallery{advice}")
        if not found.all():
            notes.append(
                f"{np.sum(~found)} row(s) of view {name!r} have nothing to find, and are not scored as queries."
            )
