"""``auto``: which methods it races on a data set. ``racing`` runs the race."""

from contextlib import suppress

from xmsearch.core.dataset import Dataset
from xmsearch.core.errors import InputError
from xmsearch.core.hashing import digest
from xmsearch.core.space import Choice, Space
from xmsearch.evaluation.names import Metric
from xmsearch.study.candidate import FUSION, MIXTURE
from xmsearch.study.cell import CellPlan
from xmsearch.study.file import StudyFile
from xmsearch.study.method import Method
from xmsearch.study.metrics import StudyMetrics
from xmsearch.study.partition import Partition
from xmsearch.study.record import Cell
from xmsearch.study.setting import HUBNESS, PREPROCESSING
from xmsearch.study.spaces import Unsuited
from xmsearch.study.spec import MethodSpec, StudySpec

AUTO = "auto"
FOR_CLASSES = ("posterior", "logistic", "rlpls", "kccca", "ccca", "gcdl1", "cca", "cosine")
FOR_ITEMS = ("cca", "kcca", "procrustes", "gcdl1", "cosine")
"""Also for classes that are not in the training set. Neither list needs PyTorch, so results do not depend on it."""
CLASSIFIERS = ("posterior", "logistic")
"""They embed a row as its class probabilities, which can be mixed."""
FINALISTS = 3
_HEAT_TRIALS, _FINALIST_TRIALS = 2, 8


class AutoMethod:
    """An ``auto`` entry of ``methods:``, with a ``Method`` for each that it may race."""

    use = AUTO

    def __init__(self, name: str, spec: MethodSpec, study: StudyFile) -> None:
        self.name, self.spec = name, spec
        stated = spec.model_fields_set & {"search", "also_search", "sweep", "published", "patience", "gpus"}
        if stated:
            with study.blaming("methods", name, min(stated)):
                raise InputError("auto chooses its own methods and settings; `trials` sets its budget")
        for key in sorted(spec.params.keys() - {*PREPROCESSING, HUBNESS}):
            with study.blaming("methods", name, "params", key):
                raise InputError("of all its methods' settings, auto can hold only `hubness` and `preprocess.` options")
        self.entrants = {
            use: Method(name, spec.model_copy(update={"use": use}), study) for use in {*FOR_CLASSES, *FOR_ITEMS}
        }

    def on(self, dataset: Dataset) -> list[Method]:
        """The methods that suit this kind of data."""
        methods = [self.entrants[use] for use in (FOR_CLASSES if dataset.seeks_seen_classes else FOR_ITEMS)]
        return [method for method in methods if not method.conflict(dataset)]

    def conflict(self, dataset: Dataset) -> str:
        return "" if self.on(dataset) else "has no method for this kind of data"

    def check_metrics(self, metrics: list[Metric]) -> None:
        """Every entrant has a shared space."""


class AutoPlan:
    """``auto`` on one data set. The driver uses it as it does a ``CellPlan``."""

    def __init__(self, partition: Partition, method: AutoMethod, study: StudySpec, metrics: StudyMetrics) -> None:
        self.partition, self.method, self.study = partition, method, study
        self.dataset, self.name, self.objective = partition.dataset, method.name, metrics.objective
        self.parts: list[CellPlan] = []
        for entrant in method.on(self.dataset):
            with suppress(Unsuited):
                self.parts.append(CellPlan(partition, entrant, study, metrics))
        self.classifiers = [part for part in self.parts if part.method.use in CLASSIFIERS]
        if method.spec.params.get(HUBNESS):  # a mixture has no such correction
            self.classifiers = []
        self.first_split = self.parts[0].first_split
        asked = method.spec.trials or study.search.trials
        self.heat_trials, self.finalist_trials = self._share_budget(asked)
        self.searches_classifiers = bool(asked)
        """Without a stated budget, they try only their portfolios."""

    def _share_budget(self, trials: int | None) -> tuple[int, int]:
        """The trials that every entrant gets, and those that a finalist has by the end. Encoders' trials are extra."""
        if trials is None:
            return _HEAT_TRIALS, _FINALIST_TRIALS
        heat = max(1, trials // (2 * len(self.parts)))
        return heat, heat + max(0, trials - heat * len(self.parts)) // FINALISTS

    @property
    def n_trials(self) -> int:
        return self.heat_trials * len(self.parts) + (self.finalist_trials - self.heat_trials) * FINALISTS

    def count_fits(self) -> int:
        """A guess, from the trials and from what fusing them takes."""
        folds, repeats = len(self.parts[0].folds[self.first_split]), len(self.partition.repeats)
        one_search = self.n_trials + (folds - 1) * 2 * len(self.parts) + folds * 4 * FINALISTS
        one_search += (folds - 1) * (self.finalist_trials - self.heat_trials) * len(self.classifiers)
        return one_search * len(self.partition.splits) + repeats * FINALISTS

    def describe(self) -> Cell:
        entrants = [part.method.use for part in self.parts]
        space: Space = {"use": Choice([*entrants, MIXTURE, FUSION])}
        return Cell(
            dataset=self.dataset.name,
            method=self.name,
            use=AUTO,
            key=digest([part.describe().key for part in self.parts]),
            params=self.method.spec.params,
            spaces=dict.fromkeys(self.partition.splits, space),
            n_trials=self.n_trials,
            sweeps={},
            as_published=False,
            citation="xmsearch's own; after ensemble selection (Caruana, Niculescu-Mizil, Crew and Ksikes, ICML 2004)",
            notes=[],
        )
