"""Fitted objects as JSON, arrays and tensors, with no pickle. ``deserialise`` reads them back."""

import copyreg
import dataclasses
import sys
import types
from collections import OrderedDict, defaultdict, deque
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher
from xmsearch.features.preprocessing import is_sparse
from xmsearch.usercode.functions import UserFunction

_LEFT_TO_SKOPS = ("sklearn", "scipy", "numpy", "pandas")
_COLLECTIONS = (tuple, set, frozenset)
_KEEP_IT_OUT = "keep it in a local variable, or `del` it when training ends"


class Unsavable(InputError):
    """Something in a model's state cannot be stored without pickle."""

    def __init__(self, where: str, what: str, remedy: str = _KEEP_IT_OUT) -> None:
        super().__init__(f"the model cannot be saved: {where} is {what}; {remedy}")


class Writer:
    """Turns values into JSON, and gathers the arrays and tensors that the JSON names by their place."""

    def __init__(self) -> None:
        self.arrays: list[np.ndarray] = []
        self.tensors: list[Any] = []
        self._written: dict[int, tuple[Any, dict[str, Any], int]] = {}

    def write(self, value: Any, where: str) -> Any:
        """``where`` names the value in errors, as ``self.network_``."""
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return [self.write(item, f"{where}[{place}]") for place, item in enumerate(value)]
        if kind in _COLLECTIONS:
            return {kind.__name__: self.write(list(value), where)}
        if kind is dict:
            return {"dict": self._items(value, where)}
        if id(value) in self._written:  # tied weights must stay tied, and objects may refer to each other
            _, node, number = self._written[id(value)]
            node["id"] = number
            return {"same": number}
        node = {}
        self._written[id(value)] = value, node, len(self._written)
        node.update(self._node(value, where))
        return node

    def _items(self, mapping: dict, where: str) -> list[list[Any]]:
        def named(key: Any) -> str:
            return f"{where}[{key!r}]" if isinstance(key, str | int) else where

        return [[self.write(key, where), self.write(item, named(key))] for key, item in mapping.items()]

    def _array(self, array: np.ndarray) -> int:
        self.arrays.append(array)
        return len(self.arrays) - 1

    def _node(self, value: Any, where: str) -> dict[str, Any]:
        kind = type(value)
        if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            return {"array" if kind is np.ndarray else "scalar": self._array(np.asarray(value))}
        if kind is OrderedDict:
            return {"ordered": self._items(value, where)}
        if kind is deque:
            return {"deque": self.write(list(value), where), "longest": value.maxlen}
        if kind is defaultdict:
            return {"defaults": self._items(value, where), "factory": self.write(value.default_factory, where)}
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return {"named": _name(kind, where), "items": self.write(list(value), where)}
        if kind.__name__ == "csr_array" and is_sparse(value):
            parts = value.data, value.indices, value.indptr
            return {"sparse": [self._array(part) for part in parts], "shape": [int(size) for size in value.shape]}
        if isinstance(value, UserFunction):
            return {"function": value.stored()}
        if sys.modules.get("torch"):
            from xmsearch.models.tensors import torch_node

            if node := torch_node(value, where, self):
                return node
        if isinstance(value, type | types.FunctionType) or _is_exported(value):
            return {"global": _name(value, where)}
        if _is_plain(value):
            return self.object_node(value, where)
        return {"skops": self._array(np.frombuffer(_with_skops(value, where), np.uint8))}

    def object_node(self, value: Any, where: str) -> dict[str, Any]:
        """An instance, as its class's name and its attributes."""
        name = _name(type(value), where)
        try:
            state = _state(value)
        except Exception as error:
            raise Unsavable(where, f"a {type(value).__name__} that refuses to be stored ({error})") from None
        if not isinstance(state, dict):
            raise Unsavable(where, f"a {type(value).__name__} whose __getstate__ returns no dict")
        return {"class": name, "state": {key: self._attribute(key, item, where) for key, item in state.items()}}

    def _attribute(self, name: str, value: Any, owner: str) -> Any:
        if "device" in name.lower() and isinstance(value, str) and value.partition(":")[0] in ("cuda", "mps"):
            return {"device_name": value}
        if name in ("_modules", "_parameters", "_buffers") and isinstance(value, dict):  # PyTorch shows these directly
            return {"dict": [[key, self.write(item, f"{owner}.{key}")] for key, item in value.items()]}
        return self.write(value, f"{owner}.{name}")


def _state(value: Any) -> Any:
    if getattr(type(value).__getstate__, "__module__", None) not in (None, "sklearn.base"):
        return value.__getstate__()  # the class says itself what to keep
    return value.saved_state() if isinstance(value, Matcher) else vars(value)


def _name(value: Any, where: str) -> str:
    """Where a class or function is found again."""
    module = value.__module__
    name = value.__name__ if _is_exported(value) else value.__qualname__  # PyTorch's name a hidden class
    if "<lambda>" in name:
        raise Unsavable(where, "a lambda", "use a function that is defined at the top level of your file")
    if "<locals>" in name:
        what = f"made from {value.__name__}, which is defined inside a function"
        raise Unsavable(where, what, f"define {value.__name__} at the top level of your file")
    return f"{module}:{name}"


def _is_exported(value: Any) -> bool:
    """Such as ``np.tanh``, or a function under ``numba.njit``: its module holds it under its own name."""
    module = sys.modules.get(getattr(value, "__module__", None) or "")
    return callable(value) and getattr(module, getattr(value, "__name__", ""), None) is value


def _is_plain(value: Any) -> bool:
    """Whether the instance is all in its attributes."""
    kind = type(value)
    if kind.__module__.partition(".")[0] in _LEFT_TO_SKOPS or not hasattr(value, "__dict__"):
        return False
    if issubclass(kind, Matcher) or dataclasses.is_dataclass(kind):
        return True
    try:
        build, arguments, state, *contents = value.__reduce_ex__(2)
    except Exception:
        return False
    is_new = build is copyreg.__newobj__ and arguments == (kind,)  # type: ignore[attr-defined]
    return is_new and isinstance(state, dict | None) and not any(contents)


def _with_skops(value: Any, where: str) -> bytes:
    """skops writes some things that it cannot read back, so whatever it does not know is tried at once."""
    import skops.io

    what = f"a {type(value).__name__}"
    try:
        if not isinstance(value, np.ufunc):
            value.__reduce_ex__(4)  # an open file, a lock or a generator raises here
        content = skops.io.dumps(value)
        foreign = skops.io.get_untrusted_types(data=content)
        holds_torch = any(name.startswith("torch.") for name in foreign)
        if foreign and not holds_torch:
            skops.io.loads(content, trusted=foreign)
    except Exception as error:
        raise Unsavable(where, f"{what}, which cannot be stored without pickle ({error})") from None
    if holds_torch:
        raise Unsavable(where, f"{what} with PyTorch objects inside", "keep those in an attribute, a list or a dict")
    return content
