"""What can be told from a module's text without running it."""

import ast
import importlib.util
from collections import Counter
from contextlib import suppress
from functools import cache
from typing import Any

from xmsearch.core.hashing import digest

_IGNORED_FIELDS = {"ctx", "kind", "type_comment", "type_ignores", "returns"}
_DESCRIPTIONS = {"citation", "caveat"}  # class attributes that only reports read
_READS_EVERYTHING = {"get_params", "__dict__", "vars", "clone"}


@cache
def _tree(text: str) -> ast.Module:
    return ast.parse(text)


@cache
def _nodes(text: str) -> list[ast.AST]:
    """Every node that may run."""
    nodes: list[ast.AST] = [_tree(text)]
    for node in nodes:
        nodes += node.orelse if _only_for_types(node) else ast.iter_child_nodes(node)  # type: ignore[attr-defined]
    return nodes


def _only_for_types(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"


@cache
def imports(text: str, package: str) -> list[str]:
    """Every name in the text's imports that may be a module. After ``import xmsearch``, ``xmsearch.CCA`` is one too."""
    names: list[str] = []
    aliases: dict[str, str] = {}
    for node in _nodes(text):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
            aliases |= {alias.asname: alias.name for alias in node.names if alias.asname}
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
            aliases |= {alias.asname or alias.name: f"{origin}.{alias.name}" for alias in node.names}
    reached = (_dotted(node, aliases) for node in _nodes(text) if isinstance(node, ast.Attribute | ast.Call))
    return list(dict.fromkeys([*names, *(name for name in reached if name.startswith("xmsearch."))]))


def _dotted(node: ast.AST, aliases: dict[str, str]) -> str:
    match node:
        case ast.Name(id=name):
            return aliases.get(name, name)
        case ast.Attribute(value=owner, attr=name):
            return f"{_dotted(owner, aliases)}.{name}"
        case ast.Call(func=ast.Name(id="getattr"), args=[owner, *_]):
            return f"{_dotted(owner, aliases)}.*"
    return ""


@cache
def strings(text: str) -> set[str]:
    return {node.value for node in _nodes(text) if isinstance(node, ast.Constant) and isinstance(node.value, str)}


@cache
def uses(text: str) -> Counter[tuple[str, str]]:
    """How often each variable or attribute is read, under (name, "Load"), or set, under (name, "Store").

    The attributes of ``self`` are left out.
    """
    found: Counter[tuple[str, str]] = Counter()
    for node in _nodes(text):
        match node:
            case ast.Attribute(value=ast.Name(id="self")):
                pass
            case ast.Name(id=name, ctx=use) | ast.Attribute(attr=name, ctx=use):
                found[name, type(use).__name__] += 1
    return found


@cache
def constants(text: str) -> dict[str, Any]:
    """The names that the top level sets to a value that cannot change, unless an import may set them again."""
    imported = {node.asname or node.name for node in _nodes(text) if isinstance(node, ast.alias)}
    if "*" in imported or uses(text)["globals", "Load"]:
        return {}
    found = {}
    for statement in _tree(text).body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=name)], value=value)
                | ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value)
            ) if name not in imported:
                with suppress(ValueError, TypeError):
                    found[name] = ast.literal_eval(value)
    return {name: value for name, value in found.items() if not isinstance(value, list | dict | set)}


def reads(text: str, attribute: str) -> bool:
    """Whether the text may read an attribute, or use the argument of that name for more than storing it."""
    stored: list[ast.AST] = []
    for node in _nodes(text):
        match node:
            case ast.Assign(targets=[ast.Attribute(attr=name)], value=value) if name == attribute:
                stored.append(value)
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                pairs = zip(targets, values, strict=False)
                stored += [value for target, value in pairs if getattr(target, "attr", "") == attribute]
            case ast.Attribute(attr=name, ctx=ast.Load()) | ast.Name(id=name, ctx=ast.Load()) if node not in stored:
                if name == attribute or name in _READS_EVERYTHING:
                    return True
            case ast.Call(func=ast.Name(id="getattr"), args=[_, wanted, *_]):
                if not isinstance(wanted, ast.Constant) or wanted.value == attribute:
                    return True
    return False


@cache
def meaning(text: str) -> str:
    """A digest that is the same on every Python, and ignores layout, comments, type hints and the wording of errors."""
    return digest(_outline(_tree(text)))


def _outline(node: Any) -> Any:
    if isinstance(node, list):
        return [_outline(item) for item in node if not _says_nothing(item)]
    if not isinstance(node, ast.AST):
        return repr(node)
    match node:
        case ast.Raise(exc=ast.Call(func=kind, args=words)) if _is_message(kind, words):
            return ["Raise", _outline(kind)]
        case ast.Assert(test=test):
            return ["Assert", _outline(test)]
        case ast.arg(arg=name):
            return name
        case ast.JoinedStr(values=parts):  # from Python 3.12 on, some hold empty strings
            return [_outline(part) for part in parts if getattr(part, "value", None) != ""]
    # Newer Pythons add fields, which are empty in code that older ones can run.
    fields = {name: value for name, value in ast.iter_fields(node) if value is not None and value != []}
    return [type(node).__name__, {name: _outline(fields[name]) for name in fields.keys() - _IGNORED_FIELDS}]


def _is_message(kind: ast.expr, arguments: list[ast.expr]) -> bool:
    """Other exceptions may carry a result to code that catches them."""
    texts = all(isinstance(argument, ast.Constant | ast.JoinedStr) for argument in arguments)
    return texts or ast.unparse(kind).endswith(("Error", "Exception"))


def _says_nothing(statement: Any) -> bool:
    match statement:
        case ast.Expr(value=ast.Constant() | ast.Call(func=ast.Attribute(value=ast.Name(id="warnings"), attr="warn"))):
            return True
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=str())):
            return name in _DESCRIPTIONS
        case ast.If(orelse=[]):
            return _only_for_types(statement)
    return False
