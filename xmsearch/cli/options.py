"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from xmsearch import DEFAULT_OUT
from xmsearch.core.errors import InputError, unknown

OUT = Path(DEFAULT_OUT)
Out = Annotated[Path, typer.Option(metavar="DIR", help="Holds mlflow.db and a folder for each study.")]
Study = Annotated[str, typer.Argument(metavar="STUDY", help="A study file, or the name of a shipped study.")]
Recorded = Annotated[
    str | None, typer.Argument(metavar="[STUDY]", help="A study's name, file or folder. By default, the latest.")
]


def recorded_folders(out: Path) -> list[Path]:
    """The studies in ``out``, the most recently run last."""
    folders = [ledger.parent for ledger in out.glob("*/ledger.db")]
    return sorted(folders, key=lambda folder: max(file.stat().st_mtime for file in folder.glob("ledger.db*")))


def study_folder(study: str | None, out: Path) -> Path:
    """Where the ledger is, from whatever the user knows the study by."""
    if study is None:
        if not (folders := recorded_folders(out)):
            raise InputError(f"no study has run in {out}; name another folder with --out")
        return folders[-1]
    candidates = [out / study, Path(study)]
    if Path(study).is_file():
        from xmsearch.study.file import read_study
        from xmsearch.study.folder import check_recorded

        file = read_study(study)
        candidates = [out / file.spec.name]
        if (candidates[0] / "ledger.db").is_file():
            check_recorded(candidates[0], file)
    for folder in candidates:
        if (folder / "ledger.db").is_file():
            return folder
    raise InputError(f"in {out}: " + unknown("study", study, (folder.name for folder in recorded_folders(out))))
