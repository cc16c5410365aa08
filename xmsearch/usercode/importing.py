"""Imports modules from carried text, and takes them out of the interpreter again."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import CodeType, ModuleType

from xmsearch.usercode.sources import Sources, is_own


class _Importer(MetaPathFinder, Loader):
    def __init__(self, sources: Sources) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        file = Path(self.sources[name][0])
        folders = [str(file.parent)] if file.name == "__init__.py" else None
        return importlib.util.spec_from_file_location(name, file, loader=self, submodule_search_locations=folders)

    def exec_module(self, module: ModuleType) -> None:
        exec(_compiled(*self.sources[module.__name__]), vars(module))


@cache
def _compiled(path: str, text: str) -> CodeType:
    return compile(text, path, "exec", dont_inherit=True)


def install(sources: Sources) -> None:
    """From now on, importing one of these modules runs its text afresh. That serves imports inside functions too."""
    for name in sources:
        sys.modules.pop(name, None)
    others = [finder for finder in sys.meta_path if not (isinstance(finder, _Importer) and finder.sources == sources)]
    sys.meta_path[:] = [_Importer(sources), *others] if sources else others


def forget_package(package: str) -> None:
    """Have an installed package run afresh at its next import, unless it has compiled parts, which cannot."""
    names = [name for name in sys.modules if name.partition(".")[0] == package]
    if all((getattr(sys.modules[name], "__file__", None) or ".py").endswith(".py") for name in names):
        for name in names:
            del sys.modules[name]


@contextmanager
def modules_restored() -> Iterator[None]:
    """On leaving, the user's modules are as they were found. Libraries that were imported meanwhile stay."""
    before = dict(sys.modules)
    importers = [finder for finder in sys.meta_path if isinstance(finder, _Importer)]
    try:
        yield
    finally:
        for name in own_modules_since(before):
            del sys.modules[name]
        sys.modules.update({name: before[name] for name in before.keys() - sys.modules.keys()})
        sys.meta_path[:] = [*importers, *(finder for finder in sys.meta_path if not isinstance(finder, _Importer))]
        sys.path[:] = dict.fromkeys(sys.path)  # a module that adds to it would do so at every fit


def own_modules_since(before: dict[str, ModuleType]) -> dict[str, Path]:
    """The files of the user's modules that were imported after ``before`` was copied from ``sys.modules``."""
    if sys.modules == before:
        return {}
    new = {name: module for name, module in sys.modules.copy().items() if before.get(name) is not module}
    specs = {name: vars(module).get("__spec__") for name, module in new.items() if type(module) is ModuleType}
    files = {name: Path(spec.origin) for name, spec in specs.items() if spec and spec.has_location}
    return {name: file for name, file in files.items() if file.suffix == ".py" and is_own(file)}
