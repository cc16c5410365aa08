"""Where MLflow keeps its runs, and how to keep it from calling out. Importing this does not load MLflow."""

import json
import os
import re
import socket
from pathlib import Path
from urllib.parse import quote, unquote

from xmsearch.core.addresses import redact, redact_address

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}
DATABASE, ARTIFACTS = "mlflow.db", "mlartifacts"
_SQLITE = "sqlite:///"
_ORIGIN_FILE = ".mlflow-origin.json"


def tracking_uri(out: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(out / DATABASE)


def sqlite_uri(file: Path) -> str:
    return _SQLITE + re.sub(r"[%?]", lambda found: quote(found[0]), str(file.resolve()))


def sqlite_file(uri: str) -> Path | None:
    """The database's file, if the address is that of a plain SQLite file."""
    if not uri.startswith(_SQLITE) or "?" in uri:
        return None
    return Path(unquote(uri.removeprefix(_SQLITE))).resolve()


def is_own_store(uri: str, out: Path) -> bool:
    return sqlite_file(uri) == (out / DATABASE).resolve()


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def origin(uri: str, folder: Path) -> str:
    """What tells a study folder's runs from those of other folders in a shared store.

    A folder that is renamed or moved on its disk keeps its origin. A copy gets a new one.
    """
    from xmsearch.core.hashing import digest

    if is_own_store(uri, folder.parent):
        return "local"
    place = digest(str(Path.home()), str(folder))[:12]
    inode = [socket.gethostname(), folder.stat().st_ino]
    try:
        noted = json.loads((folder / _ORIGIN_FILE).read_bytes())
    except (FileNotFoundError, ValueError):
        noted = {}
    same_folder = noted.get("place") == place or noted.get("inode") == inode
    name = noted["origin"] if same_folder else place
    note = {"origin": name, "place": place, "inode": inode}
    if note != noted:
        (folder / _ORIGIN_FILE).write_text(json.dumps(note))
    return name


def explain(error: Exception, uri: str) -> str:
    """An error in one line, without the store's password. MLflow wraps a network's error in several long ones."""
    inner = error.__context__
    while inner:
        if isinstance(inner, OSError):
            error = inner
        inner = inner.__context__
    text = f"{type(error).__name__}: {error}".replace(uri, redact_address(uri))
    return redact(" ".join(text.split()))[:400]


def behind(folder: Path, problem: str) -> str:
    """What to tell the user when ``Tracker.finish`` returns a problem."""
    return (
        f"MLflow at {redact_address(tracking_uri(folder.parent))} is behind ({problem}). "
        f"The results are safe in the ledger; `xmsearch sync {folder}` or the next run catches it up."
    )
