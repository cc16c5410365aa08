"""Saved views for MLflow's UI, so that the columns, sorting and charts that users want are there from the start.

They are experiment tags, in the form that the UI's own "Save as new view" writes.
"""

import json
from collections import defaultdict
from typing import Any

from xmsearch.core.hashing import digest
from xmsearch.study.record import Manifest
from xmsearch.tracking.names import parameter_name, safe

RESULTS, OVERALL = "xmsearch-results", "xmsearch-overall"
PREFIX = "mlflow.sharedViewState."
OWN_PREFIX = f"{PREFIX}xmsearch-"
_CURRENT = "tags.xmsearch.current = 'true'"
_STUDY = "attributes.`Experiment Name`"  # it shows only in comparisons
_MOST_METHODS = 30  # the UI holds 40 views
_MOST_PARAMETERS, _LONGEST_NAMES = 20, 450  # a tag holds 5,000 characters, and a view has each name four times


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
    results = _state(_CURRENT, scores, [], rising)
    views = {
        RESULTS: ("Test results first", results),
        OVERALL: (
            "Overall means",
            _state(f"{_CURRENT} and tags.xmsearch.headline = 'true'", means, [], rising),
        ),
        "xmsearch-nested": (
            "Nested by data set and method",
            results | {"orderByKey": "attributes.start_time", "orderByAsc": False},
        ),
    }
    if any(info.curve for info in manifest.datasets.values()):
        query = f"{_CURRENT} and tags.xmsearch.kind = 'learning_curve'"
        state = _state(query, [f"learning_curve_mean/{metric}"], [], rising)
        views["xmsearch-curves"] = "Learning curves", state
    return views


def _trial_views(manifest: Manifest) -> dict[str, tuple[str, dict[str, Any]]]:
    objective, rising = f"validation/{safe(manifest.objective)}", manifest.objective in manifest.lower_is_better
    spaces: dict[str, list[list[str]]] = defaultdict(list)
    for cell in manifest.cells:
        if cell.use == "auto":  # its trials are of several methods
            spaces[cell.method].append(["use"])
        elif cell.n_trials:
            spaces[cell.method] += [list(map(parameter_name, space)) for space in cell.spaces.values()]
    views = {}
    for method, searched in list(spaces.items())[:_MOST_METHODS]:
        query = f"{_CURRENT} and tags.xmsearch.state = 'complete' and tags.xmsearch.method_id = '{safe(method)}'"
        parameters = _fitting_in_a_tag({name for space in searched for name in space})
        # The chart leaves out any run that lacks one of its axes.
        axes = [name for name in parameters if all(name in space for space in searched)]
        state = _state(query, [objective], parameters, rising) | _parallel_coordinates(axes, objective)
        views[f"xmsearch-{digest(method)[:8]}"] = f"Trials of {method}", state
    return views


def _fitting_in_a_tag(parameters: set[str]) -> list[str]:
    """The method's own parameters first, then the preprocessing."""
    names = sorted(parameters, key=lambda name: (name.startswith("preprocess."), name))[:_MOST_PARAMETERS]
    while len(json.dumps(names)) > _LONGEST_NAMES:
        names.pop()
    return names


def _state(query: str, metrics: list[str], parameters: list[str], rising: bool) -> dict[str, Any]:
    """Sorted by the first metric, the best on top. Each column is wide enough for its heading."""
    widths = {"params.`dataset`": 170, "params.`method`": 120}
    for kind, names in (("metrics", metrics), ("params", parameters)):
        widths |= {f"{kind}.`{name}`": max(100, 8 * len(name) + 45) for name in names}
    columns = [_STUDY, *widths]
    return {
        "searchFilter": query,
        "orderByKey": f"metrics.`{metrics[0]}`",
        "orderByAsc": rising,
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": widths,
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
