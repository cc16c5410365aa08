"""Whether a method is below the best by more than the luck of the test set, the splits and the seeds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from xmsearch.reports.repeats import Score, Series

LEVEL = 0.05
_ROUNDING = 1e-9


@dataclass
class Comparison:
    best: list[str]
    """Several if they tie."""
    p: dict[str, float]
    """Holm-adjusted and two-sided, against the best. A method that could not be tested is missing."""
    untested: list[str]

    @property
    def worse(self) -> list[str]:
        return [label for label, p in self.p.items() if p < LEVEL]


def compare(methods: Mapping[str, Series], score: Score) -> Comparison:
    """Test methods that were scored on the same test rows.

    The best is picked by the same scores that are then tested, so Holm's family is all pairs, not the best's alone.
    """
    labels = [label for label, series in methods.items() if series.has(score)]
    if len(labels) < 2:
        return Comparison([], {}, [])
    scored = [methods[label] for label in labels]
    means = np.array([series.score(score)[0] for series in scored])
    fixed = all(info.fixed_test for series in scored for info in series.infos)
    pairs = np.triu_indices(len(labels), 1)
    adjusted = np.zeros((len(labels), len(labels)))
    adjusted[pairs] = holm((_on_fixed_test if fixed else _on_redrawn_splits)(scored, score)[pairs])
    against = dict(zip(labels, (adjusted + adjusted.T)[means.argmax()].tolist(), strict=True))
    best = [label for label, mean in zip(labels, means, strict=True) if mean >= means.max() - _ROUNDING]
    others = [label for label in labels if label not in best]
    tested = {label: against[label] for label in others if not np.isnan(against[label])}
    return Comparison(best, tested, [label for label in others if label not in tested])


def holm(p: np.ndarray) -> np.ndarray:
    """Step-down adjusted p-values. NaN stays, and is not counted in the family."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)))
    return adjusted


def paired_over_queries(means: np.ndarray, shares: np.ndarray, seeds: np.ndarray, n_runs: np.ndarray) -> np.ndarray:
    """Methods × methods p-values of a t-test whose variance is that from the queries plus that from the seeds.

    ``shares`` is methods × queries: what each query adds to the mean's deviation. ``seeds`` is the variance of each
    mean from run to run, which no number of queries averages away. Degrees of freedom are Satterthwaite's.
    """
    n_queries, gram = shares.shape[1], shares @ shares.T
    with np.errstate(divide="ignore", invalid="ignore"):
        queries = np.maximum(np.add.outer(gram.diagonal(), gram.diagonal()) - 2 * gram, 0) * n_queries / (n_queries - 1)
        variance = queries + np.add.outer(seeds, seeds)
        doubt = seeds**2 / np.maximum(n_runs - 1, 1)
        freedom = variance**2 / (queries**2 / (n_queries - 1) + np.add.outer(doubt, doubt))
    return _two_sided(np.subtract.outer(means, means), variance, freedom, n_queries)


def corrected_resampled(scores: np.ndarray, test_to_rest: float) -> np.ndarray:
    """Methods × methods p-values from methods × splits scores, by Nadeau and Bengio's corrected t-test.

    The splits overlap, so the variance of the mean difference is (1/J + n_test/n_rest) s², not s²/J. The rest is the
    training set, or all that it is sampled from: a small sample makes splits less alike, not more.
    Each pair of methods uses the splits where neither is NaN.
    """
    differences = scores[:, None] - scores
    n = np.count_nonzero(~np.isnan(differences), axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(differences, axis=2) / n
        variance = np.nansum((differences - mean[..., None]) ** 2, axis=2) / (n - 1) * (1 / n + test_to_rest)
    return _two_sided(mean, np.where(n > 1, variance, np.nan), n - 1, n)


def _two_sided(difference: np.ndarray, variance: np.ndarray, freedom: np.ndarray, n: np.ndarray | int) -> np.ndarray:
    from scipy.special import stdtr

    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * stdtr(freedom, -np.abs(difference) / np.sqrt(variance))
    # Coarse scores can differ by the same step every time. That is worth a sign test, not certainty.
    p = np.where(variance < _ROUNDING**2, np.minimum(1, 0.5 ** (np.asarray(n) - 1.0)), p)
    return np.where((np.abs(difference) < _ROUNDING) & ~np.isnan(variance), 1, p)


def _on_fixed_test(methods: Sequence[Series], score: Score) -> np.ndarray:
    means, stds = np.array([series.score(score) for series in methods]).T
    n_runs = np.array([series.final.n for series in methods])
    seeds = np.where([series.final.once for series in methods], 0, stds**2 / n_runs)
    shares = [_query_shares(series, score) for series in methods]
    n_queries = max(map(len, shares))
    rows = [row if len(row) == n_queries else np.full(n_queries, np.nan) for row in shares]
    return paired_over_queries(means, np.array(rows), seeds, n_runs)


def _query_shares(series: Series, score: Score) -> np.ndarray:
    """Row i of every view is one object, so its queries in all directions are one unit, not independent ones."""
    sides, infos = series.sides(score[0]), series.record.manifest.datasets
    parts: dict[tuple[int, str, str], list[list[float]]] = defaultdict(list)
    for run, outcome in series.successes:
        place = infos[run.dataset].splits[run.repeat].index(run.split)
        for side in sides[run.dataset]:
            parts[place, run.dataset, side].append(outcome.detail.get(side, {}).get("per_query", {}).get(score[1], []))
    if not all(values for runs in parts.values() for values in runs):
        return np.empty(0)
    by_split: dict[int, list[np.ndarray]] = defaultdict(list)
    for (place, _, _), runs in parts.items():
        values = np.array(runs, float).mean(axis=0)
        by_split[place].append(np.nan_to_num(values - np.nanmean(values)) / np.count_nonzero(~np.isnan(values)))
    return np.concatenate([_padded_sum(by_split[place]) for place in sorted(by_split)]) / len(parts)


def _padded_sum(rows: list[np.ndarray]) -> np.ndarray:
    total = np.zeros(max(map(len, rows)))
    for row in rows:
        total[: len(row)] += row
    return total


def _on_redrawn_splits(methods: Sequence[Series], score: Score) -> np.ndarray:
    by_split = [_split_scores(series, score) for series in methods]
    splits = sorted(set().union(*by_split))
    scores = np.array([[values.get(split, np.nan) for split in splits] for values in by_split])
    ratios = (info.n_test / (info.n_used - info.n_test) for each in methods for info in each.infos)
    return corrected_resampled(scores, max(ratios))


def _split_scores(series: Series, score: Score) -> dict[tuple[int, int], float]:
    """The score on each distinct split, by its place in the plan. A mean over folds would hide their spread."""
    sides, places = series.sides(score[0]), {}
    for info in series.infos:
        for repeat, splits in reversed(list(enumerate(info.splits))):
            places.update({(info.name, split): (repeat, place) for place, split in enumerate(splits)})
    values: dict[tuple[int, int], list[float]] = defaultdict(list)
    for run, outcome in series.successes:
        values[places[run.dataset, run.split]] += [outcome.scores[side][score[1]] for side in sides[run.dataset]]
    return {place: sum(scores) / len(scores) for place, scores in values.items()}
