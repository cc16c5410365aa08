"""A study turned into work: every data set loaded, every combination checked, before anything is fitted."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError
from xmsearch.data.loading import load
from xmsearch.execution.workers import Workers
from xmsearch.features.encoding import encode_datasets
from xmsearch.fitting.versions import all_versions
from xmsearch.study.auto import AUTO, AutoMethod, AutoPlan
from xmsearch.study.cell import CellPlan
from xmsearch.study.file import StudyFile
from xmsearch.study.folder import origin_of
from xmsearch.study.method import Method
from xmsearch.study.metrics import StudyMetrics, find_metrics
from xmsearch.study.partition import Partition
from xmsearch.study.published import published_tables
from xmsearch.study.record import Manifest, Progress
from xmsearch.study.spaces import Unsuited
from xmsearch.study.spec import StudySpec
from xmsearch.usercode.code import MethodCode
from xmsearch.usercode.functions import UserFunction


@dataclass(frozen=True)
class Plan:
    spec: StudySpec
    cells: list[CellPlan | AutoPlan]
    manifest: Manifest
    metrics: StudyMetrics
    origin: str
    """Where the study came from, which tells it from another of its name."""

    @property
    def partitions(self) -> list[Partition]:
        return list(dict.fromkeys(cell.partition for cell in self.cells))

    @property
    def data_bytes(self) -> int:
        views = {view for each in self.partitions for view in (each.dataset.x, each.dataset.y)}
        return sum(_size(matrix) for view in views for matrix in (view.features, *view.encoded.values()))


def _size(features: Any) -> int:
    if hasattr(features, "indices"):
        return features.data.nbytes + features.indices.nbytes
    if hasattr(features, "kind"):
        return sum(getattr(value, "nbytes", None) or len(value) for value in features.values)
    return features.nbytes


def load_datasets(study: StudyFile) -> dict[str, list[Dataset]]:
    loaded = {}
    for name, spec in study.spec.datasets.items():
        with study.blaming("datasets", name):
            loaded[name] = load(name, spec, study.base)
    names = Counter(dataset.name for datasets in loaded.values() for dataset in datasets)
    for name in (name for name, count in names.items() if count > 1):
        with study.blaming("datasets", name):
            raise InputError(f"another entry already gives a data set named {name!r}; rename this one")
    return loaded


def load_methods(study: StudyFile, codes: dict[str, MethodCode]) -> list[Method | AutoMethod]:
    return [
        AutoMethod(name, spec, study)
        if str(spec.use or name).lower() == AUTO
        else Method(name, spec, study, codes.get(name))
        for name, spec in study.spec.methods.items()
    ]


def make_plan(
    study: StudyFile,
    *,
    datasets: dict[str, list[Dataset]] | None = None,
    codes: dict[str, MethodCode] | None = None,
    functions: dict[str, UserFunction] | None = None,
    workers: Workers | None = None,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> Plan:
    """Check everything, and only then encode the texts and images, on ``workers`` or else in this process.

    ``datasets``, ``codes`` and ``functions``, by their names in the study, stand in for files on another machine.
    """
    spec = study.spec
    metrics, methods = find_metrics(study, functions or {}), load_methods(study, codes or {})
    datasets = datasets or load_datasets(study)
    check_combinations(study, datasets, methods, metrics)
    published = published_tables(study, datasets, metrics)

    def report(label: str, done: int, total: int) -> None:
        on_progress(Progress(done, total, done, 0, None, label, None, unit="encodings"))

    cells: list[CellPlan | AutoPlan] = []
    for source, raw in datasets.items():
        with study.blaming("datasets", source):
            encoded = encode_datasets(raw, study.base, (workers or Workers(None, 0)).map, report)
            partitions = [Partition(dataset, source, spec) for dataset in encoded]
        for partition in partitions:
            metrics.check_size(partition)
            cells += [_cell(study, partition, method, metrics) for method in _on(source, methods)]
    described = [cell.describe() for cell in cells]
    manifest = Manifest(
        name=spec.name,
        seed=spec.seed,
        repeats=spec.repeats,
        metrics=[metric.name for metric in metrics.reported],
        objective=metrics.objective.name,
        search=spec.search.model_dump(exclude={"objective"}),
        tolerance=spec.tolerance,
        datasets={each.dataset.name: each.info() for each in dict.fromkeys(cell.partition for cell in cells)},
        cells=described,
        published=published,
        text=study.text,
        versions=all_versions(),
        lower_is_better=sorted({metric.name for metric in metrics.all if metric.lower_is_better}),
        upload_examples=spec.upload_examples,
    )
    return Plan(spec, cells, manifest, metrics, origin_of(study))


def check_combinations(
    study: StudyFile, datasets: dict[str, list[Dataset]], methods: list[Method | AutoMethod], metrics: StudyMetrics
) -> None:
    """Refuse what can be refused without the features, which may take long to encode."""
    for source, of_source in datasets.items():
        for dataset in of_source:
            with study.blaming("datasets", source):
                metrics.check_suit(dataset)
            for method in _on(source, methods):
                with study.blaming("methods", method.name):
                    method.check_metrics(metrics.all)
                    if reason := method.conflict(dataset):
                        raise _refusal(method, dataset, reason)


def _on(source: str, methods: list[Method | AutoMethod]) -> list[Method | AutoMethod]:
    return [method for method in methods if method.spec.datasets is None or source in method.spec.datasets]


def _cell(
    study: StudyFile, partition: Partition, method: Method | AutoMethod, metrics: StudyMetrics
) -> CellPlan | AutoPlan:
    with study.blaming("methods", method.name):
        if isinstance(method, AutoMethod):
            return AutoPlan(partition, method, study.spec, metrics)
        try:
            return CellPlan(partition, method, study.spec, metrics)
        except Unsuited as reason:
            raise _refusal(method, partition.dataset, str(reason)) from None


def _refusal(method: Method | AutoMethod, dataset: Dataset, reason: str) -> InputError:
    return InputError(
        f"on data set {dataset.name!r}, {method.use} {reason}; `datasets: [...]` keeps a method to some data sets"
    )
