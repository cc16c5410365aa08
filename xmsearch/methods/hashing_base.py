"""What the hashing methods have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, SEED
from xmsearch.core.matcher import Side, by_side
from xmsearch.methods.subspace import SubspaceMatcher


class HashingMatcher(SubspaceMatcher):
    """A row's code is the signs of an affine map of its own view, as +1 and −1.

    The papers often take as their gallery the codes that training gave the training pairs, which have seen both
    views, or the labels. That is not done here: a gallery row is hashed like any new row.
    """

    multilabel: ClassVar[bool] = True
    converges: ClassVar[bool] = True
    as_published: ClassVar[Mapping[str, Any]] = {"measure": "hamming"}
    constraints: ClassVar = {"n_bits": COUNT, "max_iter": COUNT, "random_state": SEED}

    intercepts_: list[np.ndarray]
    """For each view, what is added to its projection before the signs are taken."""

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        values = super().embed(data, view) + by_side(view, *self.intercepts_)
        return np.where(values > 0, 1.0, -1.0)
