"""The papers' scores that a study quotes, checked against the study's own names."""

from difflib import get_close_matches

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError, unknown
from xmsearch.methods import BUILT_IN
from xmsearch.study.file import StudyFile
from xmsearch.study.metrics import StudyMetrics, name_of
from xmsearch.study.record import Published


def published_tables(study: StudyFile, datasets: dict[str, list[Dataset]], metrics: StudyMetrics) -> list[Published]:
    tables = []
    for place, table in enumerate(study.spec.published):
        metric, reported = name_of(table.metric), [metric.name for metric in metrics.reported]
        with study.blaming("published", str(place), "metric"):
            if metric not in reported:
                raise InputError(unknown("metric", metric, reported) + "; add it to `metrics`")
        directions = ["average", *(data.direction(side) for data in datasets[table.dataset] for side in data.queries)]
        for method, scores in table.scores.items():
            with study.blaming("published", str(place), "scores", method):
                _check_method(method, list(study.spec.methods))
                for direction in sorted(scores.keys() - set(directions)):
                    raise InputError(unknown("direction", direction, directions))
        tables.append(Published(table.source, table.dataset, table.features, metric, table.scores))
    return tables


def _check_method(name: str, in_study: list[str]) -> None:
    """A table may quote a method that only the paper has. Such a name has a capital, and is not nearly one of ours."""
    known = [*in_study, *BUILT_IN]
    nearly_ours = get_close_matches(name.lower(), [each.lower() for each in in_study], cutoff=0.9)
    if name not in known and (name == name.lower() or nearly_ours):
        raise InputError(
            unknown("method", name, in_study) + "; write one that only the paper has with capitals, as ACMR"
        )
