"""``run``, ``plan`` and ``refit``."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from xmsearch.cli.display import command, print_results, print_table
from xmsearch.cli.options import OUT, Out, Study
from xmsearch.cli.progress import duration, progress_display

if TYPE_CHECKING:
    from xmsearch.reports.results import Results
    from xmsearch.study.record import Progress

WorkerCount = Annotated[
    int | None, typer.Option(min=0, help="Fits at once. By default, one for each core. 0 runs them without Ray.")
]
Address = Annotated[str | None, typer.Option(help="host:port of a running Ray cluster's head, or auto.")]


@contextmanager
def _watching(workers: int | None) -> Iterator[Callable[["Progress"], None]]:
    try:
        with progress_display(bar=workers != 0) as show:  # a bar would draw over a debugger's prompt
            yield show
    except KeyboardInterrupt:
        print("\nStopped. Every fit that had ended is recorded, and the same command resumes.", file=sys.stderr)
        print("The study's report shows the results so far, as does `xmsearch status`.", file=sys.stderr)
        raise typer.Exit(130) from None


def run(
    study: Study,
    out: Out = OUT,
    workers: WorkerCount = None,
    address: Address = None,
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Run failed fits again.")] = False,
    refit: Annotated[
        list[str] | None, typer.Option(metavar="METHOD", help="Reuse no earlier fit of this method.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Take over the folder of another study of the same name.")
    ] = False,
) -> None:
    """Run a study. The same command resumes it."""
    with _watching(workers) as show:
        from xmsearch import api

        results = api.run(
            study,
            out=out,
            workers=workers,
            address=address,
            retry_failed=retry_failed,
            refit=refit or (),
            replace=replace,
            on_progress=show,
        )
    conclude(results, out)


def conclude(results: "Results", out: Path) -> None:
    """Print the table, where the files are and what to type next. The status is 1 if a method has no score or model."""
    from xmsearch.study.models import unsaved_models

    print_results(results)
    name = results.records[0].manifest.name
    ui = command("ui", name) if out == OUT else command("ui", name, "--out", out)
    print(f"\nThe report, the CSV files and the models are in {out / name}")
    print(f"Next: open {out / name / 'report.html'}, or compare runs with: {ui}")
    if len(results.failures):
        print("Failures are remembered; `--retry-failed` runs them again.")
    if results.failed_methods:
        failed = ", ".join(f"{method} on {dataset}" for dataset, method in results.failed_methods)
        print(f"error: every run failed for {failed}", file=sys.stderr)
    if results.failed_methods or unsaved_models(results.records[0]):
        raise typer.Exit(1)


def refit(study: Study, out: Out = OUT, workers: WorkerCount = None, address: Address = None) -> None:
    """Train each method's winner on every row, for use. The study is run first if it has not finished."""
    with _watching(workers) as show:
        from xmsearch import api
        from xmsearch.study.folder import recorded_origin

        for folder in (out / study, Path(study)):
            if (folder / "ledger.db").is_file():  # a study's name or folder stands for the file that it came from
                study, out = recorded_origin(folder) or study, folder.parent
                break
        folders = api.refit(study, out=out, workers=workers, address=address, on_progress=show)
    print_table([["dataset", "method", "model"], *([*cell, folder] for cell, folder in folders.items())])


def plan(
    study: Study,
    out: Out = OUT,
    cores: Annotated[
        int | None, typer.Option("--cores", "--workers", min=1, help="To predict for. By default, this machine's.")
    ] = None,
) -> None:
    """Show a study's searches, fits, memory and time before it starts. Texts and images are encoded for it."""
    from xmsearch.execution import machine
    from xmsearch.execution.workers import Workers
    from xmsearch.study.file import read_study
    from xmsearch.study.forecast import forecast
    from xmsearch.study.plan import make_plan

    with progress_display() as show, Workers(None, None) as encoders:
        work = make_plan(read_study(study), workers=encoders, on_progress=show)
    with Workers(None, 1) as workers:
        cost = forecast(work, out / work.spec.name, workers)
    header = ["dataset", "method", "searches", "fits", "in ledger", "memory a fit", "GPUs a fit", "core time", ""]
    rows = [
        [
            *(line.dataset, line.method, line.searches, line.fits, line.recorded),
            f"{line.memory / 2**20:.0f} MB",
            f"{line.gpus:g}",
            duration(line.cpu_seconds),
            f"the pilot failed: {line.error}" if line.error else "",
        ]
        for line in cost.lines
    ]
    print_table([header, *rows])
    searches, fits, recorded = (
        sum(getattr(line, name) for line in cost.lines) for name in ("searches", "fits", "recorded")
    )
    print(f"\n{searches} searches; about {fits} fits, of which {recorded} are in the ledger.")
    cores = cores or machine.usable_cores()
    time, gigabytes = duration(cost.seconds(cores)), cost.bytes(cores) / 2**30
    print(f"On {cores} cores: about {time}, and up to {gigabytes:.1f} GB of memory.")
    if cores > cost.parallel:
        print(f"Only about {cost.parallel} fits can run at once; a larger `search.window` would use more cores.")
    if gpu_seconds := sum(line.cpu_seconds * line.gpus for line in cost.lines):
        print(f"GPUs are reserved for about {duration(gpu_seconds)} in all. This machine has {machine.gpus()}.")


COMMANDS = (run, plan, refit)
