"""A class or function with the user's code behind it, ready to travel to a machine that lacks the files."""

import importlib
import sys
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from xmsearch.core.errors import InputError, unknown
from xmsearch.core.hashing import digest
from xmsearch.usercode import importing, snapshot, syntax
from xmsearch.usercode.constants import refuse_changed_constants
from xmsearch.usercode.reach import Reach, reach
from xmsearch.usercode.snapshot import Snapshot
from xmsearch.usercode.sources import Sources, add_file, add_module, locate
from xmsearch.usercode.transcript import NoTranscript, transcript

_FILE_PREFIX = "xmsearch_file_"  # so that a user's cca.py or random.py shadows nothing


@dataclass(frozen=True)
class Carried:
    module: str
    name: str
    """Of the class or function."""
    sources: Sources = field(default_factory=dict, repr=False, hash=False)
    """The user's own modules. Installed packages are not carried."""
    snapshot: Snapshot | None = field(default=None, repr=False)
    """For what was defined in a notebook or a script."""
    unsavable: str = field(default="", repr=False)
    """Why ``sources`` lacks the snapshot's text, if it does."""

    @classmethod
    def named(cls, use: str, base: Path) -> Self:
        """From ``file.py:name``, relative to ``base``, or ``package.module:name``."""
        where, _, name = use.rpartition(":")
        with importing.modules_restored():
            for module in importing.own_modules_since({}).keys() - {"__main__"}:
                del sys.modules[module]  # so that what the program has imported already is seen to be imported
            before = dict(sys.modules)
            cls._collect(where, name, base).load()  # it may add to sys.path, or import modules by computed names
            carried = cls._collect(where, name, base)
            for module in importing.own_modules_since(before).keys() - carried.sources.keys():
                add_module(carried.sources, module, [str(carried.folder or base)])
        refuse_changed_constants(carried.sources)
        return carried

    @classmethod
    def _collect(cls, where: str, name: str, base: Path) -> Self:
        sources: Sources = {}
        if where.endswith(".py"):
            file = (base / Path(where).expanduser()).resolve()
            if not file.is_file():
                raise InputError(f"{file} does not exist")
            where = _FILE_PREFIX + file.stem.replace(".", "_")
            add_file(sources, where, file, [str(file.parent)])
        else:
            add_module(sources, where, [str(base)])
        return cls(where, name, sources=sources)

    @classmethod
    def of(cls, value: Any, base: Path) -> Self:
        """From the class or function itself."""
        if snapshot.importable(value) and "." not in value.__qualname__:
            file = getattr(sys.modules[value.__module__], "__file__", None)
            located = locate(value.__module__, [str(base)])
            if file is None or not file.endswith(".py") or (located and located.resolve() == Path(file).resolve()):
                return cls.named(f"{value.__module__}:{value.__name__}", base)
            return cls.named(f"{file}:{value.__name__}", base)
        taken, unsavable = Snapshot.of(value), ""
        sources: Sources = {}
        for name in taken.imports:
            add_module(sources, name, [])
        try:
            sources[snapshot.MODULE] = f"{snapshot.MODULE}.py", transcript(value)
        except NoTranscript as reason:
            unsavable = str(reason)
        refuse_changed_constants(sources, taken.imports)
        name = getattr(value, "__name__", type(value).__name__)
        return cls(snapshot.MODULE, name, sources=sources, snapshot=taken, unsavable=unsavable)

    @property
    def custom(self) -> bool:
        return self.module.partition(".")[0] != "xmsearch"

    @property
    def installed(self) -> bool:
        """Whether it is a user's, but comes from an installed package."""
        return self.custom and not self.snapshot and self.module not in self.sources

    @cached_property
    def uses_torch(self) -> bool:
        return "torch" in self.reach.libraries

    def __getstate__(self) -> dict[str, Any]:
        """A worker gets the answer, and need not parse the code."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"uses_torch": self.uses_torch}

    @property
    def files(self) -> set[str]:
        """Those of the user's own code, as tracebacks name them."""
        return {path for path, _ in self.sources.values()} | set(self.snapshot.files if self.snapshot else ())

    @property
    def folder(self) -> Path | None:
        return Path(self.sources[self.module][0]).parent if self.module in self.sources and not self.snapshot else None

    def load(self) -> Any:
        """The class or function, from a fresh run of the user's modules."""
        importing.install(self.sources)
        if self.snapshot:
            return self.snapshot.load()
        module = importlib.import_module(self.module)
        if not hasattr(module, self.name):
            self._refuse(vars(module))
        return getattr(module, self.name)

    def _refuse(self, members: dict[str, Any]) -> None:
        raise InputError(unknown("function", self.name, [name for name in members if callable(members[name])]))

    def stored(self) -> dict[str, Any]:
        """JSON values, from which the constructor makes this again."""
        if self.unsavable:
            raise InputError(f"{self.name} cannot be saved, since {self.unsavable}; define it in a .py file")
        sources = {name: (Path(path).name, text) for name, (path, text) in self.sources.items()}
        return {"module": self.module, "name": self.name, "sources": sources}

    @cached_property
    def reach(self) -> Reach:
        names = [self.module, *self.sources, *(self.snapshot.imports if self.snapshot else ())]
        return reach(names, self.sources, self.module.partition(".")[0])

    def digest_with(self, *modules: str) -> str:
        """A hash of all the code that it may run, and that these modules of xmsearch may."""
        texts = self.reach.texts | reach(modules).texts
        by_value = self.snapshot.digest if self.snapshot and self.unsavable else ""
        home = syntax.meaning(texts.get(self.module, ""))  # a package's modules may all reach one another
        return digest(self.name, home, by_value, sorted(map(syntax.meaning, texts.values())))
