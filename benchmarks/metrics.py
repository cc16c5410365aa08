"""Tie-aware MAP and the scoring SVM, beside scikit-learn."""

import numpy as np
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.svm import LinearSVC

from benchmarks.harness import Row, best_time
from xmsearch.core.measures import compare
from xmsearch.metrics import mean_average_precision
from xmsearch.solvers.svm import linear_svm


def run() -> list[Row]:
    return [_map(2841, 20, np.float32), _map(2841, 20, np.float64), _map(700, 10, np.float32), _svm(1333, 50, 10)]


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


def _svm(n: int, d: int, n_classes: int) -> Row:
    rows, _, labels = _classes(n, d, n_classes)
    ours, weights = best_time(lambda: linear_svm(rows, labels, n_classes))
    theirs, model = best_time(lambda: LinearSVC(dual=False).fit(rows, labels))
    gap = np.abs(weights[:-1] - model.coef_.T).max()
    work = f"Linear SVM, {n} × {d}, {n_classes} classes"
    return Row(work, "scikit-learn's LinearSVC", ours, theirs, 1, f"weights within {gap:.0e}")
