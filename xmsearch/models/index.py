"""A gallery that was encoded and embedded once, with the model that searches it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import xxhash

from xmsearch.core.blocks import row_blocks
from xmsearch.core.dataset import Side, other
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import by_side
from xmsearch.features.encoding import OnProgress
from xmsearch.models.gallery import BLOCK_ROWS, Gallery
from xmsearch.models.serialise import Writer
from xmsearch.models.storage import INDEX, MODEL

if TYPE_CHECKING:
    from xmsearch.models.ranker import Ranker

MODEL_FOLDER = "model"


@dataclass(eq=False)
class Index:
    """An exact search of one gallery. ``Model.index`` makes it, and ``load_index`` opens a saved one.

    >>> from xmsearch import CCA
    >>> from xmsearch.models.model import Model
    >>> from xmsearch.features.preprocessing import Preprocessor
    >>> X = np.random.default_rng(0).normal(size=(50, 4))
    >>> model = Model(CCA().fit(X, -X), {"x": Preprocessor(), "y": Preprocessor()}, views=("a", "b"))
    >>> index = model.index(-X[:3], "b", ids=["ant", "bee", "cat"])
    >>> rows, scores = index.match(X[1:2], top=1)
    >>> index.ids[rows[0, 0]]
    'bee'
    """

    model: "Ranker"
    galleries: list[Gallery]
    """One for each of the model's parts."""
    ids: list[str] | None = None
    """A name for each gallery row."""
    texts: list[str] | None = None
    """What each row says, where the gallery was a file of texts."""

    @classmethod
    def of(
        cls,
        model: "Ranker",
        gallery: Any,
        side: Side,
        dtype: type,
        ids: Sequence[Any] | None = None,
        on_progress: OnProgress | None = None,
    ) -> Self:
        members = [member for _, member in model.parts()]
        features = model.inputs(gallery, side, on_progress)
        if ids is not None and len(ids) != features[0].shape[0]:
            raise InputError(f"the gallery has {features[0].shape[0]} rows, but there are {len(ids)} ids")
        galleries = [Gallery.of(member, rows, side, dtype) for member, rows in zip(members, features, strict=True)]
        return cls(model, galleries, None if ids is None else list(map(str, ids)))

    def __len__(self) -> int:
        return len(self.galleries[0].rows)

    def __repr__(self) -> str:
        return f"<Index of {len(self):,} rows of view {self.view!r}>"

    @property
    def view(self) -> str:
        """The gallery's view."""
        return by_side(self.galleries[0].side, *self.model.views)

    @property
    def query_side(self) -> Side:
        return other(self.galleries[0].side)

    def similarity(self, queries: Any) -> np.ndarray:
        """Queries × gallery from raw rows of the other view; larger is closer."""
        return np.concatenate(list(self._score_blocks(queries)))

    def match(self, queries: Any, *, top: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the numbers of its ``top`` closest rows and their scores. Ties go to the earlier row."""
        if top < 1:
            raise InputError(f"top must be at least 1, not {top}")
        rows, scores = [], []
        for block in self._score_blocks(queries):
            rows.append(_best(block, min(top, len(self))))
            scores.append(np.take_along_axis(block, rows[-1], axis=1))
        return np.concatenate(rows), np.concatenate(scores)

    def _score_blocks(self, queries: Any) -> Iterator[np.ndarray]:
        weights, members = zip(*self.model.parts(), strict=True)
        features = self.model.inputs(queries, self.query_side)
        for batch in row_blocks(features[0].shape[0], 1, BLOCK_ROWS):
            asked = [
                gallery.queries(member, member.preprocess(rows[batch], self.query_side))
                for member, gallery, rows in zip(members, self.galleries, features, strict=True)
            ]
            for block in row_blocks(len(asked[0]), len(self), 2**24):
                parts = zip(weights, members, self.galleries, asked, strict=True)
                scores = (weight * gallery.scores(member, rows[block]) for weight, member, gallery, rows in parts)
                yield reduce(np.add, scores)

    def save(self, folder: str | Path) -> None:
        """Write the index, with a copy of its model. It replaces an index in the folder, and no other file."""
        folder, writer, model = Path(folder), Writer(), self.model.files()
        check_room(folder)
        galleries = writer.write([vars(gallery) for gallery in self.galleries], "the index")
        content = {"model": _stamp(model), "galleries": galleries, "ids": self.ids, "texts": self.texts}
        INDEX.write(folder, INDEX.pack(content, writer))
        MODEL.write(folder / MODEL_FOLDER, model)


def check_room(folder: Path) -> None:
    """Raise ``InputError`` if saving an index here would overwrite something else."""
    INDEX.check_room(folder, {INDEX.header, INDEX.arrays})
    if (folder / MODEL_FOLDER).exists() and not INDEX.own_files(folder):
        raise InputError(f"{folder / MODEL_FOLDER} is not part of a saved index; choose another folder")


def load_index(path: str | Path, *, trust_code: bool = False) -> Index:
    """Open a folder that ``Index.save`` or ``xmsearch index`` wrote. ``trust_code`` is as in ``load_model``."""
    from xmsearch.models.model import Model

    folder = Path(path)
    files, model = INDEX.read(folder), MODEL.read(folder / MODEL_FOLDER)
    with INDEX.unpacked(files, str(folder), trusted=False) as (header, reader):
        if header["model"] != _stamp(model):
            raise InputError(f"{folder / MODEL_FOLDER} is not the model that made this index; index the gallery again")
        galleries = [Gallery(**fields) for fields in reader.read(header["galleries"])]
        ids, texts = header["ids"], header["texts"]
    return Index(
        Model.from_files(model, trust_code=trust_code, origin=str(folder / MODEL_FOLDER)), galleries, ids, texts
    )


def _stamp(model: Mapping[str, bytes]) -> str:
    return xxhash.xxh3_128_hexdigest(model[MODEL.header])


def _best(scores: np.ndarray, top: int) -> np.ndarray:
    """The places of each row's ``top`` highest scores, in order."""
    if np.isnan(scores).any():
        raise InputError("the model gave a score that is not a number")
    best = np.empty((len(scores), top), dtype=np.intp)
    for query, row in enumerate(scores):
        candidates = np.flatnonzero(row >= np.partition(row, -top)[-top])
        best[query] = candidates[np.argsort(-row[candidates], kind="stable")[:top]]
    return best
