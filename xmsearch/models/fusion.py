"""Several models that rank as one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from xmsearch.core.dataset import Side
from xmsearch.core.errors import InputError
from xmsearch.models.ranker import Ranker
from xmsearch.models.serialise import Writer

if TYPE_CHECKING:
    from xmsearch.models.model import Model


@dataclass(eq=False)
class Fusion(Ranker):
    """The weighted sum of its members' scores. It is saved, loaded, indexed and matched like a ``Model``.

    >>> from xmsearch import CCA, PLS
    >>> from xmsearch.features.preprocessing import Preprocessor
    >>> from xmsearch.models.model import Model
    >>> X = np.random.default_rng(0).normal(size=(50, 4))
    >>> plain = {"x": Preprocessor(), "y": Preprocessor()}
    >>> members = [Model(method().fit(X, -X), plain, views=("a", "b")) for method in (CCA, PLS)]
    >>> Fusion(members, [0.75, 0.25]).match(X[:3], -X, top=1)[0].ravel().tolist()
    [0, 1, 2]
    """

    members: list[Ranker]
    """Models or mixtures of the same two views. Each has its own encoders, preprocessing, measure and hubness."""
    weights: list[float]

    def __post_init__(self) -> None:
        if not self.members or len(self.members) != len(self.weights):
            raise InputError(
                f"a fusion needs a weight for each member, not {len(self.weights)} for {len(self.members)}"
            )
        self.views = self.members[0].views
        if any(tuple(member.views) != tuple(self.views) for member in self.members):
            raise InputError("a fusion's members must have the same two views, in the same order")

    def models(self, side: Side) -> list["Model"]:
        return [model for member in self.members for model in member.models(side)]

    def parts(self) -> list[tuple[float, "Model"]]:
        weighted = zip(map(float, self.weights), self.members, strict=True)
        return [(weight * inner, part) for weight, member in weighted for inner, part in member.parts()]

    def _inputs(self, features: Iterator[Any], side: Side) -> list[Any]:
        return [each for member in self.members for each in member._inputs(features, side)]

    def embed(self, data: Any, view: str) -> np.ndarray:
        """A fusion has no one shared space, so this raises ``InputError``."""
        raise InputError("a fusion has no one shared space; use similarity(), or embed with one of its members")

    def _content(self, writer: Writer) -> dict[str, Any]:
        return {
            "members": [member._content(writer) for member in self.members],
            "weights": list(map(float, self.weights)),
        }
