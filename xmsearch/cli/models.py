"""``index`` and ``match``."""

import csv
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from xmsearch.core.errors import InputError
from xmsearch.reports.spreadsheet import inert

if TYPE_CHECKING:
    from xmsearch.models.index import Index
    from xmsearch.models.matching import Reading, Source
    from xmsearch.models.ranker import Ranker

TrustCode = Annotated[bool, typer.Option("--trust-code", help="Run the source of a custom method or encoder.")]
_FILES = "FILE, FILE:variable, FILE:column or a folder"


def index(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder under a study's models/.")],
    gallery: Annotated[str, typer.Option(metavar="FILE", help=f"The rows to search: {_FILES}.")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write, which `match` then takes.")],
    gallery_view: Annotated[str | None, typer.Option(help="The gallery's view, where the file fits both.")] = None,
    query_view: Annotated[str | None, typer.Option(help="The other view, which says the same.")] = None,
    trust_code: TrustCode = False,
) -> None:
    """Encode and embed a gallery once, so that `match` answers at once."""
    import numpy as np

    from xmsearch.models.index import check_room
    from xmsearch.models.matching import index_rows, read_either_way

    check_room(to)
    ranker = _open_model(model, trust_code)
    if query_view is not None:
        if gallery_view is not None and ranker.side(gallery_view) == ranker.side(query_view):
            raise InputError("the gallery and the queries must be of different views")
        gallery_view = ranker.views[1] if ranker.side(query_view) == "x" else ranker.views[0]
    side, [rows] = read_either_way(ranker, [gallery], gallery_view, "--gallery-view")
    built = index_rows(ranker, rows, side, np.float32, _progress_lines())
    built.save(to)
    print(f"Indexed {len(built):,} rows of view {built.view!r} in {to}")


def match(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="An index, or a folder under a study's models/.")],
    text: Annotated[list[str] | None, typer.Option(help="A query in words. Repeat it for several.")] = None,
    queries: Annotated[str | None, typer.Option(metavar="FILE", help=f"Rows of one view: {_FILES}.")] = None,
    gallery: Annotated[str | None, typer.Option(metavar="FILE", help="For a model, rows of the other view.")] = None,
    top: Annotated[int, typer.Option(min=1, help="Matches for each query.")] = 10,
    query_view: Annotated[str | None, typer.Option(help="The queries' view, where they fit both.")] = None,
    show_text: Annotated[bool, typer.Option("--show-text", help="Add a column with each match's text.")] = False,
    trust_code: TrustCode = False,
) -> None:
    """Rank a gallery for each query. Prints CSV; rows without ids are numbered from 0."""
    from xmsearch.models.matching import matches, open_search

    source = text or queries
    if not source or (text and queries):
        raise InputError('give the queries either as --text "some words" or as --queries FILE')
    if gallery is None:
        searched, asked = _open_index(folder, source, query_view, trust_code)
    else:
        searched, asked = open_search(_open_model(folder, trust_code), source, gallery, query_view, _progress_lines())
    found = matches(searched, asked, top)
    columns = ["query", "rank", "gallery", "score", "text"] if show_text else ["query", "rank", "gallery", "score"]
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(map(inert, row[: len(columns)]) for row in found)


def _open_model(folder: Path, trust_code: bool) -> "Ranker":
    """The folder's own model, or that of the index in it."""
    from xmsearch.models.index import MODEL_FOLDER
    from xmsearch.models.model import load_model
    from xmsearch.models.storage import INDEX, MODEL

    only_an_index = INDEX.own_files(folder) and not MODEL.own_files(folder)
    return load_model(folder / MODEL_FOLDER if only_an_index else folder, trust_code=trust_code)


def _open_index(folder: Path, queries: "Source", query_view: str | None, trust_code: bool) -> tuple["Index", "Reading"]:
    from xmsearch.models.index import load_index
    from xmsearch.models.matching import read_rows
    from xmsearch.models.storage import INDEX, MODEL

    if MODEL.own_files(folder) and not (folder / INDEX.header).exists():
        raise InputError(
            f"{folder} is a model, which has no gallery; add --gallery FILE, or run `xmsearch index` first"
        )
    opened = load_index(folder, trust_code=trust_code)
    if query_view is not None and opened.model.side(query_view) != opened.query_side:
        raise InputError(f"the index holds view {opened.view!r}, so the queries must be of the other view")
    return opened, read_rows(opened.model, queries, opened.query_side)


def _progress_lines() -> Callable[[str, int, int], None]:
    """Reports encoding on standard error, every few seconds."""
    printed = time.monotonic()

    def report(label: str, done: int, total: int) -> None:
        nonlocal printed
        if time.monotonic() - printed > 5:
            printed = time.monotonic()
            print(f"encoding with {label}: {done:,}/{total:,}", file=sys.stderr, flush=True)

    return report


COMMANDS = (index, match)
