"""Writes a notebook's class or function out as a module, so that a saved model can hold it without a pickle."""

import ast
import inspect
import linecache
import symtable
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

from xmsearch.usercode.snapshot import MODULE, Outline, importable, references


class NoTranscript(Exception):
    """Says what cannot be written as text."""


def transcript(value: Any) -> str:
    """The text of a module that defines ``value``, checked by running it."""
    name = getattr(value, "__name__", "")
    if not name.isidentifier():
        raise NoTranscript("it is not a class or a function with a name")
    statements: dict[str, str] = {}
    _define(name, value, statements, {})
    text = "\n\n".join(statements.values()) + "\n"
    module = ModuleType(MODULE)
    earlier = sys.modules.pop(MODULE, None)
    sys.modules[MODULE] = module  # dataclasses look there
    try:
        exec(compile(text, f"{MODULE}.py", "exec", dont_inherit=True), vars(module))
        same = Outline(getattr(module, name), bytecode=False).digest == Outline(value, bytecode=False).digest
    except Exception as error:
        raise NoTranscript(f"its text does not run on its own ({type(error).__name__}: {error})") from None
    finally:
        del sys.modules[MODULE]
        if earlier:
            sys.modules[MODULE] = earlier
    if not same:
        raise NoTranscript("it was changed after its definition")
    return text


def _define(name: str, value: Any, statements: dict[str, str], outer: dict[str, Any]) -> None:
    """Add the statement that binds ``name``, after those that it needs. ``outer`` holds the variables of its user."""
    if name in statements:
        return
    statements[name] = ""  # a function may call itself
    if isinstance(value, ModuleType):
        statement = f"import {value.__name__} as {name}"
    elif callable(value) and importable(value):
        statement = f"from {value.__module__} import {value.__qualname__} as {name}"
    elif isinstance(value, type) or isinstance(inspect.unwrap(value), FunctionType):
        statement = _definition(name, value, statements, outer)
    else:
        statement = f"{name} = {_literal(name, value)}"
    del statements[name]
    statements[name] = statement


def _literal(name: str, value: Any) -> str:
    with suppress(ValueError, SyntaxError):
        ast.literal_eval(repr(value))
        return repr(value)
    raise NoTranscript(f"it uses the variable {name}, a {type(value).__name__}")


def _definition(name: str, value: Any, statements: dict[str, str], outer: dict[str, Any]) -> str:
    functions = _functions(value)
    node = _find_definition(value, functions)
    text = ast.unparse(node)
    namespace = vars(sys.modules.get(value.__module__, sys.modules["__main__"])) | outer
    namespace |= {base.__name__: base for base in getattr(value, "__bases__", ())}
    for function in functions:
        namespace |= function.__globals__ | references(function)
    attributes = sorted({each.attr for each in ast.walk(node) if isinstance(each, ast.Attribute)})
    for used in sorted(set(_globals(symtable.symtable(text, MODULE, "exec"))) & namespace.keys()):
        _define(used, namespace[used], statements, namespace)
        if isinstance(namespace[used], ModuleType):
            submodules = (f"{namespace[used].__name__}.{attribute}" for attribute in attributes)
            statements |= {each: f"import {each}" for each in submodules if each in sys.modules}
    return text if name == value.__name__ else f"{text}\n{name} = {value.__name__}"


def _functions(value: Any) -> list[FunctionType]:
    members = vars(value).values() if isinstance(value, type) else [value]
    unwrapped = (inspect.unwrap(member) for member in members)
    return [member for member in unwrapped if isinstance(member, FunctionType)]


def _find_definition(value: Any, functions: list[FunctionType]) -> ast.stmt:
    """``inspect`` cannot find a class in a notebook, but its methods know their cell and line."""
    for code in (function.__code__ for function in functions):
        for node in _definitions(value.__name__, "".join(linecache.getlines(code.co_filename))):
            first = min(part.lineno for part in [node, *node.decorator_list])
            if first <= code.co_firstlineno <= (node.end_lineno or 0):
                return node
    # A class with no methods: its latest definition. Running the transcript shows whether that is the one.
    cells = [entry[2] for entry in list(linecache.cache.values()) if len(entry) == 4 and entry[1] is None]
    script = linecache.getlines(getattr(sys.modules.get(value.__module__), "__file__", None) or "")
    found = [node for lines in [*cells, script] for node in _definitions(value.__name__, "".join(lines))]
    if not found:
        raise NoTranscript(f"Python has not kept the text of {value.__name__}")
    return found[-1]


def _definitions(name: str, text: str) -> list[ast.ClassDef | ast.FunctionDef]:
    with suppress(SyntaxError):
        nodes = ast.walk(ast.parse(text)) if name in text else ()
        return [node for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name]
    return []


def _globals(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced())
    for child in table.get_children():
        yield from _globals(child)
