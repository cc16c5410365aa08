"""From whatever a user has for a view (numbers, a data frame, texts, images) to the features that a model takes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from xmsearch.core.dataset import Side
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import by_side
from xmsearch.core.media import Media
from xmsearch.core.pictures import to_rgb
from xmsearch.data.readers.table import find_columns
from xmsearch.features import encoding
from xmsearch.features.encoders import Encoder
from xmsearch.features.preprocessing import is_sparse

if TYPE_CHECKING:
    from xmsearch.models.model import Model


def features_for(
    models: Sequence["Model"], data: Any, side: Side, on_progress: encoding.OnProgress | None = None
) -> list[Any]:
    """Each model's features, dense or sparse, before preprocessing. An encoder that several share runs once."""
    encoded: dict[str, Any] = {}
    found = []
    for model in models:
        encoder, name = model.preprocessors[side].encoder_, f"view {by_side(side, *model.views)!r}"
        if encoder is None or _is_matrix(data):
            found.append(_checked(model, data, side, name))
            continue
        if encoder.revision not in encoded:
            encoded[encoder.revision] = _encode(encoder, as_media(data, encoder.kind, name), on_progress)
        found.append(encoded[encoder.revision])
    return found


def as_media(data: Any, kind: Any, name: str) -> Media:
    """Texts or images from a list, an array, a data frame of one column, or a single text or path."""
    if isinstance(data, Media):
        if data.kind != kind:
            raise InputError(f"{name} takes {kind}s, not {data.kind}s")
        return data
    if hasattr(data, "columns"):
        if len(data.columns) != 1:
            raise InputError(f"{name} takes {kind}s, so pass one of the data frame's {len(data.columns)} columns")
        data = data.iloc[:, 0]
    values = [data] if isinstance(data, str | os.PathLike) or hasattr(data, "getpixel") else list(data)
    if not values:
        raise InputError(f"{name} got no {kind}s")
    return Media(kind, [_text(value, name) if kind == "text" else _image(value, name) for value in values])


def _text(value: Any, name: str) -> Any:
    if not isinstance(value, str):
        raise InputError(f"{name} takes texts, not {type(value).__name__} values")
    return str(value)


def _image(value: Any, name: str) -> Any:
    if isinstance(value, str | os.PathLike):
        if not Path(value).is_file():
            raise InputError(f"{name} takes images, but {str(value)!r} is not a file")
        return str(Path(value).absolute())
    if hasattr(value, "getpixel"):
        return np.asarray(to_rgb(value))
    if not isinstance(value, np.ndarray) or value.ndim not in (2, 3):
        raise InputError(f"{name} takes images as paths, PIL images or arrays, not {type(value).__name__} values")
    return value


def _encode(encoder: Encoder, media: Media, on_progress: encoding.OnProgress | None) -> Any:
    """A few values, such as a typed query, leave nothing on disk. More go through the cache."""
    if len(media.values) <= encoder.chunk:
        return encoding.pool(encoder.encode(media.values), media)
    return encoding.encode(encoder, media, on_progress=on_progress)


def _is_matrix(data: Any) -> bool:
    """Features that were encoded already."""
    return is_sparse(data) or (isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind == "f")


def _checked(model: "Model", data: Any, side: Side, name: str) -> Any:
    if hasattr(data, "columns"):
        places = find_columns(name, list(map(str, data.columns)), by_side(side, *model.columns))
        data = data.iloc[:, places] if places else data
    rows = data.tocsr() if is_sparse(data) else np.asarray(data)
    if rows.dtype.kind != "f":
        try:
            rows = rows.astype(np.float64)
        except (TypeError, ValueError):
            raise InputError(f"{name} was trained on numbers with no encoder, so it takes only numbers") from None
    if rows.ndim != 2 or 0 in rows.shape:
        raise InputError(f"{name} must be a matrix with a sample in each row, but its shape is {rows.shape}")
    if not np.isfinite(rows.data if is_sparse(rows) else rows).all():
        raise InputError(f"{name} holds NaN or infinite values")
    width = by_side(side, *model.n_features) if model.n_features else None
    if width not in (None, rows.shape[1]):
        raise InputError(f"{name} was fitted with {width} features, not {rows.shape[1]}")
    return rows
