"""``ui`` and ``sync``."""

from contextlib import suppress
from typing import Annotated

import typer

from xmsearch.cli.options import OUT, Out, Recorded, recorded_folders, study_folder
from xmsearch.cli.study import conclude


def ui(
    study: Recorded = None,
    out: Out = OUT,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Another is taken if this one is in use.")] = 5000,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open the study's runs in MLflow's UI, on loopback."""
    import sys
    import webbrowser

    from xmsearch.tracking.ui import serving

    folder = study_folder(study, out) if study or recorded_folders(out) else None
    with (
        suppress(KeyboardInterrupt),
        serving(folder.parent if folder else out, folder.name if folder else None, port) as (url, server),
    ):
        print(f"MLflow is at {url}" + ("\nCtrl-C stops it." if server else ""), flush=True)
        if browser and sys.stdout.isatty():
            webbrowser.open(url)
        if server:
            server.wait()


def sync(study: Recorded = None, out: Out = OUT) -> None:
    """Rebuild a study's MLflow runs, models and report from its ledger."""
    from xmsearch import api

    folder = study_folder(study, out)
    conclude(api.sync(folder), folder.parent)


COMMANDS = (ui, sync)
