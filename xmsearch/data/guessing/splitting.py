"""Columns and vectors that say which samples train and which test."""

import re
from typing import Any

import numpy as np

from xmsearch.data.guessing.candidates import Candidate
from xmsearch.data.readers.table import Table
from xmsearch.data.sources.collection import Role
from xmsearch.data.sources.columns import MASK, is_binary
from xmsearch.data.sources.given import ROLE_WORDS

_ROLE = re.compile("train|test|val")


def is_split(values: np.ndarray) -> bool:
    """Whether every value is a word such as "train"."""
    return all(str(value).lower() in ROLE_WORDS for value in set(values.tolist()))


def is_split_column(table: Table, column: int) -> bool:
    heading = (table.name(column) or "").lower()
    return heading in ("split", "fold") or is_split(table.strings(column)) or MASK.fullmatch(heading) is not None


def marked_role(vector: Candidate) -> str:
    """The role that a 0/1 vector with a name like ``is_train`` marks. Empty for any other."""
    table = vector.upright
    name = vector.name.partition(".")[0].lower()
    return _marked_role(name, table, 0) if table.width == 1 else ""


def _marked_role(name: str, table: Table, column: int) -> str:
    """A column that is just headed "train" is a class, as in Pascal VOC."""
    role = _ROLE.search(name) if MASK.fullmatch(name) else None
    return role[0] if role and is_binary(table, column) else ""


def given_split(found: list[Candidate], entry: dict[str, Any]) -> dict[str, Any] | None:
    """A column or subfolders of training and test roles, or else a mask."""
    for candidate in found:
        for column, values in candidate.table.text.items():
            if is_split(values) and {Role.TRAIN, Role.TEST} <= {ROLE_WORDS[value.lower()] for value in set(values)}:
                return {"column": _column_of(candidate, column, entry)}
    masks: dict[str, Any] = {}
    for candidate in found:
        if role := marked_role(candidate):
            masks[role] = candidate.reference
        for column, heading in enumerate(candidate.table.names or ()):
            if role := _marked_role(heading.lower(), candidate.table, column):
                masks[role] = _column_of(candidate, column, entry)
    return {role: masks[role] for role in ("train", "test") if role in masks} or None


def _column_of(candidate: Candidate, column: int, entry: dict[str, Any]) -> dict[str, Any]:
    """With the ``id`` that its file has in the entry or, failing that, with a view's if it has that column."""
    table, files = candidate.table, [*entry["views"].values(), entry.get("labels")]
    ids = {file["file"]: file["id"] for file in files if isinstance(file, dict) and {"file", "id"} <= set(file)}
    keys = [ids[candidate.reference]] if candidate.reference in ids else []
    keys += [key for key in ids.values() if key in (table.names or ())]
    joined = {"id": keys[0]} if keys else {}
    return {"file": candidate.reference, **joined, "columns": [table.option(column)]}


def unused_splits(found: list[Candidate]) -> list[str]:
    """The references that hold roles, for a study that draws its own split all the same."""
    with_roles = [one for one in found if any(map(is_split, one.table.text.values()))]
    return list(dict.fromkeys(one.reference for one in with_roles))
