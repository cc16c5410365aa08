"""Turns several experts' class scores into one calibrated set of probabilities."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from xmsearch.solvers.classes import membership

TOTAL_TRUST = 8.0
"""The sum of the experts' weights that the fit starts from and is drawn towards, so that few samples are no danger."""
_TRUST_PENALTY = 0.01
_BIAS_PENALTY = 0.01
_CONFUSION_PENALTY = 0.5


@dataclass(frozen=True)
class Softmax:
    """p = softmax(Σₑ trustₑ · sₑ + bias + mean(s) · confusion), where sₑ holds expert e's score for each class."""

    trust: np.ndarray
    bias: np.ndarray
    confusion: np.ndarray
    """Classes × classes: what a score for one class says about another."""
    log_losses: list[float]
    """The fit's penalised loss for each sample, step by step."""
    multilabel: bool = False
    """Each class has a sigmoid of its own in place of the softmax."""

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """Samples × classes, from experts × samples × classes."""
        return np.tensordot(self.trust, scores, 1) + self.bias + scores.mean(axis=0) @ self.confusion

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        logits = self.logits(scores)
        return expit(logits) if self.multilabel else np.exp(_log_softmax(logits))

    def accuracy(self, scores: np.ndarray, labels: np.ndarray) -> float:
        """The share of samples whose likeliest class is one of their own."""
        likeliest = self.logits(scores).argmax(axis=1)
        return float(membership(labels, len(self.bias))[np.arange(len(labels)), likeliest].mean())


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    logits = logits - logits.max(axis=1, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))


def _log_loss(logits: np.ndarray, truth: np.ndarray, multilabel: bool) -> tuple[float, np.ndarray]:
    """Minus the log-likelihood, and its slope in the logits."""
    if multilabel:
        return np.logaddexp(0, logits).sum() - logits[truth].sum(), expit(logits) - truth
    logs = _log_softmax(logits)
    return -logs[truth].sum(), np.exp(logs) - truth


def fit_softmax(scores: np.ndarray, labels: np.ndarray, *, confusion: bool) -> Softmax:
    """Penalised maximum likelihood, with no negative trust. Without ``confusion``, that matrix is 0."""
    from scipy.optimize import Bounds, minimize

    n_experts, n_samples, n_classes = scores.shape
    sizes = [n_experts, n_classes, n_classes**2]
    prior = np.repeat([TOTAL_TRUST / n_experts, 0, 0], sizes)
    penalty = np.repeat([_TRUST_PENALTY, _BIAS_PENALTY, _CONFUSION_PENALTY], sizes)
    consensus, truth = scores.mean(axis=0), membership(labels, n_classes)
    multilabel = labels.ndim == 2

    def unpack(point: np.ndarray) -> Softmax:
        trust, bias, matrix = np.split(point, np.cumsum(sizes[:-1]))
        return Softmax(trust, bias, matrix.reshape(n_classes, n_classes), [], multilabel)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        misfit, errors = _log_loss(unpack(point).logits(scores), truth, multilabel)
        pull = penalty * (point - prior)
        slope = np.concatenate([np.tensordot(scores, errors), errors.sum(axis=0), (consensus.T @ errors).ravel()])
        return pull @ (point - prior) + misfit, slope + 2 * pull

    losses, reach = [loss(prior)[0]], np.inf if confusion else 0
    found = minimize(
        loss,
        prior,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(np.repeat([0, -np.inf, -reach], sizes), np.repeat([np.inf, np.inf, reach], sizes)),
        callback=lambda intermediate_result: losses.append(intermediate_result.fun),
        options={"ftol": 1e-12, "maxiter": 300, "maxcor": 30},
    )
    return replace(unpack(found.x), log_losses=[float(value) / max(n_samples, 1) for value in losses])
