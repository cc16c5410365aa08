"""A checked study with its loaded data and its methods' code, as one zip file of text and arrays."""

import json
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError
from xmsearch.core.hashing import digest
from xmsearch.models.deserialise import Reader
from xmsearch.models.serialise import Writer
from xmsearch.study.file import StudyFile, read_study
from xmsearch.study.plan import Plan, make_plan

_INDEX = "bundle.json"


def pack(study: StudyFile, plan: Plan, file: Path, *, limit: int) -> None:
    """The same study gives the same bytes, which Ray does not upload twice."""
    datasets: dict[str, list[Dataset]] = {}
    for partition in dict.fromkeys(cell.partition for cell in plan.cells):
        datasets.setdefault(partition.source, []).append(partition.dataset)
    codes = {cell.method.name: cell.method.code for cell in plan.cells}
    writer = Writer()
    content, arrays = writer.write({"datasets": datasets, "codes": codes}, "the study"), writer.arrays
    names = [f"{digest(array)}.npy" for array in arrays]  # a view that several pairs share is stored once
    index = {"study": f"study/{study.path.name}", "arrays": names, "content": content}
    with file.open("wb") as raw, zipfile.ZipFile(raw, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in ((_INDEX, json.dumps(index)), (f"study/{study.path.name}", study.text)):
            with archive.open(name, "w") as member:
                member.write(text.encode())
        for name, array in dict(zip(names, arrays, strict=True)).items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(_Capped(member, file, limit), array, allow_pickle=False)
    _check_size(file, limit)


class _Capped:
    """Stops the packing as soon as it passes the limit, however much data is left."""

    def __init__(self, member: IO[bytes], file: Path, limit: int) -> None:
        self._member, self._file, self._limit = member, file, limit

    def write(self, content: bytes) -> None:
        self._member.write(content)
        _check_size(self._file, self._limit)


def _check_size(file: Path, limit: int) -> None:
    if file.stat().st_size >= limit:
        raise InputError(
            f"the study's data is over Ray's upload limit of {limit / 2**20:g} MB, even compressed. "
            "Copy the study and its data to the head, and there use `xmsearch run STUDY --address HEAD:6379`"
        )


def unpack(folder: Path) -> Plan:
    """The plan, from the folder that holds the zip file's contents. This runs the custom methods' code."""
    index = json.loads((folder / _INDEX).read_bytes())
    arrays = {name: np.load(folder / name, allow_pickle=False) for name in set(index["arrays"])}
    content = Reader([arrays[name] for name in index["arrays"]], [], trusted=True).read(index["content"])
    return make_plan(read_study(folder / index["study"]), **content)
