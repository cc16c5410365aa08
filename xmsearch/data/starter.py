"""A first study file, guessed from the names and shapes in the user's files."""

import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.data.dataset import Dataset
from xmsearch.data.inspection import Item, items
from xmsearch.data.loading import load
from xmsearch.data.readers.library import Library
from xmsearch.data.readers.table import Table
from xmsearch.data.sources.columns import LABEL, class_codes, index_columns, is_counter, stray_labels
from xmsearch.data.spec import DatasetSpec, FileSpec
from xmsearch.data.splits import folds, splits
from xmsearch.errors import InputError

_TRAIN, _TEST = (re.compile(rf"(?i:{word}(ing)?)|(?<![a-z])(?i:{word[:2]})(?![a-z])") for word in ("train", "test"))
_LABEL_NAME = re.compile(r"lab|class|cat|target|gnd|truth|(?<![a-z])(gt|l|y)(?![a-z])", re.IGNORECASE)
_TEMPLATE = """\
name: {name}
seed: 0
repeats: 5
metrics: [map, rank1]  # the search maximises the first
search: {{trials: 20, folds: {folds}}}

datasets:
  {dataset}:
{entry}

methods:  # `xmsearch methods` lists them all
{methods}
"""

Entry = dict[str, Any]


def write_study(target: Path, references: list[str]) -> list[str]:
    """Writes ``target``, never over a file, and returns the notes on how its data reads."""
    if target.exists():
        raise InputError(f"{target} exists already; name another file with --out")
    base, notes = target.resolve().parent, list[str]()
    entry = _guess(references, base) if references else {"source": "mfeat", "views": ["fou", "kar"]}
    fault, methods, k = None, ["cca", "gcdl1"], 3
    try:
        spec = DatasetSpec(**entry)
        dataset = load("mine", spec, base)[0]
        methods, k, notes = _methods(dataset), _fold_count(dataset, spec), list(dataset.notes)
        if not dataset.labelled:
            notes.append("No labels were found, so each pair is its own class.")
    except InputError as error:
        fault = error
    text = _TEMPLATE.format(
        name=_scalar(re.sub(r"[^A-Za-z0-9_-]+", "-", target.stem).strip("-_") or "study"),
        folds=k,
        dataset="mine" if references else "digits",
        entry="\n".join(_block(entry, "    ")),
        methods="\n".join(f"  {method}: {{}}" for method in methods),
    )
    try:
        with target.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except OSError as error:
        raise InputError(f"cannot write {target} ({error.strerror})") from None
    if fault:
        raise InputError(f"wrote {target}, but it needs an edit before it runs: {fault}")
    return notes


def _methods(dataset: Dataset) -> list[str]:
    if not dataset.paired:
        return ["ccca", "gcdl1"]
    if dataset.multilabel:
        return ["cca", "pls"]
    return ["cca", "gcdl1"] if dataset.unseen_classes else ["gcdl1", "rlpls"]


def _fold_count(dataset: Dataset, spec: DatasetSpec) -> int:
    train = splits(dataset, spec, 0, 1)[0][0].train
    try:
        return len(folds(dataset, train, 3, 0))
    except InputError:
        return len(folds(dataset, train, 1, 0))


def _scalar(value: Any) -> str:
    plain = isinstance(value, str) and re.fullmatch(r"(?!(true|false|null)$)[a-z][\w-]*", value, re.IGNORECASE)
    return value if plain else json.dumps(value, ensure_ascii=False)


def _block(entry: Entry, indent: str) -> list[str]:
    lines = []
    for key, value in entry.items():
        if isinstance(value, dict):
            lines += [f"{indent}{_scalar(key)}:", *_block(value, indent + "  ")]
        else:
            lines.append(f"{indent}{_scalar(key)}: {_scalar(value)}")
    return lines


def _guess(references: list[str], base: Path) -> Entry:
    here, library, found = Library(Path()), Library(base), dict[str, Item]()
    for reference in references:
        path, selector = here.resolve(reference)
        near = (
            path if Path(reference).is_absolute() or path.anchor != base.anchor else Path(os.path.relpath(path, base))
        )
        file = near.as_posix() + (f":{selector}" if selector else "")
        found |= {item.reference: item for item in items(FileSpec(file=file), library) if item.table is not None}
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


def _is_vector(item: Item) -> bool:
    table = _table(item)
    if len(table) == 1 or table.images:
        return len(table) == 1
    rest = [column for column in range(table.width) if column not in index_columns(table)]
    return len(rest) == 1 or set(rest) <= {*table.text, *stray_labels(table, rest)}


def _is_labels(item: Item) -> bool:
    table, named = _table(item), _LABEL_NAME.search(re.split(r"[:/]", item.reference)[-1])
    if _is_vector(item):
        values = table.numbers[0] if len(table) == 1 else table.strings(table.width - 1)
        return bool(named) or 1 < len(np.unique(values)) <= len(values) / 2
    values = np.delete(table.numbers, index_columns(table), axis=1)
    return bool(named and not table.images and np.isin(values, (-1, 0, 1)).all())


def _part(found: list[Item]) -> Entry:
    labels = [item for item in found if _is_labels(item)]
    matrices = [item for item in found if not _is_vector(item) and all(item is not label for label in labels)]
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
        own = [next((item for item in labels if size in _table(item).numbers.shape), labels[0]) for size in counts]
        files = [_labels(item, joined=all("id" in _options(view) for view in views)) for item in own]
        entry["labels"] = files[0] if len(fitting) > 1 else dict(zip(entry["views"], files, strict=True))
    return entry


def _options(item: Item, *, alone: bool = False) -> Entry:
    """The columns of a table that are no features. ``alone``, it has no file of labels beside it."""
    table = _table(item)
    if table.images:
        return {"label": "folder"} if len(set(table.text[1].tolist())) > 1 else {}
    index = index_columns(table)
    rest = [column for column in range(table.width) if column not in index]
    wordy = [column for column in rest if column in table.text and 2 * len(set(table.text[column])) <= len(table)]
    extra = list(dict.fromkeys([*stray_labels(table, rest), *wordy])) or (class_codes(table, rest) if alone else [])
    extra.sort(key=lambda column: not LABEL.fullmatch((table.name(column) or "").lower()))
    ids = [column for column in index if table.name(column) and not is_counter(table.strings(column))]
    keys = {column: column + 1 if table.key(column).isdigit() else table.key(column) for column in (*ids, *extra)}
    options: Entry = {"id": keys[ids[0]]} if ids else {}
    if extra:
        options["label"] = keys[extra[0]]
    return options | ({"drop": [keys[column] for column in extra[1:]]} if extra[1:] else {})


def _view(item: Item, *, alone: bool) -> Entry | str:
    options = _options(item, alone=alone)
    return {"file": item.reference, **options} if options else item.reference


def _labels(item: Item, *, joined: bool) -> Entry | str:
    options = {key: value for key, value in _options(item).items() if key == "label" or (key == "id" and joined)}
    return {"file": item.reference, **options} if options and _table(item).width > 1 else item.reference


def _view_names(views: list[Item]) -> list[str]:
    names = []
    for item in views:
        file, _, variable = item.reference.rpartition("/")[2].partition(":")
        name = _TRAIN.sub("", variable.rpartition(".")[2] or Path(file).stem)
        names.append(re.sub(r"[^A-Za-z0-9_]", "", name).strip("_"))
    distinct = len(set(names)) == len(names) and all(name[:1].isalpha() for name in names)
    return names if distinct else [f"view{number}" for number in range(1, len(views) + 1)]
