"""Equal rows: which of them are copies of one thing, and what follows for the items that hold them.

An image that is repeated for each of its captions is one item. Items that only share a copy stay apart, but are kept
on one side of every split. A class embedding or a short list of tags is rightly equal between samples, and is no copy.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xmsearch.core.dataset import View
from xmsearch.core.errors import InputError
from xmsearch.core.media import Media
from xmsearch.data.numbering import combined, first_rows, linked, renumber
from xmsearch.data.sources.collection import RawView, Role
from xmsearch.data.spec import DatasetSpec
from xmsearch.features.preprocessing import is_sparse
from xmsearch.features.views import row_hashes

FEW_ENTRIES = 10
"""A row of counts or tags with no more non-zero entries than this can equal another by chance."""
FEW_BYTES = 30
"""So can a text of this length."""
MANY_ROWS = 8
"""Captions come five to seven an image. From this many on, equal rows that fill a class may describe it."""
REGULAR_SETS = 30
"""Chance does not repeat this many different rows all a multiple of one number of times."""


@dataclass(frozen=True)
class Contents:
    """What each row of a view holds."""

    hashes: np.ndarray
    is_copy: np.ndarray
    """Whether the row equals one of another item, and not by chance."""


@dataclass(frozen=True)
class Settled:
    views: dict[str, RawView]
    contents: dict[str, Contents]
    ties: np.ndarray | None
    """For each item, a number that it shares with those that hold copies of its rows. None if there are no copies."""


def settle(views: dict[str, RawView], spec: DatasetSpec, *, named_items: bool, notes: list[str]) -> Settled:
    """Joins the items that are one, leaves out their repeated rows, and ties together the items that share a copy."""
    hashes = {name: row_hashes(View(name, view.features, view.items, view.items)) for name, view in views.items()}
    views, hashes = _each_row_once(views, hashes, spec, notes)
    copied = {name: _copied_rows(name, view, hashes[name], spec) for name, view in views.items()}
    samples = _sample_contents(views, hashes)
    if naming := _rows_that_name_items(views, hashes, copied, samples, spec, named_items=named_items):
        name, rows = naming
        views = _join_items(views, name, hashes[name], rows)
        views, hashes = _each_row_once(views, hashes, spec, notes)
        copied = {name: _copied_rows(name, view, hashes[name], spec) for name, view in views.items()}
        samples = _sample_contents(views, hashes)
    whole_copies = _copied_samples(views, samples, spec)
    contents = {name: Contents(hashes[name], copied[name] | whole_copies[view.items]) for name, view in views.items()}
    ties = _ties(views, {name: Contents(hashes[name], copied[name]) for name in views}, samples, whole_copies)
    if ties is not None:
        _check_ties(ties, spec, notes)
    return Settled(views, contents, ties)


def _sizes(values: np.ndarray) -> np.ndarray:
    """For each value, how often it occurs."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse]


def _each_row_once(
    views: dict[str, RawView], hashes: dict[str, np.ndarray], spec: DatasetSpec, notes: list[str]
) -> tuple[dict[str, RawView], dict[str, np.ndarray]]:
    """Leaves out the rows that an item repeats. Two of its captions that happen to be equal both stay."""
    views, hashes = dict(views), dict(hashes)
    for name, view in views.items():
        sizes = _sizes(view.slots)
        if sizes.max() == 1 or spec.has_copies(name) is False:
            continue
        sets = combined(view.slots, hashes[name])
        repeats = _sizes(sets)
        is_wholesale = np.mean(repeats > 1) >= 0.5 or spec.has_copies(name)
        keep = np.zeros(len(view), dtype=bool) if is_wholesale else repeats < sizes
        keep[first_rows(sets)] = True
        if not keep.all():
            notes.append(
                f"View {name!r} repeats rows up to {repeats[~keep].max()} times, as an image is for its captions. "
                f"Each counts once, which leaves {keep.sum()} of {len(view)} (see `copies:`)."
            )
            views[name], hashes[name] = view.take(np.flatnonzero(keep)), hashes[name][keep]
    return views, hashes


def _copied_rows(name: str, view: RawView, hashes: np.ndarray, spec: DatasetSpec) -> np.ndarray:
    """Marks the rows that equal a row of another item, and not by chance."""
    sets = renumber(hashes)
    sizes = np.bincount(sets[first_rows(combined(sets, view.slots))])
    repeated, stated = sizes > 1, spec.has_copies(name)
    if stated is not None or not repeated.any():
        return repeated[sets] & bool(stated)
    is_regular = len(sizes) >= REGULAR_SETS and np.gcd.reduce(sizes) > 1
    is_common = sizes > _most_copies(len(view))
    first = first_rows(sets)
    fills_class = np.zeros(len(sizes), dtype=bool)
    if view.labels is not None:
        classes = _class_numbers(view.labels)
        if combined(classes, sets).max() == classes.max():
            return repeated[sets] & _classes_are_things(name, view, classes, spec, is_regular=is_regular)
        if view.labels.dtype != object:
            fills_class = (sizes >= MANY_ROWS) & (5 * sizes > _sizes(classes)[first])
    repeated &= ~is_common
    if is_regular:
        return repeated[sets]
    repeated[repeated] = [not _is_short(view.features, row) for row in first[repeated].tolist()]
    if repeated[sets].mean() < 0.5:  # such as a class's stand-in for missing texts
        return (repeated & ~fills_class)[sets]
    if (repeated & fills_class)[sets].mean() >= 0.5:
        raise InputError(
            f"each class has only a few different rows of view {name!r}, which occur many times. If a row is one "
            f"thing, such as a photo that is repeated for its captions, say `copies: {{{name}: true}}`; "
            f"if it describes its class, say `copies: {{{name}: false}}`"
        )
    return repeated[sets]


def _most_copies(n_rows: int) -> int:
    """A row that occurs more often than this is a common value, such as what stands for a missing text."""
    return max(10, n_rows // 20)


def _class_numbers(labels: np.ndarray) -> np.ndarray:
    """A number for each label, or set of labels."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels.tolist()])


def _classes_are_things(name: str, view: RawView, classes: np.ndarray, spec: DatasetSpec, *, is_regular: bool) -> bool:
    """For a view with one row for each class: is a class a photo with its captions, and not a kind of thing?"""
    if view.labels is not None and view.labels.dtype == object and max(map(len, view.labels)) > 1:
        return is_regular
    sizes = np.bincount(classes)
    typical = np.median(sizes)
    if typical >= MANY_ROWS or len(sizes) <= 2 * typical:
        return False
    protocol = spec.protocol
    if view.roles is not None or protocol is None or protocol.unseen_classes or protocol.leave_one_class_out:
        return True
    raise InputError(
        f"each of the {len(sizes)} classes has one row of view {name!r}, which occurs about {typical:.0f} times. "
        "If a class is one thing, such as a photo with its captions, say `split: {unseen_classes: true}` or give the "
        f"labels as `items:`; if the row describes its class, say `copies: {{{name}: false}}`"
    )


def _is_short(features: Any, row: int) -> bool:
    """Whether a row says so little that another sample may well have the same."""
    if isinstance(features, Media):
        values = [features.values[place] for place in features.members(row)]
        return features.kind == "text" and sum(len(str(text).encode(errors="replace")) for text in values) <= FEW_BYTES
    entries = features.data[slice(*features.indptr[row : row + 2])] if is_sparse(features) else features[row]
    entries, width = entries[entries != 0], features.shape[1]
    if len(entries) > FEW_ENTRIES:
        return False
    return width == 1 or 2 * len(entries) <= width or bool((entries % 1 == 0).all())


def _n_items(views: dict[str, RawView]) -> int:
    return max(int(view.items.max()) + 1 for view in views.values())


def _sample_contents(views: dict[str, RawView], hashes: dict[str, np.ndarray]) -> np.ndarray:
    """For each item, 64 bits from its rows in all the views."""
    sums = np.zeros(_n_items(views), dtype=np.uint64)
    for place, (name, view) in enumerate(views.items()):
        np.add.at(sums, view.items, hashes[name] * np.uint64(2 * place + 1))
    return sums


def _copied_samples(views: dict[str, RawView], samples: np.ndarray, spec: DatasetSpec) -> np.ndarray:
    """Marks the items that equal another in two or more views, which is no chance however short the rows are."""
    if all(spec.has_copies(name) is False for name in views):
        return np.zeros(len(samples), dtype=bool)
    n_views = sum(np.bincount(np.unique(view.items), minlength=len(samples)) for view in views.values())
    sizes = _sizes(samples)
    return (n_views > 1) & (sizes > 1) & (sizes <= _most_copies(len(samples)))


def _rows_that_name_items(
    views: dict[str, RawView],
    hashes: dict[str, np.ndarray],
    copied: dict[str, np.ndarray],
    samples: np.ndarray,
    spec: DatasetSpec,
    *,
    named_items: bool,
) -> tuple[str, np.ndarray] | None:
    """The copies which show that several samples are one item. A second view's would chain unrelated rows together."""
    found = []
    for name, view in views.items():
        if not copied[name].any() or _sizes(view.slots).max() > 1:
            continue
        distinct = first_rows(samples[view.items])
        share = np.mean(copied[name][distinct] & (_sizes(hashes[name][distinct]) > 1))
        if share >= 0.5 or spec.has_copies(name):
            found.append((share, name, copied[name]))
        elif not named_items and (spec.relevant == "item" or view.labels is None):
            # A few copies change a benchmark's rows only where a query could not tell its partner from them.
            scored = copied[name] if view.roles is None else copied[name] & (view.roles != Role.TRAIN)
            found.append((share, name, scored))
    found = [each for each in found if each[2].any()]
    return max(found, key=lambda each: each[0])[1:] if found else None


def _join_items(views: dict[str, RawView], name: str, hashes: np.ndarray, copied: np.ndarray) -> dict[str, RawView]:
    """Items with the same row of this view become one, unless their labels, groups or roles differ."""
    view, rows = views[name], np.flatnonzero(copied)
    classes = None if view.labels is None else _class_numbers(view.labels)
    same = combined(hashes, classes, view.groups, view.roles)[rows]
    _, first, inverse = np.unique(same, return_index=True, return_inverse=True)
    joined = np.arange(_n_items(views))
    joined[view.items[rows]] = view.items[rows][first][inverse]
    return {each: replace(view, items=joined[view.items]) for each, view in views.items()}


def _ties(
    views: dict[str, RawView], contents: dict[str, Contents], samples: np.ndarray, whole_copies: np.ndarray
) -> np.ndarray | None:
    """Copies in different roles tie nothing, so that no test row bears on the folds."""
    every_item = np.arange(len(samples))
    items, sets = [every_item], [every_item]
    for name, view in views.items():
        for marks, values in (
            (contents[name].is_copy, contents[name].hashes),
            (whole_copies[view.items], samples[view.items]),
        ):
            if marks.any():
                items.append(view.items[marks])
                sets.append(combined(values, view.roles)[marks] + max(map(np.max, sets)) + 1)
    if len(items) == 1:
        return None
    ties = linked(np.concatenate(items), np.concatenate(sets))[: len(samples)]
    return ties if ties.max() + 1 < len(ties) else None


def _check_ties(ties: np.ndarray, spec: DatasetSpec, notes: list[str]) -> None:
    sizes = np.bincount(ties)
    if spec.copies is None and sizes.max() > max(10, len(ties) / 3):
        raise InputError(
            f"equal rows link {sizes.max()} of the {len(ties)} items, too many to keep on one side of a split; "
            "say in which views they are copies of one thing, as in `copies: {image: true, text: false}`"
        )
    notes.append(
        f"{sizes[sizes > 1].sum()} items hold copies of each other's rows, "
        "and stay on one side of every drawn split and fold (see `copies:`)."
    )
