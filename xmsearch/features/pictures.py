"""Images on their way to an encoder."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from xmsearch.core.pictures import open_rgb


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
    if not isinstance(value, ImageFile):
        return open_rgb(value)
    stream = io.BytesIO(value.content)
    stream.name = value.name
    return open_rgb(stream)


def grey_square(value: Any, side: int) -> np.ndarray:
    """The image in grey, scaled to ``side`` × ``side`` pixels."""
    from PIL import Image

    return np.asarray(rgb(value).convert("L").resize((side, side), Image.Resampling.BILINEAR))
