"""Turns several experts' class scores into one calibrated set of probabilities."""

from dataclasses import dataclass, replace

import numpy as np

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

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Samples × classes, from experts × samples × classes."""
        logits = np.tensordot(self.trust, scores, 1) + self.bias + scores.mean(axis=0) @ self.confusion
        logits -= logits.max(axis=1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(self.log_probabilities(scores))

    def accuracy(self, scores: np.ndarray, labels: np.ndarray) -> float:
        return float(np.mean(self.log_probabilities(scores).argmax(axis=1) == labels))


def fit_softmax(scores: np.ndarray, labels: np.ndarray, *, confusion: bool) -> Softmax:
    """Penalised maximum likelihood, with no negative trust. Without ``confusion``, that matrix is 0."""
    from scipy.optimize import Bounds, minimize

    n_experts, n_samples, n_classes = scores.shape
    sizes = [n_experts, n_classes, n_classes**2]
    prior = np.repeat([TOTAL_TRUST / n_experts, 0, 0], sizes)
    penalty = np.repeat([_TRUST_PENALTY, _BIAS_PENALTY, _CONFUSION_PENALTY], sizes)
    consensus, truth = scores.mean(axis=0), labels[:, None] == np.arange(n_classes)

    def unpack(point: np.ndarray) -> Softmax:
        trust, bias, matrix = np.split(point, np.cumsum(sizes[:-1]))
        return Softmax(trust, bias, matrix.reshape(n_classes, n_classes), [])

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = unpack(point).log_probabilities(scores)
        errors, pull = np.exp(logs) - truth, penalty * (point - prior)
        slope = np.concatenate([np.tensordot(scores, errors), errors.sum(axis=0), (consensus.T @ errors).ravel()])
        return pull @ (point - prior) - logs[truth].sum(), slope + 2 * pull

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
