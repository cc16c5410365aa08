"""Notes the files that a user's code reads, so that a fit is made again when one of them has changed."""

import hashlib
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, lru_cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

from xmsearch.usercode import importing, syntax
from xmsearch.usercode.carried import Carried
from xmsearch.usercode.sources import imported_by, is_own

_BESIDE_CODE = "<code>"  # stands for the folder of the user's module, so that a moved or copied study checks its own
_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_BY_PRODUCTS = {".pyc", ".nbi", ".nbc", ".lock"}
_watchers: list["_Accesses"] = []


class _Accesses:
    def __init__(self) -> None:
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.other_threads = {thread.ident for thread in threading.enumerate()} - {threading.get_ident()}


@cache
def _listen() -> None:
    """Python cannot remove an audit hook, so there is one, which does nothing between fits."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if not _watchers or event not in ("open", "sqlite3.connect") or isinstance(arguments[0], int):
            return
        path, accesses = os.fsdecode(arguments[0]), _watchers[-1]
        if threading.get_ident() in accesses.other_threads:
            return
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
        (accesses.written if writes else accesses.read).add(path)

    sys.addaudithook(note)


@contextmanager
def watched(code: Carried, values: Iterable[Any] = ()) -> Iterator[dict[str, str]]:
    """On leaving, the dict holds a digest of each of the user's files that was read inside and not written there.

    Compiled readers, such as HDF5's, open files unseen. So a file also counts if strings in the code, or among
    ``values``, name it or its folder and it.
    """
    _listen()
    opened: dict[str, str] = {}
    accesses, modules = _Accesses(), dict(sys.modules)
    _watchers.append(accesses)
    try:
        yield opened
    finally:
        _watchers.remove(accesses)
        imported = {str(file) for file in importing.own_modules_since(modules).values()}
        not_inputs = {Path(path).absolute() for path in accesses.written | code.files}
        unseen = _named(code, values) | _weights_beside(accesses.read) | _extensions(code)
        for path in accesses.read | imported | unseen:
            file = Path(path).absolute()
            system = str(file).startswith(_SYSTEM) or file.suffix in _BY_PRODUCTS or "__pycache__" in file.parts
            if is_own(file) and not system and file not in not_inputs and not os.path.isdir(file):  # noqa: PTH112
                opened[_label(Path(path), code)] = _digest(file)


def _named(code: Carried, values: Iterable[Any]) -> set[str]:
    texts = [string for _, text in code.sources.values() for string in syntax.strings(text)]
    words = {text for text in [*texts, *values] if isinstance(text, str) and "\n" not in text}
    starts = [Path(), code.folder or Path()]
    folders = {*starts, *filter(os.path.isdir, (start / word for start in starts for word in words))}
    places = {str(folder / word) for folder in folders for word in words if "." in word}
    return set(filter(os.path.isfile, places))


def _extensions(code: Carried) -> set[str]:
    """The compiled modules that were built beside the user's code."""
    places = set()
    for name, (path, text) in code.sources.items():
        stems = {imported.rpartition(".")[2] for imported in imported_by(name, Path(path), text)} - {""}
        places |= {str(Path(path).with_name(stem + suffix)) for stem in stems for suffix in EXTENSION_SUFFIXES}
    return set(filter(os.path.isfile, places))


def _weights_beside(read: set[str]) -> set[str]:
    """Transformers reads a model's configuration in Python, and its weights unseen."""
    folders = [Path(path).parent for path in read if Path(path).name.endswith("config.json")]
    return {str(file) for folder in folders for file in folder.glob("*.safetensors")}


def _label(path: Path, code: Carried) -> str:
    if code.folder and path.is_relative_to(code.folder):
        return f"{_BESIDE_CODE}/{path.relative_to(code.folder).as_posix()}"
    return str(path)


def unchanged(opened: Mapping[str, str], code: Carried | None = None) -> bool:
    """Whether the files that ``watched`` noted for ``code`` still hold the same."""
    return all(_digest(_place(label, code)) == known for label, known in opened.items())


def nearby(opened: Mapping[str, str], code: Carried) -> dict[str, Path]:
    """Those files that lie under the code's folder or the current one, by their path from there."""
    paths = {_place(label, None): _place(label, code) for label in opened}
    inside = {name: file for name, file in paths.items() if not name.is_absolute() and ".." not in name.parts}
    return {name.as_posix(): file for name, file in inside.items() if file.is_file()}


def _place(label: str, code: Carried | None) -> Path:
    return Path(label.replace(_BESIDE_CODE, str(code.folder) if code and code.folder else ".", 1))


def _digest(file: Path) -> str:
    try:
        about = file.stat()
        return (
            _read_digest(file.absolute(), about.st_size, about.st_mtime_ns, about.st_ctime_ns) if file.is_file() else ""
        )
    except (OSError, ValueError):
        return "missing"


@lru_cache(maxsize=4096)
def _read_digest(file: Path, *_version: int) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:32]
