"""``status`` and ``report``: views of what has been recorded."""

from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from xmsearch.cli.display import print_results, print_table
from xmsearch.cli.options import OUT, Out, Recorded, study_folder
from xmsearch.cli.progress import describe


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
            *(cell.dataset, cell.method, cell.n_trials * len(cell.spaces)),
            *(states[cell.dataset, cell.method, state] for state in ("complete", "pruned", "failed")),
            runs[cell.dataset, cell.method],
        ]
        for cell in record.manifest.cells
    ]
    print_table([["dataset", "method", "trials", "complete", "pruned", "failed", "test runs"], *rows])
    print_results(results)


def report(
    studies: Annotated[
        list[str] | None, typer.Argument(metavar="[STUDY]...", help="Names, files or folders. By default, the latest.")
    ] = None,
    out: Out = OUT,
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default the study's folder, or OUT/combined for several.")
    ] = None,
) -> None:
    """Rebuild the report from the ledger, also while the study runs. Several studies share one table."""
    from xmsearch.core.errors import InputError
    from xmsearch.reports.results import load_results
    from xmsearch.reports.write import write

    folders = [study_folder(study, out) for study in studies] if studies else [study_folder(None, out)]
    to = to or (folders[0] if len(folders) == 1 else out / "combined")
    if (to / "ledger.db").exists() and [to.resolve()] != [folder.resolve() for folder in folders]:
        raise InputError(f"{to} holds another study's report; choose a folder with --to")
    results = load_results(*folders)
    write(results, to, refuse=True)
    print_results(results)
    print(f"\nWrote {to / 'report.html'}, with report.md, report.tex, the CSV files and figures/ beside it.")


COMMANDS = (status, report)
