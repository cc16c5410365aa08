"""ASIF: relative representations over the training pairs."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.blocks import row_blocks
from xmsearch.core.constraints import COUNT, POSITIVE, AnyOf
from xmsearch.core.matcher import Matcher, Side, by_side
from xmsearch.core.measures import unit_rows
from xmsearch.core.sampling import fixed_sample
from xmsearch.core.space import Choice, DataProfile, Range, Space
from xmsearch.solvers.principal import column_means


class ASIF(Matcher):
    """A row becomes its cosines to the training pairs in its own view: rᵢ(x) = cos(x, xᵢ)ᵖ, and rᵢ(y) = cos(y, yᵢ)ᵖ.

    Only the k largest are kept, and r is scaled to length 1. A photo and a caption thus match if they resemble the
    same pairs. Nothing is learned. Cosines that tie with the k-th are kept too, and negative ones count as 0.

    Parameters
    ----------
    n_neighbours : int
        k. The paper's 800 is for 1.6 million pairs.
    power : float
        p. The larger it is, the more the nearest pairs count.
    centre : bool
        First subtract each view's training mean. ``False`` is as published.
    n_anchors : int or None
        The most training pairs to keep, the same draw for every seed. An embedding has a number for each, so this
        bounds memory. ``None`` keeps all, as published.
    measure : str
        How embeddings are compared.

    Examples
    --------
    >>> X, Y = [[1, 0], [0, 1], [-1, 0]], [[5, 0, 0], [0, 5, 0], [0, 0, 5]]
    >>> model = ASIF(n_neighbours=2, power=1, centre=False).fit(X, Y)
    >>> model.embed([[3, 4]], "x").round(3)
    array([[0.6, 0.8, 0. ]])
    """

    multilabel: ClassVar[bool] = True
    adjustable: ClassVar[tuple[str, ...]] = ("n_neighbours", "power", "centre")
    citation: ClassVar[str] = (
        "Norelli et al., ASIF: coupled data turns unimodal models to multimodal without training, NeurIPS 2023"
    )
    as_published: ClassVar[Mapping[str, Any]] = {"centre": False, "n_anchors": None, "measure": "cosine"}
    options: ClassVar = {"centre": (True, False)}
    constraints: ClassVar = {"n_neighbours": COUNT, "power": POSITIVE, "n_anchors": AnyOf(COUNT, None)}

    def __init__(
        self,
        *,
        n_neighbours: int = 200,
        power: float = 4.0,
        centre: bool = True,
        n_anchors: int | None = 4096,
        measure: str = "cosine",
    ) -> None:
        self.n_neighbours = n_neighbours
        self.power = power
        self.centre = centre
        self.n_anchors = n_anchors
        self.measure = measure

    def fit(self, X: ArrayLike, Y: ArrayLike, labels: Any = None, labels_y: Any = None) -> Self:
        data = self.check_training(X, Y, labels, labels_y)
        chosen = fixed_sample(len(data.X), self.n_anchors or len(data.X))
        self._work = [(rows[chosen], column_means(rows)) for rows in (data.X, data.Y)]
        self._adjust()
        return self

    def _adjust(self) -> None:
        self.origins_, self.anchors_ = [], []
        for rows, mean in self._work:
            origin = mean if self.centre else np.zeros(len(mean))
            self.origins_.append(origin)
            self.anchors_.append(unit_rows(rows - origin))

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        rows = unit_rows(self.check_rows(data, view) - by_side(view, *self.origins_))
        anchors = by_side(view, *self.anchors_)
        embedded = np.empty((len(rows), len(anchors)))
        for block in row_blocks(len(rows), len(anchors)):
            embedded[block] = self._sharpened(rows[block] @ anchors.T)
        return embedded

    def _sharpened(self, cosines: np.ndarray) -> np.ndarray:
        cosines = cosines.astype(np.float32)  # so that equal anchors tie, as the copies of a photo with captions do
        count = min(self.n_neighbours, cosines.shape[1])
        least = np.partition(cosines, -count, axis=1)[:, [-count]]
        kept = (cosines >= least) & (cosines > 0)
        powers = np.zeros(cosines.shape)
        powers[kept] = cosines[kept].astype(np.float64) ** self.power
        return unit_rows(powers)

    @classmethod
    def search_space(cls, data: DataProfile) -> Space:
        most = min(data.x.n_samples, 800)
        return {
            "n_neighbours": Range(min(8, most), most, log=True),
            "power": Range(1.0, 16.0, log=True),
            "centre": Choice((True, False)),
        }

    def peak_bytes(self, data: DataProfile) -> int:
        n_pairs = data.x.n_samples
        return super().peak_bytes(data) + 16 * n_pairs * min(n_pairs, self.n_anchors or n_pairs)
