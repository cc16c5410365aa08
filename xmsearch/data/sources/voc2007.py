"""Pascal VOC2007 from Hwang and Grauman's features: the images that show a single class of object."""

from pathlib import Path

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.data.catalog import locate
from xmsearch.data.readers.arrays import descend, split_selector
from xmsearch.data.readers.library import Library
from xmsearch.data.sources.collection import Collection, RawView, train_then_test
from xmsearch.data.spec import DatasetSpec

_WORDS = 399
_PUBLISHED = (2808, 2841)


def read(spec: DatasetSpec, base: Path) -> Collection:
    library = Library(locate(spec.source, spec.path, base))
    train, test = _part(library, "train.mat", "D1"), _part(library, "test.mat", "D2")
    if train[0].shape[1] != test[0].shape[1]:
        raise InputError(f"train.mat has {train[0].shape[1]} GIST features but test.mat has {test[0].shape[1]}")
    gist, tags, labels = (np.concatenate(pair) for pair in zip(train, test, strict=True))
    sizes = len(train[0]), len(test[0])
    roles = train_then_test(*sizes)
    views = {
        name: RawView.in_order(rows, labels=labels, roles=roles) for name, rows in (("image", gist), ("text", tags))
    }
    if sizes == _PUBLISHED:
        return Collection(views, features="voc2007")
    return Collection(views, notes=[f"{sizes[0]} + {sizes[1]} single-label pairs, where the paper has 2808 + 2841."])


def _part(library: Library, file: str, variable: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    path, _ = library.resolve(file)
    names = library.variables(path)
    variable, _ = split_selector(file, "" if len(names) == 1 else variable, names)
    origin = f"{file}:{variable}"
    images = library.value(path, variable, origin)
    gist, tags, objects = (
        [np.ravel(value) for value in np.ravel(descend(origin, images, f".{field}"))]
        for field in ("gist", "taglist", "objectcount")
    )
    single = [index for index, counts in enumerate(objects) if np.count_nonzero(counts) == 1]
    if not single:
        raise InputError(f"{origin}: no image has exactly one non-zero objectcount")
    for index in single:
        if gist[index].size != gist[single[0]].size or not np.isfinite(gist[index]).all():
            raise InputError(f"{origin}({index + 1}).gist is not {gist[single[0]].size} finite numbers")
        if not np.isin(tags[index], np.arange(1, _WORDS + 1)).all():
            raise InputError(f"{origin}({index + 1}).taglist has word ids outside 1 to {_WORDS}")
    return (
        np.array([gist[index] for index in single], dtype=float),
        np.array([np.bincount(tags[index].astype(int) - 1, minlength=_WORDS) for index in single], dtype=float),
        np.array([str(objects[index].argmax() + 1) for index in single]),
    )
