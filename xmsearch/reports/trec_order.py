"""Rankings that ``trec_eval`` reads as they were scored.

It compares scores in single precision and breaks ties by the documents' names, whereas a reported score is the
expectation over the orders of tied rows. So a run states one strict order, and ties are put in a typical one.
"""

import numpy as np

FEWEST_DRAWS, MOST_DRAWS = 4, 1000
EFFORT = 10**7
"""Scores to sort in all. Many queries need few draws each, because their errors cancel."""
_SMALLEST_NORMAL = 0x00800000
"""As bits. A processor may be set to take the numbers below it for 0."""


class TieBreaker:
    """Orders ties at random, keeping of several draws the one that leaves the MAP so far nearest its expectation."""

    def __init__(self, n_scores: int) -> None:
        self._draws = min(MOST_DRAWS, max(FEWEST_DRAWS, EFFORT // n_scores))
        self._rng = np.random.default_rng(0)
        self._surplus = 0.0

    def order(self, scores: np.ndarray, relevant: np.ndarray) -> np.ndarray:
        """One query's gallery places, best first."""
        order = np.argsort(-scores, kind="stable")
        tied = np.diff(scores[order]) == 0
        if not (tied & np.diff(relevant[order])).any():
            return order
        from xmsearch.metrics import mean_average_precision

        expected = mean_average_precision(scores[None], [True], relevant)
        levels = np.concatenate([[0], np.cumsum(~tied)])
        draws = order[np.argsort(levels + self._rng.random((self._draws, len(order))) / 2, axis=1)]
        ranks = np.nonzero(relevant[draws])[1].reshape(len(draws), -1) + 1
        precisions = np.arange(1, ranks.shape[1] + 1) / ranks
        surpluses = self._surplus + precisions.mean(axis=1) - expected
        chosen = np.argmin(np.abs(surpluses))
        self._surplus = surpluses[chosen]
        return draws[chosen]


def strictly_falling(scores: np.ndarray) -> np.ndarray:
    """Descending scores in single precision, each moved down by the least that makes it less than the one before."""
    bits = np.abs(np.clip(scores, -1e38, 1e38)).astype(np.float32).view(np.int32).astype(np.int64)
    # Number the floats in their order, so that the next one down is one less.
    numbers = np.sign(scores).astype(np.int64) * np.maximum(bits - _SMALLEST_NORMAL, 0)
    places = np.arange(len(scores))
    numbers = np.minimum.accumulate(numbers + places) - places
    sizes = (np.abs(numbers) + _SMALLEST_NORMAL).astype(np.int32).view(np.float32)
    return np.sign(numbers).astype(np.float32) * sizes
