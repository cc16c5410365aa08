"""``methods`` and ``match``."""

import csv
import sys
from pathlib import Path
from typing import Annotated

import typer

from xmsearch.cli.display import print_table
from xmsearch.reports.spreadsheet import inert


def methods() -> None:
    """List the built-in methods, with what each needs."""
    from xmsearch.methods import BUILT_IN
    from xmsearch.usercode import code

    rows = [["name", "class", "needs", "multi-label", "source"]]
    for name in BUILT_IN:
        method = code.find(name, Path()).load()
        needs = {"pairs": method.needs_pairs, "labels": method.needs_labels, "seen classes": method.needs_seen_classes}
        source = method.citation + (" (a reconstruction)" if method.caveat else "")
        needed = ", ".join(filter(needs.get, needs)) or "-"
        rows.append([name, method.__name__, needed, "yes" if method.multilabel else "no", source])
    print_table(rows)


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
