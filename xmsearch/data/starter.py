"""A first study file for the user's files."""

import io
import re
from importlib.util import find_spec
from pathlib import Path
from textwrap import indent

from ruamel.yaml import YAML

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError
from xmsearch.data.guessing.candidates import Candidate, find
from xmsearch.data.guessing.entry import Entry, guess, strings_in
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
{datasets}
methods:  # `xmsearch methods` lists them all
{methods}
"""
_DEEP = {"image": "facebook/dinov2-small", "text": "sentence-transformers/all-MiniLM-L6-v2"}
_BUILT_IN = {"image": "hog", "text": "tfidf"}


def write_study(target: Path, references: list[str]) -> list[str]:
    """Writes ``target``, never over a file, and returns the notes on how its data reads."""
    if target.exists():
        raise InputError(f"{target} exists already; name another file with --out")
    base = target.resolve().parent
    found = find(references, base)
    encoders = {one: _encoder(one) for one in found if one.kind != "numbers"}
    entry = guess(found, encoders) if references else {"source": "mfeat", "views": ["fou", "kar"]}
    unused = list(dict.fromkeys(one.reference for one in found if one.reference not in strings_in(entry)))
    notes = [f"Not used: {', '.join(unused)}."] if unused else []
    fault, methods, k = None, ["cca", "gcdl1"], 3
    try:
        spec = DatasetSpec(**entry)
        dataset = load("mine", spec, base)[0]
        methods, k = _methods(dataset), _fold_count(dataset, spec)
        notes += dict.fromkeys([*dataset.warnings, *dataset.notes])
        if not dataset.labelled:
            notes.append("No labels were found, so each item is its own class.")
    except InputError as error:
        fault = error
    text = _TEMPLATE.format(
        name=_yaml(_name(target, references)).partition("\n")[0],
        folds=k,
        datasets=indent(_with_comments(_yaml({"mine" if references else "digits": entry})), "  "),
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


def _has_deep_extra() -> bool:
    return all(find_spec(package) for package in ("torch", "transformers"))


def _encoder(candidate: Candidate) -> str:
    suits = candidate.kind == "image" or _is_english(candidate)
    return (_DEEP if suits and _has_deep_extra() else _BUILT_IN)[candidate.kind]


def _is_english(candidate: Candidate) -> bool:
    """The deep text encoder knows no other language, whereas TF-IDF takes any."""
    table = candidate.table
    texts = table.media.values if table.media else table.text[table.find(candidate.options.get("text", 1))]
    words = " ".join(map(str, texts[:200])).lower().split()
    return sum(word in ("a", "the", "of", "and", "with", "is") for word in words) > 0.05 * len(words)


def _with_comments(text: str) -> str:
    """Beside each built-in encoder's first mention, what the ``deep`` extra would offer."""
    if _has_deep_extra():
        return text
    for kind, name in _BUILT_IN.items():
        comment = f'  # after pip install "xmsearch[deep]", try {_DEEP[kind]}'
        text = re.sub(rf"(?m)encoder: {name}$", rf"\g<0>{comment}", text, count=1)
    return text


def _name(target: Path, references: list[str]) -> str:
    """The file's name or, where that is only "study", the data's. Results go to a folder of this name."""
    words = [target.stem]
    if target.stem == "study":
        stems = [Path(reference).name.partition(".")[0] for reference in references[:2]]
        words = [*dict.fromkeys(stems or ["digits"]), "study"]
    return re.sub(r"[^\w-]+", "-", "-".join(words)).strip("-_")[:60] or "study"


def _methods(dataset: Dataset) -> list[str]:
    if not dataset.paired:
        return ["ccca", "gcdl1"]
    if dataset.multilabel:
        return ["cca", "pls"]
    return ["cca", "gcdl1"] if dataset.unseen_classes else ["gcdl1", "rlpls"]


def _fold_count(dataset: Dataset, spec: DatasetSpec) -> int:
    split = splits(dataset, spec, 0, 1)[0][0]
    try:
        folds(dataset, split, 3, 0)
    except InputError:
        folds(dataset, split, 1, 0)
        return 1
    return 3


def _yaml(value: Entry | str) -> str:
    yaml, stream = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.representer.ignore_aliases = lambda data: True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(value, stream)
    return stream.getvalue()
