"""Encoding on every core, beside each library's own batched loop. It needs the `deep` extra."""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.harness import Row, best_time, in_fresh_process
from xmsearch.core.media import Media
from xmsearch.execution.machine import usable_cores
from xmsearch.execution.workers import Workers
from xmsearch.features.encoders import find_encoder
from xmsearch.features.encoding import encode

MODELS = {"image": "facebook/dinov2-small", "text": "sentence-transformers/all-MiniLM-L6-v2"}
WORDS = "a the two man woman dog horse bicycle train riding standing beside on in green old field street kitchen"


def run(n_images: int = 192, n_texts: int = 3072) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for kind, count in (("image", n_images), ("text", n_texts)):
            find_encoder(MODELS[kind], Media(kind, []), Path())  # no download is timed
            ours = in_fresh_process(_ours, kind, count, folder)[0]
            theirs = in_fresh_process(_theirs, kind, count, folder)[0]
            gap = np.abs(np.load(f"{folder}/ours.npy") - np.load(f"{folder}/theirs.npy")).max()
            work = f"{count:,} {kind}s, {MODELS[kind]}, {usable_cores()} cores"
            beside = "Transformers' loop" if kind == "image" else "SentenceTransformer.encode"
            starts = f"starting took {ours['start']:.0f} s with Ray against {theirs['start']:.0f} s"
            rows.append(Row(work, beside, ours["first"], theirs["first"], 1, f"within {gap:.0e}; {starts}"))
            again = f"{ours['tasks_again']} tasks"
            rows.append(Row(f"The same {kind}s, from the cache", beside, ours["again"], theirs["first"], 1, again))
    return rows


def _values(kind: str, count: int, folder: str, seed: int) -> list[Any]:
    """Sentences of a caption's length, or JPEG files of 341 × 256 pixels."""
    rng = np.random.default_rng(seed)
    if kind == "text":
        return [" ".join(rng.choice(WORDS.split(), rng.integers(5, 20))) for _ in range(count)]
    paths = [f"{folder}/{seed}-{number}.jpg" for number in range(count)]
    for path in paths:
        Image.fromarray(rng.integers(0, 256, (16, 21, 3), dtype=np.uint8)).resize((341, 256)).save(path)
    return paths


def _ours(kind: str, count: int, folder: str) -> dict[str, float]:
    os.environ["XMSEARCH_CACHE"] = f"{folder}/cache"
    media, tasks = Media(kind, _values(kind, count, folder, 0)), []
    encoder = find_encoder(MODELS[kind], media, Path())
    warm_up = [(_values(kind, 2, folder, 1),)] * usable_cores()

    def counted(function: Any, arguments: list[tuple], gpus: bool) -> Any:
        tasks.extend(arguments)
        return workers.map(function, arguments, gpus=gpus)

    with Workers(None, None) as workers:
        start = best_time(lambda: list(workers.map(encoder.encode, warm_up, gpus=True)), 1)[0]
        first, features = best_time(lambda: encode(encoder, media, workers.map), 1)
        again = best_time(lambda: encode(find_encoder(MODELS[kind], media, Path()), media, counted), 1)[0]
    np.save(f"{folder}/ours.npy", features)
    return {"start": start, "first": first, "again": again, "tasks_again": len(tasks)}


def _theirs(kind: str, count: int, folder: str) -> dict[str, float]:
    values, warm_up = _values(kind, count, folder, 0), _values(kind, 2, folder, 1)
    loading, loop = best_time(lambda: _library_loop(kind), 1)
    start = loading + best_time(lambda: loop(warm_up), 1)[0]
    first, features = best_time(lambda: loop(values), 1)
    np.save(f"{folder}/theirs.npy", features)
    return {"start": start, "first": first}


def _library_loop(kind: str) -> Any:
    """In batches of 32, with a thread for each core."""
    import torch
    from transformers import AutoImageProcessor, AutoModel

    torch.set_num_threads(usable_cores())
    folder = find_encoder(MODELS[kind], Media(kind, []), Path()).folder()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if kind == "text":
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(str(folder), device=device).encode
    processor = AutoImageProcessor.from_pretrained(folder, backend="pil")
    model = AutoModel.from_pretrained(folder).to(device)

    @torch.inference_mode()
    def loop(paths: list[str]) -> np.ndarray:
        features = []
        for start in range(0, len(paths), 32):
            batch = processor([Image.open(path) for path in paths[start : start + 32]], return_tensors="pt")
            features.append(model(**batch.to(device)).pooler_output)
        return torch.cat(features).cpu().numpy()

    return loop
