"""Writing a report's files."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from xmsearch.core.hashing import digest
from xmsearch.reports import latex, markdown, page
from xmsearch.reports.document import Figure, one_line
from xmsearch.reports.report import report
from xmsearch.reports.results import Results
from xmsearch.reports.spreadsheet import inert

FRAMES = ("results", "summary", "trials", "stability")
SUFFIXES = ("pdf", "png")
INDEX = ".drawn.json"
"""What each of our figures shows, as a digest. It tells them from a user's files, and spares drawing them again."""


def write(results: Results, folder: Path) -> list[Path]:
    """Write the CSV files, the report in three formats and its figures. A reader never sees half a file."""
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    paths = [_replace(folder / f"{name}.csv", _csv(getattr(results, name)).encode()) for name in FRAMES]
    document = report(results)
    figures = [block for block in document.walk() if isinstance(block, Figure)]
    _name_files(figures)
    pictures = _draw(figures, folder / "figures")
    images = {path.stem: path.read_bytes() for path in pictures if path.suffix == ".png"}
    texts = {"html": page.render(document, images), "md": markdown.render(document), "tex": latex.render(document)}
    return paths + [_replace(folder / f"report.{suffix}", text.encode()) for suffix, text in texts.items()] + pictures


def _replace(path: Path, content: bytes) -> Path:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        return draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _csv(frame: pd.DataFrame) -> str:
    def guarded(value: Any) -> Any:
        return inert(one_line(value)) if isinstance(value, str) else value

    texts = frame.select_dtypes(exclude=["number", "bool"])
    unsafe = [name for name in texts if any(guarded(value) is not value for value in texts[name].unique())]
    return frame.assign(**{name: frame[name].map(guarded) for name in unsafe}).to_csv(index=False, lineterminator="\n")


def _name_files(figures: Sequence[Figure]) -> None:
    """Give the figures names that differ, and that every file system, Markdown and LaTeX take as they are."""
    taken: set[str] = set()
    for figure in figures:
        stem = figure.name = re.sub(r"[^a-z0-9_]+", "-", figure.name.lower())[:80].strip("-")
        copies = 1
        while figure.name in taken:
            copies += 1
            figure.name = f"{stem}-{copies}"
        taken.add(figure.name)


def _draw(figures: Sequence[Figure], folder: Path) -> list[Path]:
    try:
        before = json.loads((folder / INDEX).read_bytes())
    except (FileNotFoundError, ValueError):
        before = {}
    painter = Path(__file__).with_name("figures.py").read_text(encoding="utf-8")
    now = {figure.name: digest(painter, repr(figure.panels)) for figure in figures}
    files = {name: [folder / f"{name}.{suffix}" for suffix in SUFFIXES] for name in now}
    due = [f for f in figures if before.get(f.name) != now[f.name] or not all(map(Path.is_file, files[f.name]))]
    if due:
        from xmsearch.reports.figures import draw

        # Should drawing be interrupted, these are still known as ours, and as out of date.
        _replace(folder / INDEX, json.dumps(before | {figure.name: "" for figure in due}).encode())
        for figure in due:
            for suffix, content in draw(figure).items():
                _replace(folder / f"{figure.name}.{suffix}", content)
    for path in folder.iterdir():
        if path.stem in before and path.stem not in now and path.suffix[1:] in SUFFIXES:
            path.unlink(missing_ok=True)
    _replace(folder / INDEX, json.dumps(now).encode())
    return [path for paths in files.values() for path in paths]
