"""Saved views for MLflow's UI, so that the columns, sorting and charts that users want are there from the start.

They are experiment tags, in the form that the UI's own "Save as new view" writes.
"""

import json
from typing import Any

from xmsearch.core.hashing import digest
from xmsearch.study.record import Manifest
from xmsearch.tracking.names import safe

RESULTS, OVERALL = "xmsearch-results", "xmsearch-overall"
PREFIX = "mlflow.sharedViewState."
OWN_PREFIX = f"{PREFIX}xmsearch-"
_CURRENT = "tags.xmsearch.current = 'true'"
_MOST_METHODS, _MOST_PARAMETERS = 30, 16  # the UI holds 40 views, and a tag 5,000 characters


def experiment_tags(manifest: Manifest) -> dict[str, str]:
    views = _result_views(manifest) | _trial_views(manifest)
    tags = {
        PREFIX + key: json.dumps({"name": name, "createdAt": 1000 - place, "state": json.dumps(state)})
        for place, (key, (name, state)) in enumerate(views.items())
    }
    return tags | {"mlflow.experimentKind": "custom_model_development"}


def _result_views(manifest: Manifest) -> dict[str, tuple[str, dict[str, Any]]]:
    metric, rising = safe(manifest.metrics[0]), manifest.metrics[0] in manifest.lower_is_better
    means = [f"test_mean/{metric}", f"test_std/{metric}", "runs/n", "runs/failed"]
    scores = [*means, f"test/{metric}", f"validation/{safe(manifest.objective)}"]
    results = _state(_CURRENT, scores, ["method"], rising)
    views = {
        RESULTS: ("Test results first", results),
        OVERALL: (
            "Overall means",
            _state(f"{_CURRENT} and tags.xmsearch.headline = 'true'", means, ["method"], rising),
        ),
        "xmsearch-nested": (
            "Nested by data set and method",
            results | {"orderByKey": "attributes.start_time", "orderByAsc": False},
        ),
    }
    if any(info.curve for info in manifest.datasets.values()):
        query = f"{_CURRENT} and tags.xmsearch.kind = 'learning_curve'"
        state = _state(query, [f"learning_curve_mean/{metric}"], ["method"], rising)
        views["xmsearch-curves"] = "Learning curves", state
    return views


def _trial_views(manifest: Manifest) -> dict[str, tuple[str, dict[str, Any]]]:
    objective, rising = f"validation/{safe(manifest.objective)}", manifest.objective in manifest.lower_is_better
    searched: dict[str, dict[str, None]] = {}
    for cell in manifest.cells:
        if cell.n_trials:
            names = searched.setdefault(cell.method, {"use": None} if cell.use == "auto" else {})
            names |= dict.fromkeys(safe(name) for space in cell.spaces.values() for name in space)
    views = {}
    for method, names in list(searched.items())[:_MOST_METHODS]:
        query = f"{_CURRENT} and tags.xmsearch.state = 'complete' and tags.xmsearch.method_id = '{safe(method)}'"
        parameters = list(names)[:_MOST_PARAMETERS]
        state = _state(query, [objective], parameters, rising) | _parallel_coordinates(parameters, objective)
        views[f"xmsearch-{digest(method)[:8]}"] = f"Trials of {method}", state
    return views


def _state(query: str, metrics: list[str], parameters: list[str], rising: bool) -> dict[str, Any]:
    """Sorted by the first metric, the best on top."""
    columns = [f"metrics.`{name}`" for name in metrics] + [f"params.`{name}`" for name in ("dataset", *parameters)]
    return {"searchFilter": query, "orderByKey": columns[0], "orderByAsc": rising, "selectedColumns": columns}


def _parallel_coordinates(parameters: list[str], objective: str) -> dict[str, Any]:
    """The UI adds a chart for each metric and trace by itself."""
    chart = {"type": "PARALLEL", "selectedParams": parameters, "selectedMetrics": [objective], "showAllRuns": True}
    return {
        "isAccordionReordered": True,
        "compareRunSections": [
            {"uuid": name, "name": name, "display": True, "isReordered": False, "columns": columns}
            for name, columns in (("search", 1), ("trace", 3), ("validation", 3))
        ],
        "compareRunCharts": [chart | {"uuid": "parallel", "metricSectionId": "search", "deleted": False}],
    }
