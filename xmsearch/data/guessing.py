"""Which of the user's files are views, labels and a split, guessed from their names and shapes."""

import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.inspection import Item, items
from xmsearch.data.readers.library import Library
from xmsearch.data.readers.table import Table
from xmsearch.data.sources.columns import (
    LABEL,
    PERSON,
    class_codes,
    index_columns,
    is_counter,
    is_record_number,
    stray_labels,
)
from xmsearch.data.spec import FileSpec

_TRAIN, _TEST = (re.compile(rf"(?i:{word}(ing)?)|(?<![a-z])(?i:{word[:2]})(?![a-z])") for word in ("train", "test"))
_LABEL_NAME = re.compile(r"lab|class|cat|target|gnd|truth|(?<![a-z])(gt|l|y)(?![a-z])", re.IGNORECASE)

Entry = dict[str, Any]


def find(references: list[str], base: Path) -> dict[str, Item]:
    here, library, found = Library(Path()), Library(base), dict[str, Item]()
    for reference in references:
        path, selector = here.resolve(reference)
        near = (
            path if Path(reference).is_absolute() or path.anchor != base.anchor else Path(os.path.relpath(path, base))
        )
        file = near.as_posix() + (f":{selector}" if selector else "")
        found |= {item.reference: item for item in items(FileSpec(file=file), library) if item.table is not None}
    return found


def guess(found: dict[str, Item]) -> Entry:
    tests = {_TEST.sub("*", _tail(name)): item for name, item in found.items() if _TEST.search(_tail(name))}
    stems = {_TRAIN.sub("*", _tail(name)): item for name, item in found.items()}
    twins = [(item, tests[stem]) for stem, item in stems.items() if stem in tests and item is not tests[stem]]
    if sum(not _is_vector(train) for train, _ in twins) >= 2:
        train = _part([train for train, _ in twins])
        other = {first.reference: second.reference for first, second in twins}
        return {"source": "files", "train": train, "test": _renamed(train, other)}
    lists = next((pair for pair in twins if all(map(_is_vector, pair))), ())
    entry = {"source": "files", **_part([item for item in found.values() if all(item is not one for one in lists)])}
    split: Entry = {side: item.reference for side, item in zip(("train", "test"), lists, strict=False)}
    return entry | {"split": split or {"test_fraction": 0.3}}


def _tail(reference: str) -> str:
    """The file with its folder, which may be what says "train"."""
    return "/".join(reference.split("/")[-2:])


def _renamed(value: Any, other: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(item, other) for key, item in value.items()}
    return other.get(value, value) if isinstance(value, str) else value


def _table(item: Item) -> Table:
    assert item.table is not None
    return item.table


def _index(table: Table) -> list[int]:
    """A first column of record numbers too: the study file will name it, so the guess is in plain sight."""
    return index_columns(table) or ([0] if table.width > 1 and is_record_number(table, 0) else [])


def _is_vector(item: Item) -> bool:
    table = _table(item)
    if len(table) == 1 or table.images:
        return len(table) == 1
    rest = sorted(set(range(table.width)) - set(_index(table)))
    return len(rest) == 1 or set(rest) <= {*table.text, *stray_labels(table, rest)}


def _is_labels(item: Item) -> bool:
    table, named = _table(item), _LABEL_NAME.search(re.split(r"[:/]", item.reference)[-1])
    if _is_vector(item):
        values = table.numbers[0] if len(table) == 1 else table.strings(table.width - 1)
        return bool(named) or 1 < len(np.unique(values)) <= len(values) / 2
    return bool(named) and _is_indicators(item)


def _is_indicators(item: Item) -> bool:
    table = _table(item)
    return not table.images and bool(np.isin(np.delete(table.numbers, _index(table), axis=1), (-1, 0, 1)).all())


def _part(found: list[Item]) -> Entry:
    labels = [item for item in found if _is_labels(item)]
    matrices = [item for item in found if not _is_vector(item) and all(item is not label for label in labels)]
    if not labels and len(matrices) > 2 and (indicators := list(filter(_is_indicators, matrices))):
        labels = [min(indicators, key=lambda item: _table(item).numbers.size)]  # tags make a wider one
        matrices = [item for item in matrices if item is not labels[0]]
    if len(matrices) < 2:
        names = ", ".join(item.reference for item in matrices) or "none"
        raise InputError(f"a study needs two views, but these files hold {len(matrices)} matrix of features ({names})")
    sizes = Counter(size for item in (*matrices, *labels) for size in set(_table(item).numbers.shape) - {1})
    count = max(sizes, key=lambda size: (sizes[size], size))
    fitting = [item for item in matrices if count in _table(item).numbers.shape]
    views = fitting if len(fitting) > 1 else matrices
    entry: Entry = {
        "views": dict(zip(_view_names(views), (_view(view, alone=not labels) for view in views), strict=True))
    }
    labels.sort(key=lambda item: not _LABEL_NAME.search(re.split(r"[:/]", item.reference)[-1]))
    if any(isinstance(view, dict) and "label" in view for view in entry["views"].values()):
        return entry
    if labels:
        # Labels that fit no view are named all the same, so that the mismatch is reported.
        counts = [count if len(fitting) > 1 else len(_table(view)) for view in views]
        common = set.intersection(*map(_words, views))
        own = [
            max(
                labels, key=lambda item: (size in _table(item).numbers.shape, len(_words(item) & _words(view) - common))
            )
            for view, size in zip(views, counts, strict=True)
        ]
        files = [_labels(item, joined=all("id" in _options(view) for view in views)) for item in own]
        apart = len(fitting) < 2 or len({item.reference for item in own}) == len(views)
        entry["labels"] = dict(zip(entry["views"], files, strict=True)) if apart else files[0]
        people = [key for key in _options(views[0]).get("drop", ()) if PERSON.fullmatch(str(key).lower())]
        if people and not apart:
            entry["groups"] = {"file": views[0].reference, "columns": people[:1]}
    return entry


def _words(item: Item) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", _tail(item.reference).lower()))


def _options(item: Item, *, alone: bool = False) -> Entry:
    """The columns of a table that are no features. ``alone``, it has no file of labels beside it."""
    table = _table(item)
    if table.images:
        return {"label": "folder"} if len(set(table.text[1].tolist())) > 1 else {}
    index = _index(table)
    rest = [column for column in range(table.width) if column not in index]
    wordy = [column for column in rest if column in table.text and 2 * len(set(table.text[column])) <= len(table)]
    extra = list(dict.fromkeys([*stray_labels(table, rest), *wordy])) or (class_codes(table, rest) if alone else [])
    extra.sort(key=lambda column: not LABEL.fullmatch((table.name(column) or "").lower()))
    ids = [column for column in index if table.name(column) and not is_counter(table.strings(column))]
    keys = {column: column + 1 if table.key(column).isdigit() else table.key(column) for column in (*ids, *extra)}
    options: Entry = {"id": keys[ids[0]]} if ids else {}
    if extra and (alone or not PERSON.fullmatch((table.name(extra[0]) or "").lower())):
        options["label"] = keys[extra.pop(0)]
    return options | ({"drop": [keys[column] for column in extra]} if extra else {})


def _view(item: Item, *, alone: bool) -> Entry | str:
    options = _options(item, alone=alone)
    return {"file": item.reference, **options} if options else item.reference


def _labels(item: Item, *, joined: bool) -> Entry | str:
    options = {
        key: value for key, value in _options(item, alone=True).items() if key == "label" or (key == "id" and joined)
    }
    return {"file": item.reference, **options} if options and _table(item).width > 1 else item.reference


def _view_names(views: list[Item]) -> list[str]:
    names = []
    for item in views:
        file, _, variable = item.reference.rpartition("/")[2].partition(":")
        name = _TRAIN.sub("", variable.rpartition(".")[2] or Path(file).stem)
        names.append(re.sub(r"[^A-Za-z0-9_]", "", name).strip("_"))
    distinct = len(set(names)) == len(names) and all(name[:1].isalpha() for name in names)
    return names if distinct else [f"view{number}" for number in range(1, len(views) + 1)]
