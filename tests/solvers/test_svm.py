import numpy as np
import pytest
from sklearn.svm import LinearSVC

from xmsearch.solvers.svm import linear_svm


@pytest.mark.parametrize(("n", "d", "spread"), [(200, 5, 1), (200, 20, 0.05), (30, 80, 1), (90, 1, 3)])
@pytest.mark.parametrize("C", [0.01, 1, 100])
def test_the_weights_are_liblinears(n, d, spread, C):
    rng = np.random.default_rng(0)
    labels = np.arange(n) % 4
    rows = rng.normal(size=(4, d))[labels] + spread * rng.normal(size=(n, d))
    oracle = LinearSVC(C=C, dual=False, tol=1e-12, max_iter=10**5).fit(rows, labels)
    expected = np.vstack([oracle.coef_.T, oracle.intercept_])
    np.testing.assert_allclose(linear_svm(rows, labels, 4, C=C), expected, atol=1e-4)


def test_rows_of_zeros_favour_the_largest_class():
    weights = linear_svm(np.zeros((6, 2)), np.array([0, 1, 1, 1, 2, 2]), 3)
    assert not weights[:-1].any()
    assert weights[-1].argmax() == 1
