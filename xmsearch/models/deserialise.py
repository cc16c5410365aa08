"""Reading what ``serialise`` wrote.

Unless the caller trusts the file, this builds only arrays, containers, xmsearch's own matchers and dataclasses, and
what skops trusts.
"""

import dataclasses
import importlib
from collections import OrderedDict, defaultdict, deque
from operator import attrgetter
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher
from xmsearch.methods.format1 import upgrade
from xmsearch.usercode.functions import UserFunction

_OWN_PACKAGES = ("xmsearch.methods.", "xmsearch.solvers.", "xmsearch.features.", "xmsearch.evaluation.")
_MOVED_SINCE_FORMAT_1 = {"xmsearch.preprocessing": "xmsearch.features.preprocessing"}


class Reader:
    """Builds values from a ``Writer``'s JSON, with its arrays and tensors."""

    def __init__(self, arrays: list[np.ndarray], tensors: list[Any], *, trusted: bool) -> None:
        self.arrays, self.tensors, self.trusted = arrays, tensors, trusted
        self._shared: dict[int, Any] = {}

    def read(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.read(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "class" in node:
            return self._object(node)
        return self._keep(node, self._value(node))

    def _keep(self, node: dict[str, Any], value: Any) -> Any:
        if "id" in node:
            self._shared[node["id"]] = value
        return value

    def _value(self, node: dict[str, Any]) -> Any:
        match node:
            case {"same": number}:
                return self._shared[number]
            case {"array": place}:
                return self.arrays[place]
            case {"scalar": place}:
                return self.arrays[place][()]
            case {"tuple": items}:
                return tuple(self.read(items))
            case {"set": items}:
                return set(self.read(items))
            case {"frozenset": items}:
                return frozenset(self.read(items))
            case {"dict": items}:
                return dict(self.read(items))
            case {"ordered": items}:
                return OrderedDict(self.read(items))
            case {"deque": items, "longest": longest}:
                return deque(self.read(items), longest)
            case {"defaults": items, "factory": factory}:
                contents = self.read(items)
                return defaultdict(self.read(factory), contents)
            case {"named": name, "items": items}:
                return tuple.__new__(self._class(name), self.read(items))
            case {"sparse": places, "shape": shape}:
                return _sparse([self.arrays[place] for place in places], shape)
            case {"function": stored}:
                self.require_trust(f"the encoder {stored['name']}")
                return UserFunction(**stored)
            case {"global": name}:
                self.require_trust(name)
                return _find(name)
            case {"skops": place}:
                return self._from_skops(self.arrays[place].tobytes())
        from xmsearch.models.tensors import torch_value

        return torch_value(node, self)

    def _object(self, node: dict[str, Any]) -> Any:
        kind = self._class(node["class"])
        value = self._keep(node, object.__new__(kind))
        state = {name: self.read(item) for name, item in node["state"].items()}
        if kind.__module__.startswith(_OWN_PACKAGES) or not hasattr(kind, "__setstate__") or _is_sklearns(kind):
            vars(value).update(upgrade(kind, state))
        else:
            value.__setstate__(state)
        return value

    def _class(self, name: str) -> Any:
        module, _, class_name = name.partition(":")
        module = _MOVED_SINCE_FORMAT_1.get(module, module)
        if not module.startswith(_OWN_PACKAGES):
            self.require_trust(name)
        found = _find(f"{module}:{class_name}")
        if self.trusted and isinstance(found, type):
            return found
        is_own = isinstance(found, type) and found.__module__.startswith(_OWN_PACKAGES)
        if not (is_own and (issubclass(found, Matcher | tuple) or dataclasses.is_dataclass(found))):
            raise InputError(f"the model names {name}, which is no part of a matcher")
        return found

    def _from_skops(self, content: bytes) -> Any:
        import skops.io

        if foreign := skops.io.get_untrusted_types(data=content):
            self.require_trust(", ".join(foreign))
        return skops.io.loads(content, trusted=foreign)

    def require_trust(self, what: str) -> None:
        if not self.trusted:
            raise InputError(
                f"loading this model runs code that is not xmsearch's ({what}); "
                "if you trust its author, pass trust_code=True, or --trust-code on the command line"
            )


def _find(name: str) -> Any:
    module, _, qualified = name.partition(":")
    return attrgetter(qualified)(importlib.import_module(module))


def _is_sklearns(kind: Any) -> bool:
    """Its ``__setstate__`` only compares versions, which a matcher's state does not record."""
    return kind.__setstate__.__module__ == "sklearn.base"


def _sparse(parts: list[np.ndarray], shape: list[int]) -> Any:
    from scipy.sparse import csr_array

    matrix = csr_array(tuple(parts), shape=tuple(shape))
    matrix.check_format()  # SciPy's products trust the indices
    return matrix
