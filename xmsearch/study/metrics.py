"""A study's metrics, found and checked."""

from dataclasses import dataclass
from typing import Any

from xmsearch.core.dataset import Dataset, other
from xmsearch.core.errors import InputError
from xmsearch.core.hashing import digest
from xmsearch.evaluation import custom
from xmsearch.evaluation.names import Metric, built_in_metric
from xmsearch.study.file import StudyFile
from xmsearch.study.partition import Partition
from xmsearch.usercode.functions import UserFunction, find_function
from xmsearch.usercode.watching import watched


@dataclass(frozen=True)
class StudyMetrics:
    reported: tuple[Metric, ...]
    objective: Metric

    @property
    def all(self) -> list[Metric]:
        return [*self.reported, self.objective]

    @property
    def functions(self) -> dict[str, UserFunction]:
        """The user's own, by name."""
        return {metric.name: metric.function for metric in self.all if metric.function}

    def check_suit(self, dataset: Dataset) -> None:
        for metric in self.all:
            if metric.needs_embedding and (dataset.unseen_classes or dataset.multilabel):
                why = "the data is multi-label" if dataset.multilabel else "the test classes are not in training"
                raise InputError(f"{metric.name} trains a classifier, but {why}; use a ranking metric such as map")

    def check_size(self, partition: Partition) -> None:
        for name in self.functions:
            for split in partition.splits.values():
                for side in partition.dataset.queries:
                    gallery = (split.gallery or split.test).of(other(side))
                    custom.check_size(name, len(split.test.of(side)), len(gallery))


def name_of(metric: Any) -> str:
    """What tables call an entry of ``metrics:``."""
    return metric if isinstance(metric, str) else getattr(metric, "__name__", type(metric).__name__)


def find_metrics(study: StudyFile, carried: dict[str, UserFunction]) -> StudyMetrics:
    """``carried`` stands in for files that are on another machine."""

    def find(entry: Any) -> Metric:
        if isinstance(entry, str) and ":" not in entry:
            return built_in_metric(entry)
        function = carried.get(name_of(entry)) or find_function(entry, study.base)
        with watched(function) as files:
            loaded = function.load()
        custom.count_arguments(loaded)
        lower_is_better = bool(getattr(loaded, "lower_is_better", False))
        return Metric(name_of(entry), lower_is_better, function, digest(function.fingerprint, files))

    with study.blaming("metrics"):
        reported = tuple(map(find, study.spec.metrics))
        if len({metric.name for metric in reported}) < len(reported):
            raise InputError(f"two metrics have one name: {', '.join(metric.name for metric in reported)}")
    with study.blaming("search", "objective"):
        return StudyMetrics(reported, find(study.spec.search.objective) if study.spec.search.objective else reported[0])
