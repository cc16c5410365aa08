"""The metrics, by the names that study files use."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from xmsearch.core.errors import InputError, unknown
from xmsearch.evaluation.ranking import Ranking

SVM_METRICS = ("svm_accuracy", "svm_rbf_accuracy")
SOFT_RANK1 = "soft_rank1"


def _found_within(ranking: Ranking, k: int) -> np.ndarray:
    return ranking.cmc(k)[:, -1]


_OF_RANKING: dict[str, Callable[..., np.ndarray]] = {
    "map": Ranking.average_precision,
    "mrr": Ranking.reciprocal_rank,
    "median_rank": Ranking.first_rank,
    "foscttm": Ranking.share_closer,
}
_WITH_K: dict[str, Callable[..., np.ndarray]] = {
    "map@": Ranking.average_precision,
    "precision@": Ranking.precision,
    "recall@": _found_within,
    "rank": _found_within,
    "ndcg@": Ranking.ndcg,
}
_K = "[1-9][0-9]{0,8}"
_NAME_WITH_K = re.compile(f"({'|'.join(_WITH_K)})({_K})")
_LOWER_IS_BETTER = ("median_rank", "foscttm")


@dataclass(frozen=True)
class Metric:
    """A built-in metric, or a user's."""

    name: str
    lower_is_better: bool = False
    function: Any = None
    """For a user's metric, a ``UserFunction``."""
    version: str = ""
    """For a user's metric, a hash of its code and of the files that it reads."""

    @property
    def identity(self) -> str:
        """What a fit's key takes from it."""
        return f"{self.name} {self.lower_is_better} {self.version}"

    @property
    def needs_embedding(self) -> bool:
        """Whether it needs a shared space, where a similarity will not do."""
        return self.name in SVM_METRICS

    def merit(self, value: Any) -> Any:
        """The value turned so that higher is better."""
        return -value if self.lower_is_better else value

    def summarise(self, per_query: np.ndarray) -> float:
        """One number from each query's. NaN marks a query that is left out."""
        return float(np.nanmedian(per_query) if self.name == "median_rank" else np.nanmean(per_query))

    def summarise_each(self, per_query: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """``summarise`` for each part of the queries. ``parts`` has each query's, numbered from 0 without a gap."""
        if self.name == "median_rank":
            return np.array([np.median(per_query[parts == part]) for part in np.unique(parts)])
        return np.bincount(parts, per_query) / np.bincount(parts)

    def of_ranking(self) -> Callable[[Ranking], np.ndarray]:
        """Each query's value. Only for the built-in metrics that depend on the ranking alone."""
        if match := _NAME_WITH_K.fullmatch(self.name):
            return partial(_WITH_K[match[1]], k=int(match[2]))
        return _OF_RANKING[self.name]


def built_in_metric(name: str) -> Metric:
    canonical = str(name).strip().lower()
    plain = [*_OF_RANKING, SOFT_RANK1, *SVM_METRICS]
    if canonical in plain or _NAME_WITH_K.fullmatch(canonical):
        return Metric(canonical, canonical in _LOWER_IS_BETTER)
    digits = re.search(_K, canonical)
    with_k = [prefix + (digits[0] if digits else "10") for prefix in _WITH_K]
    raise InputError(unknown("metric", name, [*plain, *with_k]) + '; your own is "file.py:function"')
