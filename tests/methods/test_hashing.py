"""CMFH and DLFH against their papers' updates, written out with no shortcut."""

from itertools import islice

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.linear_model import Ridge

from xmsearch import CMFH, DLFH

rng = np.random.default_rng(0)
LABELS = np.arange(80) % 4
SEVERAL_LABELS = np.column_stack([np.eye(4)[LABELS], rng.random(80) < 0.2]).astype(bool)
LATENT = 2 * np.eye(6)[LABELS] + rng.normal(size=(80, 6)) * 0.7
X, Y = (5 + LATENT @ rng.normal(size=(6, d)) + 0.3 * rng.normal(size=(80, d)) for d in (9, 7))
NEW = {"x": 5 + rng.normal(size=(30, 9)), "y": 5 + rng.normal(size=(20, 7))}


def scaled(rows, training):
    return (rows - training.mean(axis=0)) / np.sqrt(training.var(axis=0).sum())


def test_cmfh_takes_the_papers_alternating_steps():
    share, mu, gamma, n_bits = 0.3, 2.0, 0.05, 5
    x, y, eye = scaled(X, X), scaled(Y, Y), np.eye(n_bits)
    v, objectives = np.random.default_rng(3).standard_normal((80, n_bits)), []
    for _ in range(6):
        ux = np.linalg.solve(v.T @ v + gamma / share * eye, v.T @ x)
        uy = np.linalg.solve(v.T @ v + gamma / (1 - share) * eye, v.T @ y)
        px, py = (np.linalg.solve(z.T @ z + gamma / mu * np.eye(z.shape[1]), z.T @ v) for z in (x, y))
        pull = share * x @ ux.T + (1 - share) * y @ uy.T + mu * (x @ px + y @ py)
        v = pull @ np.linalg.inv(share * ux @ ux.T + (1 - share) * uy @ uy.T + (2 * mu + gamma) * eye)
        terms = [(share, x - v @ ux), (1 - share, y - v @ uy), (mu, v - x @ px), (mu, v - y @ py)]
        terms += [(gamma, matrix) for matrix in (ux, uy, px, py, v)]
        objectives.append(sum(weight * np.square(matrix).sum() for weight, matrix in terms))

    model = CMFH(n_bits=n_bits, share_x=share, mu=mu, gamma=gamma, max_iter=6, tol=0, random_state=3).fit(X, Y)
    np.testing.assert_allclose(model.history_["objective"], objectives, rtol=1e-8)
    np.testing.assert_array_equal(model.embed(NEW["x"], "x"), np.sign(scaled(NEW["x"], X) @ px))
    np.testing.assert_array_equal(model.embed(NEW["y"], "y"), np.sign(scaled(NEW["y"], Y) @ py))


def test_cmfh_descends_until_it_gains_less_than_its_tolerance():
    objectives = np.array(CMFH(mu=1.0, tol=0.01, max_iter=500).fit(X, Y).history_["objective"])
    gains = -np.diff(objectives) / objectives[1:]
    assert (gains[:-1] > 0.01).all() and 0 <= gains[-1] <= 0.01


@pytest.mark.parametrize("labels", [LABELS, SEVERAL_LABELS], ids=["one label", "several labels"])
def test_dlfh_takes_the_papers_bit_updates_and_then_a_ridge_regression(labels):
    n_bits, scale, ridge, draws = 12, 7.3, 0.2, np.random.default_rng(5)
    indicators = np.eye(4)[labels] if labels.ndim == 1 else labels.astype(float)
    similar = indicators @ indicators.T > 0
    codes = [draws.choice([-1.0, 1.0], (80, n_bits)) for _ in "xy"]
    for _ in range(5):
        for own, other in (codes, codes[::-1]):
            drawn = draws.permutation(80)[:n_bits]
            for bit in range(n_bits):
                errors = similar[:, drawn] - expit(scale / n_bits * own @ other[drawn].T)
                gradient = scale / n_bits * errors @ other[drawn, bit]
                own[:, bit] = np.sign(gradient + len(drawn) * scale**2 / (4 * n_bits**2) * own[:, bit])

    model = DLFH(n_bits=n_bits, scale=scale, ridge=ridge, max_iter=5, random_state=5).fit(X, Y, labels)
    for view, rows, targets in zip("xy", (X, Y), codes, strict=True):
        regression = Ridge(alpha=ridge * len(rows) * rows.var(axis=0).mean()).fit(rows, targets)
        np.testing.assert_array_equal(model.embed(NEW[view], view), np.sign(regression.predict(NEW[view])))

        varying = targets.std(axis=0) > 0  # the sign of a constant bit's regression is that of a rounding error
        published = model.adjusted(intercept=False).embed(NEW[view], view)
        expected = np.sign((NEW[view] - rows.mean(axis=0)) @ regression.coef_.T)
        np.testing.assert_array_equal(published[:, varying], expected[:, varying])


def test_dlfh_never_raises_its_loss_when_it_draws_every_row():
    losses = DLFH(n_bits=80, max_iter=8).fit(X, Y, LABELS).history_["log_loss"]
    assert (np.diff(losses) <= 1e-12).all() and losses[-1] < losses[0] / 2


@pytest.mark.parametrize("method", [CMFH, DLFH])
def test_codes_are_compared_by_hamming_distance_from_the_first_step(method):
    model = method(n_bits=70)
    list(islice(model.steps(X, Y, LABELS), 1))
    codes = [model.embed(NEW[view], view) for view in "xy"]
    assert all(set(np.unique(bits)) == {-1, 1} for bits in codes)
    np.testing.assert_allclose(model.similarity(NEW["x"], NEW["y"]), -70 * cdist(*codes, "hamming"))
