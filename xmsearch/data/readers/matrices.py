"""Files of plain arrays: NumPy, safetensors and Matrix Market."""

import io
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np

from xmsearch.data.readers.formats import open_bytes
from xmsearch.data.readers.matlab import Unreadable, Variables
from xmsearch.data.readers.text import decoded

_PICKLED = Unreadable("an array of Python objects, which only pickle can load; save numbers or .astype(str)")


def _array(stream: IO[bytes]) -> Any:
    try:
        return np.lib.format.read_array(stream, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" in str(error):
            return _PICKLED
        raise


def read_npy(path: Path) -> Variables:
    with open_bytes(path) as stream:
        array = _array(stream)
    return {"": lambda: array}


def read_npz(path: Path) -> Variables:
    def member(name: str) -> Any:
        with ZipFile(path) as archive, archive.open(name) as stream:
            return _array(stream)

    with ZipFile(path) as archive:
        names = archive.namelist()
    if {"format.npy", "shape.npy", "data.npy"} <= set(names):
        from scipy.sparse import load_npz

        return {"": partial(load_npz, path)}
    return {name.removesuffix(".npy"): partial(member, name) for name in names}


def read_safetensors(path: Path) -> Variables:
    from safetensors import deserialize, safe_open

    def tensor(name: str) -> np.ndarray:
        with safe_open(path, framework="np") as file:
            if file.get_slice(name).get_dtype() != "BF16":
                return file.get_tensor(name)
        # NumPy has no bfloat16, which is the upper half of a float32.
        stored = dict(deserialize(path.read_bytes()))[name]
        halves = np.frombuffer(stored["data"], dtype="<u2").reshape(stored["shape"])
        return (halves.astype(np.uint32) << 16).view(np.float32)

    with safe_open(path, framework="np") as file:
        names = file.keys()
    return {name: partial(tensor, name) for name in names}


def read_market(path: Path) -> Variables:
    from scipy.io import mmread

    matrix = mmread(io.StringIO(decoded(str(path), path, None).strip() + "\n"))
    return {"": lambda: matrix}
