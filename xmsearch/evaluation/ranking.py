"""Where the relevant items stand in each query's ranking, and the expected scores over all orders of tied items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Ranking:
    """The *runs* of equal scores that hold a relevant item, by query and then best first.

    Every query has at least one. The methods return a value for each query.
    """

    n_gallery: int
    first: np.ndarray
    """Each query's first run. The other arrays have an entry for each run."""
    above: np.ndarray
    """Items with a better score."""
    found: np.ndarray
    """Relevant items with a better score."""
    size: np.ndarray
    hits: np.ndarray
    """Relevant items in the run."""

    @classmethod
    def of(cls, scores: np.ndarray, relevant: np.ndarray) -> "Ranking":
        """Rank the gallery for each row of ``scores``. Sorting values is several times faster than an argsort."""
        n_queries, n_gallery = scores.shape
        costs = np.negative(scores, order="C")
        where = np.flatnonzero(relevant)
        wanted = costs.take(where)
        offsets = n_gallery * np.arange(n_queries + 1)
        bounds = where.searchsorted(offsets)
        costs.sort(axis=1)
        parts = [wanted[start:stop] for start, stop in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)]
        for part in parts:
            part.sort()
        above = np.concatenate([row.searchsorted(part) for row, part in zip(costs, parts, strict=True)])

        counts = np.diff(bounds)
        found = np.arange(len(wanted)) - bounds[:-1].repeat(counts)
        place = above + offsets[:-1].repeat(counts)
        tied = np.flatnonzero((costs.take(place + 1, mode="clip") == wanted) & (above < n_gallery - 1))
        size = np.ones_like(above)
        if not tied.size:
            return cls(n_gallery, bounds[:-1], above, found, size, size)
        for query in np.flatnonzero(np.diff(tied.searchsorted(bounds))).tolist():
            span = slice(bounds[query], bounds[query + 1])
            size[span] = costs[query].searchsorted(parts[query], side="right") - above[span]
        runs = np.flatnonzero(np.diff(place, prepend=-1) != 0)
        hits = np.diff(runs, append=len(place))
        return cls(n_gallery, runs.searchsorted(bounds[:-1]), above[runs], found[runs], size[runs], hits)

    @classmethod
    def random(cls, n_relevant: np.ndarray, n_gallery: int) -> "Ranking":
        """A random order, which is one tie of the whole gallery."""
        none = np.zeros_like(n_relevant)
        return cls(n_gallery, np.arange(len(none)), none, none, none + n_gallery, n_relevant)

    @cached_property
    def n_relevant(self) -> np.ndarray:
        return self._total(self.hits)

    def average_precision(self, k: int | None = None) -> np.ndarray:
        """The mean of the precisions at the relevant items among the best ``k``; 0 if none is among them."""
        sums = (self.found + 1) / (self.above + 1)
        tied = np.flatnonzero(self.size > 1)
        sums[tied] = self._precision_sum(self.above[tied], self.found[tied], self.size[tied], self.hits[tied])
        if k is None or k >= self.n_gallery:
            return self._total(sums) / self.n_relevant
        inside = self.above + self.size <= k
        certain = self._total(sums * inside)
        values = certain / np.maximum(self._total(self.hits * inside), 1)
        cut = np.flatnonzero((self.above < k) & ~inside)
        if cut.size:
            queries = self.first.searchsorted(cut, side="right") - 1
            values[queries] = self._cut_average(cut, certain[queries], k)
        return values

    def precision(self, k: int) -> np.ndarray:
        """The share of the best ``k`` items that is relevant."""
        k = min(k, self.n_gallery)
        return self._total(self.hits * np.clip((k - self.above) / self.size, 0, 1)) / k

    def cmc(self, k: int) -> np.ndarray:
        """Queries × ranks 1..k: the probability that a relevant item has come up by that rank."""
        above, size, hits = (values[self.first, None] for values in (self.above, self.size, self.hits))
        drawn = np.arange(min(k, self.n_gallery)) - above
        hit = np.where(drawn < 0, 0, hits / np.maximum(size - drawn, hits))
        return 1 - np.cumprod(1 - hit, axis=1)

    def first_rank(self) -> np.ndarray:
        """The rank, from 1, of the best relevant item."""
        return self.above[self.first] + (self.size[self.first] + 1) / (self.hits[self.first] + 1)

    def reciprocal_rank(self) -> np.ndarray:
        """1 / the rank of the best relevant item."""
        above, size, hits = (values[self.first] for values in (self.above, self.size, self.hits))
        values = 1 / (above + 1)
        tied = np.flatnonzero(size > hits)
        if tied.size:
            above, size, hits = above[tied, None], size[tied, None], hits[tied, None]
            drawn = np.arange((size - hits).max() + 1)
            none_yet = np.cumprod(1 - hits / np.maximum(size - drawn, hits), axis=1)
            first_here = -np.diff(none_yet, axis=1, prepend=1)
            values[tied] = (first_here / (above + drawn + 1)).sum(axis=1)
        return values

    def ndcg(self, k: int) -> np.ndarray:
        """The discounted gain of the best ``k`` items, over that of the best order. A relevant item's gain is 1."""
        k = min(k, self.n_gallery)
        up_to = np.append(0, np.cumsum(1 / np.log2(np.arange(2, k + 2))))
        discounts = up_to[np.minimum(self.above + self.size, k)] - up_to[np.minimum(self.above, k)]
        return self._total(self.hits / self.size * discounts) / up_to[np.minimum(self.n_relevant, k)]

    def share_closer(self) -> np.ndarray:
        """The share of the irrelevant items that rank above a relevant one, averaged over the relevant ones."""
        closer = self.above - self.found + (self.size - self.hits) / 2
        n_irrelevant = np.maximum(self.n_gallery - self.n_relevant, 1)
        return self._total(self.hits * closer) / self.n_relevant / n_irrelevant

    def precision_at_recall(self, steps: int) -> np.ndarray:
        """Queries × recalls 1/steps..1: the relevant items needed, over the expected rank of the last of them."""
        needed = -(-self.n_relevant[:, None] * np.arange(1, steps + 1) // steps)
        earlier = self.n_relevant.cumsum() - self.n_relevant
        run = self.hits.cumsum().searchsorted(earlier[:, None] + needed)
        return needed / (self.above[run] + (needed - self.found[run]) * (self.size[run] + 1) / (self.hits[run] + 1))

    def _total(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.first)

    def _precision_sum(self, above: np.ndarray, found: np.ndarray, size: np.ndarray, hits: np.ndarray) -> np.ndarray:
        """The expected sum of the precisions at a run's relevant items.

        Place j of the run is relevant with probability hits/size, and then each of the j − 1 before it is with
        probability (hits − 1)/(size − 1). The sum over j of the precision has a closed form in harmonic numbers.
        """
        harmonic = np.append(0, np.cumsum(1 / np.arange(1, (above + size).max(initial=0) + 1)))
        reciprocals = harmonic[above + size] - harmonic[above]
        others = (hits - 1) / np.maximum(size - 1, 1)
        return hits / size * ((found + 1) * reciprocals + others * (size - (above + 1) * reciprocals))

    def _cut_average(self, runs: np.ndarray, certain: np.ndarray, k: int) -> np.ndarray:
        """Average precision where rank k cuts a run: the denominator then depends on a hypergeometric count."""
        above, found, size, hits = (values[runs, None] for values in (self.above, self.found, self.size, self.hits))
        places = k - above
        drawn = np.arange(np.minimum(places, hits).max() + 1)
        log_factorial = np.append(0, np.log(np.arange(1, size.max() + 1)).cumsum())
        cells = (drawn, hits - drawn, places - drawn, size - hits - places + drawn)
        log_odds = np.zeros((len(runs), len(drawn)))
        for cell in cells:
            log_odds -= np.where(cell < 0, np.inf, log_factorial.take(cell, mode="clip"))
        odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
        sums = certain[:, None] + self._precision_sum(above, found, places, drawn)
        return np.average(sums / np.maximum(found + drawn, 1), weights=odds, axis=1)
