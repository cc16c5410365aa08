"""Makes sure that a study writes only into a folder that is its own."""

import os
from contextlib import closing
from pathlib import Path

from xmsearch.core.errors import InputError
from xmsearch.study.file import StudyFile, read_study
from xmsearch.study.ledger import FILE, Ledger, LedgerWriter
from xmsearch.study.record import Manifest
from xmsearch.study.shipped import shipped

_MARK = ".xmsearch"
"""A folder that holds this file is ours, even if its ledger has been removed."""
_FROM_PYTHON = "a dict"
_ADVICE = "Give the study another `name:`, or choose another folder with --out"


def origin_of(study: StudyFile) -> str:
    """The study file's absolute path, or words that stand for one."""
    if study.path is None:
        return _FROM_PYTHON
    return f"the shipped study {study.path.stem}" if study.path in shipped().values() else str(study.path.resolve())


def refuse_foreign(folder: Path) -> None:
    if (folder / FILE).is_file():
        Ledger(folder).close()
    elif folder.is_file() or (any(folder.glob("*")) and not (folder / _MARK).is_file()):
        raise InputError(f"{folder} exists, and xmsearch did not make it. {_ADVICE}")


def claim(folder: Path) -> None:
    refuse_foreign(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARK).touch()


def refuse_other_study(ledger: Ledger, origin: str, manifest: Manifest) -> None:
    """The same file may have been edited. One from elsewhere must have the same data, and be a move or a copy."""
    if ledger.note("manifest") is None:
        return
    before = ledger.manifest()
    # All dicts come from one place, so an edited one is known by a data set's name.
    if _same_place(ledger, origin) and (origin != _FROM_PYTHON or before.datasets.keys() & manifest.datasets.keys()):
        return
    known = {info.digest for info in before.datasets.values()}
    same_data = any(info.digest in known for info in manifest.datasets.values())
    if not same_data or _lives_on(ledger, before, manifest.text):
        whose = ledger.note("origin") or "an earlier xmsearch"
        raise InputError(
            f"{ledger.folder} holds another study of this name, from {whose}. {_ADVICE}; "
            "--replace, or replace=True, gives the folder to this study"
        )


def note_origin(ledger: LedgerWriter, origin: str) -> None:
    """The relative path survives a move or a copy of the file and the results together."""
    ledger.set_note("origin", origin)
    ledger.set_note("relative_origin", _relative(ledger.folder, origin))


def check_recorded(folder: Path, study: StudyFile) -> None:
    """Refuse to show another study's results as this file's."""
    with closing(Ledger(folder)) as ledger:
        if not _same_place(ledger, origin_of(study)) and _lives_on(ledger, ledger.manifest(), study.text):
            raise InputError(f"{study.path} has not run here: {folder} holds the study from {ledger.note('origin')}")


def recorded_origin(folder: Path) -> str | None:
    """The file, or the shipped study, that was last run in the folder, if it can still be found."""
    with closing(Ledger(folder)) as ledger:
        origin, relative = ledger.note("origin") or "", ledger.note("relative_origin") or ""
    files = [str(path) for path in (folder.resolve() / relative, Path(origin)) if path.is_file()]
    return next(iter(files), origin.rpartition(" ")[2] if origin.startswith("the shipped") else None)


def _same_place(ledger: Ledger, origin: str) -> bool:
    return origin == ledger.note("origin") or _relative(ledger.folder, origin) == ledger.note("relative_origin")


def _relative(folder: Path, origin: str) -> str:
    folder = folder.resolve()
    return os.path.relpath(origin, folder) if Path(origin).anchor == folder.anchor else origin


def _lives_on(ledger: Ledger, before: Manifest, text: str) -> bool:
    """Whether the study that wrote the ledger is still where it was, and is not this text."""
    origin = recorded_origin(ledger.folder)
    try:
        study = read_study(origin) if origin else None
    except InputError:
        return True
    return study is not None and study.spec.name == before.name and text not in (study.text, before.text)
