"""Pascal Sentence: a folder of photos, a table of their captions and a table of their classes."""

from dataclasses import replace
from pathlib import Path

from xmsearch.data.catalog import locate
from xmsearch.data.sources import files
from xmsearch.data.sources.collection import Collection
from xmsearch.data.spec import DatasetSpec


def read(spec: DatasetSpec, base: Path) -> Collection:
    layout = {
        "source": "files",
        "id": "name",
        "views": {
            "image": {"file": "images", "encoder": spec.encoders("image")},
            "text": {"file": "captions.csv", "text": "caption", "encoder": spec.encoders("text"), "pool": spec.pool},
        },
        "labels": "items.csv:label",
    }
    collection = files.read(DatasetSpec.model_validate(layout), locate(spec.source, spec.path, base))
    note = "The papers' splits of Pascal Sentence are not public, so each repeat draws its own."
    return replace(collection, notes=[*collection.notes, note])
