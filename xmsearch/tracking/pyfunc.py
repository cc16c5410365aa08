"""A saved model as an MLflow model. Importing this does not load MLflow."""

import json
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from xmsearch import __version__

if TYPE_CHECKING:
    from xmsearch.models.model import Model


def descriptor() -> dict[str, str]:
    """The files that make a folder an MLflow model, when the saved model is in its ``data``. JSON is also YAML."""
    flavor = {"loader_module": __name__, "data": "data", "env": {"virtualenv": "python_env.yaml"}}
    return {
        "MLmodel": json.dumps(
            {"flavors": {"python_function": flavor}, "metadata": {"xmsearch": __version__}}, indent=1
        ),
        # xmsearch is not named: an installer would look for it on PyPI, where it is not.
        "python_env.yaml": json.dumps({"dependencies": ["-r requirements.txt"]}),
        "requirements.txt": f"# Needs xmsearch {__version__} or later, installed from its repository.\n",
    }


@dataclass
class _Predictor:
    model: "Model"

    def predict(self, model_input: dict[str, Any], params: dict[str, Any] | None = None) -> Any:
        """Scores of the first view's rows against the second's, from a dict of rows by view name."""
        return self.model.similarity(*(model_input[view] for view in self.model.views))


def _load_pyfunc(path: str) -> _Predictor:
    """MLflow's entry point. It passes no arguments through, so trust is given in the environment."""
    from xmsearch.models.model import load_model

    return _Predictor(load_model(path, trust_code=os.environ.get("XMSEARCH_TRUST_CODE") == "1"))
