"""The code that importing some modules may run, as far as it can change a fit's numbers."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import xmsearch
from xmsearch.methods import BUILT_IN
from xmsearch.usercode.sources import PACKAGE, Sources, imported_by, locate, read

# The rest of xmsearch reads data, schedules, saves or reports, and cannot change what a fit computes from its rows.
_NUMERICAL = {"core", "solvers", "methods", "features", "evaluation", "metrics", "fitting"}
_NOT_NUMERICAL = {"xmsearch.methods", "xmsearch.core.errors", "xmsearch.fitting.versions", "xmsearch.fitting.outcome"}


class Reach(NamedTuple):
    texts: dict[str, str]
    """Of the user's modules and of xmsearch's, by name."""
    libraries: set[str]
    """The other packages that those import."""


def reach(names: Iterable[str], sources: Sources | None = None, package: str = "") -> Reach:
    """Follow imports through xmsearch, the user's ``sources`` and the user's installed ``package``."""
    found, waiting, seen = Reach({}, set()), list(names), set()
    while waiting:
        name = waiting.pop()
        if name in seen:
            continue
        seen.add(name)
        waiting += _homes(name)
        if source := (sources or {}).get(name) or _installed_source(name, package):
            path, found.texts[name] = source
            waiting += imported_by(name, Path(path), found.texts[name])
        else:
            found.libraries.add(name.partition(".")[0])
    return found


def _homes(name: str) -> list[str]:
    """The modules behind a name that xmsearch exports on demand, such as ``xmsearch.CCA``."""
    top, _, exported = name.partition(".")
    if top != "xmsearch":
        return []
    if exported == "*":
        return [entry.module for entry in BUILT_IN.values()]
    return [xmsearch._HOMES[exported]] if exported in xmsearch._HOMES else []


def _installed_source(name: str, package: str) -> tuple[str, str] | None:
    top, *parts = name.split(".")
    file = None
    if top == "xmsearch":
        if parts and parts[0] in _NUMERICAL and name not in _NOT_NUMERICAL:
            place = PACKAGE.joinpath(*parts)
            file = next(filter(Path.is_file, [place.with_suffix(".py"), place / "__init__.py"]), None)
    elif top == package:
        file = locate(name, [])
    return (str(file), read(file)) if file else None
