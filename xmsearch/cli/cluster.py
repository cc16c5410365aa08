"""``node``, ``submit`` and ``pull``, and the hidden commands that the last two run on the head."""

import os
import shlex
import sys
import time
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from xmsearch import DEFAULT_OUT
from xmsearch.cli.display import command, print_results
from xmsearch.cli.options import OUT, Out, Study, study_folder
from xmsearch.cli.progress import progress_display
from xmsearch.cli.study import conclude
from xmsearch.core.errors import InputError, XmsearchError

if TYPE_CHECKING:
    from xmsearch.execution.jobs import Jobs
    from xmsearch.study.record import Progress

Address = Annotated[str, typer.Option(metavar="URL", help="Ray Jobs on the head: http://head:8265")]
RemoteOut = Annotated[
    str, typer.Option(metavar="DIR", help="The head's output folder; if relative, under the home folder there.")
]
RetryFailed = Annotated[bool, typer.Option("--retry-failed", help="Run failed fits again.")]
Refit = Annotated[list[str] | None, typer.Option(metavar="METHOD", help="Reuse none of this method's earlier fits.")]
Replace = Annotated[bool, typer.Option("--replace", help="Take over the folder of another study of the same name.")]

_STARTED = "The ledger is on the head, in "
_PULL_SECONDS = 3600

on_head = typer.Typer(hidden=True)


def node(
    address: Annotated[str, typer.Option(metavar="HOST:PORT", help="The head's address, such as 10.0.0.1:6379.")],
    head: Annotated[bool, typer.Option("--head", help="Be the head, at this address.")] = False,
    cpus: Annotated[int | None, typer.Option(min=0, help="Cores for fits. By default, all.")] = None,
    gpus: Annotated[int | None, typer.Option(min=0, help="GPUs for fits and encoders. By default, all.")] = None,
    memory_gb: Annotated[float | None, typer.Option(min=1, max=1e6, help="Memory to use. By default, all.")] = None,
    jobs: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Where the head takes jobs. By default, its port 8265.")
    ] = None,
    wait: Annotated[float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for the head.")] = 0,
) -> None:
    """Run this machine as a node of a Ray cluster, until Ctrl-C or SIGTERM."""
    from xmsearch.execution.node import Size, serve_head, serve_worker

    if "://" in address:
        raise InputError("--address takes the head's host:port, such as 10.0.0.1:6379")
    if jobs and not head:
        raise InputError("--jobs applies only with --head")
    serve = partial(serve_head, jobs=jobs) if head else partial(serve_worker, wait=wait)
    with suppress(KeyboardInterrupt):
        serve(address, Size(cpus, memory_gb, gpus), say=partial(print, flush=True))


def submit(
    study: Study,
    address: Address,
    remote_out: RemoteOut = DEFAULT_OUT,
    wait: Annotated[bool, typer.Option(help="Follow the log to the end, or leave once the study has started.")] = True,
    retry_failed: RetryFailed = False,
    refit: Refit = None,
    replace: Replace = False,
) -> None:
    """Send a study, its data and its methods to a cluster, which runs it alone. Submitting again resumes."""
    from xmsearch.remote.bundle import gather
    from xmsearch.remote.client import Remote
    from xmsearch.study.file import read_study

    bundle = gather(read_study(study))
    name = bundle.study.spec.name
    options = [f"--refit={method}" for method in refit or ()]
    options += [flag for flag, given in (("--retry-failed", retry_failed), ("--replace", replace)) if given]
    remote = Remote(address, name, remote_out)
    place = ["--address", address]
    if remote_out != DEFAULT_OUT:
        place += ["--remote-out", remote_out]
    pulling = f"Results, at any time: {command('pull', study, *place)}"
    if job := remote.running():
        raise XmsearchError(f"{name} is already running as job {job}\n{_controls(remote.jobs, job)}")
    job = remote.submit(bundle, options)
    print(f"Submitted {name} as job {job}\n{_controls(remote.jobs, job)}\n{pulling}\n", flush=True)
    try:
        status = _follow(remote.jobs, job, to_the_end=wait)
    except KeyboardInterrupt:
        print(f"\nThe job goes on.\n{_controls(remote.jobs, job)}", file=sys.stderr)
        raise typer.Exit(130) from None
    if status is not None:
        print(f"\n{pulling}" if not status else f"\nThe job ended with status {status}.")
    raise typer.Exit(status or 0)


def _controls(jobs: "Jobs", job: str) -> str:
    from urllib.request import getproxies

    where = shlex.join([job, "--address", jobs.address])
    ray = "no_proxy='*' ray" if getproxies() else "ray"  # or it would send the token through the proxy
    return f"Follow it: {ray} job logs --follow {where}\nStop it: {ray} job stop {where}"


def _follow(jobs: "Jobs", job: str, *, to_the_end: bool) -> int | None:
    """Print the job's log. Returns its exit status, or ``None`` if it was left running."""
    early: list[str] = []
    with closing(jobs.lines(job)) as lines:
        for line in lines:
            if line.startswith(_STARTED):
                print(line, flush=True)
                break
            if line:
                early.append(line)
        else:
            doubt = f"the study did not start; is this xmsearch installed there? {''.join(early[-1:])}"
            cause = next((line.removeprefix("error: ") for line in early if line.startswith("error: ")), doubt)
            raise XmsearchError(f"on the head: {cause}")
        if not to_the_end:
            return None
        for line in lines:
            print(line, flush=True)
    return jobs.status(job)


def pull(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="A study's name or file.")],
    address: Address,
    remote_out: RemoteOut = DEFAULT_OUT,
    out: Out = OUT,
) -> None:
    """Bring a submitted study's results here, also while it runs. Fits that are here already are kept."""
    from xmsearch.remote.client import Remote

    name = study
    if Path(study).is_file():
        from xmsearch.study.file import read_study

        name = read_study(study).spec.name
    if Path(name).name != name or name.startswith("."):
        raise InputError(f"{study!r} is neither a study file nor a study's name")
    remote = Remote(address, name, remote_out)
    job = remote.running()
    results = remote.pull(out.expanduser())
    if results.records[0].state != "finished":
        how = f"is still running as job {job}" if job else "has not finished, and no job is running it"
        results.warnings.append(f"these results are partial: {name} {how}.")
    conclude(results, out)


@on_head.command("run")
def run_bundle(
    out: Annotated[Path, typer.Option()],
    version: Annotated[str, typer.Option()],
    retry_failed: RetryFailed = False,
    refit: Refit = None,
    replace: Replace = False,
) -> None:
    """Run the study that Ray has unpacked into the working folder."""
    from xmsearch.fitting.versions import numerical_versions

    if version != (own := numerical_versions()["xmsearch"]):
        raise XmsearchError(f"xmsearch is {own}, but the study comes from {version}; install the same on both machines")
    from xmsearch import api
    from xmsearch.execution.jobs import keep_files_on_head
    from xmsearch.execution.workers import Workers
    from xmsearch.remote.bundle import unpack

    bundle, out, address = unpack(Path.cwd()), Path.home() / out.expanduser(), os.environ["RAY_ADDRESS"]
    keep_files_on_head()
    announce = cache(lambda: print(f"{_STARTED}{out / bundle.study.spec.name}", flush=True))
    with progress_display() as show, Workers(address, None) as workers:

        def report(progress: "Progress") -> None:
            announce()
            show(progress)

        try:
            plan = bundle.plan(workers, report)
            options: dict[str, Any] = {"retry_failed": retry_failed, "refit": refit or (), "replace": replace}
            results = api.run(plan, out=out, address=address, on_progress=report, **options)
        except KeyboardInterrupt:
            print("Stopped. Every fit that had ended is recorded; submitting again resumes.")
            raise typer.Exit(130) from None
    print_results(results)
    if results.failed_methods:
        raise XmsearchError("every run failed for " + ", ".join(f"{m} on {d}" for d, m in results.failed_methods))


@on_head.command("send")
def send_ledger(out: Annotated[Path, typer.Option()], name: Annotated[str, typer.Option()]) -> None:
    """Print a study's ledger to the job's log, and empty the log once the puller has stopped the job."""
    from xmsearch.remote.ledgers import encode

    folder = study_folder(name, Path.home() / out.expanduser())
    with suppress(KeyboardInterrupt):
        for line in encode(folder):
            print(line, flush=True)
        time.sleep(_PULL_SECONDS)
    os.ftruncate(sys.stdout.fileno(), 0)


COMMANDS = (node, submit, pull)
