"""The commands: parse, call, print. Each imports what it needs when it runs, so that ``--help`` is instant."""

import gc
import signal
import sys
from typing import Annotated

import typer

from xmsearch import __version__
from xmsearch.cli import cluster, data, methods, models, results, study, tracking
from xmsearch.core.errors import InputError, XmsearchError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for group in (study, results, tracking, cluster, methods, models, data):
    for command in group.COMMANDS:
        app.command()(command)
app.add_typer(data.datasets, name="datasets")
app.add_typer(cluster.on_head, name="on-head")


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def xmsearch(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Hyperparameter studies of cross-modal matching. Start with: xmsearch run quickstart"""


def main() -> None:
    gc.set_threshold(100_000)  # importing the libraries would set off hundreds of collections
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    try:
        app()
    except (XmsearchError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # and so would unloading them
