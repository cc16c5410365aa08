"""Data without repeated rows, under each way to split that version 0.1 had.

``released_splits.json`` holds the test and training rows that commit 0bd37f5 drew for these. Never regenerate it.
"""

import numpy as np

VIEWS = {"a": "d.npz:a", "b": "d.npz:b"}
LABELLED = {"views": VIEWS, "labels": "d.npz:labels"}
APART = {"views": {"a": "d.npz:a", "b": "d.npz:few"}, "labels": {"a": "d.npz:labels", "b": "d.npz:few_labels"}}
CASES = {
    "classes": LABELLED,
    "fraction": {**LABELLED, "split": {"test_fraction": 0.15}},
    "no labels": {"views": VIEWS},
    "unseen": {**LABELLED, "split": {"unseen_classes": True}},
    "groups": {**LABELLED, "groups": "d.npz:groups"},
    "groups, no labels": {"views": VIEWS, "groups": "d.npz:groups"},
    "unseen groups": {**LABELLED, "groups": "d.npz:families", "split": {"unseen_classes": True}},
    "multi-label": {"views": VIEWS, "labels": "d.npz:several"},
    "per class": {**LABELLED, "split": {"per_class": 5}},
    "some classes": {**LABELLED, "classes": [1, 4, 6]},
    "fewer a class": {**LABELLED, "unpaired": [3, 4]},
    "fewer a class, given": {**LABELLED, "unpaired": [4, 3], "split": {"train_first": 70}},
    "not paired": APART,
    "not paired, fewer a class": {**APART, "unpaired": [4, 3]},
    "one class out": {**LABELLED, "split": {"leave_one_class_out": True}, "unpaired": [3, 4]},
    "three views": {**LABELLED, "views": {**VIEWS, "c": "d.npz:c"}},
    "joined": {"views": {"a": "a.csv", "b": "b.csv"}, "id": "id"},
}


def write_files(folder):
    rng = np.random.default_rng(0)
    labels = np.array([7 * row % 13 % 8 for row in range(84)])
    several = np.eye(8, dtype=int)[labels] | np.eye(8, dtype=int)[np.arange(84) % 5]
    views = {name: rng.normal(size=(rows, 3)) for name, rows in (("a", 84), ("b", 84), ("c", 84), ("few", 48))}
    extras = {"labels": labels, "several": several, "groups": np.arange(84) % 12, "families": labels // 2}
    np.savez(folder / "d.npz", **views, **extras, few_labels=np.arange(48) * 3 % 8)
    for name, step in (("a", 5), ("b", 11)):
        lines = [f"s{row},{','.join(map(str, views[name][row]))}" for row in np.arange(84) * step % 84]
        (folder / f"{name}.csv").write_text("\n".join(["id,p,q,r", *lines]))


def as_text(splits):
    """A line for each split: a letter for each row of x, then of y. `t` trains, `T` is tested, `.` is not used."""
    lines = []
    for split in splits:
        letters = np.full((2, 84), ".")
        for letter, rows in (("t", split.train), ("T", split.test)):
            letters[0, rows.x] = letters[1, rows.y] = letter
        lines.append(" ".join([split.name, *map("".join, letters)]))
    return lines
