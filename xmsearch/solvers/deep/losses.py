"""Losses of a batch of pairs. Row i of ``u`` and of ``v`` is one pair's output in each view."""

import torch
from torch import Tensor
from torch.nn import functional


def share_a_class(labels: Tensor) -> Tensor:
    """Pairs × pairs: 1 where two have a class in common, else 0. Labels are class numbers or a matrix of 0 and 1."""
    if labels.ndim == 1:
        return (labels[:, None] == labels).float()
    matrix = labels.float()
    return (matrix @ matrix.T).clamp_(max=1).fill_diagonal_(1)  # a pair with no label still matches itself


def indicators(labels: Tensor, n_classes: int) -> Tensor:
    """Pairs × classes: 1 where a pair has the class, else 0."""
    if labels.ndim == 1:
        labels = labels[:, None] == torch.arange(n_classes, device=labels.device)
    return labels.float()


def cosines(u: Tensor, v: Tensor) -> Tensor:
    return functional.normalize(u) @ functional.normalize(v).T


def infonce(logits: Tensor, matches: Tensor) -> Tensor:
    """The mean of the row-wise and column-wise cross-entropies, a row's matches sharing its target equally.

    ``matches`` is symmetric.
    """
    targets = matches / matches.sum(dim=1, keepdim=True)
    return (functional.cross_entropy(logits, targets) + functional.cross_entropy(logits.T, targets)) / 2


def siglip(logits: Tensor, matches: Tensor) -> Tensor:
    """The logistic loss of every entry, summed along a row and averaged over rows."""
    return functional.binary_cross_entropy_with_logits(logits, matches, reduction="sum") / len(logits)


def total_correlation(u: Tensor, v: Tensor, ridge: float) -> Tensor:
    """The sum of the canonical correlations, with ``ridge`` times its mean variance added to each covariance."""
    white_u, white_v = _whitened(u, ridge), _whitened(v, ridge)
    return torch.linalg.svdvals(white_u @ white_v.T).sum().float()


def _whitened(outputs: Tensor, ridge: float) -> Tensor:
    """Outputs × pairs. Cholesky's factor gives the same singular values as Σ^(−½), and a gradient with no poles."""
    centred = (outputs - outputs.mean(dim=0)).double()
    scatter = centred.T @ centred
    shift = ridge * scatter.diagonal().mean() + 1e-9  # constant outputs have no variance at all
    factor = torch.linalg.cholesky(scatter + shift * torch.eye(len(scatter), device=scatter.device))
    return torch.linalg.solve_triangular(factor, centred.T, upper=False)


def mean_distance(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.vector_norm(a - b, dim=1).mean()


def discrimination(u: Tensor, v: Tensor, matches: Tensor) -> Tensor:
    """The mean logistic loss of cos / 2 as the logit of sharing a class, summed over u with u, u with v, v with v."""
    u, v = functional.normalize(u), functional.normalize(v)
    logits = torch.stack([u @ u.T, u @ v.T, v @ v.T]) / 2
    return 3 * functional.binary_cross_entropy_with_logits(logits, matches.expand_as(logits))
