"""How much a score on a fixed test set owes to the luck of its queries, which come in clusters that are alike."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from xmsearch.reports.repeats import Score, Series

RESAMPLES = 200
"""Of the clusters, for a median's variance."""

Part = tuple[int, str, str]
"""The queries of a split (by its place in a repeat), a data set and a side. A score is the mean of its parts'."""


def deviations(methods: Sequence[Series], score: Score) -> tuple[np.ndarray, np.ndarray]:
    """The ``deviations`` and ``sizes`` of ``t_tests.paired_over_clusters``. NaN for a method that cannot be tested."""
    values = [_per_query(series, score) for series in methods]
    model = max(values, key=len)
    clusters = _clusters(methods, {part: runs.shape[1] for part, runs in model.items()})
    sizes = _cluster_sums({part: _weights(runs[0]) for part, runs in model.items()}, clusters)
    used = sizes > 0
    if used.sum() < 2:
        return np.full((len(methods), 1), np.nan), np.ones(1)
    median = score[1] == "median_rank"
    rows = np.full((len(methods), RESAMPLES if median else used.sum()), np.nan)
    for row, parts in zip(rows, values, strict=True):
        if parts.keys() != model.keys():
            continue
        if median:
            row[:] = _resampled_medians(parts, clusters, used) / np.sqrt(1 - 1 / used.sum())
        else:
            # A cluster pulls the mean towards itself, so its deviation from that mean is too small by this factor.
            row[:] = _shares_of_mean(parts, clusters)[used] / np.sqrt(1 - sizes[used])
    return rows, sizes[used]


def _per_query(series: Series, score: Score) -> dict[Part, np.ndarray]:
    """Runs × queries. Empty if the metric is not one of single queries."""
    direction, metric = score
    sides, infos = series.sides(direction), series.record.manifest.datasets
    parts = defaultdict(list)
    for run, outcome in series.successes:
        place = infos[run.dataset].splits[run.repeat].index(run.split)
        for side in sides[run.dataset]:
            found = outcome.detail.get(side, {}).get("per_query", {}).get(metric, [])
            if not len(found):
                return {}
            parts[place, run.dataset, side].append(found)
    return {part: np.array(runs, float) for part, runs in parts.items()}


def _clusters(methods: Sequence[Series], lengths: dict[Part, int]) -> dict[Part, np.ndarray]:
    """Each query's cluster, numbered from 0 over all parts: an item's queries in every direction are one unit."""
    known = next((series for series in methods if series.layouts.of(series.cells[0].dataset)), None)
    found = {}
    for (place, dataset, side), length in lengths.items():
        if known and (layout := known.layouts.of(dataset)):
            split = layout.splits[known.record.manifest.datasets[dataset].splits[0][place]]
            found[place, dataset, side] = layout.dataset.clusters(side)[split.test.of(side)]
        else:  # format 1 kept no groups, and its row i of every view is one item
            found[place, dataset, side] = place * max(lengths.values()) + np.arange(length)
    names = np.unique(np.concatenate([*found.values()] or [[]]))
    return {part: np.searchsorted(names, clusters) for part, clusters in found.items()}


def _weights(values: np.ndarray) -> np.ndarray:
    scored = ~np.isnan(values)
    return scored / max(1, scored.sum())


def _cluster_sums(values: dict[Part, np.ndarray], clusters: dict[Part, np.ndarray]) -> np.ndarray:
    total = np.zeros(1 + max((each.max() for each in clusters.values()), default=0))
    for part, each in values.items():
        total += np.bincount(clusters[part], each, len(total)) / len(values)
    return total


def _shares_of_mean(parts: dict[Part, np.ndarray], clusters: dict[Part, np.ndarray]) -> np.ndarray:
    """What each cluster adds to the mean's deviation."""
    means = {part: runs.mean(axis=0) for part, runs in parts.items()}
    shares = {part: np.nan_to_num(values - np.nanmean(values)) * _weights(values) for part, values in means.items()}
    return _cluster_sums(shares, clusters)


def _resampled_medians(parts: dict[Part, np.ndarray], clusters: dict[Part, np.ndarray], used: np.ndarray) -> np.ndarray:
    """A median is no sum of shares, so the clusters are reweighted at random, in the same way for every method."""
    weights = np.random.default_rng(0).standard_exponential((RESAMPLES, len(used)), dtype=np.float32)
    scores = np.zeros(RESAMPLES)
    for part, runs in parts.items():
        for values in runs:
            order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
            below = weights[:, clusters[part][order]].cumsum(axis=1)
            middle = (below < below[:, -1:] / 2).sum(axis=1)
            scores += values[order][middle] / len(runs) / len(parts)
    return (scores - scores.mean()) / np.sqrt(RESAMPLES - 1)
