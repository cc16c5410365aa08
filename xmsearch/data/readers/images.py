"""Folders of images, as grey intensities from 0 to 1."""

from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.readers.table import Table, check_size, natural_key, tidy

SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
CUHK_SIZE, CUHK_CROP = (200, 250), (155, 200)
"""Width and height. The GCDL paper gives the crop's size but not its place, so it is taken from the centre."""


def image_files(folder: Path) -> list[Path]:
    """The images in and below a folder, or the one image given, in natural order."""
    if folder.is_file():
        return [folder]
    found = [path.relative_to(folder) for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES]
    shown = [path for path in found if not any(part.startswith((".", "__MACOSX")) for part in path.parts)]
    if not shown:
        raise InputError(f"{folder} holds no images ({', '.join(SUFFIXES)})")
    return [folder / path for path in sorted(shown, key=lambda path: natural_key(path.with_suffix("").as_posix()))]


def _grey(path: Path) -> Any:
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
            if image.mode == "F":
                return image
            # Converting 16-bit pixels to 8 would clip them.
            deep = image.mode.startswith("I")
            pixels = np.asarray(image if deep else image.convert("L"), dtype=np.float32)
            return Image.fromarray(pixels / (65535 if deep else 255))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is truncated or not an image ({error})") from None


def _fitted(path: Path, image: Any, n_features: int) -> Any:
    """The number of features alone decides the change, so that a saved model can repeat it."""
    if image.size == CUHK_SIZE and n_features == CUHK_CROP[0] * CUHK_CROP[1]:
        left, top = ((whole - part) // 2 for whole, part in zip(CUHK_SIZE, CUHK_CROP, strict=True))
        return image.crop((left, top, left + CUHK_CROP[0], top + CUHK_CROP[1]))
    if image.width * image.height == n_features:
        return image
    side = isqrt(n_features)
    if side * side != n_features:
        raise InputError(f"{path} is {image.width} × {image.height} pixels, which does not give {n_features} features")
    return image.resize((side, side), resample=2)  # bilinear, which keeps intensities in range


def pixels(paths: list[Path], n_features: int | None = None) -> np.ndarray:
    rows, size = np.empty(0), None
    for index, path in enumerate(paths):
        image = _grey(path) if n_features is None else _fitted(path, _grey(path), n_features)
        if size is None:
            size = image.size
            check_size(str(path.parent), len(paths), image.width * image.height)
            rows = np.empty((len(paths), image.width * image.height), dtype=np.float32)
        if image.size != size:
            raise InputError(
                f"{path} is {image.width} × {image.height} pixels but {paths[0].name} is {size[0]} × {size[1]}; "
                "give the view a `size:` to scale them all to one square"
            )
        rows[index] = np.asarray(image).ravel()
    return rows


def read_images(origin: str, folder: Path, n_features: int | None) -> Table:
    """Columns ``name`` (the path in the folder) and ``folder`` (the subfolder), then the pixels."""
    paths = image_files(folder)
    relative = [Path(path.name) if path == folder else path.relative_to(folder) for path in paths]
    names = np.array([tidy(path.as_posix()) for path in relative])
    parents = np.array([tidy(path.parent.as_posix()) if path.parent.name else "" for path in relative])
    numbers = np.pad(pixels(paths, n_features), ((0, 0), (2, 0)))
    header = ["name", "folder", *map(str, range(3, numbers.shape[1] + 1))]
    return Table(origin, numbers, {0: names, 1: parents}, header, upright=True, images=True)
