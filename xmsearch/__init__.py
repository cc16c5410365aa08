"""Hyperparameter studies of cross-modal matching.

Names are imported on first use, so that ``import xmsearch`` loads neither scikit-learn nor Ray, Optuna or MLflow.
"""

from importlib import import_module
from typing import Any

from xmsearch.methods import BUILT_IN

__version__ = "0.2.0"
DEFAULT_OUT = "xmsearch-runs"

_HOMES = {
    "Choice": "xmsearch.core.space",
    "Range": "xmsearch.core.space",
    "Matcher": "xmsearch.core.matcher",
    "InputError": "xmsearch.core.errors",
    "load_model": "xmsearch.models.model",
    "load_results": "xmsearch.reports.results",
    "run": "xmsearch.api",
    "refit": "xmsearch.api",
    "Model": "xmsearch.models.model",
    "Fusion": "xmsearch.models.fusion",
    "Mixture": "xmsearch.models.mixture",
    "Index": "xmsearch.models.index",
    "load_index": "xmsearch.models.index",
    **{entry.class_name: entry.module for entry in BUILT_IN.values()},
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'xmsearch' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
