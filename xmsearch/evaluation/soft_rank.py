"""A smooth rank-1, for validation folds on which many settings are perfect."""

import numpy as np

from xmsearch.evaluation.ranking import Ranking

RIVALS = 99


def soft_rank1(scores: np.ndarray, relevant: np.ndarray) -> np.ndarray:
    """Φ(z)⁹⁹: the chance that the best relevant score beats 99 rivals drawn from a normal fit to the irrelevant.

    The fit is to their better half: only that can win, and distances have a long tail on the other side.
    """
    from scipy.special import ndtr

    best = np.where(relevant, scores, -np.inf).max(axis=1, keepdims=True)
    margins = best.astype(np.float64) - scores  # exactly 0 at a tie, which a difference of means need not be
    level = (relevant & (margins == 0)).sum(axis=1)
    n_rivals = (~relevant).sum(axis=1)
    margins[relevant] = np.inf
    margins.sort(axis=1)
    middle = np.take_along_axis(margins, np.column_stack([(n_rivals - 1) // 2, n_rivals // 2]), axis=1)
    median = np.where(n_rivals > 0, middle.mean(axis=1), 0)
    deviations = np.maximum(median[:, None] - margins, 0)
    std = np.sqrt(2 * np.vecdot(deviations, deviations) / np.maximum(n_rivals, 1))
    without_spread = np.where(median == 0, level / (level + RIVALS * (n_rivals > 0)), median > 0)
    return np.where(std > 0, ndtr(median / np.where(std > 0, std, 1)) ** RIVALS, without_spread)


def soft_rank1_by_chance(ranking: Ranking) -> np.ndarray:
    return ranking.n_relevant / (ranking.n_relevant + RIVALS)
