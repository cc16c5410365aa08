"""A study file turned into work: every data set loaded, every combination checked, before anything is fitted."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError
from xmsearch.core.hashing import digest, seed_from
from xmsearch.core.space import Space
from xmsearch.data.loading import load
from xmsearch.evaluation.scoring import needs_embedding
from xmsearch.execution.worker import Job
from xmsearch.fitting.fit import Fit, training_rows
from xmsearch.fitting.versions import all_versions
from xmsearch.study.file import StudyFile
from xmsearch.study.method import Method
from xmsearch.study.partition import Partition
from xmsearch.study.record import Cell, Manifest, Published
from xmsearch.study.sampling import grid
from xmsearch.study.spec import MAX_TRIALS, StudySpec
from xmsearch.usercode.code import MethodCode

DEFAULT_TRIALS = 50
TIE_BREAK = "soft_rank1"


class CellPlan:
    """One method on one data set."""

    def __init__(self, partition: Partition, method: Method, study: StudySpec) -> None:
        self.partition, self.method, self.study = partition, method, study
        self.dataset = partition.dataset
        method.check_suits(self.dataset)
        params, preprocess = method.resolve(method.fixed, self.dataset.preprocess)
        profiles = {
            name: partition.profile(name, training_rows(self.dataset, split, method.cls), preprocess)
            for name, split in partition.splits.items()
        }
        self.spaces: dict[str, Space] = {name: method.space(profile) for name, profile in profiles.items()}
        self.n_trials = {name: self._count_trials(name) for name in self.spaces}
        self.folds = {name: partition.folds(name) if self.n_trials[name] else [] for name in self.spaces}
        matcher = method.cls(**params)
        self.deterministic = method.deterministic(method.fixed)
        estimate = 2 ** math.ceil(math.log2(max(2**26, *map(matcher.peak_bytes, profiles.values()))))
        memory = int(method.spec.memory_gb * 2**30) if method.spec.memory_gb else estimate
        self.job = Job(method.code, method.spec.cpus, memory, study.time_limit)
        # On a few unseen subjects many trials score alike, often perfectly.
        smooth = self.dataset.unseen_classes and not needs_embedding(study.objective)
        self.validation_metrics = tuple(dict.fromkeys([study.objective, *[TIE_BREAK] * smooth]))

    def _count_trials(self, split: str) -> int:
        space, asked = self.spaces[split], self.method.spec.trials or self.study.search.trials
        if not space:
            return 0
        if self.study.search.sampler != "grid":
            return asked or DEFAULT_TRIALS
        if math.prod(len(dimension.values()) for dimension in space.values()) > MAX_TRIALS:
            raise InputError(f"the grid has more than {MAX_TRIALS:,} points; name fewer parameters under `search`")
        points = len(grid(space, self.method.defaults | self.method.fixed, self.first_trial(split), 0))
        return min(asked or points, points)

    def first_trial(self, split: str) -> dict[str, Any]:
        return self.method.first_trial(self.spaces[split], self.dataset.preprocess)

    def search_key(self, split: str) -> str:
        """A hash of all that the trials depend on. Their number is not part of it."""
        space = {name: asdict(dimension) for name, dimension in self.spaces[split].items()}
        settings = self.study.search.model_dump(exclude={"trials"})
        first = self.validation_fits(split, self.first_trial(split))
        return digest([fit.key for fit in first], self.method.fixed, space, settings, self.seed(split, "search"))

    def seed(self, *names: object) -> int:
        """The same for every method, so that differences between methods are not differences between seeds."""
        return seed_from(self.study.seed, self.partition.source, *names)

    def validation_fits(self, split: str, params: Mapping[str, Any]) -> list[Fit]:
        setting = self.method.resolve({**self.method.fixed, **params}, self.dataset.preprocess)
        return [
            self._fit(fold, setting, self.seed(split, "fold", number), self.validation_metrics, "scores")
            for number, fold in enumerate(self.folds[split])
        ]

    def test_fit(self, split: str, repeat: int, setting: Mapping[str, Any], keep: Any) -> Fit:
        resolved = self.method.resolve(setting, self.dataset.preprocess)
        return self._fit(self.partition.keys[split], resolved, self.seed(repeat), tuple(self.study.metrics), keep)

    def _fit(self, rows: str, setting: tuple[Any, Any], seed: int, metrics: tuple[str, ...], keep: Any) -> Fit:
        views = [(view.name, view.columns) for view in (self.dataset.x, self.dataset.y)] if keep == "model" else None
        key = digest(rows, self.method.fingerprint, setting, seed, metrics, keep, views)
        return Fit(key, rows, *setting, seed, metrics, keep)

    def repeats_of(self, split: str) -> list[int]:
        return [repeat for repeat, names in enumerate(self.partition.repeats) if split in names]

    def count_fits(self) -> tuple[int, int]:
        """How many validation and test fits there are if nothing is pruned or repeated."""
        validation = sum(self.n_trials[split] * len(self.folds[split]) for split in self.spaces)
        return validation, sum(map(self.count_test_fits, self.spaces))

    def count_test_fits(self, split: str) -> int:
        runs = 1 if self.deterministic else len(self.repeats_of(split))
        return runs * (1 + sum(map(len, self.method.sweeps.values())))

    def describe(self) -> Cell:
        method, first = self.method, next(iter(self.spaces))
        notes = [method.cls.caveat] if method.cls.caveat else []
        if method.cls.needs_pairs and not self.dataset.aligned(self.partition.splits[first].train):
            notes.append("It needs pairs, so it was trained on the paired subset of the unpaired training set.")
        untuned = self.test_fit(first, 0, method.fixed, "scores").key
        return Cell(
            dataset=self.dataset.name,
            method=method.name,
            use=method.use,
            key=digest(self.dataset.name, method.name, untuned, self.search_key(first)),
            params=method.spec.params,
            spaces={split: space for split, space in self.spaces.items() if space},
            n_trials=max(self.n_trials.values()),
            sweeps=method.sweeps,
            as_published=method.as_published(list(self.spaces.values())),
            citation=method.cls.citation,
            notes=notes,
        )


@dataclass(frozen=True)
class Plan:
    spec: StudySpec
    cells: list[CellPlan]
    manifest: Manifest

    @property
    def data_bytes(self) -> int:
        datasets = {cell.dataset.name: cell.dataset for cell in self.cells}
        return sum(view.features.nbytes for dataset in datasets.values() for view in (dataset.x, dataset.y))


def load_datasets(study: StudyFile) -> dict[str, list[Dataset]]:
    loaded = {}
    for name, spec in study.spec.datasets.items():
        with study.blaming("datasets", name):
            loaded[name] = load(name, spec, study.base)
    return loaded


def make_plan(
    study: StudyFile, *, datasets: dict[str, list[Dataset]] | None = None, codes: dict[str, MethodCode] | None = None
) -> Plan:
    """``datasets`` and ``codes``, by their names in the study, stand in for files that are on another machine."""
    spec = study.spec
    methods = [Method(name, study, (codes or {}).get(name)) for name in spec.methods]
    cells = []
    for source, pairs in (datasets or load_datasets(study)).items():
        for dataset in pairs:
            with study.blaming("datasets", source):
                _check_metrics(dataset, spec)
                partition = Partition(dataset, source, spec)
            for method in methods:
                if method.spec.datasets is None or source in method.spec.datasets:
                    with study.blaming("methods", method.name):
                        cells.append(CellPlan(partition, method, spec))
    manifest = Manifest(
        name=spec.name,
        seed=spec.seed,
        repeats=spec.repeats,
        metrics=spec.metrics,
        objective=spec.objective,
        search=spec.search.model_dump(),
        tolerance=spec.tolerance,
        datasets={each.dataset.name: each.info() for each in dict.fromkeys(cell.partition for cell in cells)},
        cells=[cell.describe() for cell in cells],
        published=[Published(**table.model_dump()) for table in spec.published],
        text=study.text,
        versions=all_versions(),
    )
    return Plan(spec, cells, manifest)


def _check_metrics(dataset: Dataset, spec: StudySpec) -> None:
    for metric in filter(needs_embedding, [*spec.metrics, spec.objective]):
        if dataset.unseen_classes or dataset.multilabel:
            why = "the data is multi-label" if dataset.multilabel else "the test classes are not in the training set"
            raise InputError(f"{metric} trains a classifier, but {why}; use a ranking metric such as map or rank1")
