"""MATLAB files, v4 to v7.3, and plain HDF5, as Python values.

A struct is a dict. A cell array, or an array of structs, is a NumPy object array of MATLAB's shape. Text is an array of
strings. Nothing is squeezed or transposed, so both formats give a matrix as MATLAB shows it.
"""

import io
import struct
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from xmsearch.data.readers import single_cell

Variables = dict[str, Callable[[], Any]]
"""Each is read when called, since the others may be large."""


@dataclass(frozen=True)
class Unreadable:
    what: str


_OBJECT = Unreadable("a MATLAB object; convert it with table2array, cellstr or double, and save again")
_VARIABLE_TAGS = (14, 15)
"""A matrix, and a compressed one."""


def read_mat(path: Path) -> Variables:
    from scipy.io import loadmat
    from scipy.io.matlab import matfile_version

    with path.open("rb") as stream:
        if matfile_version(stream)[0] == 2:
            return read_hdf5(path)
        stray = stray_bytes(path)
        with warnings.catch_warnings(action="ignore"):
            contents = loadmat(io.BytesIO(path.read_bytes()[:-stray]) if stray else stream)
    return {name: partial(_from_v5, value) for name, value in contents.items() if not name.startswith("__")}


def stray_bytes(path: Path) -> int:
    """How many bytes follow the last variable of a version 5 file. MATLAB passes over them, and SciPy does not."""
    with path.open("rb") as stream:
        order = {b"\0\1IM": "<", b"\1\0MI": ">"}.get(stream.read(128)[124:])
        if order is None:
            return 0
        while tag := stream.read(8):
            kind, length = struct.unpack(f"{order}II", tag.ljust(8, b"\0"))
            if kind not in _VARIABLE_TAGS:
                start = stream.tell() - len(tag)
                return path.stat().st_size - start if start > 128 else 0
            stream.seek(length, io.SEEK_CUR)
    return 0


def _objects(shape: tuple[int, ...], values: list[Any]) -> np.ndarray:
    return np.fromiter(values, dtype=object, count=len(values)).reshape(shape)


def _from_v5(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if type(value) is not np.ndarray:
        return _OBJECT
    if value.dtype.names:
        structs = [{name: _from_v5(item[name]) for name in value.dtype.names} for item in value.flat]
        return structs[0] if len(structs) == 1 else _objects(value.shape, structs)
    return _objects(value.shape, [_from_v5(item) for item in value.flat]) if value.dtype == object else value


def read_hdf5(path: Path) -> Variables:
    import h5py

    def read(name: str) -> Any:
        with h5py.File(path, "r") as file:
            return _from_hdf5(file[name])

    with h5py.File(path, "r") as file:
        if single_cell.is_anndata(file):
            return {name: partial(single_cell.read_anndata, path, name) for name in single_cell.anndata_parts(file)}
        if single_cell.is_10x(file.get("matrix")):
            return {name: partial(single_cell.read_10x, path, name) for name in single_cell.parts_of_10x(file)}
        return {name: partial(read, name) for name in file if not name.startswith("#")}


def _from_hdf5(node: Any) -> Any:
    import h5py

    kind = np.array(node.attrs.get("MATLAB_class", "")).astype(str).item()
    if "MATLAB_object_decode" in node.attrs:
        return _OBJECT
    if single_cell.is_sparse_group(node):
        return single_cell.from_10x(node) if single_cell.is_10x(node) else single_cell.sparse_matrix(node)
    if isinstance(node, h5py.Group):
        return _sparse(node) if "MATLAB_sparse" in node.attrs else _struct(node)
    if node.attrs.get("MATLAB_empty"):
        return np.empty((0, 0))
    if h5py.check_ref_dtype(node.dtype):
        references = node[()].T
        return _objects(references.shape, [_from_hdf5(node.file[reference]) for reference in references.flat])
    if h5py.check_string_dtype(node.dtype):
        return np.array(node.asstr("utf-8")[()], dtype=str)
    # MATLAB writes in column order, so HDF5 sees its axes reversed.
    values = np.asarray(node[()]).T if kind else np.asarray(node[()])
    if kind == "char":
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in np.atleast_2d(values)])
    return values.astype(bool) if kind == "logical" else values


def _struct(group: Any) -> Any:
    fields = {name: _from_hdf5(node) for name, node in group.items()}
    # An array of structs keeps each field as bare references; a cell in a single struct has a class.
    bare = ["MATLAB_class" not in group[name].attrs and getattr(fields[name], "dtype", "") == "O" for name in fields]
    if not (bare and all(bare)):
        return fields
    structs = [dict(zip(fields, row, strict=True)) for row in zip(*(f.flat for f in fields.values()), strict=True)]
    return _objects(next(iter(fields.values())).shape, structs)


def _sparse(group: Any) -> Any:
    from scipy.sparse import csc_array

    shape = int(group.attrs["MATLAB_sparse"]), len(group["jc"]) - 1
    if "data" not in group:
        return csc_array(shape)
    return csc_array((group["data"][()], group["ir"][()], group["jc"][()]), shape=shape)
