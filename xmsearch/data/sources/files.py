"""The user's own files or arrays. HFB and IXMAS are these under their papers' protocols."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.library import Library
from xmsearch.data.sources.collection import Collection, RawView, Role, stack
from xmsearch.data.sources.ids import counts_from, look_up, refuse_reordered_frames
from xmsearch.data.sources.names import spelled_alike
from xmsearch.data.sources.part import Part, read_part
from xmsearch.data.spec import DatasetSpec


def read(spec: DatasetSpec, base: Path) -> Collection:
    for part in spec.parts.values():
        if spec.id is None and part.items is None:
            refuse_reordered_frames(part)
    library, notes = Library(base), list[str]()
    parts = {role: read_part(spec, part, library, notes) for role, part in spec.parts.items()}
    first = next(iter(parts.values()))
    views = dict(first.views) if len(parts) == 1 else _stack_parts(parts, spec)
    if spec.source != "files" and any(view.labels is None for view in views.values()):
        raise InputError(f"source {spec.source!r} needs `labels:`")
    if unnamed := [matrix for each in parts.values() for matrix in each.unnamed_classes.items()]:
        _refuse_other_classes(unnamed, views)
    for name, view in views.items():
        if any(part.files[name].pool for part in spec.parts.values()):
            if first.ids is None:
                raise InputError(f"view {name!r}: `pool` averages the rows of each item, so it needs `id:` or `items:`")
            views[name] = view.pooled()
    columns = {name: first.feature_names(name) for name in views}
    return Collection(views, notes=notes, columns=columns, named_items=first.ids is not None)


def _refuse_other_classes(unnamed: list[tuple[str, int]], views: dict[str, RawView]) -> None:
    """Beside a matrix without headings, labels that count from 0 would be off by one class."""
    labels = [label for view in views.values() if view.labels is not None for label in view.labels.tolist()]
    classes = set().union(*(label if isinstance(label, frozenset) else {label} for label in labels))
    for origin, count in unnamed:
        if others := classes - {"", *map(str, range(1, count + 1))}:
            raise InputError(
                f"{origin} has no headings, so its columns are the classes 1 to {count}, but other labels have a class "
                f"{min(others)!r}; give all the labels in one form, such as arrays or tables with the same headings"
            )


def _stack_parts(parts: dict[str, Part], spec: DatasetSpec) -> dict[str, RawView]:
    train = parts["train"]
    for role, part in parts.items():
        for what in train.headers.keys() & part.headers.keys():
            _refuse_other_columns(what, train.headers[what], role, part.headers[what])
    labelled = all(view.labels is not None for view in train.views.values())
    numbers = _number_items(parts, by_item=spec.relevant == "item" or not labelled)
    views = {}
    for name in train.views:
        pieces = {}
        for role, part in parts.items():
            view = part.views[name]
            pieces[role] = replace(view, items=numbers[role][view.items], roles=np.full(len(view), Role[role.upper()]))
        views[name] = _stack_view(pieces)
    return views


def _number_items(parts: dict[str, Part], *, by_item: bool) -> dict[str, np.ndarray]:
    """For each part, its items' numbers in the whole. Only the gallery may hold items of the other parts."""
    numbers: dict[str, np.ndarray] = {}
    start = 0
    for role, part in parts.items():
        own = start + np.arange(part.n_items)
        start += part.n_items
        for earlier, theirs in numbers.items():
            other = parts[earlier]
            if part.ids is None or other.ids is None:
                continue
            seeks_partners = by_item and (earlier, role) == ("test", "gallery")
            # Each part may count its own rows, from 0 or 1.
            if counts_from(part.ids) is not None and counts_from(other.ids) is not None and not seeks_partners:
                continue
            places = look_up(part.ids, other.ids)
            shared = places >= 0
            if shared.any() and role != "gallery":
                example = str(part.ids[shared.argmax()])
                raise InputError(f"{shared.sum()} id(s), such as {example!r}, are in both `{earlier}:` and `{role}:`")
            if part.paired and other.paired:
                own[shared] = theirs[places[shared]]
        numbers[role] = own
    return numbers


def _stack_view(pieces: dict[str, RawView]) -> RawView:
    train = pieces["train"]
    for role, piece in pieces.items():
        for key in ("labels", "groups"):
            if (key in piece.known) != (key in train.known):
                raise InputError(f"only one of `train:` and `{role}:` has `{key}:`")
        if len({view.labels.dtype == object for view in (train, piece) if view.labels is not None}) > 1:
            raise InputError(f"one of `train:` and `{role}:` has a column of labels and the other a matrix")
    in_all = [key for key in train.known if all(key in piece.known for piece in pieces.values())]
    columns = {key: [piece.known[key] for piece in pieces.values()] for key in in_all}
    for key in ("labels", "groups"):
        if key in columns and columns[key][0].dtype != object:
            columns[key] = list(map(np.array, spelled_alike(*(names.tolist() for names in columns[key]))))
    view = RawView(**{key: stack(of_parts) for key, of_parts in columns.items()})
    return replace(view, places=np.arange(len(view)))


def _refuse_other_columns(what: str, train: list[str] | int, role: str, other: list[str] | int) -> None:
    sizes = [header if isinstance(header, int) else len(header) for header in (train, other)]
    if sizes[0] != sizes[1]:
        raise InputError(f"{what}: {sizes[0]} columns in `train:` but {sizes[1]} in `{role}:`")
    if isinstance(train, int) or isinstance(other, int) or train == other:
        return
    if set(train) == set(other) or not (_are_places(train) or _are_places(other)):
        first, second = next(pair for pair in zip(train, other, strict=True) if pair[0] != pair[1])
        raise InputError(
            f"{what}: `train:` has column {first!r} where `{role}:` has {second!r}; order them with `columns:`"
        )


def _are_places(headings: list[str]) -> bool:
    """Whether they only number the columns, as pandas does. Ids or labels may have left a few gaps."""
    if not all(map(str.isdecimal, headings)):
        return False
    numbers = list(map(int, headings))
    return numbers == sorted(numbers) and numbers[-1] <= 2 * len(numbers)
