"""Digests and seeds that are the same in every process and on every machine."""

import json
from typing import Any

import numpy as np
import xxhash


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, xxhash.xxh3_128_hexdigest(np.ascontiguousarray(value).data)]
    raise TypeError(f"cannot hash a {type(value).__name__}")


def digest(*parts: Any) -> str:
    """128 bits from JSON values and arrays, by content."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, sort_keys=True, default=_plain).encode())


def seed_from(*names: Any) -> int:
    """A seed that depends on these names alone, so that nothing else in a study can shift it."""
    return int(digest(*names), 16) % 2**31
