"""A data set's entry, with the parts or the split that the files' names tell of."""

import re
from typing import Any

from xmsearch.data.guessing.candidates import Candidate
from xmsearch.data.guessing.part import guess_part, is_vector
from xmsearch.data.guessing.splitting import given_split

Entry = dict[str, Any]


def _words(anywhere: str, alone: str) -> re.Pattern[str]:
    """Long words count anywhere in a name. Short ones, such as the "te" of ``I_te``, must stand alone."""
    return re.compile(rf"(?i:{anywhere})|(?<![a-z])(?i:{alone})(?![a-z])")


_ROLES = {
    "train": _words("train(?!ed)(ing)?", "tr"),
    "test": _words("test(ing)?|query", "te|q"),
    "validation": _words("validation", "valid|val|dev"),
    "gallery": _words("database|gallery|retrieval", "db"),
}
"""The first that matches wins, as in ``edge_db_train``."""


def guess(found: list[Candidate], encoders: dict[Candidate, str]) -> Entry:
    """``encoders`` has one for each candidate that holds texts or images."""
    by_role: dict[str, list[Candidate]] = {role: [] for role in (*_ROLES, "")}
    for candidate in found:
        by_role[_role(candidate)].append(candidate)
    training = by_role["train"] + by_role[""]
    if _n_views(training) < 2:  # only a database and its queries
        training = by_role["gallery"]
    twins = {role: _twins(training, by_role[role]) for role in ("validation", "test", "gallery")}
    if _n_views(list(twins["test"])) >= 2:
        return {"source": "files", **_parts(twins, encoders, on_gallery=training is by_role["gallery"])}
    lists = next(([one, twin] for one, twin in twins["test"].items() if is_vector(one) and is_vector(twin)), [])
    third = [one for one in found if lists and is_vector(one) and _role(one) == "validation"]
    rest = [one for one in found if one not in lists + third]
    entry = {"source": "files", **guess_part(rest, encoders, without_role)}
    if lists:
        return entry | {"split": {"train": lists[0].reference, "test": lists[1].reference}}
    return entry | {"split": given_split(found, entry) or {"test_fraction": 0.3}}


def _role(candidate: Candidate) -> str:
    """By its own name or, if that says nothing, by its file's or its folder's."""
    for name in (candidate.name, candidate.tail):
        for role, pattern in _ROLES.items():
            if pattern.search(name):
                return role
    return ""


def without_role(name: str) -> str:
    pattern = next((pattern for pattern in _ROLES.values() if pattern.search(name)), None)
    return pattern.sub("", name) if pattern else name


def _n_views(candidates: list[Candidate]) -> int:
    return sum(not is_vector(candidate) for candidate in candidates)


def _twins(training: list[Candidate], others: list[Candidate]) -> dict[Candidate, Candidate]:
    """For each training candidate, the other whose name says the same or, as ``test_2016.en`` does, a little more."""

    def words(candidate: Candidate) -> set[str]:
        role = _role(candidate)
        name = _ROLES[role].sub(" ", candidate.tail) if role else candidate.tail
        return {*re.findall(r"[^\W_]+", name), str(candidate.options.get("text"))}

    twins = {}
    for one in training:
        same = [other for other in others if words(other) == words(one)]
        matches = same or [other for other in others if words(other) > words(one)]
        if len(matches) == 1:
            twins[one] = matches[0]
    return twins


def _parts(twins: dict[str, dict[Candidate, Candidate]], encoders: dict[Candidate, str], *, on_gallery: bool) -> Entry:
    used = list(twins["test"])
    parts: Entry = {"train": guess_part(used, encoders, without_role)}
    named = [one for one in used if one.reference in strings_in(parts["train"])]
    for role, twin_of in twins.items():
        if role == "gallery" and on_gallery:
            parts[role] = "train"
        elif all(one in twin_of for one in named):
            parts[role] = _renamed(parts["train"], {one.reference: twin_of[one].reference for one in named})
    return parts


def strings_in(value: Any) -> set[str]:
    if isinstance(value, dict):
        return {string for inner in value.values() for string in strings_in(inner)}
    return {value} if isinstance(value, str) else set()


def _renamed(value: Any, references: dict[str, str]) -> Any:
    if not isinstance(value, dict):
        return references[value]
    if "file" in value:
        return value | {"file": references[value["file"]]}
    return {key: _renamed(inner, references) for key, inner in value.items()}
