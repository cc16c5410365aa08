"""One method on one data set: its searches, and the fits that they ask for."""

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError
from xmsearch.core.hashing import digest, seed_from
from xmsearch.evaluation.names import SOFT_RANK1, Metric
from xmsearch.execution.job import Job
from xmsearch.features import views
from xmsearch.fitting.request import Fit, Watch
from xmsearch.study.budget import default_trials
from xmsearch.study.grid import Grid
from xmsearch.study.method import Method
from xmsearch.study.metrics import StudyMetrics
from xmsearch.study.partition import Partition
from xmsearch.study.record import Cell
from xmsearch.study.setting import Setting
from xmsearch.study.spaces import SearchSpace
from xmsearch.study.spec import MAX_TRIALS, StudySpec

_TO_THE_END = Watch(patience=2**31)


class CellPlan:
    def __init__(self, partition: Partition, method: Method, study: StudySpec, metrics: StudyMetrics) -> None:
        self.partition, self.method, self.study, self.metrics = partition, method, study, metrics
        self.dataset, self.name, self.objective = partition.dataset, method.name, metrics.objective
        self.generation = 0
        """How often the user has asked to fit this method again. It is part of every key."""
        options = {
            "extras": study.search.sampler != "grid",
            "hubness": not (self.objective.needs_embedding or _hubness_would_flatter(self.dataset)),
            # The other samplers' trials are what they proposed, and an SVM costs about as much as a training.
            "refines": study.search.sampler == "tpe" and not (method.chooses_step or self.objective.needs_embedding),
        }
        self.spaces = {split: SearchSpace(method, partition, split, **options) for split in partition.splits}
        self.first_split = next(iter(self.spaces))
        self.n_trials = {split: self._count_trials(space) for split, space in self.spaces.items()}
        self.folds = {split: partition.folds(split) if self.n_trials[split] else [] for split in self.spaces}
        self.deterministic = method.deterministic(method.fixed)
        self.job = Job(method.code, method.spec.cpus, self._memory(), study.time_limit, method.spec.gpus)
        self.validation_metrics: tuple[Metric, ...] = (self.objective,)
        if self.dataset.unseen_classes and not self.objective.needs_embedding and self.objective.name != SOFT_RANK1:
            # On a few unseen subjects many trials score alike, often perfectly.
            self.validation_metrics += (Metric(SOFT_RANK1),)

    @property
    def parts(self) -> list["CellPlan"]:
        """The plans whose fits make up this cell."""
        return [self]

    def _count_trials(self, space: SearchSpace) -> int:
        method, asked = self.method, self.method.spec.trials or self.study.search.trials
        if not space.dimensions:
            return 1 if method.chooses_step else 0
        if self.study.search.sampler == "grid":
            grid = Grid(space.dimensions, space.context)
            if grid.size > MAX_TRIALS and not asked:
                raise InputError(f"the grid has more than {MAX_TRIALS:,} points; set `trials`, or search fewer")
            n_points = grid.size + (space.first_trial() not in grid)
            return min(asked or n_points, n_points)
        if not (space.default or method.stated):
            return len(space.encoders)
        if asked:
            return max(asked, len(space.encoders))
        return default_trials(method, space) + space.n_extra_trials

    def fitting_trials(self, split: str, asked: int) -> int:
        """The trials of a search that is given this budget. Some are extra, and a grid has an end."""
        if self.study.search.sampler == "grid":
            return min(asked, self.n_trials[split])
        return asked + self.spaces[split].n_extra_trials

    def _memory(self) -> int:
        if self.method.spec.memory_gb:
            return int(self.method.spec.memory_gb * 2**30)
        matcher = self.method.cls(**self.method.resolve(self.method.fixed, {}).params)
        estimate = max(2**26, *(matcher.peak_bytes(space.profile) for space in self.spaces.values()))
        return 2 ** math.ceil(math.log2(estimate))

    def seed(self, *names: object) -> int:
        """The same for every method, so that differences between methods are not differences between seeds."""
        return seed_from(self.study.seed, self.partition.source, *names)

    def search_key(self, split: str) -> str:
        """A hash of all that the trials depend on. Their number is not part of it."""
        space = self.spaces[split]
        dimensions = {name: asdict(dimension) for name, dimension in space.dimensions.items()}
        settings = self.study.search.model_dump(exclude={"trials", "objective", "each_repeat"})
        first = [self.validation_fit(split, fold, space.first_trial()).key for fold in range(len(self.folds[split]))]
        return digest(first, self.method.fixed, dimensions, space.starts, settings, self.seed(split, "search"))

    def halves(self, split: str) -> bool:
        """Whether trials are dropped after their first fold. Where folds are drawn twice, one is too small to tell."""
        return self.study.search.prune and self.partition.rounds(split) == 1

    def first_fold_fit(
        self, split: str, params: Setting, tries: dict[str, list[Any]], floor: tuple[float, ...], *, check_saving: bool
    ) -> Fit:
        trained = {**params, **self.spaces[split].largest_counts(tries)}
        options: dict[str, Any] = {"tries": tries}
        if self.method.chooses_step:
            options["watch"] = Watch(self.method.spec.patience, floor)
        if check_saving and split == self.first_split and self.method.code.custom and self.method.spec.save:
            options["save_model"] = True
        return self.validation_fit(split, 0, trained, **options)

    def validation_fit(self, split: str, fold: int, params: Setting, **options: Any) -> Fit:
        if self.method.chooses_step:
            options.setdefault("watch", Watch(self.method.spec.patience))
        rows, seed = self.partition.folds(split)[fold], self.seed(split, "fold", fold)
        return self._fit(rows, {**self.method.fixed, **params}, seed, self.validation_metrics, "validation", options)

    def curve_fit(self, params: Setting) -> Fit | None:
        """The fit that traces the validation score of a method that ends by itself, where there can be one."""
        if not self.method.in_steps or self.method.chooses_step:
            return None
        try:
            return self.validation_fit(self.first_split, 0, params, watch=_TO_THE_END)
        except InputError:  # too few rows for folds, which a method with no search does not need
            return None

    def test_fit(self, split: str, repeat: int, setting: Setting, purpose: Any, **options: Any) -> Fit:
        if purpose == "final" and (split, repeat) == (self.first_split, 0):
            options |= {"save_model": self.method.spec.save, "keep_outputs": True}
        return self._fit(
            self.partition.keys[split], setting, self.seed(repeat), self.metrics.reported, purpose, options
        )

    def refit(self, setting: Setting, **options: Any) -> Fit:
        """The fit on every row of the data set."""
        return self._fit(self.partition.everything, setting, self.seed(0), (), "refit", options | {"save_model": True})

    def _fit(
        self, rows: str, setting: Setting, seed: int, metrics: tuple[Metric, ...], purpose: Any, options: dict[str, Any]
    ) -> Fit:
        params, preprocess, comparison = self.method.resolve(setting, self.dataset.preprocess)
        fit = Fit("", "", rows, params, preprocess, seed, comparison, metrics, purpose, **options)
        inputs = [views.identity(self.dataset.view(side), preprocess[side]) for side in preprocess]
        code = self.method.fingerprint, self.generation
        training = digest(rows, inputs, code, params, preprocess, seed, fit.step, fit.members, fit.mixing)
        scoring = [self.partition.truths[rows], comparison, [metric.identity for metric in metrics], purpose]
        names = [(view.name, view.columns) for view in (self.dataset.x, self.dataset.y)] if fit.save_model else None
        key = digest(training, scoring, fit.watch, list(fit.tries.items()), fit.keep_outputs, names)
        # Where scores steer the training, nothing else can share it.
        return replace(fit, key=key, training_key=key if fit.watch or fit.tries else training)

    def count_validation_fits(self) -> int:
        """A guess: about one trial in four goes on from the first fold, and more of the early ones."""
        total = 0
        for split, n_trials in self.n_trials.items():
            n_whole = min(n_trials, n_trials // 4 + 1) if self.halves(split) else n_trials
            total += n_trials + n_whole * max(0, len(self.folds[split]) - 1)
        return total

    def count_fits(self) -> int:
        runs = len(self.spaces) if self.deterministic else sum(map(len, self.partition.repeats))
        return self.count_validation_fits() + runs * (1 + sum(map(len, self.method.sweeps.values())))

    def describe(self) -> Cell:
        method, first = self.method, self.first_split
        notes = [method.cls.caveat] if method.cls.caveat else []
        train = self.partition.splits[first].train
        pairs = self.dataset.pairs(train)
        if method.cls.needs_pairs and any(len(np.unique(pairs.of(side))) < len(train.of(side)) for side in "xy"):
            notes.append("It needs pairs, so it was trained on the items that have rows in both views.")
        profile = self.spaces[first].profile
        untuned = self.test_fit(first, 0, method.fixed, "sweep").key
        spaces = {split: space.dimensions for split, space in self.spaces.items() if space.dimensions}
        return Cell(
            dataset=self.dataset.name,
            method=method.name,
            use=method.use,
            key=digest(self.dataset.name, method.name, untuned, self.search_key(first)),
            params=method.spec.params,
            spaces=spaces,
            n_trials=max(self.n_trials.values()),
            sweeps=method.sweeps,
            as_published=method.as_published(list(spaces.values())) and not self.partition.added_preprocessing,
            citation=method.cls.citation,
            notes=notes,
            widths=[profile.x.n_features, profile.y.n_features],
        )


def _hubness_would_flatter(dataset: Dataset) -> bool:
    """The correction lowers what is close to the training rows. If only the relevant rows are new, that finds them."""
    return dataset.is_identification and (dataset.leave_one_class_out or dataset.gallery != "test")
