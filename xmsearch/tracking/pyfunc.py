"""A saved model as an MLflow model. Importing this does not load MLflow."""

import json
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xmsearch import __version__
from xmsearch.core.errors import InputError

if TYPE_CHECKING:
    from xmsearch.models.ranker import Ranker


def model_files(saved: dict[str, bytes]) -> dict[str, bytes]:
    """The artifact ``model``, from the files of a saved model or fusion. Empty if there are none."""
    if not saved:
        return {}
    flavor = {"loader_module": __name__, "data": "data", "env": {"virtualenv": "python_env.yaml"}}
    description = {"flavors": {"python_function": flavor}, "metadata": {"xmsearch": __version__}}
    texts = {
        "MLmodel": json.dumps(description, indent=1),  # JSON is also YAML
        "python_env.yaml": json.dumps({"dependencies": ["-r requirements.txt"]}),
        # xmsearch is not named: an installer would look for it on PyPI, where it is not.
        "requirements.txt": f"# Needs xmsearch {__version__} or later, installed from its repository.\n",
    }
    files = {f"model/{name}": text.encode() for name, text in texts.items()}
    return files | {f"model/data/{name}": content for name, content in saved.items()}


@dataclass
class _Predictor:
    model: "Ranker"

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        """Scores of the first view's rows against the second's, from rows, texts or images by view name."""
        if not hasattr(model_input, "keys") or any(view not in model_input for view in self.model.views):
            first, second = self.model.views
            raise InputError(f"give the rows of both views, as {{{first!r}: ..., {second!r}: ...}}")
        return self.model.similarity(*(model_input[view] for view in self.model.views))


def _load_pyfunc(path: str) -> _Predictor:
    """MLflow's entry point. It passes no arguments through, so trust is given in the environment."""
    from xmsearch.models.model import load_model

    return _Predictor(load_model(path, trust_code=os.environ.get("XMSEARCH_TRUST_CODE") == "1"))
