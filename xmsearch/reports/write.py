"""Writing a report's files, withdrawing them, and naming those that may leave the machine."""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from xmsearch.core.errors import InputError
from xmsearch.core.hashing import digest
from xmsearch.reports import wording
from xmsearch.reports.document import Figure, Section
from xmsearch.reports.folder import ReportFolder

if TYPE_CHECKING:
    from xmsearch.reports.results import Results

FRAMES = ("results", "summary", "trials", "stability")
PICTURES = ("pdf", "png")
EXAMPLES = "examples.html"
_MAY_BE_UPLOADED = "may be uploaded"


@contextmanager
def _fewer_collections() -> Iterator[None]:
    """Importing matplotlib makes many lasting objects, and looking for garbage among them costs a sixth of a write."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 100_000) if usual[0] else 0)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@_fewer_collections()
def write(results: "Results", folder: Path, *, refuse: bool = False) -> list[Path]:
    """Write the CSV files, the report in three formats and its figures, and remove ours that no longer apply.

    A file that we did not make is never replaced. If one has a name that the report needs, ``results.warnings`` says
    so, or with ``refuse`` nothing is written.
    """
    from xmsearch.reports.formats import latex, markdown, page
    from xmsearch.reports.report import report
    from xmsearch.reports.spreadsheet import as_csv

    target, examples = ReportFolder(folder), _examples(results)
    document = report(results, EXAMPLES if examples else "")
    figures = [block for block in document.walk() if isinstance(block, Figure)]
    _name_files(figures)
    texts = {f"{name}.csv": as_csv(getattr(results, name)) for name in FRAMES}
    texts |= {"report.md": markdown.render(document), "report.tex": latex.render(document)}
    if examples:
        texts[EXAMPLES] = page.render(examples, {})
    names = [*texts, "report.html", *(name for figure in figures for name in _picture_files(figure).values())]

    if foreign := list(filter(target.is_foreign, names)):
        problem = f"{folder} holds {wording.listed(foreign)}, which xmsearch did not write"
        if refuse:
            raise InputError(f"{problem}; choose another folder with --to")
        results.warnings.append(
            f"{problem} and has left alone. To get the report's own, rename and run `xmsearch report`."
        )
    ours = [name for name in names if name not in foreign]

    target.remove(name for name in target.made if name not in ours)
    target.claim(name for name in ours if name not in target.made or name == EXAMPLES)
    images = {figure.name: _draw(figure, target, ours) for figure in figures}
    texts["report.html"] = page.render(document, images)
    shared = all(record.manifest.upload_examples for record in results.records)
    for name, text in texts.items():
        if name in ours:
            target.put(name, text.encode(errors="replace"), _MAY_BE_UPLOADED if name == EXAMPLES and shared else "")
    target.save()
    return [folder / name for name in ours]


def withdraw(folder: Path) -> None:
    """Remove our report, whose numbers are about to go out of date."""
    target = ReportFolder(folder)
    if target.made:
        target.remove(target.made)


def uploads(folder: Path) -> list[Path]:
    """Our own files. The examples show the user's data, so they are left out unless the study asked."""
    made = ReportFolder(folder).made
    paths = [folder / name for name in made if name != EXAMPLES or made[name] == _MAY_BE_UPLOADED]
    return [path for path in paths if path.is_file() and not path.is_symlink()]


def _examples(results: "Results") -> Section | None:
    from xmsearch.reports.examples import examples
    from xmsearch.reports.report import illustrated

    return examples(", ".join(results.studies), illustrated(results))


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


def _picture_files(figure: Figure) -> dict[str, str]:
    return {suffix: f"figures/{figure.name}.{suffix}" for suffix in PICTURES}


def _digest(figure: Figure) -> str:
    """Of all that a figure's look depends on: its content, the code that draws it and the fonts for its names."""
    formats, content = Path(__file__).with_name("formats"), repr(figure.panels)
    code = [(formats / name).read_text(encoding="utf-8") for name in ("figures.py", "labels.py")]
    if content.isascii():
        return digest(code, content)
    from xmsearch.reports.formats.fonts import families

    return digest(code, content, families(content)[0])


def _draw(figure: Figure, target: ReportFolder, ours: Sequence[str]) -> bytes:
    """Bring the figure's files up to date, and give its PNG."""
    shows, files = _digest(figure), _picture_files(figure)
    if all(target.holds(name, shows) for name in files.values()):
        return (target.path / files["png"]).read_bytes()
    from xmsearch.reports.formats.figures import draw

    pictures = draw(figure)
    due = {name: pictures[suffix] for suffix, name in files.items() if name in ours}
    target.claim(due)
    for name, content in due.items():
        target.put(name, content, shows)
    return pictures["png"]
