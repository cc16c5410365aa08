"""Images on their way to an encoder."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class ImageFile:
    """A file's bytes, which can go to a machine that does not see the file."""

    name: str
    content: bytes

    @classmethod
    def read(cls, path: str) -> Self:
        return cls(path, Path(path).read_bytes())

    @property
    def nbytes(self) -> int:
        return len(self.content)


def rgb(value: Any) -> Any:
    """An upright PIL image in RGB, from a path, an ``ImageFile`` or an array."""
    from PIL import Image, ImageOps

    if isinstance(value, np.ndarray):
        return Image.fromarray(value).convert("RGB")
    return ImageOps.exif_transpose(
        Image.open(io.BytesIO(value.content) if isinstance(value, ImageFile) else value)
    ).convert("RGB")


def grey_square(value: Any, side: int) -> np.ndarray:
    """The image in grey, scaled to ``side`` × ``side`` pixels."""
    from PIL import Image

    return np.asarray(rgb(value).convert("L").resize((side, side), Image.Resampling.BILINEAR))
