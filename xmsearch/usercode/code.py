"""The code behind a study's ``use:``: finding it, hashing it, and carrying it to a machine that lacks the file."""

import ast
import importlib
import importlib.abc
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType

import xmsearch
from xmsearch.core.errors import InputError, unknown
from xmsearch.core.hashing import digest
from xmsearch.core.matcher import Matcher
from xmsearch.methods import BUILT_IN

_PACKAGE = Path(xmsearch.__file__).parent
_FILE_PREFIX = "xmsearch_file_"  # so that a user's cca.py or random.py shadows nothing


@dataclass(frozen=True)
class MethodCode:
    module: str
    class_name: str
    sources: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Path and text of each of the user's own modules that the class needs. Installed packages are not carried."""

    @property
    def custom(self) -> bool:
        return not self.module.startswith("xmsearch.")

    def load(self) -> type[Matcher]:
        """Import the class, from the carried text where there is one."""
        for name in self.sources:
            if getattr(sys.modules.get(name), "__carried__", None) != self._stamp:
                sys.modules.pop(name, None)
        # The importer stays in place for imports inside functions, until another method's code takes over.
        others = [finder for finder in sys.meta_path if not isinstance(finder, _Importer)]
        sys.meta_path[:] = [_Importer(self.sources, self._stamp), *others] if self.sources else others
        module = importlib.import_module(self.module)
        found = getattr(module, self.class_name, None)
        if found is None:
            classes = [name for name, value in vars(module).items() if isinstance(value, type)]
            raise InputError(unknown("class", self.class_name, classes))
        if not (isinstance(found, type) and issubclass(found, Matcher)):
            raise InputError(f"{self.class_name} must subclass xmsearch.Matcher")
        return found

    @cached_property
    def _stamp(self) -> str:
        return digest(self.sources)


class _Importer(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, sources: dict[str, tuple[str, str]], stamp: str) -> None:
        self._sources, self._stamp = sources, stamp

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._sources:
            return None
        file = Path(self._sources[name][0])
        folders = [str(file.parent)] if file.name == "__init__.py" else None
        return importlib.util.spec_from_file_location(name, file, loader=self, submodule_search_locations=folders)

    def exec_module(self, module: ModuleType) -> None:
        path, text = self._sources[module.__name__]
        vars(module)["__carried__"] = self._stamp
        exec(compile(text, path, "exec", dont_inherit=True), vars(module))


def find(use: str, base: Path) -> MethodCode:
    """Resolve a built-in name, ``file.py:Class`` (relative to ``base``) or ``package.module:Class``."""
    where, colon, class_name = use.rpartition(":")
    if not colon:
        if use.lower() not in BUILT_IN:
            raise InputError(unknown("method", use, BUILT_IN) + '; your own is `use: "file.py:Class"`')
        entry = BUILT_IN[use.lower()]
        return MethodCode(entry.module, entry.class_name)
    if where.partition(".")[0] == "xmsearch" and not where.endswith(".py"):
        return MethodCode(getattr(importlib.import_module(where), class_name).__module__, class_name)
    _gather(where, class_name, base).load()  # the code may add to sys.path, and import more of its own from there
    return _gather(where, class_name, base)


def _gather(where: str, class_name: str, base: Path) -> MethodCode:
    sources: dict[str, tuple[str, str]] = {}
    if not where.endswith(".py"):
        _follow(where, [str(base)], sources)
        return MethodCode(where, class_name, sources)
    file = (base / Path(where).expanduser()).resolve()
    if not file.is_file():
        raise InputError(f"{file} does not exist")
    module = _FILE_PREFIX + file.stem.replace(".", "_")
    _collect(module, file, [str(file.parent)], sources)
    return MethodCode(module, class_name, sources)


def fingerprint(code: MethodCode, runner: str) -> str:
    """A hash of the class's code, of module ``runner``'s, and of all that they import from their own packages.

    Comments, docstrings and layout are left out, so tidying a file refits nothing.
    """
    texts = {name: text for name, (_, text) in code.sources.items()}
    packages = {"xmsearch", code.module.partition(".")[0]}
    wanted, seen = (
        [*(parent.__module__ for parent in code.load().__mro__), runner, *texts],
        {"xmsearch", "xmsearch.methods"},
    )
    while wanted:
        name = wanted.pop()
        if name in seen or not (name in texts or name.partition(".")[0] in packages):
            continue
        seen.add(name)
        if name.removeprefix("xmsearch.") in xmsearch.__all__:
            wanted.append(getattr(xmsearch, name.removeprefix("xmsearch.")).__module__)
            continue
        file = Path(code.sources[name][0]) if name in texts else _locate(name, [str(_PACKAGE.parent)])
        if file is not None:
            texts[name] = texts[name] if name in texts else _read(file)
            wanted += _imports(name, file, texts[name])
    return digest(code.class_name, sorted(_parse(text)[1] for text in texts.values()))


def _read(file: Path) -> str:
    return importlib.util.decode_source(file.read_bytes()) if file.exists() else ""


def _collect(name: str, file: Path, folders: Sequence[str], sources: dict[str, tuple[str, str]]) -> None:
    sources[name] = str(file), _read(file)
    for imported in _imports(name, file, sources[name][1]):
        _follow(imported, folders, sources)


def _follow(name: str, folders: Sequence[str], sources: dict[str, tuple[str, str]]) -> None:
    """Collect a module and the packages above it, if they are the user's own."""
    parts = name.split(".")
    if parts[0] == "xmsearch" or parts[0] in sys.stdlib_module_names:
        return
    for prefix in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
        file = _locate(prefix, folders)
        if file is None or "site-packages" in file.parts or file.is_relative_to(sysconfig.get_path("purelib")):
            return
        if prefix not in sources:
            _collect(prefix, file, folders, sources)


def _locate(name: str, folders: Sequence[str]) -> Path | None:
    """A module's source file, found without importing it. A folder with no ``__init__.py`` gets an imagined one."""
    top, *rest = name.split(".")
    spec = PathFinder.find_spec(top, [*folders, *sys.path])
    if spec is None and top not in sys.modules:
        spec = importlib.util.find_spec(top)
    elif spec is None:
        spec = sys.modules[top].__spec__
    if spec is None:
        return None
    root = Path(next(iter(spec.submodule_search_locations))) if spec.submodule_search_locations else None
    if root is None:
        return Path(spec.origin) if not rest and spec.origin and spec.origin.endswith(".py") else None
    place = root.joinpath(*rest)
    if rest and place.with_suffix(".py").is_file():
        return place.with_suffix(".py")
    return place / "__init__.py" if place.is_dir() else None


@cache
def _parse(text: str) -> tuple[list[ast.Import | ast.ImportFrom], str]:
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)], digest(ast.unparse(tree))


def _imports(name: str, file: Path, text: str) -> Iterator[str]:
    """Every name in the text's imports that may be a module."""
    package = name if file.name == "__init__.py" else name.rpartition(".")[0]
    for node in _parse(text)[0]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif package or not node.level:
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield origin
            yield from (f"{origin}.{alias.name}" for alias in node.names)
