"""The commands about data: ``inspect``, ``init`` and ``datasets``."""

from pathlib import Path
from typing import Annotated

import typer

datasets = typer.Typer(help="List the data sources, or download one.")


def _say(line: str) -> None:
    """Plain text: names from files are neither markup nor terminal codes."""
    typer.echo("".join(char if char.isprintable() else repr(char)[1:-1] for char in line))


def inspect(
    files: Annotated[list[str], typer.Argument(help="Data files, FILE:VARIABLE, or folders of images or texts.")],
    header: Annotated[bool | None, typer.Option(help="Whether a text file's first row is a header.")] = None,
    separator: Annotated[str | None, typer.Option(help="A text file's separator.")] = None,
    decimal: Annotated[str | None, typer.Option(help="A text file's decimal mark.")] = None,
    skip_rows: Annotated[int | None, typer.Option(help="Lines above a text file's table.")] = None,
    encoding: Annotated[str | None, typer.Option(help="A text file's encoding, if it is not UTF-8.")] = None,
) -> None:
    """Show what a data file holds, and how a study file refers to it."""
    from pydantic import ValidationError

    from xmsearch.data.inspection import report
    from xmsearch.data.spec import FileSpec

    options = {"header": header, "separator": separator, "decimal": decimal, "skip_rows": skip_rows}
    for file in files:
        try:
            spec = FileSpec.model_validate({"file": file, "encoding": encoding, **options})
        except ValidationError as error:
            raise typer.BadParameter(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None
        for line in report(spec, Path()):
            _say(line)


def init(
    files: Annotated[list[str] | None, typer.Argument(help="Your views and labels. Default: bundled digits.")] = None,
    out: Annotated[Path, typer.Option(help="The study file to write.")] = Path("study.yaml"),
) -> None:
    """Write a study file to start from. An existing file is never overwritten."""
    import shlex

    from xmsearch.data.starter import write_study

    studies = [file for file in files or () if file.endswith((".yaml", ".yml"))]
    target = Path(studies[0]) if studies else out
    for note in write_study(target, [file for file in files or () if file not in studies]):
        _say(f"Note: {note}")
    check = "Check the views, labels and split that were guessed, then" if len(files or ()) > len(studies) else "Next"
    _say(f"Wrote {target}. {check}: xmsearch run {shlex.quote(str(target))}")


@datasets.callback(invoke_without_command=True)
def list_sources(context: typer.Context) -> None:
    """List each data source, whether it is present, where to get it and whom to cite."""
    if context.invoked_subcommand:
        return
    from xmsearch.data.catalog import SOURCES, status

    for name, source in SOURCES.items():
        _say(f"{name:<14}{source.title}")
        for key, value in (("status", status(source)), ("get", source.how_to_get), ("cite", source.citation)):
            if value:
                _say(f"{'':<14}{key + ':':<8}{value}")


@datasets.command()
def fetch(
    name: Annotated[str, typer.Argument(help="The source, such as wiki.")],
    path: Annotated[Path | None, typer.Option(help="The folder to fill. Default: where studies look.")] = None,
    url: Annotated[str | None, typer.Option(help="A mirror of the archive, or a local copy.")] = None,
) -> None:
    """Download a data set and verify its checksums."""
    from xmsearch.data import catalog, fetching

    source = catalog.source_named(name)
    folder = path or catalog.folder_of(source)
    downloaded = fetching.fetch(source, folder, url)
    _say(f"{name} is {'now' if downloaded else 'already'} in {folder}, with the right checksums.")
    _say(f"Cite: {source.citation}")


COMMANDS = (inspect, init)
