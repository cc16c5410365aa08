"""Encoding the texts and images of a study: what the cache lacks is computed in chunks, wherever there are workers."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.core.dataset import Dataset, View
from xmsearch.core.errors import InputError
from xmsearch.core.media import Media
from xmsearch.features.cache import FeatureCache
from xmsearch.features.content import content_keys
from xmsearch.features.encoders import Encoder, WeightsMissing, find_encoder
from xmsearch.features.pictures import ImageFile

Run = Callable[..., Iterable[tuple[int, Any]]]
"""``run(function, argument_tuples, gpus=bool)`` yields each call's place and result, as the calls end."""
OnProgress = Callable[[str, int, int], None]
"""Gets a label, how many values are done, and how many there are."""

WAVE_BYTES = 2**29
"""Image files are read and sent to the workers about this much at a time."""


def run_here(function: Callable[..., Any], arguments: Sequence[tuple], gpus: bool = False) -> Iterator[tuple[int, Any]]:
    """The ``Run`` that needs no workers."""
    return enumerate(function(*each) for each in arguments)


def encode_datasets(
    datasets: Sequence[Dataset], base: Path, run: Run = run_here, on_progress: OnProgress | None = None
) -> list[Dataset]:
    """The data sets with every view of texts or images encoded by each of its encoders.

    Views that were shared stay shared. Every encoder is found before any starts, so a wrong name costs no work.
    """
    views = list(dict.fromkeys(view for dataset in datasets for view in (dataset.x, dataset.y)))
    encoders = {view: _missing_encoders(view, base) for view in views}
    done = {view: _encoded(view, encoders[view], run, on_progress) for view in views}
    return [replace(dataset, x=done[dataset.x], y=done[dataset.y]) for dataset in datasets]


def _missing_encoders(view: View, base: Path) -> list[Encoder]:
    if not isinstance(view.features, Media):
        return []
    try:
        names = [name for name in view.encoders if name not in view.encoded]
        return [view.resolved.get(name) or find_encoder(name, view.features, base) for name in names]
    except InputError as error:
        raise InputError(f"view {view.name!r}: {error}") from None


def _encoded(view: View, encoders: list[Encoder], run: Run, on_progress: OnProgress | None) -> View:
    for encoder in encoders:
        assert isinstance(view.features, Media)
        view = replace(
            view,
            encoded=view.encoded | {encoder.name: encode(encoder, view.features, run, on_progress)},
            revisions=view.revisions | {encoder.name: encoder.revision},
            resolved=view.resolved | {encoder.name: encoder},
        )
    return view


def encode(encoder: Encoder, media: Media, run: Run = run_here, on_progress: OnProgress | None = None) -> Any:
    """A row of features for each row of ``media``, through the cache."""
    if encoder.in_driver:
        return pool(encoder.encode(media.values), media)
    keys = content_keys(media)
    values = dict(zip(keys, media.values, strict=True))
    cache = FeatureCache(encoder.kind, encoder.revision, encoder.recipe)
    rows = cache.get(list(values))
    missing = [key for key in values if key not in rows]
    if encoder.kind == "text":
        missing.sort(key=lambda key: len(values[key]))  # texts of like length need little padding
    chunks = [missing[start : start + encoder.chunk] for start in range(0, len(missing), encoder.chunk)]

    def report() -> None:
        if on_progress and missing:
            on_progress(f"{encoder.name} ({encoder.kind}s)", len(rows), len(values))

    report()
    for place, features in _compute(encoder, [[values[key] for key in chunk] for chunk in chunks], run):
        if not np.isfinite(features).all():
            raise InputError(f"encoder {encoder.name} gave NaN or infinite values")
        cache.put(chunks[place], features)
        rows.update(cache.get(chunks[place]))
        report()
    widths = sorted({len(row) for row in rows.values()})
    if len(widths) > 1:
        raise InputError(f"{encoder.name} gave rows of {widths[0]} and of {widths[-1]} features; they must be alike")
    return pool(np.stack([rows[key] for key in keys]), media)


def pool(rows: Any, media: Media) -> Any:
    """From a row for each value to a row for each of the media's rows."""
    if media.bounds is None:
        return rows
    from scipy.sparse import csr_array

    sizes = np.diff(media.bounds)
    if isinstance(rows, np.ndarray):
        return np.add.reduceat(rows, media.bounds[:-1]) / sizes[:, None].astype(rows.dtype)
    # A product with a matrix of means would take memory for every column, and hashed terms have billions.
    shares = np.repeat(np.repeat(1 / sizes, sizes), np.diff(rows.indptr))
    pooled = csr_array(
        (rows.data * shares, rows.indices.copy(), rows.indptr[media.bounds]), shape=(len(sizes), rows.shape[1])
    )
    pooled.sum_duplicates()
    return pooled


def _compute(encoder: Encoder, chunks: list[list[Any]], run: Run) -> Iterator[tuple[int, np.ndarray]]:
    """Each chunk's place and features. Workers get the images themselves, since they may not see our files."""
    first, wave, size = 0, [], 0
    for last, chunk in enumerate(chunks):
        if encoder.kind == "image":
            chunk = [ImageFile.read(value) if isinstance(value, str) else value for value in chunk]
            size += sum(image.nbytes for image in chunk)
        wave.append((encoder, chunk))
        if size < WAVE_BYTES and last < len(chunks) - 1:
            continue
        for place, features in run(_encode_chunk, wave, gpus=encoder.uses_gpu):
            yield first + place, encoder.encode(wave[place][1]) if features is None else features
        first, wave, size = last + 1, [], 0


def _encode_chunk(encoder: Encoder, values: list[Any]) -> np.ndarray | None:
    """Runs on a worker. Where the encoder's weights are out of its reach, the chunk is left to the driver."""
    try:
        return encoder.encode(values)
    except WeightsMissing:
        return None
