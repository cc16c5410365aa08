"""The t-tests behind the marks, for all pairs of methods at once. Nothing here knows of studies."""

from typing import NamedTuple

import numpy as np

LEVEL = 0.05
ROUNDING = 1e-9


class Differences(NamedTuple):
    """Methods × methods: the row's score minus the column's. The variance is NaN where it cannot be estimated."""

    mean: np.ndarray
    variance: np.ndarray
    freedom: np.ndarray
    n: np.ndarray | int
    """The independent units: clusters of queries, or splits."""

    def p(self) -> np.ndarray:
        """Two-sided."""
        from scipy.special import stdtr

        with np.errstate(divide="ignore", invalid="ignore"):
            p = 2 * stdtr(self.freedom, -np.abs(self.mean) / np.sqrt(self.variance))
        # Coarse scores can differ by the same step every time. That is worth a sign test, not certainty.
        p = np.where(self.variance < ROUNDING**2, np.minimum(1, 0.5 ** (np.asarray(self.n) - 1.0)), p)
        return np.where((np.abs(self.mean) < ROUNDING) & ~np.isnan(self.variance), 1, p)

    def half_width(self, row: int, column: int) -> float:
        """Of one difference's confidence interval. NaN if the difference never varied."""
        from scipy.special import stdtrit

        variance = self.variance[row, column]
        if not variance >= ROUNDING**2:
            return np.nan
        return float(stdtrit(self.freedom[row, column], 1 - LEVEL / 2) * np.sqrt(variance))


def holm(p: np.ndarray) -> np.ndarray:
    """Step-down adjusted p-values. NaN stays, and is not counted in the family."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted


def paired_over_clusters(
    means: np.ndarray, deviations: np.ndarray, sizes: np.ndarray, seeds: np.ndarray, n_runs: np.ndarray
) -> Differences:
    """A t-test whose variance is that from the queries plus that from the seeds.

    The squares of a row of ``deviations`` sum to the variance that the queries give a method's score, and those of two
    rows' difference to the variance of the scores' difference. ``sizes`` are the clusters' shares of the score:
    unequal ones count as fewer clusters. ``seeds`` is the variance of each mean from run to run, which no number of
    queries averages away. Degrees of freedom are Satterthwaite's.
    """
    gram = deviations @ deviations.T
    with np.errstate(divide="ignore", invalid="ignore"):
        query_freedom = np.maximum(np.sum(sizes**2) ** 2 / np.sum(sizes**4) - 1, 1)
        queries = np.maximum(np.add.outer(gram.diagonal(), gram.diagonal()) - 2 * gram, 0)
        variance = queries + np.add.outer(seeds, seeds)
        doubt = seeds**2 / np.maximum(n_runs - 1, 1)
        freedom = variance**2 / (queries**2 / query_freedom + np.add.outer(doubt, doubt))
    return Differences(np.subtract.outer(means, means), variance, freedom, len(sizes))


def corrected_resampled(scores: np.ndarray, test_to_rest: float) -> Differences:
    """Nadeau and Bengio's corrected t-test, from methods × splits scores.

    The splits overlap, so the variance of the mean difference is (1/J + n_test/n_rest) s², not s²/J. The rest is the
    training set, or all that it is sampled from: a small sample makes splits less alike, not more.
    Each pair of methods uses the splits where neither is NaN.
    """
    differences = scores[:, None] - scores
    n = np.count_nonzero(~np.isnan(differences), axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(differences, axis=2) / n
        variance = np.nansum((differences - mean[..., None]) ** 2, axis=2) / (n - 1) * (1 / n + test_to_rest)
    return Differences(mean, np.where(n > 1, variance, np.nan), n - 1, n)
