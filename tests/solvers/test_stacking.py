import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from xmsearch.solvers.low_rank import Products
from xmsearch.solvers.softmax import fit_softmax
from xmsearch.solvers.stacking import low_rank_leave_one_out, ridge_leave_one_out

ROWS, TARGETS = np.random.default_rng(0).normal(size=(2, 40, 3))
KERNEL = rbf_kernel(ROWS)


def refitted(kernel):
    """Predictions from one fit to every row, and from 40 that each leave one out."""
    oracle = KernelRidge(alpha=0.3, kernel="precomputed")
    return oracle.fit(kernel, TARGETS).predict(kernel), cross_val_predict(oracle, kernel, TARGETS, cv=LeaveOneOut())


def test_leave_one_out_equals_refitting():
    weights, held_out = ridge_leave_one_out(KERNEL.astype(np.float32), TARGETS, 0.3)
    np.testing.assert_allclose([KERNEL @ weights, held_out], refitted(KERNEL), atol=1e-4)


def test_low_rank_leave_one_out_equals_refitting_on_the_nystroem_kernel():
    landmarks = np.arange(0, 40, 3)
    tall = KERNEL[:, landmarks]
    approximation = tall @ np.linalg.solve(tall[landmarks] + 0.01 * np.eye(len(landmarks)), tall.T)
    products = Products.empty(len(landmarks), 3)
    for block in (slice(25), slice(25, None)):
        products.add(tall[block], TARGETS[block])
    weights, held_out = low_rank_leave_one_out(products, tall, landmarks, TARGETS, 0.3)
    np.testing.assert_allclose([tall @ weights, held_out], refitted(approximation), atol=1e-4)


@pytest.mark.parametrize("confusion", [False, True])
def test_the_softmax_recovers_the_probabilities_that_drew_the_labels(confusion):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2, 8000, 3))
    truth = softmax(2 * scores[0] + [0, 1, -1] + confusion * scores.mean(axis=0)[:, ::-1], axis=1)
    labels = rng.multinomial(1, truth).argmax(axis=1)
    fitted = fit_softmax(scores, labels, confusion=confusion)
    assert np.abs(fitted.probabilities(scores) - truth).mean() < 0.01
    assert fitted.confusion.any() == confusion and (fitted.trust >= 0).all()


def test_sigmoids_recover_the_probabilities_that_drew_several_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(2, 4000, 3))
    truth = expit(2 * scores[0] + [0, 1, -1])
    fitted = fit_softmax(scores, rng.random(truth.shape) < truth, confusion=False)
    assert np.abs(fitted.probabilities(scores) - truth).mean() < 0.01
