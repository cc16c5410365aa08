"""MLflow's own server with one more page, which ``xmsearch ui`` sends the browser through.

The UI keeps its mode in the browser's storage, and falls back to its GenAI pages whenever a link lacks the mode.
"""

from typing import Any

PATH = "/xmsearch"
_PAGE = """<!doctype html><title>xmsearch</title><script>
localStorage.setItem("mlflow.workflowType_v1", '"machine_learning"');
localStorage.setItem("mlflow.assistant.fab.autoOpenedOnFirstLoad_v1", "true");
location.replace("/" + location.hash);
</script>"""


def create_app() -> Any:
    """The ``mlflow.app`` entry point."""
    from mlflow.server.fastapi_app import app
    from starlette.responses import HTMLResponse
    from starlette.routing import Route

    app.router.routes.insert(0, Route(PATH, lambda _: HTMLResponse(_PAGE)))
    return app
