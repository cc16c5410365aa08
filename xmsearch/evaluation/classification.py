"""Accuracy of an SVM that learns on one view's embeddings and is tested on the other's."""

import numpy as np

from xmsearch.core.errors import InputError


def svm_credit(
    metric: str, rows: np.ndarray, labels: np.ndarray, queries: np.ndarray, truth: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each query's credit from an SVM trained on ``rows`` and their ``labels``, and the chance level."""
    if labels.ndim == 2:
        raise InputError(f"{metric} needs one class a sample, but the labels have {labels.shape[1]} columns")
    classes, codes = np.unique(labels, return_inverse=True)
    correct = truth[:, None] == classes
    if not correct.any():
        raise InputError(f"{metric} needs the test classes to be in the training set, and none is")
    # One scale for all dimensions: their relative sizes are the method's doing, and are all there is to CTSVM.
    centre = rows.mean(axis=0)
    spread = np.sqrt(rows.var(axis=0).sum())
    scale = spread if spread > 1e-12 * np.abs(centre).max() else np.inf
    decisions = _decisions((rows - centre) / scale, codes, (queries - centre) / scale, metric).astype(np.float32)
    chosen = decisions == decisions.max(axis=1, keepdims=True)
    return (chosen & correct).sum(axis=1) / chosen.sum(axis=1), float(correct.mean())


def _decisions(rows: np.ndarray, codes: np.ndarray, queries: np.ndarray, metric: str) -> np.ndarray:
    n_classes = codes.max() + 1
    if metric == "svm_accuracy" or n_classes == 1:
        from xmsearch.solvers.svm import linear_svm

        weights = linear_svm(rows, codes, n_classes)
        return queries @ weights[:-1] + weights[-1]
    from sklearn.svm import SVC

    decisions = SVC(C=1.0, gamma=1.0, random_state=0).fit(rows, codes).decision_function(queries)
    return np.column_stack([-decisions, decisions]) if n_classes == 2 else decisions
