"""MLflow's own server, whose page first runs ``landing.js``. ``mlflow server --app-name xmsearch`` serves it."""

import os
import signal
import threading
from pathlib import Path
from typing import Any

ENDS_WITH_INPUT = "XMSEARCH_UI_ENDS_WITH_INPUT"
"""If this variable is set, the server stops when its standard input closes, however its starter has ended."""


def create_app() -> Any:
    """The ``mlflow.app`` entry point."""
    from mlflow.server import app as flask_app
    from mlflow.server.fastapi_app import app
    from starlette.responses import HTMLResponse
    from starlette.routing import Route

    script = Path(__file__).with_name("landing.js").read_text(encoding="utf-8")
    page = Path(flask_app.static_folder, "index.html").read_text(encoding="utf-8")
    page = page.replace("</head>", f"<script>{script}</script></head>", 1)
    app.router.routes.insert(0, Route("/", lambda _: HTMLResponse(page, headers={"Cache-Control": "no-cache"})))
    if os.environ.get(ENDS_WITH_INPUT):
        threading.Thread(target=_stop_when_input_closes, daemon=True).start()
    return app


def _stop_when_input_closes() -> None:
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)
