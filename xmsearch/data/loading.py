"""From a study file's entry, or one file, to arrays in memory."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import numpy as np

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError
from xmsearch.data.assembly import assemble
from xmsearch.data.catalog import SOURCES
from xmsearch.data.spec import DatasetSpec


def load(name: str, spec: DatasetSpec, base: Path) -> list[Dataset]:
    """One data set for each pair of views and each training size. Relative paths start at ``base``."""
    module = "files" if SOURCES[spec.source].own_files else spec.source.removesuffix("-reduced").replace("-", "_")
    try:
        return assemble(name, import_module(f"xmsearch.data.sources.{module}").read(spec, base), spec)
    except InputError as error:
        raise InputError(f"dataset {name!r}: {error}") from None


def read_matrix(
    reference: str, base: Path, n_features: int | None = None, names: Sequence[str] = ()
) -> tuple[np.ndarray, list[str] | None]:
    """Samples × features from ``file`` or ``file:variable``, with the rows' ids or file names if it has any.

    ``n_features``, the width that a model was trained on, settles the orientation and the size of images. A table with
    headings gives the columns in ``names``, in that order.
    """
    from xmsearch.data.sources.single import read_single

    return read_single(reference, base, n_features, names)
