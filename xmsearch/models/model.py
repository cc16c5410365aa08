"""A fitted matcher with its preprocessing: what a study leaves behind to rank new data."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from xmsearch.core.dataset import Dataset, Side
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher
from xmsearch.core.media import Media
from xmsearch.evaluation.hubness import Hubness
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.models.deserialise import Reader
from xmsearch.models.fusion import Fusion
from xmsearch.models.mixture import Mixture
from xmsearch.models.ranker import Ranker
from xmsearch.models.serialise import Writer
from xmsearch.models.storage import MODEL
from xmsearch.usercode.code import MethodCode


@dataclass(eq=False)
class Model(Ranker):
    """A fitted matcher, with each view's encoder and preprocessing, so that it takes raw rows.

    A study saves one for each data set and method, and ``load_model`` opens it.

    >>> from xmsearch import CCA
    >>> X = np.random.default_rng(0).normal(size=(50, 4))
    >>> model = Model(CCA().fit(X, -X), {"x": Preprocessor(), "y": Preprocessor()}, views=("a", "b"))
    >>> model.similarity(X[:2], -X).shape
    (2, 50)
    >>> rows, scores = model.match(X[:3], -X, top=1)
    >>> rows.ravel().tolist()
    [0, 1, 2]
    """

    matcher: Matcher
    preprocessors: dict[str, Preprocessor]
    """For sides ``"x"`` and ``"y"``. That of texts or images carries its encoder."""
    views: tuple[str, str]
    n_features: tuple[int | None, int | None] | None = None
    """Of each view's rows, before preprocessing."""
    columns: tuple[tuple[str, ...], tuple[str, ...]] = (), ()
    """Each view's feature names, where its file gave them. Tables with headings are read by these."""
    code: MethodCode | None = None
    """Where the matcher is not built in."""
    hubness: Hubness | None = None
    pooled: tuple[bool, bool] = False, False
    """Whether a row of each view was the mean of an item's texts or images. Files with ids are pooled alike."""

    @classmethod
    def of(
        cls,
        matcher: Matcher,
        preprocessors: Mapping[str, Preprocessor],
        dataset: Dataset,
        code: MethodCode,
        hubness: Hubness | None = None,
    ) -> Self:
        """The model of a matcher that was fitted on ``dataset``, with each side's fitted preprocessor."""
        x, y = dataset.x, dataset.y
        return cls(
            matcher,
            dict(preprocessors),
            (x.name, y.name),
            (preprocessors["x"].n_features_, preprocessors["y"].n_features_),
            (x.columns, y.columns),
            code if code.custom else None,
            hubness,
            (_is_pooled(x.features), _is_pooled(y.features)),
        )

    @staticmethod
    def from_files(files: Mapping[str, bytes], *, trust_code: bool = False, origin: str = "the model") -> "Saved":
        """The model, mixture or fusion whose ``files()`` these are. ``origin`` names it in errors."""
        with MODEL.unpacked(files, origin, trust_code) as (header, reader):
            model = _read(header, reader)
            if header["format"] == 1:
                _check_format_1(model, header, reader, origin)
            return model

    @property
    def encoders(self) -> dict[str, tuple[str, str]]:
        """By view, the name and the revision of its encoder."""
        found = zip(self.views, (self.preprocessors[side].encoder_ for side in "xy"), strict=True)
        return {view: (each.name, getattr(each, "commit", None) or each.revision) for view, each in found if each}

    def models(self, side: Side) -> list["Model"]:
        return [self]

    def _inputs(self, features: Iterator[Any], side: Side) -> list[Any]:
        return [next(features)]

    def parts(self) -> list[tuple[float, "Model"]]:
        return [(1, self)]

    def embed(self, data: Any, view: str) -> np.ndarray:
        """Raw rows of a view in the shared space."""
        side = self.side(view)
        return self.matcher.embed(self.preprocess(self.inputs(data, side)[0], side), side)

    def preprocess(self, features: Any, side: Side) -> np.ndarray:
        """A side's features as the matcher takes them, in an array that it may write into."""
        return self.preprocessors[side].transform(features.astype(np.float64))

    def _content(self, writer: Writer) -> dict[str, Any]:
        names = {"matcher": "self"}  # as the method's author knows it
        state = [
            [name, writer.write(value, names.get(name, name))] for name, value in vars(self).items() if name != "code"
        ]
        return {"encoders": self.encoders, "code": self.code and self.code.stored(), "state": {"dict": state}}


Saved = Model | Mixture | Fusion


def load_model(path: str | Path, *, trust_code: bool = False) -> Saved:
    """Open a saved model's folder.

    The model of a custom method or encoder holds its source, which runs only with ``trust_code``.
    """
    return Model.from_files(MODEL.read(Path(path)), trust_code=trust_code, origin=str(path))


def _is_pooled(features: Any) -> bool:
    return isinstance(features, Media) and features.bounds is not None


def _read(content: dict[str, Any], reader: Reader) -> Any:
    if "members" in content:
        members = [_read(member, reader) for member in content["members"]]
        if "shares" in content:
            return Mixture(members, content["shares"], np.array(content["scales"]), content["measure"])
        return Fusion(members, content["weights"])
    code = MethodCode.from_stored(content["code"]) if content["code"] else None
    if code:
        reader.require_trust(code.name)
        code.load()
    return Model(**reader.read(content["state"]), code=code)


def _check_format_1(model: Model, header: dict[str, Any], reader: Reader, origin: str) -> None:
    """Format 1 has no checksums, so another model's arrays show only in their number and their shapes."""
    mismatch = InputError(f"{origin}: {MODEL.arrays} is damaged, or belongs to another model")
    if _count_arrays(header["state"]) != len(reader.arrays):
        raise mismatch
    if model.n_features and not model.code:
        X, Y = (np.ones((2, width or 0)) for width in model.n_features)
        try:
            model.similarity(X, Y)
        except (ValueError, IndexError, TypeError) as error:
            raise mismatch from error


def _count_arrays(node: Any) -> int:
    match node:
        case {"array": _} | {"scalar": _} | {"skops": _}:
            return 1
        case {"class": _, "state": state}:
            return _count_arrays(list(state.values()))
        case list() | dict():
            return sum(map(_count_arrays, node.values() if isinstance(node, dict) else node))
    return 0
