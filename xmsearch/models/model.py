"""A fitted matcher with its preprocessing: what a study leaves behind to rank new data."""

import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from xmsearch import __version__
from xmsearch.core.blocks import row_blocks
from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError, unknown
from xmsearch.core.matcher import Matcher, Side, by_side, check_matrix, overrides
from xmsearch.core.measures import compare
from xmsearch.data.readers.table import find_columns
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.models import serialise
from xmsearch.usercode.code import MethodCode

FORMAT = 1


@dataclass
class Model:
    matcher: Matcher
    preprocessors: dict[str, Preprocessor]
    views: tuple[str, str]
    n_features: tuple[int, int] | None = None
    """Of each view's raw rows."""
    columns: tuple[tuple[str, ...], tuple[str, ...]] = (), ()
    """Each view's feature names, where its file gave them. Tables with headings are read by these."""
    code: MethodCode | None = None
    """Where the matcher is not built in."""
    hubness: Any = None

    @classmethod
    def of(
        cls,
        matcher: Matcher,
        preprocessors: dict[str, Preprocessor],
        dataset: Dataset,
        code: MethodCode,
        hubness: Any = None,
    ) -> "Model":
        """The model of a matcher that was fitted on ``dataset``, with each side's fitted preprocessor."""
        x, y = dataset.x, dataset.y
        widths = preprocessors["x"].n_features_, preprocessors["y"].n_features_
        return cls(
            matcher,
            dict(preprocessors),
            (x.name, y.name),
            widths,
            (x.columns, y.columns),
            code if code.custom else None,
            hubness,
        )

    @staticmethod
    def from_files(files: dict[str, bytes], *, trust_code: bool = False) -> "Model":
        """The model whose ``files()`` these are."""
        header = json.loads(files["model.json"])
        with np.load(io.BytesIO(files["arrays.npz"]), allow_pickle=False) as packed:
            arrays = [packed[f"arr_{place}"] for place in range(len(packed))]
        code = MethodCode(**header["code"]) if header["code"] else None
        if code:
            if not trust_code:
                raise serialise.untrusted(code.class_name)
            code.load()
        return Model(**serialise.decode(header["state"], arrays, trusted=trust_code), code=code)

    def side(self, view: str) -> Side:
        """``"x"`` or ``"y"``, from that or from the view's name."""
        sides: dict[str, Side] = {"x": "x", "y": "y", self.views[0]: "x", self.views[1]: "y"}
        if view not in sides:
            raise InputError(unknown("view", view, sides))
        return sides[view]

    def embed(self, data: ArrayLike, view: str) -> np.ndarray:
        """Raw rows of a view in the shared space."""
        return self.matcher.embed(self._prepare(data, self.side(view)), self.side(view))

    def similarity(self, X: ArrayLike, Y: ArrayLike, query: str | None = None) -> np.ndarray:
        """Queries × gallery from raw rows of the first and second view. The first holds the queries by default."""
        side = self.side(query or self.views[0])
        return self.matcher.similarity(self._prepare(X, "x"), self._prepare(Y, "y"), query=side)

    def match(
        self, queries: ArrayLike, gallery: ArrayLike, *, query: str | None = None, top: int = 10
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the row numbers of its ``top`` closest gallery rows and their scores, best first."""
        if top < 1:
            raise InputError(f"top must be at least 1, not {top}")
        rows, scores = [], []
        for block in self._score_blocks(queries, gallery, self.side(query or self.views[0])):
            keep = min(top, block.shape[1])
            best = np.sort(np.argpartition(block, -keep, axis=1)[:, -keep:], axis=1)
            order = np.argsort(-np.take_along_axis(block, best, axis=1), axis=1, kind="stable")
            rows.append(np.take_along_axis(best, order, axis=1))
            scores.append(np.take_along_axis(block, rows[-1], axis=1))
        return np.concatenate(rows), np.concatenate(scores)

    def _score_blocks(self, queries: ArrayLike, gallery: ArrayLike, side: Side) -> Iterator[np.ndarray]:
        other: Side = by_side(side, "y", "x")
        asked, offered, matcher = self._prepare(queries, side), self._prepare(gallery, other), self.matcher
        embeds = not overrides(type(matcher), "similarity")
        if embeds:
            asked, offered = matcher.embed_for(asked, side, side), matcher.embed_for(offered, other, side)
        for block in (asked[rows] for rows in row_blocks(len(asked), len(offered))):
            if embeds:
                yield compare(block, offered, matcher.measure)
            else:
                X, Y = by_side(side, (block, offered), (offered, block))
                yield np.asarray(matcher.similarity(X.copy(), Y.copy(), query=side))

    def _prepare(self, data: ArrayLike, side: Side) -> np.ndarray:
        name = f"view {by_side(side, *self.views)!r}"
        if hasattr(data, "columns") and (
            places := find_columns(name, list(map(str, data.columns)), by_side(side, *self.columns))
        ):
            data = data.iloc[:, places]  # type: ignore[union-attr]
        rows = check_matrix(data, name)
        if self.n_features and rows.shape[1] != by_side(side, *self.n_features):
            raise InputError(f"{name} was fitted with {by_side(side, *self.n_features)} features, not {rows.shape[1]}")
        return self.preprocessors[side].transform(rows.copy() if self.code else rows)

    def files(self) -> dict[str, bytes]:
        arrays: list[np.ndarray] = []
        state = serialise.encode({name: value for name, value in vars(self).items() if name != "code"}, arrays)
        code = self.code and {
            **asdict(self.code),
            "sources": {name: (Path(path).name, text) for name, (path, text) in self.code.sources.items()},
        }
        packed = io.BytesIO()
        np.savez(packed, *arrays)
        header = {"format": FORMAT, "xmsearch": __version__, "code": code, "state": state}
        return {"model.json": json.dumps(header).encode(), "arrays.npz": packed.getvalue()}

    def save(self, folder: str | Path) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, content in self.files().items():
            (Path(folder) / name).write_bytes(content)


def load_model(path: str | Path, *, trust_code: bool = False) -> Model:
    """Open a saved model's folder. A custom method's model holds its source, which runs only with ``trust_code``."""
    folder = Path(path)
    try:
        header = json.loads((folder / "model.json").read_bytes())
        if header["format"] > FORMAT:
            raise InputError(f"{folder} has model format {header['format']}; upgrade xmsearch to open it")
        with np.load(folder / "arrays.npz", allow_pickle=False) as packed:
            arrays = [packed[f"arr_{place}"] for place in range(len(packed))]
    except InputError:
        raise
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder} is not a saved model (see models/ in a study's folder): {error}") from None
    code = MethodCode(**header["code"]) if header["code"] else None
    if code:
        if not trust_code:
            raise serialise.untrusted(code.class_name)
        code.load()
    return Model(**serialise.decode(header["state"], arrays, trusted=trust_code), code=code)
