"""Images: in colour for an encoder, or as grey intensities from 0 to 1."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from math import isqrt
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.media import Media
from xmsearch.data.readers.table import Table, check_size

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
"""Pillow is held to these, whatever the suffix: for some others it would start an outside program."""
CUHK_SIZE, CUHK_CROP = (200, 250), (155, 200)
"""Width and height. The GCDL paper gives the crop's size but not its place, so it is taken from the centre."""


def open_rgb(value: str | np.ndarray) -> "Image":
    """An image of a ``Media`` view, a path or an array, as an upright RGB image.

    What is transparent becomes white, and 16-bit and float intensities are scaled to 8 bits.

    >>> open_rgb(np.array([[0.0, 1.0]])).getpixel((1, 0))
    (255, 255, 255)
    """
    from PIL import Image

    if isinstance(value, np.ndarray):
        return _on_white(Image.fromarray(_eight_bits(value))).convert("RGB")
    with _opened(value) as image:
        return to_rgb(image)


def to_rgb(image: "Image") -> "Image":
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    return open_rgb(_deep_values(image)) if _is_deep(image) else _on_white(image).convert("RGB")


@contextmanager
def _opened(path: str | Path) -> Iterator["Image"]:
    from PIL import Image

    try:
        # Given a path, Pillow maps a grey TIFF into memory and then scrambles it if it is to be turned.
        with Path(path).open("rb") as stream, Image.open(stream, formats=_FORMATS) as image:
            yield image
    except Image.UnidentifiedImageError:
        raise InputError(f"{path} is truncated or not an image") from None
    except (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is truncated or not an image ({error})") from None


def _is_deep(image: "Image") -> bool:
    """More than 8 bits a pixel, which Pillow's conversions would clip."""
    return image.mode == "F" or image.mode.startswith("I")


def _deep_values(image: "Image") -> np.ndarray:
    """Pillow opens some 16-bit files, such as PGM, as 32-bit integers."""
    values = np.asarray(image)
    sixteen_bits = image.mode == "I" and values.min() >= 0 and values.max() < 2**16
    return values.astype(np.uint16) if sixteen_bits else values


def _on_white(image: "Image") -> "Image":
    from PIL import Image

    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def _intensities(pixels: np.ndarray) -> np.ndarray:
    """From 0 to 1. Floats and wide integers state no range, so it is taken from their values."""
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize <= 2:
        return pixels.astype(np.float32) / np.iinfo(pixels.dtype).max
    if not np.isfinite(pixels).all():
        raise ValueError("it has NaN or infinite pixels")
    low, high = min(float(pixels.min()), 0), max(float(pixels.max()), 1)
    if low == 0 and 16 < high <= 255:
        high = 255
    return (pixels.astype(np.float32) - low) / (high - low)


def _eight_bits(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype == np.uint8 else np.rint(_intensities(pixels) * 255).astype(np.uint8)


def is_image_file(path: Path) -> bool:
    """By its content, for a file whose suffix does not say."""
    try:
        with _opened(path):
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
        with _opened(path) as image:
            image.draft(None, (1, 1))  # a JPEG is then decoded at an eighth of its size
            image.load()
            if image.mode == "F":
                _intensities(np.asarray(image))
    except InputError as error:
        return str(error)
    return None


def samples_come_last(shape: tuple[int, ...]) -> bool:
    """Whether a shape looks like MATLAB's height × width (× colours) × samples."""
    if len(shape) == 4:
        return shape[2] in (1, 3) and shape[3] > 4
    return len(shape) == 3 and shape[0] == shape[1] != shape[2]


def array_images(origin: str, values: np.ndarray | list[Any], samples: str | None) -> Table:
    """A table with a row for each image of an N × H × W (× C) array, or of a list."""
    if isinstance(values, np.ndarray):
        if samples is None and samples_come_last(values.shape):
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


def _grey(path: Path) -> "Image":
    from PIL import Image, ImageOps

    with _opened(path) as stored:
        image = ImageOps.exif_transpose(stored)
        values = _deep_values(image) if _is_deep(image) else np.asarray(_on_white(image).convert("L"))
        return Image.fromarray(_intensities(values))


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
        image = _grey(path)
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
