"""Images as a view's rows: checked for an encoder, or as grey intensities from 0 to 1."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from math import isqrt
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from xmsearch.core import pictures
from xmsearch.core.errors import InputError
from xmsearch.core.media import Media
from xmsearch.data.readers.table import Table, check_size

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
CUHK_SIZE, CUHK_CROP = (200, 250), (155, 200)
"""Width and height. The GCDL paper gives the crop's size but not its place, so it is taken from the centre."""


def is_image_file(path: Path) -> bool:
    """By its content, for a file whose suffix does not say."""
    try:
        with pictures.opened(path):
            return True
    except InputError:
        return False


def refuse_damaged(media: Media) -> None:
    """Decode every file once, so that a study does not fail on one after an hour."""
    paths = dict.fromkeys(value for value in media.values if isinstance(value, str))
    with ThreadPoolExecutor() as threads:
        faults = [fault for fault in threads.map(_fault, paths) if fault]
    if faults:
        more = f"; and {len(faults) - 5} more" if len(faults) > 5 else ""
        raise InputError("; ".join(faults[:5]) + more)


def _fault(path: str) -> str | None:
    try:
        pictures.check_file(path)
    except InputError as error:
        return str(error)
    return None


def samples_come_last(origin: str, shape: tuple[int, ...]) -> bool:
    """Whether a shape looks like MATLAB's height × width (× colours) × samples."""
    if len(shape) == 4:
        return shape[2] in (1, 3) and shape[3] > 4
    if len(shape) != 3:
        return False
    return shape[0] == shape[1] != shape[2] or (".mat" in origin.lower() and shape[2] > max(shape[:2]))


def array_images(origin: str, values: np.ndarray | list[Any], samples: str | None) -> Table:
    """A table with a row for each image of an N × H × W (× C) array, or of a list."""
    if isinstance(values, np.ndarray):
        if samples is None and samples_come_last(origin, values.shape):
            raise InputError(
                f"{origin} is {' × '.join(map(str, values.shape))}; say `samples: columns` if the images are along "
                "the last axis, or `samples: rows` if along the first"
            )
        values = list(np.ascontiguousarray(np.moveaxis(values, -1, 0) if samples == "columns" else values))
    if not values:
        raise InputError(f"{origin} holds no images")
    checked = [_image_array(f"{origin}: image {row + 1}", value) for row, value in enumerate(values)]
    return Table(origin, np.zeros((len(values), 1), np.float32), upright=True, media=Media("image", checked))


def _image_array(where: str, value: str | np.ndarray) -> str | np.ndarray:
    """Height × width, or with the colours last."""
    if isinstance(value, str):
        return value
    if value.ndim == 3 and value.shape[2] > 4 >= value.shape[0]:  # colours first, as in PyTorch
        value = np.ascontiguousarray(np.moveaxis(value, 0, -1))
    if value.ndim == 3 and value.shape[2] == 1:
        value = value[:, :, 0]
    is_picture = value.ndim == 2 or (value.ndim == 3 and value.shape[2] in (3, 4))
    if not (is_picture and value.size and value.dtype.kind in "biuf"):
        raise InputError(f"{where} is a {value.dtype} array of shape {value.shape}, not height × width (× 3 colours)")
    if value.dtype.kind == "f" and not np.isfinite(value).all():
        raise InputError(f"{where} has NaN or infinite pixels")
    return value


def _fitted(path: Path, image: "Image", n_features: int) -> "Image":
    """The change that gives so many features, for a model that knows no more than their number."""
    if image.size == CUHK_SIZE and n_features == CUHK_CROP[0] * CUHK_CROP[1]:
        left, top = ((whole - part) // 2 for whole, part in zip(CUHK_SIZE, CUHK_CROP, strict=True))
        return image.crop((left, top, left + CUHK_CROP[0], top + CUHK_CROP[1]))
    if image.width * image.height == n_features:
        return image
    side = isqrt(n_features)
    if side * side != n_features:
        raise InputError(f"{path} is {image.width} × {image.height} pixels, which does not give {n_features} features")
    return _square(image, side)


def _square(image: "Image", side: int) -> "Image":
    from PIL import Image

    return image.resize((side, side), Image.Resampling.BILINEAR)  # which keeps intensities in range


def pixels(paths: Sequence[Path], n_features: int | None = None, *, size: int | None = None) -> np.ndarray:
    """A row of grey intensities for each image: scaled to ``size`` square, fitted to ``n_features``, or as it is."""
    rows, shape = np.empty(0), None
    for row, path in enumerate(paths):
        image = pictures.open_grey(path)
        if size:
            image = _square(image, size)
        elif n_features:
            image = _fitted(path, image, n_features)
        if shape is None:
            shape = image.size
            check_size(str(path.parent), len(paths), image.width * image.height)
            rows = np.empty((len(paths), image.width * image.height), dtype=np.float32)
        if image.size != shape:
            raise InputError(
                f"{path} is {image.width} × {image.height} pixels but {paths[0].name} is {shape[0]} × {shape[1]}; "
                "give the view an `encoder:`, or a `size:` to scale them all to one square"
            )
        rows[row] = np.asarray(image).ravel()
    return rows


def pixel_names(size: int) -> list[str]:
    """The features' names under ``size:``. A saved model keeps them, and so knows to scale new images alike."""
    return [f"pixel {row},{column}" for row in range(1, size + 1) for column in range(1, size + 1)]


def size_named(names: Sequence[str]) -> int | None:
    """The inverse of ``pixel_names``."""
    return isqrt(len(names)) if names and names[0] == "pixel 1,1" else None
