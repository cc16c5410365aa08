"""One file of samples for a trained model, with no study file to say how to read it."""

from pathlib import Path

import numpy as np

from xmsearch.data.readers.library import Library
from xmsearch.data.readers.table import Table
from xmsearch.data.sources.columns import features_of, index_columns, row_ids, stray_labels
from xmsearch.data.sources.orientation import can_turn
from xmsearch.data.spec import FileSpec
from xmsearch.errors import InputError


def read_single(reference: str, base: Path, n_features: int | None) -> tuple[np.ndarray, list[str] | None]:
    spec = FileSpec(file=reference)
    table, picked = Library(base, n_pixels=n_features).open(spec)
    if picked or table.images:
        block = features_of(table, spec, picked, notes=[])
        features, ids = block.features, block.ids
    else:
        table, columns, ids = _layout(table, n_features)
        features = features_of(
            table, FileSpec(file=reference, columns=[at + 1 for at in columns]), "", notes=[]
        ).features
    if n_features not in (None, features.shape[1]):
        raise InputError(f"{reference} has {features.shape[1]} features, but the model takes {n_features}")
    return features, None if ids is None else ids.tolist()


def _layout(table: Table, n_features: int | None) -> tuple[Table, list[int], np.ndarray | None]:
    """The table with samples in rows, its feature columns and its ids. A model has no use for a label column."""
    if table.width == n_features and not table.text and table.names is None:
        if table.matlab and len(table) == n_features > 1 and not table.upright:
            raise InputError(
                f"{table.origin} is square, so samples could be rows or columns; save them as rows in .npy"
            )
        return table, list(range(table.width)), None
    index = index_columns(table)
    columns = [column for column in range(table.width) if column not in index]
    extra = set(stray_labels(table, columns))
    if n_features is not None and len(columns) > n_features:
        extra |= table.text.keys()
    columns = [column for column in columns if column not in extra or len(columns) == n_features]
    if len(columns) != n_features and len(table) == n_features and can_turn(table):
        turned = table.transposed()
        return turned, list(range(turned.width - n_features, turned.width)), turned.text.get(0)
    if not columns:
        raise InputError(f"{table.origin} has no feature columns")
    return table, columns, row_ids(table, index)
