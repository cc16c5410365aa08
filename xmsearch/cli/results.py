"""``status``, ``report``, ``table`` and ``export``: views of what has been recorded."""

import sys
from collections import Counter
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from xmsearch.cli.display import print_results, print_table
from xmsearch.cli.options import OUT, Out, Recorded, study_folder
from xmsearch.cli.progress import describe

Studies = Annotated[
    list[str] | None, typer.Argument(metavar="[STUDY]...", help="Names, files or folders. By default, the latest.")
]


class Format(StrEnum):
    latex = "latex"
    markdown = "markdown"
    csv = "csv"


def status(study: Recorded = None, out: Out = OUT) -> None:
    """Show a running, stopped or finished study, with the cause of each failure."""
    from xmsearch.reports.results import load_results
    from xmsearch.study.ledger import Ledger
    from xmsearch.study.record import Progress

    folder = study_folder(study, out)
    results = load_results(folder)
    record = results.records[0]
    with closing(Ledger(folder)) as ledger:
        progress = ledger.note("progress")
    if progress and record.state == "stopped":
        progress["seconds_left"] = None
    print(
        f"{record.manifest.name}: {record.state}" + (f", {describe(Progress(**progress))}" if progress else "") + "\n"
    )
    states = Counter((trial.dataset, trial.method, trial.state) for trial in record.trials)
    runs = Counter((run.dataset, run.method) for run in record.runs)
    rows = [
        [
            *(cell.dataset, cell.method),
            *(states[cell.dataset, cell.method, state] for state in ("complete", "pruned", "failed")),
            runs[cell.dataset, cell.method],
        ]
        for cell in record.manifest.cells
    ]
    print_table([["dataset", "method", "complete trials", "pruned", "failed", "test runs"], *rows])
    print_results(results)


def report(
    studies: Studies = None,
    out: Out = OUT,
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default the study's folder, or OUT/combined for several.")
    ] = None,
) -> None:
    """Rebuild the report from the ledger, also while the study runs. Several studies share one table."""
    from xmsearch.core.errors import InputError
    from xmsearch.reports.results import load_results
    from xmsearch.reports.write import write

    folders = _folders(studies, out)
    to = to or (folders[0] if len(folders) == 1 else out / "combined")
    if (to / "ledger.db").exists() and [to.resolve()] != [folder.resolve() for folder in folders]:
        raise InputError(f"{to} holds another study's report; choose a folder with --to")
    results = load_results(*folders)
    write(results, to, refuse=True)
    print_results(results)
    print(f"\nWrote {to / 'report.html'}, with report.md, report.tex, the CSV files and figures/ beside it.")


def table(
    studies: Studies = None,
    out: Out = OUT,
    form: Annotated[Format, typer.Option("--format", help="LaTeX is a fragment to \\input.")] = Format.latex,
    digits: Annotated[int, typer.Option(min=0, max=12, help="Decimals of every number.")] = 3,
    percent: Annotated[bool, typer.Option("--percent", help="Give fractions in per cent.")] = False,
    against: Annotated[
        str | None, typer.Option(metavar="METHOD", help="Give each method's difference from this one.")
    ] = None,
    std: Annotated[bool, typer.Option(help="Give ± std after each mean.")] = True,
    dataset: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only these. May be repeated.")] = None,
    metric: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only these. May be repeated.")] = None,
) -> None:
    """Print the table for a paper: methods by data set and direction, with the significance marks."""
    from xmsearch.reports.paper import PaperTable, TableOptions
    from xmsearch.reports.results import load_results

    options = TableOptions(digits, percent, against, std, dataset or (), metric or ())
    text = PaperTable(load_results(*_folders(studies, out)), options).render(form)
    typer.echo(
        text.encode(errors="replace"), nl=False
    )  # as UTF-8, also where a redirected console would choose another


def export(
    dataset: Annotated[str, typer.Option(metavar="NAME")],
    method: Annotated[str, typer.Option(metavar="NAME")],
    to: Annotated[Path, typer.Option(metavar="DIR", help="Gets <direction>.run and <direction>.qrels.")],
    study: Recorded = None,
    out: Out = OUT,
    top: Annotated[int | None, typer.Option(min=1, help="Results for each query. By default, all.")] = None,
    repeat: Annotated[int | None, typer.Option(min=0, help="Only this one, counted from 0.")] = None,
    embeddings: Annotated[bool, typer.Option("--embeddings", help="Also write the embeddings, as .npz.")] = False,
) -> None:
    """Write a method's test rankings and their relevance in TREC's format, for trec_eval or ranx."""
    from xmsearch.reports.export import export as write_export
    from xmsearch.reports.results import load_results

    series = load_results(study_folder(study, out)).find(dataset, method)
    written = write_export(series, to, top=top, repeat=repeat, embeddings=embeddings)
    for path in written.files:
        print(f"Wrote {path}")
    for note in written.notes:
        print(f"note: {note}", file=sys.stderr)


def _folders(studies: list[str] | None, out: Path) -> list[Path]:
    return [study_folder(study, out) for study in studies] if studies else [study_folder(None, out)]


COMMANDS = (status, report, table, export)
