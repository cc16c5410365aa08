"""What the ledger keeps of a data set, so that a report can name each query: everything but the features."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from xmsearch.core.dataset import SIDES, Dataset, Rows, Split, View
from xmsearch.core.media import Media
from xmsearch.study.ledger import Ledger, LedgerWriter

if TYPE_CHECKING:
    from xmsearch.study.partition import Partition

_ROW_ARRAYS = ("items", "labels", "groups", "ids", "copies", "places")
_ROLES = ("train", "test", "gallery", "validation")
_THUMBNAIL = 96
"""An image that has no file of its own is kept at about this many pixels a side."""


@dataclass(frozen=True)
class Layout:
    dataset: Dataset
    """Its views have texts and images, but no numeric features."""
    splits: dict[str, Split]


def keep_layouts(ledger: LedgerWriter, partitions: Sequence["Partition"]) -> None:
    for partition in partitions:
        ledger.set_files(f"layout {partition.dataset.name}", _pack(partition.dataset, partition.splits))


def read_layout(ledger: Ledger, dataset: str) -> Layout | None:
    """None for a ledger of format 1."""
    files = ledger.files(f"layout {dataset}")
    if not files:
        return None
    about = json.loads(files["layout.json"])
    with np.load(io.BytesIO(files["layout.npz"])) as packed:
        arrays = dict(packed)
    views = {side: _view(side, about["views"][side], arrays) for side in SIDES}
    described: dict[str, Any] = {
        name: tuple(value) if isinstance(value, list) else value for name, value in about["dataset"].items()
    }
    splits = {name: _split(name, place, arrays) for place, name in enumerate(about["splits"])}
    return Layout(Dataset(x=views["x"], y=views["y"], **described), splits)


def _pack(dataset: Dataset, splits: dict[str, Split]) -> dict[str, bytes]:
    arrays: dict[str, Any] = {}
    for place, split in enumerate(splits.values()):
        for role in _ROLES:
            if rows := getattr(split, role):
                arrays |= {f"{place}.{role}.{side}": _narrow(rows.of(side)) for side in SIDES}
    names = [field.name for field in fields(dataset) if field.name not in ("x", "y", "fixed_split")]
    about = {
        "dataset": {name: getattr(dataset, name) for name in names},
        "views": {side: _describe(side, dataset.view(side), arrays) for side in SIDES},
        "splits": list(splits),
    }
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    return {"layout.json": json.dumps(about).encode(), "layout.npz": packed.getvalue()}


def _narrow(numbers: np.ndarray) -> np.ndarray:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def _describe(side: str, view: View, arrays: dict[str, Any]) -> dict[str, Any]:
    """The view as JSON. Its arrays are added to ``arrays``."""
    for name in _ROW_ARRAYS:
        if (values := getattr(view, name)) is not None:
            arrays[f"{side}.{name}"] = values.astype(str) if values.dtype == object else values
    about: dict[str, Any] = {"name": view.name, "encoders": view.encoders}
    if isinstance(media := view.features, Media):
        about["kind"] = media.kind
        about["values"] = [value if isinstance(value, str) else None for value in media.values]
        about["bounds"] = None if media.bounds is None else media.bounds.tolist()
        for place, value in enumerate(media.values):
            if not isinstance(value, str):
                stride = -(-max(value.shape[:2]) // _THUMBNAIL)
                arrays[f"{side}.image.{place}"] = value[::stride, ::stride]
    return about


def _view(side: str, about: dict[str, Any], arrays: dict[str, np.ndarray]) -> View:
    of_rows: dict[str, Any] = {name: arrays.get(f"{side}.{name}") for name in _ROW_ARRAYS}
    features: Any = np.empty((len(of_rows["items"]), 0))
    if "kind" in about:
        values = [arrays.get(f"{side}.image.{place}", value) for place, value in enumerate(about["values"])]
        features = Media(about["kind"], values, None if about["bounds"] is None else np.array(about["bounds"]))
    return View(about["name"], features, encoders=tuple(about["encoders"]), **of_rows)


def _split(name: str, place: int, arrays: dict[str, np.ndarray]) -> Split:
    roles = [role for role in _ROLES if f"{place}.{role}.x" in arrays]
    return Split(name, **{role: Rows(*(arrays[f"{place}.{role}.{s}"].astype(int) for s in SIDES)) for role in roles})
