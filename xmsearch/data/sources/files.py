"""The user's own files. HFB and IXMAS are these under their papers' protocols."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.library import Library
from xmsearch.data.sources.collection import TEST, TRAIN, Collection, RawView, train_then_test
from xmsearch.data.sources.columns import is_counter
from xmsearch.data.sources.given import given_sides
from xmsearch.data.sources.ids import keys
from xmsearch.data.sources.part import Part, PartReader
from xmsearch.data.spec import DatasetSpec


def read(spec: DatasetSpec, base: Path) -> Collection:
    library, notes = Library(base), list[str]()
    parts = [PartReader(spec, library, notes).read(part) for part in spec.parts]
    paired = all(part.paired for part in parts)
    views = parts[0].views if len(parts) == 1 else _stack(*parts)
    if spec.split and spec.split.given and not spec.split.column:
        if not paired:
            raise InputError("one list of rows cannot split views that are not paired; give `train:` and `test:` files")
        sides = given_sides(spec.split, library, len(next(iter(views.values())).features), parts[0].ids, notes)
        views = {name: replace(view, sides=sides) for name, view in views.items()}
    if spec.source != "files" and any(view.labels is None for view in views.values()):
        raise InputError(f"source {spec.source!r} needs `labels:`")
    _refuse_shared_groups(views)
    columns = {name: parts[0].feature_names(name) for name in views}
    for first, second in combinations(views, 2):
        if np.array_equal(views[first].features, views[second].features):
            notes.append(f"Views {first!r} and {second!r} hold the same values.")
    return Collection(views, paired, notes=notes + _repeated_rows(views), columns=columns)


def _stack(train: Part, test: Part) -> dict[str, RawView]:
    for what in train.headers.keys() & test.headers.keys():
        _refuse_other_columns(what, train.headers[what], test.headers[what])
    if train.ids is not None and test.ids is not None:
        both = sorted(set(keys(train.ids)) & set(keys(test.ids)))
        if both and not (is_counter(train.ids) and is_counter(test.ids)):
            raise InputError(f"{len(both)} id(s), such as {both[0]!r}, are in both `train:` and `test:`")
    views = {}
    for name, first in train.views.items():
        second, fields = test.views[name], {}
        if np.array_equal(first.features, second.features):
            raise InputError(f"view {name!r} has the same samples in `train:` and `test:`")
        for role in ("features", "labels", "groups"):
            pair = getattr(first, role), getattr(second, role)
            if (pair[0] is None) != (pair[1] is None):
                raise InputError(f"only one of `train:` and `test:` has `{role}:`")
            if pair[0] is not None:
                if (pair[0].dtype == object) != (pair[1].dtype == object):
                    raise InputError("one of `train:` and `test:` has a column of labels and the other a matrix")
                fields[role] = np.concatenate(pair)
        views[name] = RawView(**fields, sides=train_then_test(len(first.features), len(second.features)))
    return views


def _refuse_other_columns(what: str, train: list[str] | int, test: list[str] | int) -> None:
    sizes = [header if isinstance(header, int) else len(header) for header in (train, test)]
    if sizes[0] != sizes[1]:
        raise InputError(f"{what}: {sizes[0]} columns in `train:` but {sizes[1]} in `test:`")
    if isinstance(train, list) and isinstance(test, list) and train != test:
        first, second = next(pair for pair in zip(train, test, strict=True) if pair[0] != pair[1])
        raise InputError(
            f"{what}: `train:` has column {first!r} where `test:` has {second!r}; order them with `columns:`"
        )


def _refuse_shared_groups(views: dict[str, RawView]) -> None:
    given = [(view.groups, view.sides) for view in views.values() if view.groups is not None and view.sides is not None]
    train, test = (
        {name for groups, sides in given for name in groups[sides == side].tolist()} for side in (TRAIN, TEST)
    )
    if both := sorted(train & test):
        raise InputError(f"{len(both)} group(s), such as {both[0]!r}, are on both sides of the given split")


def _repeated_rows(views: dict[str, RawView]) -> list[str]:
    """A test sample that is in the training set too flatters every method, but may be the data's own fault."""
    repeated = []
    for view in views.values():
        if view.sides is None:
            return []
        seen = {hash(view.features[row].tobytes()) for row in np.flatnonzero(view.sides == TRAIN)}
        repeated.append(sum(hash(view.features[row].tobytes()) in seen for row in np.flatnonzero(view.sides == TEST)))
    return [f"In every view, {min(repeated)} or more test samples equal a training sample."] if min(repeated) else []
