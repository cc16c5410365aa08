"""What the hashing methods have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.constraints import COUNT, SEED
from xmsearch.core.matcher import Side
from xmsearch.methods.subspace import SubspaceMatcher


class HashingMatcher(SubspaceMatcher):
    """A row's code is the signs of a linear map of its own view, as +1 and −1.

    The papers often take as their gallery the codes that training gave the training pairs, which have seen both
    views, or the labels. That is not done here: a gallery row is hashed like any new row.
    """

    multilabel: ClassVar[bool] = True
    converges: ClassVar[bool] = True
    as_published: ClassVar[Mapping[str, Any]] = {"measure": "hamming"}
    constraints: ClassVar = {"n_bits": COUNT, "max_iter": COUNT, "random_state": SEED}

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        return np.where(super().embed(data, view) > 0, 1.0, -1.0)
