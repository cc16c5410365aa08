"""Scoring a fitted matcher on held-out rows, by the metric names that study files use."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from xmsearch.core.blocks import row_blocks
from xmsearch.core.dataset import Samples
from xmsearch.core.errors import InputError, unknown
from xmsearch.core.matcher import Matcher, overrides
from xmsearch.core.measures import compare, normalise
from xmsearch.evaluation.ranking import Ranking
from xmsearch.evaluation.relevance import Relevance

SVM_METRICS = ("svm_accuracy", "svm_rbf_accuracy")
PLAIN_METRICS = ("map", "soft_rank1", *SVM_METRICS)
WITH_K = re.compile(r"(map@|precision@|rank)([1-9][0-9]{0,8})")
RECALL_STEPS = 20
CMC_RANKS = 50
SOFT_RIVALS = 99
SCORE_BLOCK = 2**23
"""Scores computed at a time."""
OTHER = {"x": "y", "y": "x"}


class Scores(NamedTuple):
    """One direction's results. All but ``values`` are empty unless detail was asked for."""

    values: dict[str, float]
    per_query: dict[str, np.ndarray]
    """Each metric for each test query, in order; NaN for a query that is left out."""
    chance: dict[str, float]
    """What a random ranking is expected to score."""
    curves: dict[str, list[float]]
    """``precision`` at recall 0.05, 0.10, … 1, and ``cmc`` at ranks 1 to 50."""


def check_metric(name: str) -> str:
    """The metric's canonical name."""
    canonical = str(name).strip().lower()
    if canonical in PLAIN_METRICS or WITH_K.fullmatch(canonical):
        return canonical
    digits = re.search(r"[1-9][0-9]{0,8}", canonical)
    k = digits[0] if digits else "10"
    raise InputError(unknown("metric", name, [*PLAIN_METRICS, f"map@{k}", f"precision@{k}", f"rank{k}"]))


def needs_embedding(metric: str) -> bool:
    """Whether the metric needs a shared space, where a similarity will not do."""
    return check_metric(metric) in SVM_METRICS


def evaluate(
    matcher: Matcher,
    train: Samples,
    test: Samples,
    gallery: Samples | None,
    *,
    metrics: Sequence[str],
    queries: Sequence[str],
    detail: bool,
) -> dict[str, Scores]:
    """Score the test rows of each side in ``queries`` against the other view's ``gallery`` (by default, test) rows."""
    names = list(dict.fromkeys(map(check_metric, metrics)))
    sets = _Sets(matcher, train, test, gallery)
    return {query: _direction(sets, query, names, detail) for query in queries}


class _Sets:
    """A matcher's view of the sets ``train``, ``test`` and ``gallery``. Each is embedded once."""

    def __init__(self, matcher: Matcher, train: Samples, test: Samples, gallery: Samples | None) -> None:
        self.matcher = matcher
        self.gallery = "test" if gallery is None else "gallery"
        self._samples = {"train": train, "test": test, self.gallery: gallery or test}
        self._embedded: dict[tuple[str, str, str], np.ndarray] = {}

    def rows(self, part: str, view: str) -> np.ndarray:
        return getattr(self._samples[part], view.upper())

    def labels(self, part: str, view: str) -> np.ndarray:
        return getattr(self._samples[part], f"labels_{view}")

    def embedded(self, part: str, view: Any, query: Any) -> np.ndarray:
        key = part, view, query if overrides(type(self.matcher), "embed_for") else ""
        if key not in self._embedded:
            rows = self.rows(part, view).copy() if key[2] else self.rows(part, view)  # it may write into them
            embedded = np.asarray(self.matcher.embed_for(rows, view, query))
            if embedded.ndim != 2 or len(embedded) != len(rows) or not embedded.size:
                raise self._fault(f"embedded {len(rows)} rows of view {view} as an array of shape {embedded.shape}")
            if not np.isfinite(embedded).all():
                raise self._fault(f"embedded view {view} with NaN or infinite values")
            self._embedded[key] = normalise(embedded, self.matcher.measure)
        return self._embedded[key]

    def against(self, part: str, query: str) -> tuple[np.ndarray, np.ndarray]:
        """The embedded test queries, and the other view's embedded ``part``."""
        queries, others = self.embedded("test", query, query), self.embedded(part, OTHER[query], query)
        if queries.shape[1] != others.shape[1]:
            raise self._fault(f"embedded one view in {queries.shape[1]} dimensions and the other in {others.shape[1]}")
        return queries, others

    def score_blocks(self, query: str) -> Iterator[tuple[int, np.ndarray]]:
        """The queries × gallery scores in blocks of rows, each with the number of its first query."""
        n_gallery = len(self.rows(self.gallery, OTHER[query]))
        n_queries = len(self.rows("test", query))
        if query == "y" and n_queries == n_gallery > 2 and overrides(type(self.matcher), "similarity"):
            self._checked_scores(slice(0, 2), query, n_gallery)  # a square matrix would hide an ignored ``query``
        for rows in row_blocks(n_queries, n_gallery, SCORE_BLOCK):
            yield rows.start, self._checked_scores(rows, query, n_gallery)

    def _checked_scores(self, rows: slice, query: str, n_gallery: int) -> np.ndarray:
        scores, expected = np.asarray(self._scores(rows, query)), (rows.stop - rows.start, n_gallery)
        if scores.shape != expected:
            raise self._fault(f"gave scores of shape {scores.shape}, but queries × gallery is {expected} for {query=}")
        if not np.isfinite(scores).all():
            raise self._fault("gave NaN or infinite scores")
        return scores

    def _scores(self, rows: slice, query: Any) -> np.ndarray:
        if overrides(type(self.matcher), "similarity"):
            views = {query: self.rows("test", query)[rows], OTHER[query]: self.rows(self.gallery, OTHER[query])}
            return self.matcher.similarity(views["x"].copy(), views["y"].copy(), query=query)
        queries, gallery = self.against(self.gallery, query)
        return compare(queries[rows], gallery, "euclidean" if self.matcher.measure == "euclidean" else "dot")

    def _fault(self, what: str) -> InputError:
        return InputError(f"{type(self.matcher).__name__} {what}")


def _direction(sets: _Sets, query: str, metrics: list[str], detail: bool) -> Scores:
    ranked = [name for name in metrics if name not in SVM_METRICS]
    actual, chance, curves = _retrieve(sets, query, ranked, detail) if ranked or detail else ({}, {}, {})
    for name in metrics:
        if name in SVM_METRICS:
            actual[name], chance[name] = _classify(sets, query, name)
    values = {name: float(np.nanmean(actual[name])) for name in metrics}
    if not detail:
        return Scores(values, {}, {}, {})
    per_query = {name: actual[name].astype(np.float32) for name in metrics}
    return Scores(values, per_query, {name: chance[name] for name in metrics}, curves)


def _retrieve(
    sets: _Sets, query: str, metrics: list[str], detail: bool
) -> tuple[dict[str, np.ndarray], dict[str, float], dict[str, list[float]]]:
    """Each ranking metric for each query and, in detail, the chance levels and the curves."""
    relevance = Relevance(sets.labels("test", query), sets.labels(sets.gallery, OTHER[query]))
    n_queries, n_gallery = relevance.shape
    actual = {name: np.full(n_queries, np.nan) for name in metrics}
    chance: dict[str, float] = defaultdict(float)
    curves: dict[str, Any] = defaultdict(float)
    for start, scores in sets.score_blocks(query):
        for numbers, block, relevant in relevance.blocks(scores, start):
            ranking = cache(partial(Ranking.of, block, relevant))
            for name in metrics:
                soft = name == "soft_rank1"
                actual[name][numbers] = _soft_rank1(block, relevant) if soft else _of_ranking(name)(ranking())
            if detail:
                random = Ranking.random(ranking().n_relevant, n_gallery)
                for name in metrics:
                    chance[name] += _of_ranking(name)(random).sum()
                curves["precision"] += ranking().precision_at_recall(RECALL_STEPS).sum(axis=0)
                curves["cmc"] += ranking().cmc(CMC_RANKS).sum(axis=0)
    n = relevance.answerable.sum()
    return (
        actual,
        {name: float(total / n) for name, total in chance.items()},
        {name: (total / n).tolist() for name, total in curves.items()},
    )


def _of_ranking(metric: str) -> Callable[[Ranking], np.ndarray]:
    if metric == "soft_rank1":  # reached only for the chance level
        return lambda ranking: ranking.n_relevant / (ranking.n_relevant + SOFT_RIVALS)
    match = WITH_K.fullmatch(metric)
    if not match:
        return Ranking.average_precision
    kind, k = match[1], int(match[2])
    if kind == "rank":
        return lambda ranking: ranking.cmc(k)[:, -1]
    return partial(Ranking.average_precision if kind == "map@" else Ranking.precision, k=k)


def _soft_rank1(scores: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """Φ(z)⁹⁹: the chance that the best relevant score beats 99 rivals drawn from a normal fit to the irrelevant.

    The fit is to their better half: only that can win, and distances have a long tail on the other side.
    """
    from scipy.special import ndtr

    best = np.where(relevant, scores, -np.inf).max(axis=1, keepdims=True)
    margins = best.astype(np.float64) - scores  # exactly 0 at a tie, which a difference of means need not be
    level = (relevant & (margins == 0)).sum(axis=1)
    n_rivals = (~relevant).sum(axis=1)
    margins[relevant] = np.inf
    margins.sort(axis=1)
    middle = np.take_along_axis(margins, np.column_stack([(n_rivals - 1) // 2, n_rivals // 2]), axis=1)
    median = np.where(n_rivals > 0, middle.mean(axis=1), 0)
    deviations = np.maximum(median[:, None] - margins, 0)
    std = np.sqrt(2 * np.vecdot(deviations, deviations) / np.maximum(n_rivals, 1))
    without_spread = np.where(median == 0, level / (level + SOFT_RIVALS * (n_rivals > 0)), median > 0)
    return np.where(std > 0, ndtr(median / np.where(std > 0, std, 1)) ** SOFT_RIVALS, without_spread)


def _classify(sets: _Sets, query: str, metric: str) -> tuple[np.ndarray, float]:
    """Each query's credit from an SVM trained on the other view's training rows, and the chance level."""
    labels, truth = sets.labels("train", OTHER[query]), sets.labels("test", query)
    if labels.ndim == 2:
        raise InputError(f"{metric} needs one class a sample, but the labels have {labels.shape[1]} columns")
    classes, codes = np.unique(labels, return_inverse=True)
    correct = truth[:, None] == classes
    if not correct.any():
        raise InputError(f"{metric} needs the test classes to be in the training set, and none is")
    queries, rows = sets.against("train", query)
    # One scale for all dimensions: their relative sizes are the method's doing, and are all there is to CTSVM.
    centre = rows.mean(axis=0)
    spread = np.sqrt(rows.var(axis=0).sum())
    scale = spread if spread > 1e-12 * np.abs(centre).max() else np.inf
    decisions = _decisions((rows - centre) / scale, codes, (queries - centre) / scale, metric).astype(np.float32)
    chosen = decisions == decisions.max(axis=1, keepdims=True)
    return (chosen & correct).sum(axis=1) / chosen.sum(axis=1), float(correct.mean())


def _decisions(rows: np.ndarray, codes: np.ndarray, queries: np.ndarray, metric: str) -> np.ndarray:
    n_classes = codes.max() + 1
    if metric == "svm_accuracy" or n_classes == 1:
        from xmsearch.solvers.svm import linear_svm

        weights = linear_svm(rows, codes, n_classes)
        return queries @ weights[:-1] + weights[-1]
    from sklearn.svm import SVC

    decisions = SVC(C=1.0, gamma=1.0, random_state=0).fit(rows, codes).decision_function(queries)
    return np.column_stack([-decisions, decisions]) if n_classes == 2 else decisions
