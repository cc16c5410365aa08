"""A checked study with its data and its users' code, as one zip file of text, arrays and images."""

import json
import re
import shutil
import zipfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from xmsearch.core.dataset import Dataset, View
from xmsearch.core.errors import InputError
from xmsearch.core.hashing import digest
from xmsearch.core.media import Media
from xmsearch.execution.workers import Workers
from xmsearch.features.encoders import find_encoder
from xmsearch.models.deserialise import Reader
from xmsearch.models.serialise import Writer
from xmsearch.study.file import StudyFile, read_study
from xmsearch.study.folder import origin_of
from xmsearch.study.ledger import LedgerWriter
from xmsearch.study.method import Method
from xmsearch.study.metrics import find_metrics
from xmsearch.study.plan import Plan, check_combinations, load_datasets, load_methods, make_plan
from xmsearch.study.record import Progress
from xmsearch.usercode import watching
from xmsearch.usercode.code import MethodCode
from xmsearch.usercode.functions import UserFunction

_FOLDER = "xmsearch-bundle"  # beside it go the files that a user's encoder reads
_INDEX = f"{_FOLDER}/bundle.json"
_IMAGES = f"{_FOLDER}/images"  # each under its whole path, which a pull restores

Datasets = dict[str, list[Dataset]]


@dataclass(frozen=True)
class Bundle:
    """All that a machine without the study's files needs. Texts and images are not encoded yet."""

    study: StudyFile
    origin: str
    datasets: Datasets
    codes: dict[str, MethodCode]
    functions: dict[str, UserFunction]

    def plan(self, workers: Workers | None = None, on_progress: Callable[[Progress], None] = lambda _: None) -> Plan:
        parts: dict[str, Any] = {"datasets": self.datasets, "codes": self.codes, "functions": self.functions}
        return replace(make_plan(self.study, **parts, workers=workers, on_progress=on_progress), origin=self.origin)


def gather(study: StudyFile) -> Bundle:
    """Load the study's parts, and check all that can be checked without encoding."""
    metrics, methods = find_metrics(study, {}), load_methods(study, {})
    datasets = {
        source: of_source
        for source, of_source in load_datasets(study).items()
        if any(method.spec.datasets is None or source in method.spec.datasets for method in methods)
    }
    check_combinations(study, datasets, methods, metrics)
    with study.blaming("datasets"):
        datasets = _with_views(datasets, lambda view: _with_local_encoders(view, study.base))
    codes = {method.name: method.code for method in methods if isinstance(method, Method)}
    bundle = Bundle(study, origin_of(study), datasets, codes, metrics.functions)
    if not any(isinstance(view.features, Media) for view in _views(datasets)):
        bundle.plan()
    return bundle


def _views(datasets: Datasets) -> list[View]:
    return list(dict.fromkeys(view for some in datasets.values() for each in some for view in (each.x, each.y)))


def _with_views(datasets: Datasets, change: Callable[[View], View]) -> Datasets:
    """Views that were shared stay shared."""
    new = {view: change(view) for view in _views(datasets)}
    return {name: [replace(each, x=new[each.x], y=new[each.y]) for each in some] for name, some in datasets.items()}


def _with_local_encoders(view: View, base: Path) -> View:
    """A model on the Hub is left to the head, so this machine needs neither it nor PyTorch."""

    def on_hub(name: str) -> bool:
        return "/" in name and ":" not in name and not (base / Path(name.partition("#")[0]).expanduser()).is_dir()

    if not isinstance(view.features, Media):
        return view
    found = {name: find_encoder(name, view.features, base) for name in view.encoders if not on_hub(name)}
    return replace(view, resolved=found)


def _with_image_paths(view: View, change: Callable[[str], str]) -> View:
    media = view.features
    if not (isinstance(media, Media) and media.kind == "image"):
        return view
    values = [change(value) if isinstance(value, str) else value for value in media.values]
    return replace(view, features=replace(media, values=values))


def pack(bundle: Bundle, file: Path, *, limit: int) -> None:
    """The same study gives the same bytes, which Ray does not upload twice."""
    files: dict[str, Path] = {}
    for encoder in (encoder for view in _views(bundle.datasets) for encoder in view.resolved.values()):
        if function := getattr(encoder, "function", None):
            files |= watching.nearby(encoder.opened, function)

    def inside(path: str) -> str:
        name = f"{_IMAGES}/{Path(path).resolve().as_posix().lstrip('/')}"
        files[name] = Path(path)
        return name

    datasets = _with_views(bundle.datasets, lambda view: _with_image_paths(view, inside))
    writer = Writer()
    content = writer.write({"datasets": datasets, "codes": bundle.codes, "functions": bundle.functions}, "the study")
    arrays = [f"{_FOLDER}/{digest(array)}.npy" for array in writer.arrays]  # equal ones are stored once
    study = f"{_FOLDER}/study/{bundle.study.path.name if bundle.study.path else 'study.yaml'}"
    index = {"study": study, "origin": bundle.origin, "arrays": arrays, "content": content}
    with file.open("wb") as raw, zipfile.ZipFile(raw, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in ((_INDEX, json.dumps(index)), (study, bundle.study.text)):
            with archive.open(name, "w") as member:
                member.write(text.encode())
        for name, array in dict(zip(arrays, writer.arrays, strict=True)).items():
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(_Capped(member, file, limit), array, allow_pickle=False)
        for name, path in files.items():
            with path.open("rb") as source, archive.open(name, "w", force_zip64=True) as member:
                shutil.copyfileobj(source, _Capped(member, file, limit))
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


def unpack(folder: Path) -> Bundle:
    """From the folder that holds the zip file's contents."""
    index = json.loads((folder / _INDEX).read_bytes())
    arrays = {name: np.load(folder / name, allow_pickle=False) for name in set(index["arrays"])}
    content = Reader([arrays[name] for name in index["arrays"]], [], trusted=True).read(index["content"])
    root = folder.absolute()
    datasets = _with_views(content["datasets"], lambda view: _with_image_paths(view, lambda name: str(root / name)))
    return Bundle(
        read_study(folder / index["study"]), index["origin"], datasets, content["codes"], content["functions"]
    )


def restore_image_paths(folder: Path) -> None:
    """Have a ledger from the head name the images where they were packed from, so that a report here can show them."""
    on_head = re.compile(f'"[^"]*/{_IMAGES}/'.encode())
    with closing(LedgerWriter(folder)) as ledger:
        for owner in (f"layout {name}" for name in ledger.manifest().datasets):
            if files := ledger.files(owner):
                ledger.set_files(owner, files | {"layout.json": on_head.sub(b'"/', files["layout.json"])})
        ledger.commit()
