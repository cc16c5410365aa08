"""Small views, pictures and models for the tests of features and models."""

from pathlib import Path

import numpy as np
from PIL import Image

from xmsearch.core.dataset import Dataset, View
from xmsearch.core.media import Media
from xmsearch.features import views
from xmsearch.features.encoding import encode_datasets
from xmsearch.models.model import Model
from xmsearch.usercode.code import find

COLOURS = {"red": (220, 20, 20), "green": (20, 200, 20), "blue": (20, 20, 220), "yellow": (230, 230, 10)}


def view(features, *encoders, name="a", columns=()):
    numbers = np.arange(len(features) if isinstance(features, Media) else features.shape[0])
    return View(name, features, numbers, numbers, columns=tuple(columns), encoders=encoders)


def encoded(media, *encoders, base=Path(), **options):
    """The view, after encoding."""
    raw = view(media, *encoders)
    return encode_datasets([Dataset("d", raw, raw)], base, **options)[0].x


def pairs(n=60, widths=(7, 5)):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(n, 4))
    return [latent @ rng.normal(size=(4, width)) + 0.3 * rng.normal(size=(n, width)) for width in widths]


def photos(folder, count, first=0):
    """Noisy pictures of mixed sizes, in the ``COLOURS`` by turns. Returns their paths."""
    folder.mkdir(exist_ok=True)
    paths = [str(folder / f"{number}.png") for number in range(first, first + count)]
    for number, path in enumerate(paths, first):
        noise = np.random.default_rng(number).integers(0, 20, (20 + number % 5, 24, 3))
        Image.fromarray((noise + list(COLOURS.values())[number % 4]).astype(np.uint8)).save(path)
    return paths


def train(x, y, use="cca", base=Path(), preprocess=None, hubness=None, **params):
    """A model of two views or matrices, fitted on all their rows."""
    x, y = (each if isinstance(each, View) else view(each, name=name) for each, name in ((x, "a"), (y, "b")))
    [dataset] = encode_datasets([Dataset("d", x, y)], base)
    learned = {side: views.learn(dataset.view(side), np.arange(len(x)), preprocess or {}) for side in "xy"}
    code = find(use, base)
    matcher = code.load()(**params).fit(learned["x"][1], learned["y"][1])
    return Model.of(matcher, {side: learned[side][0] for side in "xy"}, dataset, code, hubness)
