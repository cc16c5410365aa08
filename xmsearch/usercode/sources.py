"""Collects the text of a user's modules, by following their imports."""

import importlib.util
import os
import sys
import sysconfig
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TypeAlias

import xmsearch
from xmsearch.usercode import syntax

Sources: TypeAlias = dict[str, tuple[str, str]]
"""The path and text of modules, by name."""

PACKAGE = Path(xmsearch.__file__).parent
_LIBRARIES = tuple(f"{folder}{os.sep}" for folder in (PACKAGE, *map(sysconfig.get_path, ("stdlib", "purelib"))))


def is_own(file: Path) -> bool:
    """Whether a file is the user's, and no part of Python, of xmsearch or of an installed package."""
    return not (str(file).startswith(_LIBRARIES) or {"site-packages", "dist-packages"} & set(file.parts))


def read(file: Path) -> str:
    return importlib.util.decode_source(file.read_bytes()) if file.exists() else ""


def imported_by(name: str, file: Path, text: str) -> list[str]:
    return syntax.imports(text, name if file.name == "__init__.py" else name.rpartition(".")[0])


def add_file(sources: Sources, name: str, file: Path, folders: Sequence[str]) -> None:
    """Add a file as the module ``name``, with the user's modules that it imports."""
    text = read(file)
    sources[name] = str(file), text
    for imported in imported_by(name, file, text):
        add_module(sources, imported, folders)


def add_module(sources: Sources, name: str, folders: Sequence[str]) -> None:
    """Add a module and the packages above it, if they are the user's own."""
    parts = name.split(".")
    if parts[0] in ("xmsearch", "__main__") or parts[0] in sys.stdlib_module_names:
        return
    for length in range(1, len(parts) + 1):
        prefix = ".".join(parts[:length])
        file = locate(prefix, folders)
        if file is None or not is_own(file):
            return
        if prefix not in sources:
            add_file(sources, prefix, file, folders)


def locate(name: str, folders: Sequence[str]) -> Path | None:
    """A module's source file, found without importing it. A folder with no ``__init__.py`` gets an imagined one."""
    top, *rest = name.split(".")
    spec = PathFinder.find_spec(top, [*folders, *sys.path])
    if spec is None:  # an editable install has a finder of its own
        spec = sys.modules[top].__spec__ if top in sys.modules else importlib.util.find_spec(top)
    if spec is None:
        return None
    if not spec.submodule_search_locations:
        return Path(spec.origin) if not rest and spec.origin and spec.origin.endswith(".py") else None
    place = Path(next(iter(spec.submodule_search_locations)), *rest)
    if rest and place.with_suffix(".py").is_file():
        return place.with_suffix(".py")
    return place / "__init__.py" if place.is_dir() else None
