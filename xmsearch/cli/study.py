"""``run`` and ``plan``."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from xmsearch.cli.display import command, print_results, print_table
from xmsearch.cli.options import OUT, Out, Study
from xmsearch.cli.progress import duration, progress_display

if TYPE_CHECKING:
    from xmsearch.reports.results import Results


def run(
    study: Study,
    out: Out = OUT,
    workers: Annotated[int | None, typer.Option(min=1, help="Fits at once. By default, one for each core.")] = None,
    address: Annotated[str | None, typer.Option(help="host:port of a running Ray cluster's head, or auto.")] = None,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Run failed fits again.")] = False,
) -> None:
    """Run a study. The same command resumes it."""
    try:
        with progress_display() as show:
            from xmsearch import api

            results = api.run(
                study, out=out, workers=workers, address=address, retry_failed=retry_failed, on_progress=show
            )
    except KeyboardInterrupt:
        print("\nStopped. Every fit that had ended is recorded; the same command resumes.", file=sys.stderr)
        raise typer.Exit(130) from None
    conclude(results, out)


def conclude(results: "Results", out: Path) -> None:
    """Print the table, where the files are and what to type next. The status is 1 if a method failed throughout."""
    print_results(results)
    name = results.records[0].manifest.name
    ui = command("ui", name, *["--out", out] * (out != OUT))
    print(f"\nThe report, the CSV files and the models are in {out / name}")
    print(f"Next: open {out / name / 'report.html'}, or compare runs with: {ui}")
    if len(results.failures):
        print("Failures are remembered; `--retry-failed` runs them again.")
    if results.failed_methods:
        failed = ", ".join(f"{method} on {dataset}" for dataset, method in results.failed_methods)
        print(f"error: every run failed for {failed}", file=sys.stderr)
        raise typer.Exit(1)


def plan(
    study: Study,
    out: Out = OUT,
    cores: Annotated[
        int | None, typer.Option("--cores", "--workers", min=1, help="To predict for. By default, this machine's.")
    ] = None,
) -> None:
    """Show a study's searches, fits, memory and time before it starts."""
    from xmsearch.study.file import read_study
    from xmsearch.study.forecast import forecast
    from xmsearch.study.plan import make_plan

    work = make_plan(read_study(study))
    cores = cores or os.cpu_count() or 1
    cost = forecast(work, out / work.spec.name)
    header = ["dataset", "method", "searches", "fits", "in ledger", "memory a fit", "core time", ""]
    rows = [
        [
            *(line.dataset, line.method, line.searches, line.fits, line.recorded),
            f"{line.memory / 2**20:.0f} MB",
            duration(line.cpu_seconds),
            f"the pilot failed: {line.error}" if line.error else "",
        ]
        for line in cost.lines
    ]
    print_table([header, *rows])
    searches, fits, recorded = (
        sum(getattr(line, name) for line in cost.lines) for name in ("searches", "fits", "recorded")
    )
    print(f"\n{searches} searches; at most {fits} fits, of which {recorded} are in the ledger.")
    time, gigabytes = duration(cost.seconds(cores)), cost.bytes(cores) / 2**30
    print(f"On {cores} cores: about {time}, and up to {gigabytes:.1f} GB of memory.")
    if cores > cost.parallel:
        print(f"Only about {cost.parallel} fits can run at once; a larger `search.window` would use more cores.")


COMMANDS = (run, plan)
