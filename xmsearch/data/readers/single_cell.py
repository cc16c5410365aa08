"""The HDF5 layouts of single-cell data: AnnData's ``.h5ad`` and 10x Genomics' count matrices.

Each part is a table whose first column names the cells.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.data.readers.table import Table, checked_sparse, named_rows, text_table


def is_sparse_group(node: Any) -> bool:
    if not (hasattr(node, "keys") and {"data", "indices", "indptr"} <= set(node)):
        return False
    return "shape" in node or "shape" in node.attrs


def sparse_matrix(group: Any) -> Any:
    """The matrix as it is stored. 10x compresses columns and does not say so."""
    from scipy.sparse import csc_array, csr_array

    shape = tuple(int(size) for size in (group["shape"][()] if "shape" in group else group.attrs["shape"]))
    by_rows = group.attrs.get("encoding-type") == "csr_matrix" or len(group["indptr"]) != shape[1] + 1
    parts = group["data"][()], group["indices"][()], group["indptr"][()]
    return checked_sparse(group.file.filename, (csr_array if by_rows else csc_array)(parts, shape=shape))


def _values(node: Any) -> np.ndarray:
    """A vector of numbers or of text. A missing value is NaN or ""."""
    import h5py

    if isinstance(node, h5py.Group) and "codes" in node:
        return _decoded(node["codes"], node["categories"])
    if isinstance(node, h5py.Group):
        values = _values(node["values"])
        return np.where(node["mask"][()], "" if values.dtype == object else np.nan, values)
    if "categories" in node.attrs:  # before AnnData 0.8
        return _decoded(node, node.file[node.attrs["categories"]])
    return node.asstr("utf-8")[()] if h5py.check_string_dtype(node.dtype) else node[()]


def _decoded(codes: Any, categories: Any) -> np.ndarray:
    names = [str(name) for name in _values(categories).tolist()]
    return np.array([*names, ""], dtype=object)[codes[()]]  # the code of a missing value is -1


def is_anndata(file: Any) -> bool:
    return "obs" in file and "_index" in file["obs"].attrs


def anndata_parts(file: Any) -> list[str]:
    return [name for name in ("X", "obs", "obsm", "layers") if name in file and len(file[name])]


def _index(frame: Any) -> list[str] | None:
    if frame is None:
        return None
    return [str(name) for name in _values(frame[frame.attrs["_index"]]).tolist()]


def read_anndata(path: Path, part: str) -> Table | dict[str, Table]:
    import h5py

    with h5py.File(path, "r") as file:
        cells, features = _index(file["obs"]) or [], _index(file.get("var"))
        if part == "X":
            return _matrix(file["X"], cells, features)
        if part == "obs":
            skipped = (file["obs"].attrs["_index"], "__categories")
            return {name: _annotation(node, cells, name) for name, node in file["obs"].items() if name not in skipped}
        names = features if part == "layers" else None
        return {name: _matrix(node, cells, names) for name, node in file[part].items()}


def _matrix(node: Any, cells: list[str], names: list[str] | None) -> Table:
    if node.attrs.get("encoding-type") == "dataframe":
        names = list(node.attrs["column-order"])
        numbers = np.column_stack([_values(node[name]) for name in names])
    else:
        numbers = sparse_matrix(node) if is_sparse_group(node) else node[()].reshape(len(cells), -1)
    return replace(named_rows("", numbers, cells, names), upright=True)


def _annotation(node: Any, cells: list[str], name: str) -> Table:
    values = _values(node)
    if values.dtype == object:
        return replace(text_table("", [cells, values], ["", name]), upright=True)
    return replace(named_rows("", values.reshape(-1, 1), cells, [name]), upright=True)


def is_10x(node: Any) -> bool:
    return is_sparse_group(node) and "barcodes" in node


def _feature_types(group: Any) -> np.ndarray:
    """The type of each feature, such as ``Gene_Expression``. Older files have none."""
    if "features/feature_type" not in group:
        return np.empty(0, dtype=str)
    return np.array([name.replace(" ", "_") for name in _values(group["features/feature_type"])])


def parts_of_10x(file: Any) -> list[str]:
    """The whole matrix and, where it mixes several types of feature, each of those."""
    types = list(dict.fromkeys(_feature_types(file["matrix"]).tolist()))
    return ["matrix", *types] if len(types) > 1 else ["matrix"]


def read_10x(path: Path, part: str) -> Table:
    import h5py

    with h5py.File(path, "r") as file:
        group = file["matrix"]
        return from_10x(group, None if part == "matrix" else np.flatnonzero(_feature_types(group) == part))


def from_10x(group: Any, features: np.ndarray | None = None) -> Table:
    counts = sparse_matrix(group)
    names = next((_values(group[key]) for key in ("features/name", "gene_names") if key in group), None)
    if features is not None:
        counts, names = counts[features], None if names is None else names[features]
    table = named_rows(
        "", counts.T.tocsr(), _values(group["barcodes"]).tolist(), None if names is None else list(names)
    )
    return replace(table, upright=True, turned=True)
