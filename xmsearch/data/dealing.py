"""Deals rows out to the sides of a split, or to folds.

What is dealt is a *unit*, a set of rows that must stay together: an item, a group or an unseen class, with whatever
holds a copy of its rows. Units are dealt within *strata*. Both are numbered in order of appearance, so a draw depends
only on the rows that it divides.
"""

from dataclasses import dataclass

import numpy as np

from xmsearch.core.dataset import SIDES, Dataset, Rows
from xmsearch.core.errors import InputError
from xmsearch.data.numbering import first_rows, linked, ranks, renumber

_DRAWS = 50
"""Units that mix classes cannot be stratified exactly, so a draw that strands a class is made again."""
_KINDS = 4
"""Strata for each class: more than the largest ``presence``."""


@dataclass(frozen=True)
class Units:
    of_row: np.ndarray
    """The unit of each of x's rows, then of each of y's."""
    strata: np.ndarray
    """The stratum of each unit."""
    kind: str
    """What messages call them."""
    sizes: np.ndarray | None = None
    """The items in each unit, where copies tie some together."""

    def __len__(self) -> int:
        return len(self.strata)

    def shuffled(self, rng: np.random.Generator) -> np.ndarray:
        """The units in random order within their strata."""
        return np.lexsort((rng.permutation(len(self)), self.strata))


def stacked(dataset: Dataset, rows: Rows, field: str) -> np.ndarray:
    """A field of the views, such as ``items``, for x's rows and then y's."""
    return np.concatenate([getattr(dataset.view(side), field)[rows.of(side)] for side in SIDES])


def cut(rows: Rows, held: np.ndarray) -> tuple[Rows, Rows]:
    """The rows kept and the rows held out, from a mask over x's rows followed by y's."""
    in_x, in_y = held[: len(rows.x)], held[len(rows.x) :]
    return Rows(rows.x[~in_x], rows.y[~in_y]), Rows(rows.x[in_x], rows.y[in_y])


def class_of_row(dataset: Dataset, rows: Rows) -> np.ndarray:
    """The class by which each row is stratified. Of several labels, that is the rarest."""
    labels = stacked(dataset, rows, "labels")
    if not dataset.multilabel:
        return renumber(labels)
    by_rarity = np.argsort(labels.sum(axis=0), kind="stable")
    return renumber(by_rarity[labels[:, by_rarity].argmax(axis=1)])


def presence(units: np.ndarray, rows: Rows) -> np.ndarray:
    """For each unit: 1 if it has rows of x alone, 2 if of y alone, and 3 if of both."""
    views = np.zeros(units.max() + 1, dtype=int)
    views[units[: len(rows.x)]] = 1
    views[units[len(rows.x) :]] |= 2
    return views


def units_of(dataset: Dataset, rows: Rows) -> Units:
    copies = None if dataset.x.copies is None else stacked(dataset, rows, "copies")
    groups = None if dataset.x.groups is None else stacked(dataset, rows, "groups")
    if dataset.unseen_classes:
        units = linked(stacked(dataset, rows, "labels"), groups, copies)
        if groups is None and not dataset.labelled:
            return Units(units, presence(units, rows), "pairs")
        kind = "classes" if groups is None else "groups that share no class"
        return Units(units, np.zeros(units.max() + 1, dtype=int), kind)
    classes = class_of_row(dataset, rows)
    if groups is not None:
        units = linked(groups, copies)
        return Units(units, classes[first_rows(units)], "groups")
    items = stacked(dataset, rows, "items")
    units = renumber(items if copies is None else copies)
    sizes = None if copies is None else np.bincount(units[first_rows(items)])
    # Pairs, rows of x alone and rows of y alone are dealt separately, so that every fold gets its share of each.
    return Units(units, _KINDS * classes[first_rows(units)] + presence(units, rows), "samples", sizes)


def divide(
    dataset: Dataset, rows: Rows, k: int, fraction: float, rng: np.random.Generator, purpose: str
) -> list[tuple[Rows, Rows]]:
    """The rows kept and held out in each of ``k`` folds or, if ``k`` is 1, in one hold-out of ``fraction``.

    Where single samples are dealt, a class's only one in a view is never held out.
    """
    units = units_of(dataset, rows)
    by_class = not (dataset.unseen_classes or dataset.multilabel)
    stratified = by_class and units.kind == "samples"
    if dataset.x.copies is not None:
        purpose += "; equal rows count once, unless `copies: false`"
    # A gallery of one class would be ranked perfectly by any method.
    fewest = 2 if dataset.unseen_classes and dataset.x.groups is None and not dataset.leave_one_class_out else 1
    if len(units) < fewest * max(k, 2):
        raise InputError(f"dataset {dataset.name!r}: {len(units)} {units.kind} are too few for {purpose}")
    for draw in range(_DRAWS):
        order, fold = units.shuffled(rng), np.empty(len(units), dtype=int)
        if k > 1:
            fold[order] = np.arange(len(order)) % k
            if stratified:
                if draw:  # classes of like sizes would give a fold the same kind of unit in every draw
                    fold = (fold + rng.integers(k, size=units.strata.max() + 1)[units.strata // _KINDS]) % k
                fold[_stranding(dataset, rows, units, fold)] = k
        elif stratified:
            fold[order] = ~_share_of_each(units, order, fraction)
        else:
            fold[order] = ~_evenly_spaced(len(order), fraction, fewest, rng)
        parts = [cut(rows, fold[units.of_row] == index) for index in range(k)]
        fault = _fault(dataset, parts, by_class=by_class)
        if stratified and dataset.relevant == "class" and any(_has_one_class(dataset, held) for _, held in parts):
            fault = fault or "the classes have"
        if fault is None:
            return parts
    raise InputError(f"dataset {dataset.name!r}: {fault} too few {units.kind} for {purpose}")


def _stranding(dataset: Dataset, rows: Rows, units: Units, fold: np.ndarray) -> np.ndarray:
    """The units of each class whose rows of a view all lie in one fold. Held out, they would leave it untrained."""
    found = []
    for side, of_row in zip(SIDES, np.split(units.of_row, [len(rows.x)]), strict=True):
        labels = dataset.view(side).labels[rows.of(side)]
        classes, n_folds = _count_by_class(labels, fold[of_row])
        found.append(of_row[np.isin(labels, classes[n_folds == 1])])
    return np.concatenate(found)


def _count_by_class(labels: np.ndarray, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes among some rows, and how many different numbers the rows of each have."""
    size = numbers.max() + 1
    return np.unique(np.unique(labels * size + numbers) // size, return_counts=True)


def require_two_of_each_class(dataset: Dataset, rows: Rows) -> None:
    """A class of one sample could never be tested, and is often a misspelt label."""
    units = units_of(dataset, rows)
    if units.kind != "samples" or dataset.multilabel:
        return
    purpose = "a training and a test set; correct its label, or list the classes to keep under `classes:`"
    if dataset.x.copies is not None:
        purpose += "; equal rows count once, unless `copies: false`"
    for side, of_row in zip(SIDES, np.split(units.of_row, [len(rows.x)]), strict=True):
        require_samples(dataset, side, rows.of(side), of_row, 2, purpose)


def require_samples(dataset: Dataset, side: str, rows: np.ndarray, units: np.ndarray, least: int, purpose: str) -> None:
    """Every class must have ``least`` units among these rows of a view. ``units`` has the unit of each row."""
    view = dataset.view(side)
    labels, sizes = _count_by_class(view.labels[rows], units)
    if sizes.min() < least:
        raise InputError(
            f"dataset {dataset.name!r}: class {dataset.class_name(labels[sizes.argmin()])!r} has only {sizes.min()} "
            f"sample(s) of view {view.name!r} to draw on, too few for {purpose}"
        )


def _share_of_each(units: Units, order: np.ndarray, fraction: float) -> np.ndarray:
    """Marks the first units in ``order`` that hold ``fraction`` of each stratum's items: one at least, never all."""
    strata = units.strata[order]
    sizes = np.ones(len(order), dtype=int) if units.sizes is None else units.sizes[order]
    rank, n_units = ranks(strata)
    wanted = np.floor(np.bincount(strata, sizes)[strata] * fraction + 0.5)
    marks = (rank == 0) | (_running_total(sizes, rank) <= wanted)
    # Single items make up for a larger unit that did not fit.
    spare = ~marks & (sizes == 1)
    marks |= spare & (_running_total(spare, rank) <= wanted - np.bincount(strata, sizes * marks)[strata])
    is_whole = np.bincount(strata, marks)[strata] == n_units
    return marks & ~(is_whole & (rank == n_units - 1))


def _running_total(values: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """Cumulative sums that start again wherever ``rank`` is 0."""
    totals = np.cumsum(values)
    return totals - (totals - values)[np.arange(len(values)) - rank]


def _evenly_spaced(size: int, fraction: float, least: int, rng: np.random.Generator) -> np.ndarray:
    """Marks ``fraction`` of the positions at even steps, which gives each stratum its share to within one."""
    count = int(np.clip(round(size * fraction), least, size - least))
    marks = np.zeros(size, dtype=bool)
    marks[(np.arange(count) * size + rng.integers(size)) // count] = True
    return marks


def _has_one_class(dataset: Dataset, rows: Rows) -> bool:
    return len(np.unique(stacked(dataset, rows, "labels"))) == 1


def _fault(dataset: Dataset, parts: list[tuple[Rows, Rows]], *, by_class: bool) -> str | None:
    """What is left with no rows on one side, as the start of a sentence."""
    for kept, held in parts:
        for side in SIDES:
            view, seen, unseen = dataset.view(side), kept.of(side), held.of(side)
            if not (len(seen) and len(unseen)):
                return f"view {view.name!r} has"
            if by_class and not (known := np.isin(view.labels[unseen], view.labels[seen])).all():
                return f"class {dataset.class_name(view.labels[unseen][~known].min())!r} has"
        if dataset.relevant == "item" and not np.isin(dataset.x.items[held.x], dataset.y.items[held.y]).any():
            return "the items that have both views are"
    return None
