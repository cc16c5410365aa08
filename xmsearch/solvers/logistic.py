"""Logistic regression as plain arrays, for one class a sample or several."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from xmsearch.core.memo import shared

_CERTAIN = 50.0
"""A logit whose probability is 1 to within rounding."""


@dataclass(frozen=True)
class Classifier:
    weights: np.ndarray
    """Features × classes."""
    intercepts: np.ndarray
    exclusive: bool
    """A sample has exactly one class, so its probabilities sum to 1."""

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        logits = rows @ self.weights + self.intercepts
        return softmax(logits, axis=1) if self.exclusive else expit(logits)


@shared
def fit_logistic(rows: np.ndarray, labels: np.ndarray, n_classes: int, C: float) -> Classifier:
    """Minimise ½‖W‖² + C × the summed log loss.

    Class numbers get one multinomial regression, and a samples × classes matrix gets a binary one for each column.
    A class that no row has gets the probability 0.
    """
    if labels.ndim == 1:
        return Classifier(*_logits(rows, labels, n_classes, C), exclusive=True)
    weights, intercepts = np.zeros((rows.shape[1], n_classes)), np.zeros(n_classes)
    for label in range(n_classes):
        both_weights, both_intercepts = _logits(rows, labels[:, label].astype(int), 2, C)
        weights[:, label] = both_weights[:, 1] - both_weights[:, 0]
        intercepts[label] = both_intercepts[1] - both_intercepts[0]
    return Classifier(weights, intercepts, exclusive=False)


def _logits(rows: np.ndarray, classes: np.ndarray, n_classes: int, C: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights and intercepts of a softmax over ``n_classes``, of which ``classes`` may show only some."""
    from sklearn.linear_model import LogisticRegression

    present = np.unique(classes)
    weights, intercepts = np.zeros((rows.shape[1], n_classes)), np.full(n_classes, -_CERTAIN)
    intercepts[present] = 0
    if len(present) > 1:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")  # one sample a class is normal for faces
            model = LogisticRegression(C=C, max_iter=1000).fit(rows, classes)
        fitted = present[1:] if len(present) == 2 else present  # of two classes, the first has the logit 0
        weights[:, fitted], intercepts[fitted] = model.coef_.T, model.intercept_
    return weights, intercepts
