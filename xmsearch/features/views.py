"""A view's rows, whether dense, sparse, texts or images, as the dense matrices that a method gets."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import xxhash

from xmsearch.core.dataset import View
from xmsearch.core.errors import InputError, unknown
from xmsearch.core.media import Media
from xmsearch.core.space import ViewProfile
from xmsearch.features.content import content_keys
from xmsearch.features.preprocessing import Preprocessor, is_sparse

DENSE_UP_TO = 2**25
"""A sparse view with no more entries than this, zeros included, is treated as a dense one: 256 MB as float64."""
NARROW = 1000
"""So is one with no more columns than this, which an SVD would not make smaller."""
_LEAST_SKEWNESS = -0.25
"""A square root pulls in a tail of large values. Below this the tail is of small ones, as with ink on white paper, and
a root would stretch it."""
_SAMPLE_ROWS = 500
_MOST_EVEN = 2.0
"""Root mean square ÷ geometric mean of the columns' spreads. Most sets of like features have 1 to 1.5."""


def learn(view: View, rows: np.ndarray, options: Mapping[str, Any]) -> tuple[Preprocessor, np.ndarray]:
    """The preprocessing that ``options`` describe, learned on these training rows, and those rows after it."""
    preprocessor = _preprocessor(view, options)
    return preprocessor, preprocessor.fit_transform(_taken(view, preprocessor.encoder, rows))


def apply(preprocessor: Preprocessor, view: View, rows: np.ndarray) -> np.ndarray:
    """Other rows of the view, after what was learned."""
    return preprocessor.transform(_taken(view, preprocessor.encoder, rows))


def profile(view: View, rows: np.ndarray, options: Mapping[str, Any]) -> ViewProfile:
    """What a method would get from these training rows."""
    preprocessor = _preprocessor(view, options)
    return preprocessor.profile(_taken(view, preprocessor.encoder, rows))


def row_hashes(view: View) -> np.ndarray:
    """64 bits from each row's content. Hashing each row once lets every fold be hashed at little cost."""
    features: Any = view.features
    contents: Any
    if isinstance(features, Media):
        keys = content_keys(features)
        contents = (b"".join(keys[place] for place in features.members(row)) for row in range(len(features)))
    elif is_sparse(features):
        from xmsearch.features.sparse import canonical

        rows = canonical(features)
        entries = np.column_stack([rows.indices, rows.data])
        contents = (entries[start:stop].tobytes() for start, stop in pairwise(rows.indptr.tolist()))
    else:
        contents = np.ascontiguousarray(features)
    return np.array([xxhash.xxh3_64_intdigest(content) for content in contents], dtype=np.uint64)


def identity(view: View, options: Mapping[str, Any]) -> list[Any]:
    """What the result of ``learn`` depends on, besides the options and the rows' hashes. It is a JSON value."""
    encoder = _encoder_name(view, options)
    if encoder is None and not is_sparse(view.features):
        return []
    matrix = _matrix(view, encoder)
    return [view.revisions.get(encoder or ""), matrix.shape[1], _stays_sparse(matrix)]


def choices(view: View, rows: np.ndarray) -> dict[str, list[Any]]:
    """The options worth searching for a view with these training rows, each with its values, the default first."""
    found: dict[str, list[Any]] = {"encoder": list(view.encoders)} if len(view.encoders) > 1 else {}
    if view.encoders == ("tfidf",):
        return found  # it is weighted already, and each switch would cost another SVD
    encoder = _dense_encoders(view)[0]
    matrix = _matrix(view, encoder)
    training = matrix[rows]
    values = training.data if is_sparse(training) else training
    nonnegative = values.min(initial=0) >= 0
    binary = bool(np.all((values == 0) | (values == values.max(initial=0))))
    mostly_zero = np.count_nonzero(values) < len(rows) * matrix.shape[1] / 2
    worthwhile = {
        "standardize": not _stays_sparse(matrix),  # there it would blow up the rarest columns
        "sqrt": nonnegative
        and not binary
        and (mostly_zero or _skewness(_dense_sample(matrix, rows)) > _LEAST_SKEWNESS),
        "unit": matrix.shape[1] > 2,
        "tfidf": nonnegative and mostly_zero and matrix.shape[1] > 2 and encoder is None,
    }
    return found | {name: [False, True] for name, worth in worthwhile.items() if worth}


def is_uneven(view: View, rows: np.ndarray) -> bool:
    """Whether a few columns drown the others in these training rows, as they do in a table of mixed units."""
    return any(_has_uneven_spreads(_dense_sample(_matrix(view, name), rows)) for name in _dense_encoders(view))


def _has_uneven_spreads(sample: np.ndarray) -> bool:
    spreads = sample[:, np.ptp(sample, axis=0) > 0].std(axis=0)
    return bool(spreads.size and np.sqrt(np.mean(spreads**2)) > _MOST_EVEN * np.exp(np.log(spreads).mean()))


def _dense_encoders(view: View) -> list[str | None]:
    """None stands for the features of a view that has no encoder."""
    return [name for name in view.encoders if name != "tfidf"] or [None]


def _dense_sample(matrix: Any, rows: np.ndarray) -> np.ndarray:
    sample = matrix[rows[:: 1 + len(rows) // _SAMPLE_ROWS]]
    return np.asarray(sample.toarray() if is_sparse(sample) else sample, np.float64)


def _skewness(sample: np.ndarray) -> float:
    """Of all the values' deviations from their features' means."""
    deviations = sample - sample.mean(axis=0)
    deviations /= deviations.std() or 1  # first, so that no cube overflows
    return float(np.mean(deviations * deviations * deviations))


def notes(view: View) -> tuple[str, ...]:
    """What a reader of the report should know about how the view reaches the methods."""
    verb = "is" if len(view.encoders) == 1 else "may, as the search decides, be"
    found = [
        f"View {view.name!r} {verb} encoded by {name} ({encoder.version})."
        for name, encoder in view.resolved.items()
        if name not in ("tfidf", "hog")
    ]
    if "tfidf" in view.encoders or _stays_sparse(view.features):
        from xmsearch.features.sparse import COMPONENTS

        subject = "as TF-IDF is sparse" if view.encoders else "is large and sparse"
        found.append(
            f"View {view.name!r} {subject}, so methods get a truncated SVD, learned on each fit's training rows: "
            f"at most {COMPONENTS:,} components, unless the pca option gives another number."
        )
    return tuple(found)


def _encoder_name(view: View, options: Mapping[str, Any]) -> str | None:
    name = options.get("encoder")
    if name is None:
        return view.encoders[0] if view.encoders else None
    if name not in view.encoders:
        raise InputError(f"view {view.name!r}: {unknown('encoder', name, view.encoders)}; list it in the view's entry")
    return name


def _preprocessor(view: View, options: Mapping[str, Any]) -> Preprocessor:
    preprocessor = Preprocessor(**options)
    preprocessor.encoder = _encoder_name(view, options)
    if preprocessor.encoder is not None:
        preprocessor.encoder_ = view.resolved.get(preprocessor.encoder)
        preprocessor.tfidf = preprocessor.tfidf or preprocessor.encoder == "tfidf"
    return preprocessor


def _matrix(view: View, encoder: str | None) -> Any:
    if encoder is None:
        return view.features
    if encoder not in view.encoded:
        raise RuntimeError(f"view {view.name!r} has not been through encode_datasets")
    return view.encoded[encoder]


def _stays_sparse(matrix: Any) -> bool:
    return is_sparse(matrix) and matrix.shape[1] > NARROW and matrix.shape[0] * matrix.shape[1] > DENSE_UP_TO


def _taken(view: View, encoder: str | None, rows: np.ndarray) -> Any:
    matrix = _matrix(view, encoder)
    taken = matrix[rows].astype(np.float64, copy=False)
    return taken.toarray() if is_sparse(matrix) and not _stays_sparse(matrix) else taken
