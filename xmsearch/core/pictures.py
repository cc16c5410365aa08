"""Decoding an image, whatever its mode, depth and orientation."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from xmsearch.core.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
"""Pillow is held to these, whatever the suffix: for some others it would start an outside program."""


def open_rgb(value: str | BinaryIO | np.ndarray) -> "Image":
    """An image of a ``Media`` view, a path, an open file or an array, as an upright RGB image.

    What is transparent becomes white, and 16-bit and float intensities are scaled to 8 bits.

    >>> open_rgb(np.array([[0.0, 1.0]])).getpixel((1, 0))
    (255, 255, 255)
    """
    from PIL import Image

    if isinstance(value, np.ndarray):
        return _on_white(Image.fromarray(_eight_bits(value))).convert("RGB")
    with opened(value) as image:
        return to_rgb(image)


def to_rgb(image: "Image") -> "Image":
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    return open_rgb(_deep_values(image)) if _is_deep(image) else _on_white(image).convert("RGB")


@contextmanager
def opened(file: str | Path | BinaryIO) -> Iterator["Image"]:
    """The image as it is stored. Damage that shows inside the block is reported with the file's name."""
    from PIL import Image

    path = file if isinstance(file, str | Path) else getattr(file, "name", "the file")
    try:
        # Given a path, Pillow maps a grey TIFF into memory and then scrambles it if it is to be turned.
        source = Path(file).open("rb") if isinstance(file, str | Path) else nullcontext(file)  # noqa: SIM115
        with source as stream, Image.open(stream, formats=_FORMATS) as image:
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


def open_grey(path: Path) -> "Image":
    """An upright image of float intensities from 0 to 1, with white for what is transparent."""
    from PIL import Image, ImageOps

    with opened(path) as stored:
        image = ImageOps.exif_transpose(stored)
        values = _deep_values(image) if _is_deep(image) else np.asarray(_on_white(image).convert("L"))
        return Image.fromarray(_intensities(values))


def check_file(path: str) -> None:
    """Decode a file as cheaply as will show any damage."""
    with opened(path) as image:
        image.draft(None, (1, 1))  # a JPEG is then decoded at an eighth of its size
        image.load()
        if image.mode == "F":
            _intensities(np.asarray(image))
