"""A class or function that no import can reach, as in a notebook: copied by value, with all that it refers to."""

import dis
import io
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from xmsearch.core.errors import InputError
from xmsearch.core.hashing import digest

MODULE = "xmsearch_notebook"
"""Where the copied classes say they come from, and where a saved model keeps their text."""
_DEFINED_IN_PYTHON = 1 << 9  # Py_TPFLAGS_HEAPTYPE


def importable(value: Any) -> bool:
    """Whether another process can reach a class or function by its name."""
    with suppress(AttributeError, KeyError):
        found = reduce(getattr, value.__qualname__.split("."), sys.modules[value.__module__])
        return found is value and value.__module__ not in ("__main__", MODULE)
    return isinstance(value, type) and value.__module__ == "builtins" and not value.__flags__ & _DEFINED_IN_PYTHON


@dataclass(frozen=True)
class Snapshot:
    """It travels to workers and is never written to a file."""

    pickled: bytes
    digest: str
    imports: tuple[str, ...]
    files: tuple[str, ...]
    """Where its functions were defined, as tracebacks name them."""

    @classmethod
    def of(cls, value: Any) -> "Snapshot":
        import cloudpickle

        try:
            pickled = cloudpickle.dumps(value)
        except Exception as error:
            raise InputError(
                f"{getattr(value, '__name__', value)} refers to something that cannot be copied to a worker ({error}); "
                "create that inside the function that uses it"
            ) from None
        outline = Outline(value, bytecode=True)
        return cls(pickled, outline.digest, tuple(sorted(outline.imports)), tuple(sorted(outline.files)))

    def load(self) -> Any:
        """A new copy, which shares no state with the original or with another copy."""
        reader = _Reader(io.BytesIO(self.pickled))
        value = reader.load()
        home = getattr(value, "__module__", None)
        for made in reader.made:
            if made.__module__ in (home, "__main__"):
                made.__module__ = MODULE
            if isinstance(made, type):
                made.__qualname__ = made.__name__ if "<locals>" in made.__qualname__ else made.__qualname__
        return value


class _Reader(pickle.Unpickler):
    """Left to itself, cloudpickle hands back a class that the process already has, and overwrites its attributes."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.made: list[Any] = []
        """The classes and functions that came by value."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name == "_make_skeleton_class":
            return partial(self._new_class, found)
        return partial(self._new_function, found) if name == "_make_function" else found

    def _new_class(self, make: Callable[..., type], *arguments: Any) -> type:
        *definition, _tracking_id, extra = arguments
        self.made.append(make(*definition, None, extra))
        return self.made[-1]

    def _new_function(self, make: Callable[..., FunctionType], *arguments: Any) -> FunctionType:
        self.made.append(make(*arguments))
        return self.made[-1]


class Outline:
    """What decides how a value behaves, without what differs between sessions: addresses, line numbers, cell names."""

    def __init__(self, value: Any, *, bytecode: bool) -> None:
        self.imports: set[str] = set()
        self.files: set[str] = set()
        self._bytecode = bytecode
        self._seen: list[Any] = []
        self.digest = digest(self._describe(value))

    def _describe(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return repr(value)
        if isinstance(value, ModuleType):
            self.imports.add(value.__name__)
            return value.__name__
        if callable(value) and importable(value):
            self.imports.add(value.__module__)
            return [value.__module__, value.__qualname__]
        if any(value is seen for seen in self._seen):
            return "again"
        self._seen.append(value)
        try:
            return [type(value).__name__, self._parts(value)]
        finally:
            self._seen.pop()

    def _parts(self, value: Any) -> Any:
        match value:
            case type():
                members = {name: member for name, member in vars(value).items() if _matters(name, member)}
                return self._describe([value.__name__, value.__bases__, sorted(members.items())])
            case FunctionType():
                return self._function(value)
            case MethodType():
                return self._describe([value.__func__, value.__self__])
            case staticmethod() | classmethod():
                return self._describe(value.__func__)
            case property():
                return self._describe([value.fget, value.fset])
            case cached_property():
                return self._describe(value.func)
            case partial():
                return self._describe([value.func, value.args, value.keywords])
            case list() | tuple():
                return [self._describe(item) for item in value]
            case dict():
                return self._describe(list(value.items()))
            case set() | frozenset():
                return sorted(digest(self._describe(item)) for item in value)
        if hasattr(value, "__wrapped__"):  # compiled by Numba, or cached
            return self._describe(value.__wrapped__)
        if not importable(type(value)) and hasattr(value, "__dict__"):
            return self._describe([type(value), vars(value)])
        return [_content(value), self._describe(_code_inside(value))]

    def _function(self, function: FunctionType) -> Any:
        self.files.add(function.__code__.co_filename)
        codes = list(_codes(function.__code__))
        steps = [step for code in codes for step in dis.get_instructions(code)]
        self.imports |= {step.argval for step in steps if step.opname == "IMPORT_NAME" and step.argval}
        names = sorted({name for code in codes for name in code.co_names + code.co_freevars})
        outside = references(function)
        for module in (value for value in outside.values() if isinstance(value, ModuleType)):
            self.imports |= {f"{module.__name__}.{name}" for name in names}
        constants = [step.argval for step in steps if step.opcode in dis.hasconst]
        constants = [constant for constant in constants if not isinstance(constant, CodeType)]
        defaults = [function.__defaults__, function.__kwdefaults__]
        described = self._describe([names, constants, defaults, sorted(outside.items())])
        bytecode = [(step.opname, "" if step.opcode in dis.hasconst else step.argrepr) for step in steps]
        return [described, bytecode] if self._bytecode else described


def references(function: FunctionType) -> dict[str, Any]:
    """The global and enclosed variables that a function uses."""
    steps = (step for code in _codes(function.__code__) for step in dis.get_instructions(code))
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    found = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            found[name] = cell.cell_contents
    return found


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _matters(name: str, member: Any) -> bool:
    """Python's own notes on a class, such as its docstring, do not."""
    return isinstance(member, FunctionType | classmethod) or not name.startswith(("__", "_abc_"))


def _code_inside(value: Any) -> list[Any]:
    """The classes and functions that an object holds, such as a pipeline's steps. Its pickle only names them."""
    import cloudpickle

    found: dict[int, Any] = {}

    class Finder(cloudpickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            if not isinstance(part, type | FunctionType):
                return None
            found[id(part)] = part
            return 0

    with Path(os.devnull).open("wb") as nowhere:
        Finder(nowhere).dump(value)
    return [type(value), *found.values()]


def _content(value: Any) -> str:
    import cloudpickle
    import joblib

    try:
        return joblib.hash(value)
    except (pickle.PicklingError, TypeError, AttributeError):
        return joblib.hash(cloudpickle.dumps(value))
