"""The shares of a mixture of classifiers."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics import brier_score_loss

from xmsearch.fitting.mixing import MOST_MEMBERS, best_shares

RNG = np.random.default_rng(0)
LABELS = RNG.integers(3, size=300)
TRUTH = np.eye(3)[LABELS]


def classifiers(*noises):
    odds = np.exp([2 * TRUTH + noise * RNG.normal(size=TRUTH.shape) for noise in noises])
    return odds / odds.sum(axis=2, keepdims=True)


def shares_of(x, y):
    return best_shares({"x": (x - TRUTH).reshape(len(x), -1), "y": (y - TRUTH).reshape(len(y), -1)})


def test_the_shares_have_the_least_brier_score_in_each_view():
    views = classifiers(1.5, 2, 2.5), classifiers(3, 1.5, 1.5)
    found = np.array(list(shares_of(*views).values()))
    for chances, shares in zip(views, found.T, strict=True):
        expected = minimize(
            lambda w, of=chances: brier_score_loss(LABELS, np.average(of, axis=0, weights=w)),
            np.ones(3) / 3,
            bounds=[(1e-9, 1)] * 3,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
            tol=1e-12,
        )
        assert shares == pytest.approx(expected.x, abs=0.011)


def test_each_view_can_have_a_classifier_of_its_own_and_a_useless_one_is_dropped():
    wrong = np.roll(TRUTH, 1, axis=1)
    assert shares_of(np.array([TRUTH, wrong, wrong]), np.array([wrong, wrong, TRUTH])) == {0: (1, 0), 2: (0, 1)}


@pytest.mark.parametrize("chances", [classifiers(*[2] * 12), np.array([TRUTH] * 12)], ids=["alike", "all perfect"])
def test_only_a_few_are_kept(chances):
    shares = shares_of(chances, chances)
    assert len(shares) == MOST_MEMBERS and np.sum(list(shares.values()), axis=0) == pytest.approx(1)
