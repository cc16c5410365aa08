"""Multi30k: English sentences and their German translations, one a line, with the test set of 2016."""

from pathlib import Path

from xmsearch.data.catalog import MULTI30K_PARTS, locate
from xmsearch.data.sources import files
from xmsearch.data.sources.collection import Collection
from xmsearch.data.spec import DatasetSpec


def read(spec: DatasetSpec, base: Path) -> Collection:
    layout: dict[str, object] = {"source": "files"}
    for part, stem in MULTI30K_PARTS.items():
        views = {view: {"file": f"{stem}.{view}.gz", "encoder": spec.encoders(view)} for view in spec.view_names}
        layout[part] = {"views": views}
    return files.read(DatasetSpec.model_validate(layout), locate(spec.source, spec.path, base))
