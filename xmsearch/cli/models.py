"""``match``."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from xmsearch.reports.spreadsheet import inert


def match(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A folder under a study's models/.")],
    queries: Annotated[str, typer.Option(metavar="FILE", help="Rows of one view: FILE, FILE:variable or a folder.")],
    gallery: Annotated[str, typer.Option(metavar="FILE", help="Rows of the other view.")],
    top: Annotated[int, typer.Option(min=1, help="Matches for each query.")] = 10,
    query_view: Annotated[str | None, typer.Option(help="The queries' view, where their width does not tell.")] = None,
    trust_code: Annotated[
        bool, typer.Option("--trust-code", help="Run the source in a custom method's model.")
    ] = False,
) -> None:
    """Rank a gallery for each query with a saved model. Prints CSV; rows without ids are numbered from 0."""
    from xmsearch.models.matching import match_files
    from xmsearch.models.model import load_model

    matches = match_files(load_model(model, trust_code=trust_code), queries, gallery, query_view, top)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["query", "rank", "gallery", "score"])
    writer.writerows(map(inert, row) for row in matches)


COMMANDS = (match,)
