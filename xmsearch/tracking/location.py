"""Where MLflow keeps its runs, and how to keep it from calling out. Importing this does not load MLflow."""

import os
import re
from pathlib import Path
from urllib.parse import quote

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}


def tracking_uri(out: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or sqlite_uri(out / "mlflow.db")


def sqlite_uri(file: Path) -> str:
    return "sqlite:///" + re.sub(r"[%?]", lambda found: quote(found[0]), str(file.resolve()))


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def redact(text: str) -> str:
    """Hide the passwords in any URIs."""
    text = re.sub(r"(://[^/\s:@]*):\S*@", r"\1:***@", text)
    return re.sub(r"(?i)\b(password|token)=[^&\s]+", r"\1=***", text)
