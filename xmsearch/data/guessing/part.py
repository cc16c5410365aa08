"""Which candidates are views and which are labels, guessed from their names and shapes."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.guessing.candidates import Candidate
from xmsearch.data.guessing.joins import Options, guess_items, guess_joins, id_columns
from xmsearch.data.guessing.splitting import is_split_column, marked_role
from xmsearch.data.readers.table import Table, is_sparse
from xmsearch.data.sources.blocks import refuse_long_form
from xmsearch.data.sources.columns import LABEL, PERSON, is_binary, is_counter, stray_labels
from xmsearch.data.sources.leaks import class_codes

_LABEL_NAME = re.compile(r"lab|class|cat|target|gnd|truth|type|(?<![a-z])(gt|l|y)(?![a-z])", re.IGNORECASE)
_SUFFIXES = re.compile(r"(\.(csv|tsv|txt|dat|np[yz]|mat|h5(ad)?|hdf5|mtx|arff|xlsx|jsonl?|parquet|safetensors|gz))+$")


def guess_part(
    found: list[Candidate], encoders: dict[Candidate, str], without_role: Callable[[str], str]
) -> dict[str, Any]:
    """``views``, and ``items``, ``labels`` and ``groups`` where there are any."""
    views, labels = _views_and_labels(_without_duplicates(found))
    names = dict(zip(views, _view_names(views, without_role), strict=True))
    joins = guess_joins(views, labels)
    items = {} if joins else guess_items(views, [one for one in found if is_vector(one)])
    labels = [label for label in labels if label not in items.values()]
    options = {view: _view_options(view, joins.get(view), labels) for view in views}
    for view in options.keys() & encoders.keys():
        options[view]["encoder"] = encoders[view]
    part: dict[str, Any] = {"views": {names[view]: _reference(view, options[view]) for view in views}}
    if items:
        part["items"] = {names[view]: ids.reference for view, ids in items.items()}
    if any("label" in one for one in options.values()):
        return part | _groups(options, names)
    if not labels:
        return part
    own = _label_for_each(views, labels)
    files = [_reference(label, joins.get(label, {}) | _label_column(label)) for label in own]
    unequal = not (joins or items) and not _shared_count(views)
    if unequal or len(set(own)) == len(views):
        return part | {"labels": dict(zip(names.values(), files, strict=True))} | _groups(options, names)
    of_labels = {own[0]: joins.get(own[0], {}) | _label_column(own[0])}
    return part | {"labels": files[0]} | _groups(options | of_labels, names)


def _groups(options: dict[Candidate, Options], names: dict[Candidate, str]) -> dict[str, Any]:
    """A column of people, in a view or among the labels, whose values repeat and serve as nothing else."""
    found = {}
    for candidate, own in options.items():
        table = candidate.table
        for column, heading in enumerate(table.names or ()):
            is_free = table.option(column) not in (own.get("id"), own.get("label"))
            is_people = PERSON.fullmatch(heading.lower()) and not is_binary(table, column)  # else it is a class
            if is_people and is_free and len(set(table.strings(column))) < len(table):
                joined = {"id": own["id"]} if "id" in own else {}
                found[candidate] = _reference(candidate, joined | {"columns": [table.option(column)]})
    if found.keys() >= names.keys():
        return {"groups": {name: found[view] for view, name in names.items()}}
    return {"groups": next(iter(found.values()))} if found else {}


def _reference(candidate: Candidate, options: Options) -> Options | str:
    return {"file": candidate.reference, **options} if options else candidate.reference


def _without_duplicates(found: list[Candidate]) -> list[Candidate]:
    """A single-cell file holds its counts several times over: whole and by type, or raw and reduced."""
    references = {one.reference for one in found}

    def is_spare(one: Candidate) -> bool:
        file, _, variable = one.reference.rpartition(":")
        if variable == "matrix" and one.table.turned:
            return sum(reference.startswith(f"{file}:") for reference in references) > 2
        derived = variable.startswith(("obsm.", "layers.")) and f"{file}:X" in references
        return derived and sum(reference.endswith(":X") for reference in references) > 1

    return [one for one in found if not is_spare(one)]


def is_vector(candidate: Candidate) -> bool:
    """One value for each sample, perhaps beside ids and other annotations."""
    table = candidate.table
    if candidate.kind != "numbers":
        return False
    rest = sorted(set(range(table.width)) - set(id_columns(table)))
    return len(table) == 1 or len(rest) == 1 or set(rest) <= {*table.text, *stray_labels(table, rest)}


def _is_labels(candidate: Candidate) -> bool:
    table, named = candidate.table, _LABEL_NAME.search(candidate.name) is not None
    if not is_vector(candidate):
        return named and _is_indicators(candidate)
    values = table.head(1)[0] if len(table) == 1 else table.strings(table.width - 1)
    columns = sorted(set(range(table.width)) - set(id_columns(table)))
    if marked_role(candidate) or (len(table) > 1 and all(is_split_column(table, column) for column in columns)):
        return False
    return named or 1 < len(np.unique(values)) <= len(values) / 2


def _is_indicators(candidate: Candidate) -> bool:
    numbers = candidate.table.numbers
    if candidate.kind != "numbers":
        return False
    values = numbers.data if is_sparse(numbers) else np.delete(numbers, id_columns(candidate.table), axis=1)
    return bool(np.isin(values, (-1, 0, 1)).all())


def _sizes(candidate: Candidate) -> set[int]:
    """The numbers of samples that it may hold."""
    table = candidate.table
    if candidate.kind != "numbers":
        return {len(table)}
    return {len(table), table.width - table.has_row_names} - {1}


def _shared_count(views: list[Candidate]) -> bool:
    return bool(set.intersection(*map(_sizes, views)))


def _views_and_labels(found: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    labels = sorted(filter(_is_labels, found), key=lambda one: not _LABEL_NAME.search(one.name))
    matrices = [one for one in found if not is_vector(one) and one not in labels]
    if not labels and len(matrices) > 2 and (indicators := list(filter(_is_indicators, matrices))):
        labels = [min(indicators, key=lambda one: len(one.table) * one.table.width)]  # tags make a wider one
        matrices.remove(labels[0])
    if len(matrices) < 2:
        for one in found:
            refuse_long_form(one.table)
        names = ", ".join(one.reference for one in matrices) or "none"
        raise InputError(f"a study needs two views, but these files hold {len(matrices)} ({names})")
    sizes = Counter(size for one in (*matrices, *labels) for size in _sizes(one))
    count = max(sizes, key=lambda size: (sizes[size], size))
    fitting = [one for one in matrices if count in _sizes(one) or one.kind != "numbers"]
    return fitting if len(fitting) > 1 else matrices, labels


def _label_for_each(views: list[Candidate], labels: list[Candidate]) -> list[Candidate]:
    """Labels that fit no view are named all the same, so that the mismatch is reported."""

    def words(candidate: Candidate) -> set[str]:
        return set(re.findall(r"[a-z]+|\d+", candidate.tail.lower()))

    common = set.intersection(*map(words, views))
    counts = set.intersection(*map(_sizes, views))

    def merit(label: Candidate, view: Candidate) -> tuple[bool, bool, int]:
        fits = bool(_sizes(label) & (counts or {len(view.table)}))
        return fits, bool(_LABEL_NAME.search(label.name)), len(words(label) & words(view) - common)

    return [max(labels, key=lambda label: merit(label, view)) for view in views]


def _annotations(table: Table, *, codes: bool) -> list[int]:
    """The columns that are neither ids nor features, the likeliest label first. ``codes``: unnamed ones too."""
    ids = id_columns(table)
    rest = [column for column in range(table.width) if column not in ids]
    wordy = [column for column in rest if column in table.text and 2 * len(set(table.text[column])) <= len(table)]
    found = list(dict.fromkeys([*stray_labels(table, rest), *wordy])) or (class_codes(table, rest) if codes else [])
    return sorted(found, key=lambda column: not LABEL.fullmatch(_heading(table, column)))


def _heading(table: Table, column: int) -> str:
    return (table.name(column) or "").lower()


def _view_options(view: Candidate, join: Options | None, labels: list[Candidate]) -> Options:
    table, options, has_labels = view.table, view.options | (join or {}), bool(labels)
    if table.from_folder:
        by_class = len(set(table.text[1])) > 1 and not is_split_column(table, 1) and not has_labels
        return options | {"label": "folder"} if by_class else options
    if view.kind != "numbers":
        headed = [column for column in range(table.width) if LABEL.fullmatch(_heading(table, column))]
        return options | {"label": table.option(headed[0])} if headed and not has_labels else options
    if "samples" in options:
        return options
    named = [column for column in id_columns(table) if table.name(column) and not is_counter(table.strings(column))]
    if named and not join:
        options["id"] = table.option(named[0])
    extra = [
        column for column in _annotations(table, codes=not has_labels) if table.option(column) != options.get("id")
    ]
    classes = [column for column in extra if not is_split_column(table, column)]
    if classes and _is_better_label(_heading(table, classes[0]), labels):
        options["label"] = table.option(classes[0])
        extra.remove(classes[0])
    return options | {"drop": [table.option(column) for column in extra]} if extra else options


def _is_better_label(heading: str, labels: list[Candidate]) -> bool:
    """Whether a view's own column is likelier to hold the classes than these files are."""
    if not labels or LABEL.fullmatch(heading):
        return True
    headings = [name.lower() for one in labels for name in one.table.names or ()]
    named = any(_LABEL_NAME.search(one.name) for one in labels) or any(map(LABEL.fullmatch, headings))
    return not (named or PERSON.fullmatch(heading))


def _label_column(labels: Candidate) -> Options:
    table = labels.table
    columns = _annotations(table, codes=True) if table.width > 1 and is_vector(labels) and len(table) > 1 else []
    columns = [column for column in columns if not is_split_column(table, column)]
    return {"label": table.option(columns[0])} if columns else {}


def _view_names(views: list[Candidate], without_role: Callable[[str], str]) -> list[str]:
    """The first of these that tells the views apart: their kinds, text columns, variables, files; or numbers."""
    files = [_SUFFIXES.sub("", view.reference.rpartition("/")[2].partition(":")[0]) for view in views]
    variables = [view.name.rpartition(".")[2] if ":" in view.reference.rpartition("/")[2] else "" for view in views]
    kinds = [view.kind if view.kind != "numbers" else "" for view in views]
    columns = [str(view.options.get("text", "")) for view in views]
    either = [variable or file for variable, file in zip(variables, files, strict=True)]
    for choice in (kinds, columns, either, files):
        names = [re.sub(r"[^A-Za-z0-9_]", "", without_role(name)).strip("_") for name in choice]
        if len(set(names)) == len(names) and all(name[:1].isalpha() for name in names):
            return names
    return [f"view{number}" for number in range(1, len(views) + 1)]
