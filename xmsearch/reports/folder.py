"""A report's files in a folder that may hold the user's too. Only those that we made are replaced or removed."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

INDEX = ".xmsearch-report.json"
_OUR_KIND_OF_NAME = re.compile(r"(figures/)?[a-z0-9_-]+\.(csv|html|md|tex|pdf|png)")
_RELEASED_INDEX = "figures/.drawn.json"
_RELEASED_FRAMES = ("results.csv", "summary.csv", "trials.csv", "stability.csv")
_RELEASED_REPORTS = ("report.html", "report.md", "report.tex")


class ReportFolder:
    """Files are named by their path in the folder, such as ``figures/time-wiki.pdf``."""

    def __init__(self, path: Path) -> None:
        self.path = path
        index = _read_index(path / INDEX) if (path / INDEX).exists() else _released_files(path)
        self.made = {name: shows for name, shows in index.items() if _OUR_KIND_OF_NAME.fullmatch(name)}
        """Our files. A figure's value is a digest of what it shows, which spares drawing it again."""

    def is_foreign(self, name: str) -> bool:
        return name not in self.made and os.path.lexists(self.path / name)

    def holds(self, name: str, shows: str) -> bool:
        return self.made.get(name) == shows and (self.path / name).is_file()

    def claim(self, names: Iterable[str]) -> None:
        """Should writing be interrupted, these are still known as ours, and as out of date."""
        self.made |= dict.fromkeys(names, "")
        self.save()

    def put(self, name: str, content: bytes, shows: str = "") -> None:
        _replace(self.path / name, content)
        self.made[name] = shows

    def remove(self, names: Iterable[str]) -> None:
        for name in list(names):
            (self.path / name).unlink(missing_ok=True)
            del self.made[name]
        self.save()

    def save(self) -> None:
        _replace(self.path / INDEX, json.dumps(self.made).encode())
        (self.path / _RELEASED_INDEX).unlink(missing_ok=True)


def _replace(path: Path, content: bytes) -> None:
    """A reader never sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _read_index(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _released_files(folder: Path) -> dict[str, str]:
    """What xmsearch 0.1 wrote. It listed only its figures, and its CSV files are known by their last columns."""
    names = [name for name in _RELEASED_FRAMES if _heading(folder / name).endswith(b",scored_on,study")]
    if (folder / _RELEASED_INDEX).is_file():
        figures = _read_index(folder / _RELEASED_INDEX)
        names = [*_RELEASED_FRAMES, *_RELEASED_REPORTS]
        names += [f"figures/{figure}.{suffix}" for figure in figures for suffix in ("pdf", "png")]
    return dict.fromkeys(names, "")


def _heading(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.readline(1000).rstrip()
