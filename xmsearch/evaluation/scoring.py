"""One evaluation: a model's outputs, a comparison and some metrics give a score for each query."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from xmsearch.core.dataset import Dataset, Split, other
from xmsearch.core.sampling import fixed_order
from xmsearch.evaluation.classification import svm_credit
from xmsearch.evaluation.custom import custom_score
from xmsearch.evaluation.names import SOFT_RANK1, Metric
from xmsearch.evaluation.outputs import Comparison, Outputs
from xmsearch.evaluation.ranking import Ranking
from xmsearch.evaluation.relevance import Relevance
from xmsearch.evaluation.soft_rank import soft_rank1, soft_rank1_by_chance
from xmsearch.usercode.importing import modules_restored

RECALL_STEPS = 20
CMC_RANKS = 50


class Task(NamedTuple):
    """One direction of a split: which view asks, and what it should find."""

    side: str
    queries: np.ndarray
    gallery: np.ndarray
    """What each query, and each gallery row, must share to be relevant."""
    classes: np.ndarray
    train_classes: np.ndarray
    """For the SVM metrics: the queries' classes, and those of the other view's training rows."""
    chosen: np.ndarray | None = None
    """The places of these queries among the test rows, if they are a sample."""

    @classmethod
    def of(cls, dataset: Dataset, split: Split, side: str) -> "Task":
        asking, searched = split.test.of(side), other(side)
        return cls(
            side,
            dataset.relevance(side)[asking],
            dataset.relevance(searched)[(split.gallery or split.test).of(searched)],
            dataset.view(side).labels[asking],
            dataset.view(searched).labels[split.train.of(searched)],
        )

    def sample(self, size: int) -> "Task":
        """The task with at most ``size`` queries. A smaller sample lies inside a larger one."""
        if size >= len(self.queries):
            return self
        answerable = np.flatnonzero(Relevance(self.queries, self.gallery).answerable)
        chosen = np.sort(np.random.default_rng(0).permutation(answerable)[:size])
        return self._replace(queries=self.queries[chosen], classes=self.classes[chosen], chosen=chosen)


@dataclass
class Scores:
    """One direction's results, by metric."""

    values: dict[str, float] = field(default_factory=dict)
    per_query: dict[str, np.ndarray] = field(default_factory=dict)
    """In the order of the queries; NaN for one that is left out."""
    chance: dict[str, float] = field(default_factory=dict)
    """What a random ranking is expected to score. This and the rest are filled only where detail is asked for."""
    curves: dict[str, list[float]] = field(default_factory=dict)
    """``precision`` at recall 0.05, 0.10, … 1, and ``cmc`` at ranks 1 to 50."""
    first: np.ndarray | None = None
    """Each query's best gallery row."""


def evaluate(
    outputs: Outputs, task: Task, comparison: Comparison, metrics: Sequence[Metric], *, detail: bool = False
) -> Scores:
    """Rank the gallery for each query of the task, and score that."""
    ranked = [metric for metric in metrics if not (metric.needs_embedding or metric.function)]
    scores = _retrieve(outputs, task, comparison, ranked, detail) if ranked or detail else Scores()
    for metric in metrics:
        if metric.function:
            with modules_restored():  # or its file would count as one that the method had read
                _add_custom(scores, metric, outputs, task, comparison, detail)
        elif metric.needs_embedding:
            _add_svm(scores, metric, outputs, task, comparison)
    scores.values = {metric.name: scores.values[metric.name] for metric in metrics}
    return scores


def _retrieve(outputs: Outputs, task: Task, comparison: Comparison, metrics: list[Metric], detail: bool) -> Scores:
    relevance = Relevance(task.queries, task.gallery)
    n_queries, n_gallery = relevance.shape
    actual = {metric.name: np.full(n_queries, np.nan) for metric in metrics}
    by_chance = {metric.name: np.full(n_queries, np.nan) for metric in metrics}
    curves: dict[str, Any] = defaultdict(float)
    first = np.zeros(n_queries, dtype=int)
    for start, scores in outputs.score_blocks(task.side, comparison, task.chosen):
        if detail:
            first[start : start + len(scores)] = _first_rows(scores)
        for numbers, block, relevant in relevance.blocks(scores, start):
            ranking = Ranking.of(block, relevant)
            for metric in metrics:
                soft = metric.name == SOFT_RANK1
                actual[metric.name][numbers] = soft_rank1(block, relevant) if soft else metric.of_ranking()(ranking)
                if detail:
                    expected = soft_rank1_by_chance if soft else metric.of_ranking()
                    by_chance[metric.name][numbers] = expected(Ranking.random(ranking.n_relevant, n_gallery))
            if detail:
                curves["precision"] += ranking.precision_at_recall(RECALL_STEPS).sum(axis=0)
                curves["cmc"] += ranking.cmc(CMC_RANKS).sum(axis=0)
    values = {metric.name: metric.summarise(actual[metric.name]) for metric in metrics}
    if not detail:
        return Scores(values, actual)
    chance = {metric.name: metric.summarise(by_chance[metric.name]) for metric in metrics}
    mean_curves = {name: (total / relevance.answerable.sum()).tolist() for name, total in curves.items()}
    return Scores(values, actual, chance, mean_curves, first)


def _first_rows(scores: np.ndarray) -> np.ndarray:
    """Of equally good rows, the first in a shuffled gallery: its own order is often that of the classes."""
    order = fixed_order(scores.shape[1])
    return order[scores.take(order, axis=1).argmax(axis=1)]


def _add_svm(scores: Scores, metric: Metric, outputs: Outputs, task: Task, comparison: Comparison) -> None:
    queries, rows = outputs.pair("test", "train", task.side, comparison.measure)
    queries = queries if task.chosen is None else queries[task.chosen]
    credit, scores.chance[metric.name] = svm_credit(metric.name, rows, task.train_classes, queries, task.classes)
    scores.values[metric.name], scores.per_query[metric.name] = metric.summarise(credit), credit


def _add_custom(
    scores: Scores, metric: Metric, outputs: Outputs, task: Task, comparison: Comparison, detail: bool
) -> None:
    name, function = metric.name, metric.function.load()
    matrix = np.concatenate([block for _, block in outputs.score_blocks(task.side, comparison, task.chosen)])
    scores.values[name], scores.per_query[name] = custom_score(name, function, matrix, task.queries, task.gallery)
    if detail:
        noise = np.random.default_rng(0).random(matrix.shape, dtype=np.float32)
        scores.chance[name], _ = custom_score(name, function, noise, task.queries, task.gallery)
