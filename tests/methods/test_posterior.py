import numpy as np
import pytest
from scipy.special import softmax

from xmsearch.core.errors import InputError
from xmsearch.core.memo import Memo
from xmsearch.methods.posterior import Posterior
from xmsearch.solvers import stacking

PRIORS = np.array([0.5, 0.3, 0.2])


def draw(n, seed):
    """Unit Gaussians, whose true posterior is known."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, n, p=PRIORS)
    rows = rng.normal(size=(n, 3)) + 1.5 * np.eye(3)[labels]
    return rows, labels, softmax(1.5 * rows + np.log(PRIORS), axis=1)


@pytest.mark.parametrize("rank", [None, 100])
def test_the_embedding_is_near_the_true_posterior(rank):
    (x, labels_x, _), (y, labels_y, _), (new, _, truth) = draw(700, 0), draw(600, 1), draw(300, 2)
    model = Posterior(rank=rank).fit(x, y + 20, labels_x, labels_y)
    for embedded in (model.embed(new, "x"), model.embed(new + 20, "y")):
        np.testing.assert_allclose(embedded.sum(axis=1), 1)
        assert np.abs(embedded - truth).mean() < 0.05


def test_balance_divides_by_the_class_shares():
    rows, labels, _ = draw(90, 0)
    posterior = Posterior().fit(rows, rows, labels).embed(rows, "x")
    scores = Posterior(balance=1.0).fit(rows, rows, labels).similarity(rows, rows)
    np.testing.assert_allclose(scores, posterior / (np.bincount(labels) / 90) @ posterior.T, rtol=1e-5)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_tiny_classes_are_still_told_apart(size):
    labels = np.arange(6).repeat(size)
    rows, new = np.eye(6)[labels] + np.random.default_rng(0).normal(size=(2, len(labels), 6)) / 20
    np.testing.assert_array_equal(Posterior().fit(rows, rows, labels).embed(new, "x").argmax(axis=1), labels)


def test_twins_in_another_class_do_not_swap_the_training_rows():
    rng = np.random.default_rng(0)
    rows, labels = np.tile(rng.normal(size=(150, 8)), (2, 1)) + rng.normal(size=(300, 8)) / 5, np.arange(300) // 150
    assert (Posterior().fit(rows, rows, labels).embed(rows, "x").argmax(axis=1) == labels).mean() >= 0.5


def test_a_view_is_fitted_once_whatever_it_is_paired_with():
    rows, labels, _ = draw(60, 0)
    with Memo(10**7).active():
        first, second = Posterior().fit(rows, rows**2, labels), Posterior(balance=0.5).fit(rows**3, rows, labels)
    assert first.classifiers_["x"] is second.classifiers_["y"]


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match="1001"):
        Posterior().fit(np.ones((1001, 2)), np.ones((1001, 2)), np.arange(1001))


def test_only_the_weaker_view_is_helped_and_guidance_needs_pairs():
    rng = np.random.default_rng(0)
    labels = np.arange(150) % 3
    weak, strong = (np.eye(3, 6)[labels] + noise * rng.normal(size=(150, 6)) for noise in (1.0, 0.3))
    plain = Posterior().fit(weak, strong, labels)
    for options in ({"guidance": 0.5}, {"n_trees": 20}):
        helped = Posterior(**options).fit(weak, strong, labels)
        assert np.array_equal(helped.embed(strong, "y"), plain.embed(strong, "y"))
        assert not np.allclose(helped.embed(weak, "x"), plain.embed(weak, "x"))
        np.testing.assert_allclose(helped.embed(weak, "x").sum(axis=1), 1)
    unpaired = Posterior(guidance=0.5).fit(weak, strong, labels, labels)
    assert np.array_equal(unpaired.embed(weak, "x"), plain.embed(weak, "x"))


def test_with_many_rows_a_sample_calibrates_and_guides(monkeypatch):
    monkeypatch.setattr(stacking, "MAX_HELD_OUT", 400)
    (rows, labels, _), (new, _, truth) = draw(1200, 0), draw(300, 2)
    model = Posterior(rank=60, guidance=0.5).fit(rows, rows + 20, labels)
    assert len(model.classifiers_["x"].held_out) == 400
    assert np.abs(model.embed(new, "x") - truth).mean() < 0.05
    assert np.abs(model.embed(new + 20, "y") - truth).mean() < 0.05
