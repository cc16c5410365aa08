"""Saved views for MLflow's UI, so that the columns, sorting and charts that users want are there from the start.

They are experiment tags, in the form that the UI's own "Save as new view" writes.
"""

import json
from typing import Any

from xmsearch.core.hashing import digest
from xmsearch.study.record import Manifest
from xmsearch.tracking.names import safe

LANDING = "xmsearch-results"
_PREFIX = "mlflow.sharedViewState."
_CURRENT = "tags.xmsearch.current = 'true'"
_MOST_METHODS, _MOST_PARAMETERS = 30, 16  # the UI holds 40 views, and a tag 5,000 characters


def saved_views(manifest: Manifest) -> dict[str, str]:
    metric, objective = safe(manifest.metrics[0]), f"validation/{safe(manifest.objective)}"
    scores = [f"test_mean/{metric}", f"test_std/{metric}", "runs/n", "runs/failed", f"test/{metric}", objective]
    views = {
        LANDING: ("Test results first", _state(_CURRENT, scores, [])),
        "xmsearch-nested": (
            "Nested by data set and method",
            _state(_CURRENT, scores, []) | {"orderByKey": "attributes.start_time"},
        ),
    }
    searched: dict[str, dict[str, None]] = {}
    for cell in manifest.cells:
        for space in cell.spaces.values():
            searched.setdefault(cell.method, {}).update(dict.fromkeys(map(safe, space)))
    for method, names in list(searched.items())[:_MOST_METHODS]:
        query = f"{_CURRENT} and tags.xmsearch.state = 'complete' and tags.xmsearch.method_id = '{safe(method)}'"
        parameters = list(names)[:_MOST_PARAMETERS]
        state = _state(query, [objective], parameters) | _parallel_coordinates(parameters, objective)
        views[f"xmsearch-{digest(method)[:8]}"] = f"Trials of {method}", state
    return {
        _PREFIX + key: json.dumps({"name": name, "createdAt": 1000 - place, "state": json.dumps(state)})
        for place, (key, (name, state)) in enumerate(views.items())
    }


def _state(query: str, metrics: list[str], parameters: list[str]) -> dict[str, Any]:
    return {
        "searchFilter": query,
        "orderByKey": f"metrics.`{metrics[0]}`",
        "orderByAsc": False,
        "selectedColumns": [f"metrics.`{name}`" for name in metrics] + [f"params.`{name}`" for name in parameters],
    }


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
