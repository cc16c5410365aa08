"""A view's rows as the matrices that a method gets."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xxhash

from xmsearch.core.dataset import View
from xmsearch.core.space import ViewProfile
from xmsearch.features.preprocessing import Preprocessor


def learn(view: View, rows: np.ndarray, options: Mapping[str, Any]) -> tuple[Preprocessor, np.ndarray]:
    """The preprocessing that ``options`` describe, learned on these training rows, and those rows after it."""
    preprocessor = Preprocessor(**options)
    return preprocessor, preprocessor.fit_transform(_taken(view, rows))


def apply(preprocessor: Preprocessor, view: View, rows: np.ndarray) -> np.ndarray:
    """Other rows of the view, after what was learned."""
    return preprocessor.transform(_taken(view, rows))


def profile(view: View, rows: np.ndarray, options: Mapping[str, Any]) -> ViewProfile:
    """What a method would get from these training rows."""
    return Preprocessor(**options).profile(_taken(view, rows))


def row_hashes(view: View) -> np.ndarray:
    """64 bits from each row's content. Hashing each row once lets every fold be hashed at little cost."""
    return np.array([xxhash.xxh3_64_intdigest(row) for row in np.ascontiguousarray(view.features)], dtype=np.uint64)


def _taken(view: View, rows: np.ndarray) -> np.ndarray:
    return np.asarray(view.features[rows], dtype=np.float64)
