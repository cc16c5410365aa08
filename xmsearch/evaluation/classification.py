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
    """Queries × classes, larger is likelier."""
    from sklearn.svm import SVC, LinearSVC

    if not codes.any():
        return np.zeros((len(queries), 1))
    linear = metric == "svm_accuracy"
    svm = LinearSVC(C=1.0, dual=False, tol=1e-6) if linear else SVC(C=1.0, gamma=1.0, random_state=0)
    decisions = svm.fit(rows, codes).decision_function(queries)
    return np.column_stack([-decisions, decisions]) if decisions.ndim == 1 else decisions
