"""The CUHK student photo–sketch pairs, as cropped intensities."""

import re
from pathlib import Path

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.catalog import locate
from xmsearch.data.readers.folders import image_files
from xmsearch.data.readers.images import CUHK_CROP, pixels
from xmsearch.data.sources.collection import Collection, RawView, train_then_test
from xmsearch.data.spec import DatasetSpec

_PUBLISHED = (88, 100)


def read(spec: DatasetSpec, base: Path) -> Collection:
    folder = locate(spec.source, spec.path, base)
    train, test = _pairs(folder, "Training"), _pairs(folder, "Testing")
    roles = train_then_test(len(train), len(test))
    views = {
        name: RawView.in_order(pixels(list(paths), int(np.prod(CUHK_CROP))), roles=roles)
        for name, paths in zip(("photo", "sketch"), zip(*train, *test, strict=True), strict=True)
    }
    notes = ["Images are cropped to 155 × 200 at the centre; the GCDL paper does not say where it cropped."]
    return Collection(views, features="cuhk" if (len(train), len(test)) == _PUBLISHED else "", notes=notes)


def _subject(path: Path) -> str:
    """Sketch ``F2-005-01-sz1`` shows the subject of photo ``f-005-01``, but ``f1-005-01`` is someone else."""
    return re.sub(r"^([fm])2-", r"\1-", path.stem.lower().removesuffix("-sz1"))


def _pairs(folder: Path, part: str) -> list[tuple[Path, Path]]:
    photos, sketches = (
        {_subject(path): path for path in image_files(folder / f"{part} {kind}")} for kind in ("photo", "sketch")
    )
    for subject in sorted(photos.keys() ^ sketches.keys()):
        raise InputError(f"{(photos | sketches)[subject]} has no {'sketch' if subject in photos else 'photo'}")
    return [(photos[subject], sketches[subject]) for subject in sorted(photos)]
