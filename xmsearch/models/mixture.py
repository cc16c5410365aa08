"""Several classifiers whose probabilities are averaged before two rows are compared."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from xmsearch.core.blocks import row_blocks
from xmsearch.core.dataset import SIDES, Side
from xmsearch.core.matcher import Matcher
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.models.gallery import BLOCK_ROWS
from xmsearch.models.ranker import Ranker
from xmsearch.models.serialise import Writer

if TYPE_CHECKING:
    from xmsearch.models.model import Model


def mixed(shares: Iterable[float], probabilities: Iterable[np.ndarray], scales: np.ndarray) -> np.ndarray:
    """Rows × classes, from each member's."""
    return scales * sum(share * each for share, each in zip(shares, probabilities, strict=True))


class _Mixed(Matcher):
    """Compares rows that are mixed already."""

    def __init__(self, measure: str = "dot") -> None:
        self.measure = measure

    def embed(self, data: ArrayLike, view: Side) -> np.ndarray:
        return np.asarray(data)


@dataclass(eq=False)
class Mixture(Ranker):
    """A row's embedding is the weighted mean of its members' class probabilities.

    Each view has its own weights, so one member can serve the images and another the texts.

    >>> from xmsearch import Logistic
    >>> from xmsearch.models.model import Model
    >>> X, labels = np.arange(8.0)[:, None], [0, 0, 0, 0, 1, 1, 1, 1]
    >>> plain = {"x": Preprocessor(), "y": Preprocessor()}
    >>> members = [Model(Logistic(C_x=C).fit(X, -X, labels), plain, views=("a", "b")) for C in (1, 100)]
    >>> mixture = Mixture(members, {"x": [0.5, 0.5], "y": [1, 0]}, np.ones(2))
    >>> mixture.embed([[0.0], [7.0]], "a").round(1).tolist()
    [[0.9, 0.1], [0.1, 0.9]]
    """

    members: list["Model"]
    """Models of the same two views and classes. Each has its own encoders and preprocessing."""
    shares: dict[str, list[float]]
    """For sides ``"x"`` and ``"y"``, each member's."""
    scales: np.ndarray
    """What each class's probability is then multiplied by."""
    measure: str = "dot"
    """How two rows are compared: ``dot`` or ``cross_entropy``."""

    def __post_init__(self) -> None:
        self.views = self.members[0].views

    def models(self, side: Side) -> list["Model"]:
        return [member for member, share in zip(self.members, self.shares[side], strict=True) if share]

    def parts(self) -> list[tuple[float, "Model"]]:
        from xmsearch.models.model import Model

        return [(1, Model(_Mixed(self.measure), {side: Preprocessor() for side in SIDES}, self.views))]

    def embed(self, data: Any, view: str) -> np.ndarray:
        """Raw rows of a view as rows × classes."""
        return self.inputs(data, self.side(view))[0]

    def _inputs(self, features: Iterator[Any], side: Side) -> list[Any]:
        probabilities = [_probabilities(member, next(features), side) for member in self.models(side)]
        return [mixed(filter(None, self.shares[side]), probabilities, self.scales)]

    def _content(self, writer: Writer) -> dict[str, Any]:
        members = [member._content(writer) for member in self.members]
        return {"members": members, "shares": self.shares, "scales": self.scales.tolist(), "measure": self.measure}


def _probabilities(model: "Model", features: Any, side: Side) -> np.ndarray:
    blocks = row_blocks(features.shape[0], 1, BLOCK_ROWS)
    return np.concatenate([model.matcher.embed(model.preprocess(features[block], side), side) for block in blocks])
