"""The rows in each role for each repeat, and validation folds inside a training set."""

from dataclasses import replace

import numpy as np

from xmsearch.core.dataset import Dataset, Rows, Split
from xmsearch.core.hashing import seed_from
from xmsearch.data import subsets
from xmsearch.data.classes import classes_in
from xmsearch.data.dealing import cut, divide, require_two_of_each_class, stacked, units_of
from xmsearch.data.spec import DatasetSpec, SplitSpec

_HOLD_OUT = 1 / 3
_FEW_ITEMS = 300
"""Below this, each of three folds has a gallery of under 100 items."""


def splits(dataset: Dataset, spec: DatasetSpec, seed: int, repeats: int) -> list[list[Split]]:
    """For each repeat, the splits whose scores are averaged. Splits of one name have the same rows.

    The pairs of views of one source, and the sizes of one learning curve, get the same draws.
    """
    result = []
    for repeat in range(repeats):
        rng = np.random.default_rng(seed_from(seed, dataset.family or dataset.curve or dataset.name, repeat))
        drawn = _draw(dataset, spec.protocol or SplitSpec(), str(repeat), rng)
        if spec.gallery == "train":
            drawn = [replace(split, gallery=split.train) for split in drawn]
        if spec.unpaired or dataset.train_size:
            drawn = [_cut_down(dataset, spec, split, repeat, rng) for split in drawn]
        result.append(drawn)
    return result


def named_apart(repeats: list[list[Split]]) -> list[list[Split]]:
    """A split that the first repeat has too gets a name of its own in each later one, and so its own search."""
    first, *later = repeats
    taken = {split.name for split in first}

    def apart(split: Split, repeat: int) -> Split:
        return replace(split, name=f"{repeat}-{split.name}") if split.name in taken else split

    return [first, *([apart(split, repeat) for split in drawn] for repeat, drawn in enumerate(later, 1))]


def folds(dataset: Dataset, split: Split, k: int, seed: int, rounds: int = 1) -> list[Split]:
    """``k`` validation folds of the training rows, which imitate the test and use none of its rows or its gallery's.

    One fold is a hold-out of a third. A split that has its own validation rows gives one fold, whatever ``k`` is.
    Each of the ``rounds`` draws ``k`` folds anew.
    """
    rng = np.random.default_rng(seed)
    if split.validation is not None:
        parts = [(_without(split.train, split.validation), split.validation)]
    else:
        purpose = f"{k} validation folds (lower search.folds)" if k > 2 else "validation"
        parts = [part for _ in range(rounds) for part in divide(dataset, split.train, k, _HOLD_OUT, rng, purpose)]
    return [_fold(dataset, split, f"fold{index}", kept, held, rng) for index, (kept, held) in enumerate(parts)]


def default_rounds(dataset: Dataset, split: Split) -> int:
    """Two rounds of folds where one would leave many settings tied: a few items or unseen classes to tell apart.

    A query's rank then hangs on which few rivals share its fold, and a second round gives it others. Training rows
    would be more rivals, but a method has fitted those, so they misjudge it (see "Folds" in ``docs/data.md``).
    """
    return 2 if has_few_items(dataset, split) and not dataset.leave_one_class_out else 1


def has_few_items(dataset: Dataset, split: Split) -> bool:
    """Whether new items or classes are to be found, after training on only a few."""
    return dataset.is_identification and len(np.unique(stacked(dataset, split.train, "items"))) < _FEW_ITEMS


def _draw(dataset: Dataset, protocol: SplitSpec, name: str, rng: np.random.Generator) -> list[Split]:
    if dataset.fixed_split is not None:
        return [dataset.fixed_split]
    rows = Rows(np.arange(len(dataset.x)), np.arange(len(dataset.y)))
    if dataset.leave_one_class_out:
        return [_leave_out(dataset, rows, label) for label in np.unique(stacked(dataset, rows, "labels"))]
    if protocol.per_class:
        rows = subsets.per_class(dataset, rows, [protocol.per_class] * 2, rng)
    require_two_of_each_class(dataset, rows)
    ((train, test),) = divide(dataset, rows, 1, protocol.test_fraction, rng, "a training and a test set")
    return [Split(name, train, test)]


def _leave_out(dataset: Dataset, rows: Rows, label: int) -> Split:
    """A class is tested against every row. Copies of its rows under another label are not trained on."""
    tested = untrained = stacked(dataset, rows, "labels") == label
    if dataset.x.copies is not None:
        copies = stacked(dataset, rows, "copies")
        untrained = np.isin(copies, copies[tested])
    return Split(f"out{label}", cut(rows, untrained)[0], cut(rows, tested)[1], gallery=rows)


def _cut_down(dataset: Dataset, spec: DatasetSpec, split: Split, repeat: int, rng: np.random.Generator) -> Split:
    """The split with a smaller training set, drawn for this repeat. Its other roles stay as they are."""
    rows = split.train if split.validation is None else _without(split.train, split.validation)
    if dataset.train_size:
        rows = subsets.of_size(dataset, rows, dataset.train_size, rng)
    else:
        rows = subsets.per_class(dataset, rows, spec.unpaired_counts(dataset.x.name, dataset.y.name), rng)
    return replace(split, name=f"{repeat}-{split.name}" if dataset.leave_one_class_out else str(repeat), train=rows)


def _without(rows: Rows, others: Rows) -> Rows:
    return Rows(rows.x[~np.isin(rows.x, others.x)], rows.y[~np.isin(rows.y, others.y)])


def _fold(dataset: Dataset, split: Split, name: str, kept: Rows, held: Rows, rng: np.random.Generator) -> Split:
    """A fold whose gallery is to its queries what the test's gallery is to the test rows."""
    if dataset.leave_one_class_out:
        return Split(name, kept, held, gallery=split.train)
    if dataset.gallery == "test":
        return Split(name, kept, held)
    if dataset.gallery == "train" and not dataset.unseen_classes:
        return Split(name, kept, held, gallery=kept)
    queries, gallery = _queries_and_gallery(dataset, held, rng)
    if dataset.gallery == "train":
        gallery = Rows(np.union1d(kept.x, gallery.x), np.union1d(kept.y, gallery.y))
    return Split(name, kept, queries, gallery)


def _queries_and_gallery(dataset: Dataset, held: Rows, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Held-out rows in two halves of each class, so that a query finds neither its partner nor a training row.

    Rows too few to be halved serve as both.
    """
    units = units_of(replace(dataset, unseen_classes=False), held)
    is_query = np.zeros(len(units), dtype=bool)
    is_query[units.shuffled(rng)[1::2]] = True
    gallery, queries = cut(held, is_query[units.of_row])
    for sought, offered in (
        (dataset.x.labels[queries.x], dataset.y.labels[gallery.y]),
        (dataset.y.labels[queries.y], dataset.x.labels[gallery.x]),
    ):
        if not classes_in(sought) & classes_in(offered):
            return held, held
    return queries, gallery
