"""A first study file for the user's files."""

import json
import re
from pathlib import Path
from typing import Any

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError
from xmsearch.data.guessing import Entry, find, guess
from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec
from xmsearch.data.splits import folds, splits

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


def write_study(target: Path, references: list[str]) -> list[str]:
    """Writes ``target``, never over a file, and returns the notes on how its data reads."""
    if target.exists():
        raise InputError(f"{target} exists already; name another file with --out")
    base = target.resolve().parent
    found = find(references, base)
    entry = guess(found) if references else {"source": "mfeat", "views": ["fou", "kar"]}
    unused = [name for name in found if json.dumps(name) not in json.dumps(entry)]
    notes = [f"Not used: {', '.join(unused)}."] if unused else []
    fault, methods, k = None, ["cca", "gcdl1"], 3
    try:
        spec = DatasetSpec(**entry)
        dataset = load("mine", spec, base)[0]
        methods, k = _methods(dataset), _fold_count(dataset, spec)
        notes += dataset.notes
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
