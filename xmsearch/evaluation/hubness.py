"""The correction for hubs: gallery rows that are close to every query.

It uses training queries alone, so one test query never affects another's ranking.
"""

from dataclasses import dataclass

import numpy as np

from xmsearch.core.sampling import fixed_sample

NEIGHBORS = 10
MOST_QUERIES = 500


@dataclass(frozen=True, eq=False)
class Hubness:
    """Each gallery row loses ``weight`` × the mean of its 10 highest scores against the training ``queries``.

    A weight of ½ is CSLS (Conneau et al., Word Translation Without Parallel Data, ICLR 2018).
    """

    weight: float
    queries: dict[str, np.ndarray]
    """Preprocessed training rows, by side."""

    def penalties(self, scores: np.ndarray) -> np.ndarray:
        """What to subtract for each gallery row, from the scores of the training queries × gallery."""
        return self.weight * crowding(scores)


def crowding(scores: np.ndarray) -> np.ndarray:
    """The mean of each column's highest scores."""
    count = min(NEIGHBORS, len(scores))
    highest = np.partition(np.ascontiguousarray(scores.T), -count, axis=1)[:, -count:]
    return np.sort(highest, axis=1).mean(axis=1, dtype=np.float64)  # sorted, so that equal columns still tie


def training_queries(n_rows: int) -> np.ndarray:
    """Which training rows serve as queries: all, or a sample."""
    return fixed_sample(n_rows, MOST_QUERIES)
