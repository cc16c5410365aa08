"""``ui`` and ``sync``."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from xmsearch.cli.options import OUT, Out, Recorded, recorded_folders, study_folder
from xmsearch.cli.study import conclude
from xmsearch.core.errors import InputError


def ui(
    studies: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[STUDY]...", help="A study's name, file or folder, by default the latest. Several are compared."
        ),
    ] = None,
    out: Out = OUT,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Another is taken if this one is in use.")] = 5000,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Open a study's runs in MLflow's UI, on loopback."""
    from xmsearch.core.addresses import redact_address, without_login
    from xmsearch.tracking.links import page_of
    from xmsearch.tracking.location import is_server, tracking_uri
    from xmsearch.tracking.ui import prepare_store, serving

    folders = [study_folder(study, out) for study in studies] if studies else recorded_folders(out)[-1:]
    out = folders[0].parent if folders else out
    uri = tracking_uri(out)
    if any(tracking_uri(folder.parent) != uri for folder in folders):
        raise InputError("these studies are in different --out folders, and each folder has an MLflow store of its own")
    prepare_store(uri, out)
    page = page_of(uri, folders)
    if is_server(uri):
        _show(f"{redact_address(without_login(uri)).rstrip('/')}/{page}", browser)
        return
    with suppress(KeyboardInterrupt), serving(uri, out, port) as server:
        _show(f"{server.address}/{page}", browser)
        if port not in (0, server.port):
            print(f"Port {port} is in use.")
        print("Ctrl-C stops it.", flush=True)
        server.wait()


def _show(url: str, browser: bool) -> None:
    import webbrowser

    print(f"MLflow is at {url}", flush=True)
    if browser and sys.stdout.isatty():
        webbrowser.open(url)


def sync(study: Recorded = None, out: Out = OUT) -> None:
    """Rebuild a study's MLflow runs, models and report from its ledger."""
    from xmsearch import api

    folder = study_folder(study, out)
    conclude(api.sync(folder), folder.parent)


COMMANDS = (ui, sync)
