"""The floor that every method should beat."""

from typing import Any, ClassVar, Self

import numpy as np
import xxhash
from numpy.typing import ArrayLike

from xmsearch.core.constraints import Number
from xmsearch.core.hashing import seed_from
from xmsearch.core.matcher import Matcher, Side


class RandomRanking(Matcher):
    """Embeds each row at a random point: a hash of the row, its view and the seed, whatever else is in the batch.

    Parameters
    ----------
    random_state : int
        The seed.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers, species = load_iris(return_X_y=True)
    >>> sepals, petals = flowers[:, :2], flowers[:, 2:]
    >>> model = RandomRanking().fit(sepals[::2], petals[::2], species[::2])
    >>> model.score(sepals[1::2], petals[1::2], species[1::2]) < 0.45
    True
    """

    needs_pairs: ClassVar[bool] = False
    multilabel: ClassVar[bool] = True
    constraints: ClassVar = {"random_state": Number(0, whole=True)}

    def __init__(self, *, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        self.check_training(X, Y, labels, labels_y)
        return self

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        rows, seed = self.check_rows(data, view), seed_from(self.random_state, view)
        digests = b"".join(xxhash.xxh3_128_digest(row.tobytes(), seed) for row in rows)
        return np.frombuffer(digests, "<i2").reshape(len(rows), -1) / 2**15
