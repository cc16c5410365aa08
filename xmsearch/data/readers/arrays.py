"""The way from a variable such as ``data.X{2}`` to a table."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError, unknown
from xmsearch.data.readers.images import array_images
from xmsearch.data.readers.matlab import Unreadable
from xmsearch.data.readers.table import Table, checked_sparse, is_sparse, text_table
from xmsearch.data.spec import FileSpec

_STEP = re.compile(r"[./](?P<field>[^./{(]+)|[{(]\s*(?P<index>\d+(?:\s*,\s*\d+)?)\s*[})]")


def split_selector(origin: str, selector: str, names: list[str]) -> tuple[str, str]:
    """The variable that a selector starts with, and the steps into it."""
    if selector in names:
        return selector, ""
    if not selector:
        if len(names) == 1:
            return names[0], ""
        raise InputError(f"{origin} holds {', '.join(names) or 'nothing'}; name one variable, as in {origin}:NAME")
    if names == [""]:
        raise InputError(f"{origin}: the file holds a single array, so it takes no variable name")
    name = re.split(r"[./{(]", selector)[0]
    if name not in names:
        raise InputError(f"{origin}: {unknown('variable', name, names)}")
    return name, selector[len(name) :]


def descend(origin: str, value: Any, steps: str) -> Any:
    """Follows MATLAB's ``{1}``, ``(1)`` and ``.field``."""
    while steps:
        if isinstance(value, dict) and steps[1:] in value:  # a name may hold a dot, as obs.cell.type does
            return value[steps[1:]]
        step = _STEP.match(steps)
        if step is None:
            raise InputError(f"{origin}: cannot follow {steps!r}; use {{1}} for a cell and .name for a field")
        value = _field(origin, value, step["field"]) if step["field"] else _element(origin, value, step["index"])
        steps = steps[step.end() :]
    return value


def _is_cell(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype == object


def _is_structs(value: Any) -> bool:
    return _is_cell(value) and value.size > 0 and all(isinstance(item, dict) for item in value.flat)


def _field(origin: str, value: Any, name: str) -> Any:
    if _is_structs(value):
        return np.frompyfunc(lambda item: _field(origin, item, name), 1, 1)(value)
    if not isinstance(value, dict):
        raise InputError(f"{origin}: there is no field {name!r} in {describe(value)}")
    if name not in value:
        raise InputError(f"{origin}: {unknown('field', name, value)}")
    return value[name]


def _element(origin: str, value: Any, index: str) -> Any:
    position = tuple(int(number) - 1 for number in index.split(","))
    if isinstance(value, dict) and not any(position):
        return value
    if not _is_cell(value):
        raise InputError(f"{origin}: {{{index}}} needs a cell array, not {describe(value)}")
    cells = value.ravel(order="F") if len(position) == 1 else value
    if cells.ndim != len(position) or not all(0 <= at < size for at, size in zip(position, cells.shape, strict=True)):
        raise InputError(f"{origin}: there is no {{{index}}} in {describe(value)}; cells count from 1")
    return cells[position]


def describe(value: Any) -> str:
    if isinstance(value, Unreadable):
        return value.what
    if isinstance(value, dict):
        return f"a struct with fields {', '.join(value)}"
    if isinstance(value, Table):
        return f"a table of {len(value)} × {value.width - value.has_row_names}"
    if not hasattr(value, "dtype"):
        return f"a {type(value).__name__}"
    return f"a {' × '.join(map(str, value.shape)) or 'scalar'} {_kind(value)}"


def _kind(array: Any) -> str:
    if _is_cell(array):
        return "struct array" if _is_structs(array) else "cell"
    if array.dtype.kind in "US":
        return "text array"
    return f"sparse {array.dtype.name} array" if is_sparse(array) else f"{array.dtype.name} array"


def _one_sample_each(cell: np.ndarray) -> bool:
    """A list of strings, numbers or equally long vectors."""
    items = list(cell.flat)
    if cell.size != max(cell.shape) or not all(isinstance(item, np.ndarray) and item.dtype != object for item in items):
        return False
    forms = {(item.size, item.dtype.kind == "U") for item in items}
    return len(items) > 1 and len(forms) == 1 and items[0].size == max(items[0].shape, default=1)


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Everything in a variable that could be read as a table, by its selector."""
    if isinstance(value, dict) or _is_structs(value):
        for key in value if isinstance(value, dict) else value.flat[0]:
            yield from leaves(f"{name}.{key}", _field(name, value, key))
    elif _is_cell(value) and 0 < value.size <= 20 and not _one_sample_each(value):
        for index, item in enumerate(value.ravel(order="F"), 1):
            yield from leaves(f"{name}{{{index}}}", item)
    else:
        yield name, value


def to_table(value: Any, spec: FileSpec, *, matlab: bool = False) -> Table:
    origin = spec.file
    if isinstance(value, Table):
        return replace(value, origin=origin)
    if spec.encoder and _holds_images(value):
        return array_images(origin, list(value.flat) if _is_cell(value) else value, spec.samples)
    stacked = _is_cell(value) and _one_sample_each(value)
    if stacked:
        value = np.stack([item.ravel() for item in value.flat])
    if not (isinstance(value, np.ndarray) or is_sparse(value)) or _is_cell(value):
        inner = [name for name, _ in leaves(origin, value) if name != origin]
        raise InputError(f"{origin} is {describe(value)}" + (f"; pick one of {', '.join(inner)}" if inner else ""))
    if value.dtype.kind not in "biufUS" or 0 in value.shape:
        raise InputError(f"{origin} is {describe(value)}, not a matrix of real numbers")
    value = _two_dimensional(origin, value, spec.samples)
    if is_sparse(value):
        return Table(origin, checked_sparse(origin, value), matlab=matlab)
    if value.dtype.kind in "US":
        value = np.char.decode(value, "utf-8") if value.dtype.kind == "S" else value
        return text_table(origin, (value if len(value) == 1 else value.T).tolist())
    return Table(origin, value, matlab=matlab, upright=stacked)


def _holds_images(value: Any) -> bool:
    if _is_cell(value):
        return value.size > 0 and all(isinstance(item, np.ndarray) and item.ndim >= 2 for item in value.flat)
    return isinstance(value, np.ndarray) and value.ndim >= 3


def _two_dimensional(origin: str, value: np.ndarray, samples: str | None) -> np.ndarray:
    value = value.squeeze() if value.ndim > 2 else value
    if value.ndim <= 2:
        return value.reshape(-1, 1) if value.ndim < 2 else value
    if samples is None:
        raise InputError(
            f"{origin} is {describe(value)}; to flatten each sample, say `samples: rows` (samples on the first axis) "
            "or `samples: columns` (on the last); for images, name an `encoder:`"
        )
    return value.reshape(len(value), -1) if samples == "rows" else value.reshape(-1, value.shape[-1])
