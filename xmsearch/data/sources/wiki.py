"""Wiki and Reduced Wiki, on the published features or on others in the same row order."""

from pathlib import Path

import numpy as np

from xmsearch.core.errors import InputError
from xmsearch.core.hashing import digest
from xmsearch.data.catalog import locate
from xmsearch.data.readers.library import Library
from xmsearch.data.sources.blocks import features_of
from xmsearch.data.sources.collection import Collection, RawView, stack, train_then_test
from xmsearch.data.sources.orientation import with_samples
from xmsearch.data.spec import DatasetSpec, FileSpec
from xmsearch.features.preprocessing import is_sparse

CLASSES = ("art", "biology", "geography", "history", "literature", "media", "music", "royalty", "sport", "warfare")
_REDUCED = ("art", "biology", "literature", "sport", "warfare")
_PUBLISHED = "568afffd77892324f12bc40b91663f1a"
"""Of the features and labels, so that another ``raw_features.mat`` is never set beside published scores."""


def read(spec: DatasetSpec, base: Path) -> Collection:
    folder, library = locate(spec.source, spec.path, base).resolve(), Library(base)
    parts = [_labels(library, folder / f"{part}set_txt_img_cat.list") for part in ("train", "test")]
    labels, sizes = np.concatenate(parts), [len(part) for part in parts]
    views, notes = {}, list[str]()
    for view, letter in (("image", "I"), ("text", "T")):
        own = [part.files[view] for part in spec.parts.values() if view in part.files]
        files = own or [FileSpec(file=f"{folder / 'raw_features.mat'}:{letter}_{part}") for part in ("tr", "te")]
        features = _features(library, files, sizes if len(files) == 2 else [len(labels)], notes)
        views[view] = RawView.in_order(features, labels=labels, roles=train_then_test(*sizes))
        if own:
            notes.append(f"The {view} features are from {own[0].file}, not the published ones.")
    matrices = [view.features for view in views.values()]
    published = not any(map(is_sparse, matrices)) and digest(matrices, labels.tolist(), sizes) == _PUBLISHED
    if spec.source == "wiki":
        return Collection(views, features="wiki-sift-lda" if published else "", notes=notes)
    views = {name: view.take(np.flatnonzero(np.isin(labels, _REDUCED))) for name, view in views.items()}
    notes.append("The GCDL paper does not say which samples of each class it kept, so each repeat draws its own.")
    return Collection(views, features="wiki-reduced" if published else "", notes=notes)


def _labels(library: Library, path: Path) -> np.ndarray:
    table, _ = library.open(FileSpec(file=str(path), header=False))
    numbers = table.numbers[:, table.find(3)]
    if not (valid := np.isin(numbers, np.arange(1, len(CLASSES) + 1))).all():
        raise InputError(f"{path}: {table.where(int(valid.argmin()))} has no class from 1 to 10 in its third column")
    return np.array(CLASSES)[numbers.astype(int) - 1]


def _features(library: Library, files: list[FileSpec], sizes: list[int], notes: list[str]) -> np.ndarray:
    blocks = []
    for file, size in zip(files, sizes, strict=True):
        if file.encoder or file.pool:
            raise InputError(f"{file.file}: Wiki's views are numbers, one row a document; use `source: files`")
        if file.id is not None or file.label is not None:
            raise InputError(
                f"{file.file}: Wiki's rows and labels follow its .list files; use `drop:` for other columns"
            )
        table, picked = library.open(file)
        block = features_of(with_samples(table, file, size, "Wiki's .list files"), file, picked, notes=notes)
        blocks.append(block.features)
    if blocks[0].shape[1] != blocks[-1].shape[1]:
        raise InputError(
            f"{files[0].file} has {blocks[0].shape[1]} features but {files[1].file} has {blocks[1].shape[1]}"
        )
    return stack(blocks)
