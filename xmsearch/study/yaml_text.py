"""Between a study's YAML text and its values."""

import io
from collections.abc import Sequence
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError, events, nodes
from ruamel.yaml.constructor import SafeConstructor

from xmsearch.core.errors import InputError

MAX_DEPTH = 32
MAX_EXPANDED = 2**21
"""Characters, with every alias written out."""
_LONGEST_LIST = 20
"""A longer list in a dict is data, and is not shown."""


class _Constructor(SafeConstructor):
    """A study has no use for dates, so ``name: 2024-05-01`` stays text."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_scalar)


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    return yaml


def parse(path: Path, text: str) -> Any:
    try:
        _check_size(path, text)
        return _yaml().load(text)
    except InputError:
        raise
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}, line {mark.line + 1}" if mark else path
        problem = getattr(error, "problem", None) or " ".join(str(error).split())
        hint = "; indent with spaces, not tabs" if "\\t" in problem else ""
        raise InputError(f"{place}: not valid YAML: {problem}{hint}") from None
    # The library lets these through for a value that belies its tag (`!!int a`), or a key that is a list of lists.
    except (ValueError, TypeError, LookupError, AssertionError) as error:
        raise InputError(f"{path}: not valid YAML: cannot read a value ({error!s:.80})") from None


def _check_size(path: Path, text: str) -> None:
    """Measure what the text would become, before anything is built from it."""
    size = 0
    unclosed: list[tuple[str | None, int]] = []  # the anchor, and the size so far, of each open list or mapping
    sizes: dict[str | None, int] = {}
    for event in _yaml().parse(text):
        place = f"{path}, line {event.start_mark.line + 1}"
        if isinstance(event, events.CollectionStartEvent):
            unclosed.append((event.anchor, size))
            size += 1
        elif isinstance(event, events.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = size - before
        elif isinstance(event, events.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += sizes[event.anchor]
        elif isinstance(event, events.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in unclosed):
                raise InputError(f"{place}: the alias *{event.anchor} stands inside the value that it names")
            size += sizes.get(event.anchor, 0)
        if len(unclosed) > MAX_DEPTH:
            raise InputError(f"{place}: values are nested more than {MAX_DEPTH} deep")
        if size > MAX_EXPANDED:
            raise InputError(f"{place}: with its aliases written out, the study is over {MAX_EXPANDED // 2**20} MB")


def line_of(text: str, keys: Sequence[Any]) -> int | None:
    """The line of the last of these nested keys that the text has."""
    node, line = _yaml().compose(text), None
    for key in keys:
        if isinstance(node, nodes.MappingNode):
            children = {str(name.value): (name, value) for name, value in node.value}
        elif isinstance(node, nodes.SequenceNode):
            children = {str(place): (value, value) for place, value in enumerate(node.value)}
        else:
            break
        if str(key) not in children:
            break
        start, node = children[str(key)]
        line = start.start_mark.line + 1
    return line


def render(content: dict[str, Any]) -> str:
    """A dict as YAML, for the record."""
    yaml, stream = YAML(), io.StringIO()
    yaml.dump(shown(content), stream)
    return stream.getvalue()


def shown(value: Any, depth: int = 0) -> Any:
    """The value with a short placeholder for each object. The same study gives the same placeholders."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, dict) and depth < MAX_DEPTH:
        return {str(key): shown(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        if len(value) <= _LONGEST_LIST and depth < MAX_DEPTH:
            return [shown(item, depth + 1) for item in value]
        return f"<list of {len(value)}>"
    if hasattr(value, "__qualname__"):
        return f"<{'class' if isinstance(value, type) else 'function'} {value.__name__}>"
    if getattr(value, "shape", None) == ():
        return shown(value.item())
    if hasattr(value, "shape"):
        return f"<{type(value).__name__} {' × '.join(map(str, value.shape))}>"
    return repr(value) if is_dataclass(value) else f"<{type(value).__name__}>"
