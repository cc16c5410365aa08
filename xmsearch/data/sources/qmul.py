"""QMUL's shoes and chairs: free-hand sketches, and the edge maps of the photos that they were drawn from."""

from pathlib import Path

from xmsearch.data.catalog import SOURCES, locate
from xmsearch.data.sources import files
from xmsearch.data.sources.collection import Collection
from xmsearch.data.spec import DatasetSpec

_IN_FILE_NAMES = {"photo": "edge", "sketch": "sketch"}


def read(spec: DatasetSpec, base: Path) -> Collection:
    subset = spec.subset or SOURCES[spec.source].subsets[0]
    layout: dict[str, object] = {"source": "files"}
    for part in ("train", "test"):
        views = {
            view: {"file": f"{subset}_{word}_db_{part}.mat:data", "samples": "rows", "encoder": spec.encoders(view)}
            for view, word in _IN_FILE_NAMES.items()
        }
        layout[part] = {"views": views}
    return files.read(DatasetSpec.model_validate(layout), locate(spec.source, spec.path, base))
