"""What turns texts and images into rows of numbers, and how a study's names find them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from xmsearch.core.errors import InputError, unknown
from xmsearch.core.media import Media


class WeightsMissing(InputError):
    """This machine cannot get the very files that an encoder was found with."""


@dataclass(frozen=True, eq=False)
class Encoder:
    """An encoder as a study found it. It is small: it crosses to Ray's nodes, and a saved model carries it."""

    name: str
    """As the study gave it."""
    kind: str
    """``"text"`` or ``"image"``."""
    revision: str
    """Equal for two encoders of a kind only if they give the same features."""

    recipe: ClassVar[int] = 1
    """Raise this when a change to our code changes the features: it parts them from those in users' caches."""
    chunk: ClassVar[int] = 256
    """Values in one task, which is also what a kill can lose."""
    in_driver: ClassVar[bool] = False
    """Encoding costs less than a cache or a task would."""
    uses_gpu: ClassVar[bool] = False

    @property
    def version(self) -> str:
        """The revision, for people."""
        return f"revision {self.revision[:7]}"

    def encode(self, values: list[Any]) -> Any:
        """A row for each text, or for each image as a path, an ``ImageFile`` or an array."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class WordCounts(Encoder):
    """The part of ``tfidf`` that learns nothing. The vocabulary and the weights come from each fit's training rows."""

    in_driver = True

    def encode(self, values: list[Any]) -> Any:
        from xmsearch.features.words import count_terms

        return count_terms(values)


@dataclass(frozen=True, eq=False)
class Hog(Encoder):
    """Histograms of oriented gradients, of the image in grey and scaled to a square."""

    chunk = 64

    def encode(self, values: list[Any]) -> np.ndarray:
        from skimage.feature import hog

        from xmsearch.features.pictures import grey_square

        settings = {"orientations": 9, "pixels_per_cell": (24, 24), "cells_per_block": (2, 2)}
        return np.array([hog(grey_square(value, 256), **settings) for value in values], dtype=np.float32)


def find_encoder(name: str, media: Media, base: Path) -> Encoder:
    """The encoder that a study names for these texts or images. Relative paths start at ``base``."""
    built_in = {"tfidf": WordCounts("tfidf", "text", "tfidf-1"), "hog": Hog("hog", "image", "hog-1")}
    if name in built_in:
        if built_in[name].kind != media.kind:
            raise InputError(f"{name} encodes {built_in[name].kind}s, not {media.kind}s")
        return built_in[name]
    if name.endswith(".py"):
        raise InputError(f'say which function of {name} is the encoder, as "{name}:function"')
    if ":" in name and name.rpartition(":")[2].isidentifier():
        from xmsearch.features.functions import find_function_encoder

        return find_function_encoder(name, media, base)
    if name.lower().replace("-", "").replace("_", "") in built_in:
        raise InputError(unknown("encoder", name, built_in))
    from xmsearch.features.pretrained import find_pretrained

    return find_pretrained(name, media.kind, base)
