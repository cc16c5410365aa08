"""The split that came with the data: its rows, and what its roles have in common."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from xmsearch.core.dataset import Rows, Split
from xmsearch.core.errors import InputError
from xmsearch.data.copies import Contents, Settled
from xmsearch.data.sources.collection import RawView, Role
from xmsearch.data.spec import DatasetSpec

TRAINING = (Role.TRAIN, Role.VALIDATION)
"""The roles that the final fit learns from."""


def rows_in(view: RawView, *roles: Role) -> np.ndarray:
    return np.empty(0, dtype=np.int64) if view.roles is None else np.flatnonzero(np.isin(view.roles, roles))


def fixed_split(views: dict[str, RawView], spec: DatasetSpec) -> Split | None:
    """The given split of a pair of views."""
    x, y = views.values()
    if x.roles is None:
        return None
    rows = {role: Rows(rows_in(x, role), rows_in(y, role)) for role in Role}
    used = [role for role in (Role.VALIDATION, Role.GALLERY) if len(rows[role].x) or len(rows[role].y)]
    for role in (Role.TRAIN, Role.TEST, *used):
        for name, view in views.items():
            if (count := len(rows_in(view, role))) < 2:
                raise InputError(
                    f"the split leaves {count} {role.name.lower()} sample(s) of view {name!r}; it needs two or more"
                )
    if Role.GALLERY in used and spec.gallery == "train":
        raise InputError("the split column names gallery rows, and there is `gallery: train` too; keep one")
    return Split(
        "fixed",
        train=Rows(rows_in(x, *TRAINING), rows_in(y, *TRAINING)),
        test=rows[Role.TEST],
        gallery=rows[Role.GALLERY] if Role.GALLERY in used else None,
        validation=rows[Role.VALIDATION] if Role.VALIDATION in used else None,
    )


def refuse_shared_groups(views: dict[str, RawView]) -> None:
    """A group's rows may be in the gallery too, but not on both sides of the split or of the validation."""

    def groups_in(*roles: Role) -> set[str]:
        grouped = [(view.groups, rows_in(view, *roles)) for view in views.values() if view.groups is not None]
        return {name for groups, rows in grouped for name in groups[rows].tolist()}

    if both := sorted(groups_in(*TRAINING) & groups_in(Role.TEST)):
        raise InputError(f"{len(both)} group(s), such as {both[0]!r}, are on both sides of the given split")
    if both := sorted(groups_in(Role.TRAIN) & groups_in(Role.VALIDATION)):
        raise InputError(f"{len(both)} group(s), such as {both[0]!r}, are in both the training and the validation set")


def gallery_kind(data: Settled, spec: DatasetSpec) -> Literal["test", "train", "apart"]:
    """What most of the gallery is, for ``Dataset.gallery``."""
    if spec.gallery == "train":
        return "train"
    view = next(iter(data.views.values()))
    gallery = rows_in(view, Role.GALLERY)
    if not len(gallery) or np.isin(view.items[rows_in(view, Role.TEST)], view.items[gallery]).mean() >= 0.5:
        return "test"
    trained = [_shared(view, data.contents[name], Role.GALLERY, TRAINING).mean() for name, view in data.views.items()]
    return "train" if min(trained) >= 0.5 else "apart"


def shared_rows(data: Settled, spec: DatasetSpec, *, by_item: bool) -> list[str]:
    """Warnings that count the rows which a given split has on both of its sides."""
    if spec.train is not None:
        _refuse_one_file_twice(data, spec)
    overlaps: list[tuple[Role, Sequence[Role], str]] = [
        (Role.TEST, TRAINING, "are also training rows, which flatters the scores"),
        (Role.VALIDATION, [Role.TRAIN], "are also training rows, which misleads the search"),
    ]
    if not by_item:
        overlaps.append((Role.TEST, [Role.GALLERY], "are also in the gallery, where a query finds its own partner"))
    warnings = []
    for role, others, consequence in overlaps:
        shared = {name: _shared(view, data.contents[name], role, others) for name, view in data.views.items()}
        counts = [f"{marks.sum()} of {len(marks)} in view {name!r}" for name, marks in shared.items() if marks.any()]
        if counts:
            warnings.append(f"Some {role.name.lower()} rows ({', '.join(counts)}) {consequence}.")
    return warnings


def _shared(view: RawView, contents: Contents, role: Role, others: Sequence[Role]) -> np.ndarray:
    """For each row in a role, whether its item or a copy of it is in one of the others."""
    rows, other_rows = rows_in(view, role), rows_in(view, *others)
    has_copy = contents.is_copy[rows] & np.isin(contents.hashes[rows], contents.hashes[other_rows])
    return has_copy | np.isin(view.items[rows], view.items[other_rows])


def _refuse_one_file_twice(data: Settled, spec: DatasetSpec) -> None:
    for name, view in data.views.items():
        train, test = (data.contents[name].hashes[rows_in(view, role)] for role in (Role.TRAIN, Role.TEST))
        same = len(train) > 0 and np.array_equal(train, test) and 2 * len(np.unique(train)) > len(train)
        if same and spec.has_copies(name) is not False:
            raise InputError(
                f"view {name!r} has the same samples in `train:` and `test:`, all {len(train)} of them; "
                f"if that is right, as for class embeddings, say `copies: {{{name}: false}}`"
            )
