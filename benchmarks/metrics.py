"""Tie-aware MAP, beside scikit-learn."""

import numpy as np
from sklearn.metrics import label_ranking_average_precision_score

from benchmarks.harness import Row, best_time
from xmsearch.core.measures import compare
from xmsearch.metrics import mean_average_precision


def run() -> list[Row]:
    return [_map(2841, 20, np.float32), _map(2841, 20, np.float64), _map(700, 10, np.float32)]


def _classes(n: int, d: int, n_classes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two noisy views of overlapping classes, with a root-mean-square row length of 1, and the labels."""
    rng = np.random.default_rng(0)
    labels = rng.integers(n_classes, size=n)
    x, y = (rng.normal(size=(n_classes, d))[labels] + 2 * rng.normal(size=(2, n, d))) / np.sqrt(5 * d)
    return x, y, labels


def _map(n: int, n_classes: int, dtype: type) -> Row:
    x, y, labels = _classes(n, 20, n_classes)
    scores = compare(x, y, "dot") if dtype is np.float32 else x @ y.T
    relevant = labels[:, None] == labels
    ours, value = best_time(lambda: mean_average_precision(scores, labels, labels))
    theirs, expected = best_time(lambda: label_ranking_average_precision_score(relevant, scores))
    work = f"Tie-aware MAP, {n} × {n}, {n_classes} classes, {scores.dtype}"
    beside = "scikit-learn's label_ranking_average_precision_score"
    return Row(work, beside, ours, theirs, 10, f"MAP {value:.6f} against {expected:.6f}")
