"""Many settings from one training: those that a fitted model can take on without being trained again."""

from collections.abc import Callable
from functools import partial
from typing import Any

from xmsearch.core.hashing import digest
from xmsearch.core.matcher import Matcher
from xmsearch.evaluation.outputs import Comparison, LiveOutputs
from xmsearch.fitting.judging import Judge

_SAMPLES = 100, 400, 2000
"""Queries on which every candidate is scored, and then the best of them."""
_LEAST_GROWTH = 3


class Refiner:
    """Goes through the parameters once, and keeps the best value of each."""

    def __init__(
        self, matcher: Matcher, outputs_of: Callable[[Matcher], LiveOutputs], comparison: Comparison, judge: Judge
    ) -> None:
        self._matcher, self._outputs_of, self._comparison, self._judge = matcher, outputs_of, comparison, judge
        self._outputs: dict[str, LiveOutputs] = {}
        self._merits: dict[str, float] = {}

    def choose(self, tries: dict[str, list[Any]]) -> dict[str, Any]:
        setting = {name: values[0] for name, values in tries.items()}
        for name, values in tries.items():
            setting = self._best([setting | {name: value} for value in values])
            self._outputs = {self._model_key(setting): self.outputs(setting)}  # frees the losers' embeddings
        return setting

    def outputs(self, setting: dict[str, Any]) -> LiveOutputs:
        key = self._model_key(setting)
        if key not in self._outputs:
            params = _of_the_model(setting)
            self._outputs[key] = self._outputs_of(self._matcher.adjusted(**params) if params else self._matcher)
        return self._outputs[key]

    def comparison(self, setting: dict[str, Any]) -> Comparison:
        return self._comparison._replace(**{name: setting[name] for name in Comparison._fields if name in setting})

    def _best(self, candidates: list[dict[str, Any]]) -> dict[str, Any]:
        """The first candidate is the present setting. A rival must beat it on every sample of the queries."""
        present, *rivals = candidates
        for size in _sample_sizes(self._judge.n_queries):
            merit = partial(self._merit, n_queries=size)
            ahead = sorted((rival for rival in rivals if merit(rival) > merit(present)), key=merit, reverse=True)
            rivals = ahead[: 1 + len(rivals) // 4]
        return rivals[0] if rivals else present

    def _merit(self, setting: dict[str, Any], n_queries: int) -> float:
        key = digest(setting, n_queries)
        if key not in self._merits:
            self._merits[key] = self._judge.merit(self.outputs(setting), self.comparison(setting), n_queries)
        return self._merits[key]

    @staticmethod
    def _model_key(setting: dict[str, Any]) -> str:
        return digest(_of_the_model(setting))


def _sample_sizes(n_queries: int) -> list[int]:
    """The last sample is left out where it would hold few more queries than the one before."""
    first, second, last = (min(size, n_queries) for size in _SAMPLES)
    return sorted({first, second, last} if last >= _LEAST_GROWTH * second else {first, second})


def _of_the_model(setting: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in setting.items() if name not in Comparison._fields}
