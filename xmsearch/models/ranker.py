"""What a model, a mixture and a fusion have in common: scoring, matching, indexing and saving."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from xmsearch.core.dataset import Side, other
from xmsearch.core.errors import InputError, unknown
from xmsearch.core.matcher import by_side
from xmsearch.features.encoding import OnProgress
from xmsearch.models.index import Index
from xmsearch.models.inputs import features_for
from xmsearch.models.serialise import Unsavable, Writer
from xmsearch.models.storage import MODEL

if TYPE_CHECKING:
    from xmsearch.models.model import Model


class Ranker:
    """Scores the rows of one view against the other's.

    Rows are given as they were to the study: a matrix (dense or sparse), a data frame, a list of texts, or images as
    paths, PIL images or arrays.
    """

    views: tuple[str, str]

    def models(self, side: Side) -> list["Model"]:
        """The trained models that read this side's raw rows."""
        raise NotImplementedError

    def parts(self) -> list[tuple[float, "Model"]]:
        """The models whose weighted scores are summed."""
        raise NotImplementedError

    def inputs(self, data: Any, side: Side, on_progress: OnProgress | None = None) -> list[Any]:
        """What each of ``parts`` takes, from raw rows."""
        return self._inputs(iter(features_for(self.models(side), data, side, on_progress)), side)

    def _inputs(self, features: Iterator[Any], side: Side) -> list[Any]:
        """The same, from the features for each of ``models``."""
        raise NotImplementedError

    def side(self, view: str) -> Side:
        """``"x"`` or ``"y"``, from that or from the view's name."""
        sides: dict[str, Side] = {"x": "x", "y": "y", self.views[0]: "x", self.views[1]: "y"}
        if view not in sides:
            raise InputError(unknown("view", view, sides))
        return sides[view]

    def kind(self, side: Side) -> str:
        """What a side takes: ``"text"``, ``"image"`` or ``"number"``."""
        encoder = self.models(side)[0].preprocessors[side].encoder_
        return encoder.kind if encoder else "number"

    def similarity(self, X: Any, Y: Any, query: str | None = None) -> np.ndarray:
        """Queries × gallery from raw rows of the first and second view. The first holds the queries by default."""
        side = self.side(query or self.views[0])
        return Index.of(self, by_side(side, Y, X), other(side), np.float64).similarity(by_side(side, X, Y))

    def match(
        self, queries: Any, gallery: Any, *, query: str | None = None, top: int = 10
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the row numbers of its ``top`` closest gallery rows and their scores, best first.

        ``query`` names the queries' view, by default the first. To search one gallery again and again, ``index`` it.
        """
        side = self.side(query or self.views[0])
        return Index.of(self, gallery, other(side), np.float64).match(queries, top=top)

    def index(
        self, gallery: Any, view: str, *, ids: Sequence[Any] | None = None, on_progress: OnProgress | None = None
    ) -> Index:
        """Encode and embed raw rows of ``view`` once, for queries from the other view. ``ids`` names each row."""
        return Index.of(self, gallery, self.side(view), np.float32, ids, on_progress)

    def files(self) -> dict[str, bytes]:
        """What ``save`` writes, by name. Raises ``InputError``, naming the attribute, for what cannot be stored."""
        writer = Writer()
        try:
            content = self._content(writer)
        except RecursionError:
            raise Unsavable("a list or dict in its state", "inside itself, or nested too deeply") from None
        return MODEL.pack(content, writer)

    def _content(self, writer: Writer) -> dict[str, Any]:
        raise NotImplementedError

    def save(self, folder: str | Path) -> None:
        """Write the model, for ``load_model``. It replaces a model in the folder, and no other file."""
        MODEL.write(Path(folder), self.files())
