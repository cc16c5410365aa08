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
from xmsearch.data.guessing.entry import Entry, guess, strings_in, without_role
from xmsearch.data.guessing.splitting import unused_splits
from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec
from xmsearch.data.splits import folds, splits

_TEMPLATE = """\
name: {name}
seed: 0
repeats: 5
metrics: [map, rank1]  # the search maximises the first
{search}
datasets:
{datasets}
methods:  # add any that `xmsearch methods` lists, such as `cca: {{}}`
  auto: {{}}  # races the methods that suit the data, and fuses the best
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
    if "test_fraction" in entry.get("split", {}):
        notes += [f"{one} lacks training or test rows, so the split is drawn." for one in unused_splits(found)]
    fault, search = None, ""
    try:
        spec = DatasetSpec(**entry)
        dataset = load("mine", spec, base)[0]
        search = _search_line(dataset, spec)
        notes += dict.fromkeys([*dataset.warnings, *dataset.notes])
        if not dataset.labelled:
            notes.append("No labels were found, so each item is its own class.")
    except InputError as error:
        fault = error
    text = _TEMPLATE.format(
        name=_yaml(_name(target, references)).partition("\n")[0],
        search=search,
        datasets=indent(_with_comments(_yaml({"mine" if references else "digits": entry})), "  "),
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
        comment = f"  # with the `deep` extra installed, try {_DEEP[kind]}"
        text = re.sub(rf"(?m)encoder: {name}$", rf"\g<0>{comment}", text, count=1)
    return text


def _name(target: Path, references: list[str]) -> str:
    """The file's name or, where that is only "study", the data's. Results go to a folder of this name."""
    stems = [without_role(Path(reference).name.partition(".")[0]).strip("-_") for reference in references]
    words = list(dict.fromkeys(filter(None, stems)))[:2] if references else ["digits"]
    name = "-".join(words) if target.stem == "study" else target.stem
    return re.sub(r"[^\w-]+", "-", name).strip("-_")[:60] or "study"


def _search_line(dataset: Dataset, spec: DatasetSpec) -> str:
    """Nothing, unless the training set is too small for three folds."""
    split = splits(dataset, spec, 0, 1)[0][0]
    try:
        folds(dataset, split, 3, 0)
    except InputError:
        folds(dataset, split, 1, 0)
        return "search: {folds: 1}  # there are too few samples for more\n"
    return ""


def _yaml(value: Entry | str) -> str:
    yaml, stream = YAML(), io.StringIO()
    yaml.width = 4096
    yaml.representer.ignore_aliases = lambda data: True
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(value, stream)
    return stream.getvalue()
