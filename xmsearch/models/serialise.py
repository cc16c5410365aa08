"""Fitted objects as JSON and arrays, with no pickle.

Reading builds only arrays, containers, xmsearch's own matchers and dataclasses, and what skops trusts, unless the
caller trusts the file.
"""

import dataclasses
import importlib
from operator import attrgetter
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher
from xmsearch.methods.format1 import upgrade

_OWN_PACKAGES = ("xmsearch.methods.", "xmsearch.solvers.", "xmsearch.features.", "xmsearch.evaluation.")
_MOVED_SINCE_FORMAT_1 = {"xmsearch.preprocessing": "xmsearch.features.preprocessing"}


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """A JSON value. The arrays in it are appended to ``arrays`` and named by their place."""

    def stored(kind: str, array: np.ndarray) -> dict[str, int]:
        arrays.append(array)
        return {kind: len(arrays) - 1}

    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
        return stored("array" if kind is np.ndarray else "scalar", np.asarray(value))
    if kind is list:
        return [encode(item, arrays) for item in value]
    if kind is tuple:
        return {"tuple": encode(list(value), arrays)}
    if kind is dict:
        return {"dict": [encode([key, item], arrays) for key, item in value.items()]}
    if issubclass(kind, Matcher) or dataclasses.is_dataclass(kind):
        attributes = value.saved_state() if isinstance(value, Matcher) else vars(value)
        state = {name: encode(item, arrays) for name, item in attributes.items()}
        return {"class": f"{kind.__module__}:{kind.__qualname__}", "state": state}
    import skops.io

    return stored("skops", np.frombuffer(skops.io.dumps(value), np.uint8))


def decode(node: Any, arrays: list[np.ndarray], *, trusted: bool) -> Any:
    def read(item: Any) -> Any:
        return decode(item, arrays, trusted=trusted)

    match node:
        case list():
            return [read(item) for item in node]
        case {"array": place}:
            return arrays[place]
        case {"scalar": place}:
            return arrays[place][()]
        case {"tuple": items}:
            return tuple(read(items))
        case {"dict": items}:
            return dict(read(items))
        case {"class": name, "state": state}:
            value: Any = object.__new__(_class(name, trusted))
            vars(value).update(upgrade(type(value), {key: read(item) for key, item in state.items()}))
            return value
        case {"skops": place}:
            return _from_skops(arrays[place].tobytes(), trusted)
    return node


def _class(name: str, trusted: bool) -> type:
    module, _, class_name = name.partition(":")
    module = _MOVED_SINCE_FORMAT_1.get(module, module)
    if not (trusted or module.startswith(_OWN_PACKAGES)):
        raise untrusted(name)
    found = attrgetter(class_name)(importlib.import_module(module))
    if not (isinstance(found, type) and (issubclass(found, Matcher) or dataclasses.is_dataclass(found))):
        raise InputError(f"the model names {name}, which is no part of a matcher")
    return found


def _from_skops(content: bytes, trusted: bool) -> Any:
    import skops.io

    foreign = skops.io.get_untrusted_types(data=content)
    if foreign and not trusted:
        raise untrusted(", ".join(foreign))
    return skops.io.loads(content, trusted=foreign)


def untrusted(what: str) -> InputError:
    return InputError(
        f"loading this model runs code that is not xmsearch's ({what}); "
        "if you trust its author, pass trust_code=True, or --trust-code on the command line"
    )
