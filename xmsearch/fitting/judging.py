"""Scoring a fit's outputs on its held-out rows, in every direction."""

from statistics import fmean
from typing import Any

import numpy as np

from xmsearch.evaluation.names import Metric
from xmsearch.evaluation.outputs import Comparison, Outputs
from xmsearch.evaluation.scoring import Scores, Task, evaluate
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit, Material

MOST_VALIDATION_QUERIES = 2000
"""In each direction. More would cost time in proportion, and hardly change which setting wins."""
BLOCKS = 24
_FEWEST_CLUSTERS = 3
"""With fewer groups or unseen classes in a fold, no gain could be shown, so groups or items stand in."""
_SPREAD_QUERIES = 200


class Judge:
    def __init__(self, material: Material, fit: Fit) -> None:
        self._dataset, self._split = material
        self._fit = fit
        self.objective = fit.metrics[0]
        self._whole = [Task.of(*material, side) for side in self._dataset.queries]
        self._samples: dict[int, list[Task]] = {}
        self._tasks = self._sample(MOST_VALIDATION_QUERIES) if fit.purpose == "validation" else self._whole
        self.n_queries = max(len(task.queries) for task in self._tasks)

    def merit(self, outputs: Outputs, comparison: Comparison, n_queries: int) -> float:
        """The objective on a sample of the queries, turned so that higher is better."""
        scores = (evaluate(outputs, task, comparison, [self.objective]) for task in self._sample(n_queries))
        return self.objective.merit(fmean(each.values[self.objective.name] for each in scores))

    def outcome(self, outputs: Outputs, comparison: Comparison) -> Outcome:
        """Every metric, with what the fit's purpose calls for."""
        final = self._fit.purpose == "final"
        scores = {
            task.side: evaluate(outputs, task, comparison, self._fit.metrics, detail=final) for task in self._tasks
        }
        outcome = Outcome(scores=_with_average(scores), comparison=list(comparison))
        if final:
            outcome.detail = {side: _detail(of_side) for side, of_side in scores.items()}
        if self._fit.purpose == "validation":
            outcome.blocks = [[self._blocks(scores, metric) for metric in self._fit.metrics]]
            if self._fit.keep_outputs:
                outcome.spread = self._spread(outputs, comparison)
        return outcome

    def _sample(self, size: int) -> list[Task]:
        if size not in self._samples:
            self._samples[size] = [task.sample(size) for task in self._whole]
        return self._samples[size]

    def _blocks(self, scores: dict[str, Scores], metric: Metric) -> list[float]:
        """A metric in blocks that share no cluster. Empty if a user's metric gives only one number.

        As in the score itself, the directions count alike however many queries each has.
        """
        values, clusters = [], []
        for task in self._tasks:
            per_query = scores[task.side].per_query[metric.name]
            scored = ~np.isnan(per_query)
            values.append(per_query[scored])
            clusters.append(self._clusters(task)[scored])
        direction = np.repeat(np.arange(len(values)), list(map(len, values)))
        parts, part = np.unique(direction * BLOCKS + _deal(clusters), return_inverse=True)
        of_parts = metric.summarise_each(np.concatenate(values), part)
        return (np.bincount(parts % BLOCKS, of_parts) / np.bincount(parts % BLOCKS)).round(6).tolist()

    def _clusters(self, task: Task) -> np.ndarray:
        rows = self._split.test.of(task.side)
        view = self._dataset.view(task.side)
        clusters = self._dataset.clusters(task.side)[rows]
        for smaller in (view.groups, view.items):
            if smaller is not None and len(np.unique(clusters)) < _FEWEST_CLUSTERS:
                clusters = smaller[rows]
        return clusters if task.chosen is None else clusters[task.chosen]

    def _spread(self, outputs: Outputs, comparison: Comparison) -> float:
        tasks = self._sample(_SPREAD_QUERIES)
        blocks = (block for task in tasks for _, block in outputs.score_blocks(task.side, comparison, task.chosen))
        return fmean(block.std(axis=1, dtype=np.float64).mean() for block in blocks)


def _deal(clusters: list[np.ndarray]) -> np.ndarray:
    """Each query's block, from each direction's clusters. The direction that has fewest is in every block."""
    scarcest = min(map(np.unique, clusters), key=len)
    distinct, of_query = np.unique(np.concatenate(clusters), return_inverse=True)
    order = np.argsort(~np.isin(distinct, scarcest), kind="stable")
    return np.argsort(order)[of_query] % min(BLOCKS, len(scarcest) or 1)


def _with_average(scores: dict[str, Scores]) -> dict[str, dict[str, float]]:
    values = {side: of_side.values for side, of_side in scores.items()}
    sides = list(values.values())
    average = {name: sum(side[name] for side in sides) / len(sides) for name in sides[0]}
    if not np.isfinite(list(average.values())).all():
        raise ValueError(f"a score is not a number: {values}")
    return values | {"average": average}


def _detail(scores: Scores) -> dict[str, Any]:
    return {
        "per_query": {name: values.round(8).tolist() for name, values in scores.per_query.items()},
        "chance": scores.chance,
        "curves": scores.curves,
        "first": np.asarray(scores.first).tolist(),
    }
