"""SCDL and CDL against their definitions, written out with samples as columns and scikit-learn's elastic net."""

from itertools import islice

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

from xmsearch.methods.cdl import CDL
from xmsearch.methods.scdl import SCDL
from xmsearch.solvers import dictionary
from xmsearch.solvers.lasso import exact_lasso

RNG = np.random.default_rng(0)
LATENT = RNG.normal(size=(50, 6))
X, Y = (LATENT @ RNG.normal(size=(6, width)) + 0.3 * RNG.normal(size=(50, width)) for width in (12, 9))
ALPHA, L2, MU, RIDGE, RATE, N_ATOMS = 0.04, 1e-3, 0.3, 0.2, 0.4, 5
SETTING = {"n_atoms": N_ATOMS, "alpha": ALPHA, "l2": L2, "mu": MU, "ridge": RIDGE, "rate": RATE, "tol": 0}


def code(signals, atoms):
    """argmin ‖Z − DA‖² + α‖A‖₁ + l2‖A‖²."""
    strength = ALPHA / 2 + L2
    net = ElasticNet(strength / len(atoms), l1_ratio=ALPHA / 2 / strength, fit_intercept=False, tol=1e-10)
    return net.set_params(max_iter=10**5).fit(atoms, signals).coef_.T


def coupled_code(signals, atoms, wanted, mapping):
    return code(np.vstack([signals, MU**0.5 * wanted]), np.vstack([atoms, MU**0.5 * mapping]))


def swept(signals, atoms, codes):
    atoms = atoms.copy()
    for k, usage in enumerate(codes):
        best = (signals - atoms @ codes + np.outer(atoms[:, k], usage)) @ usage / (usage @ usage)
        atoms[:, k] = best / max(1, np.linalg.norm(best))
    return atoms


def regress(wanted, source):
    return wanted @ source.T @ np.linalg.inv(source @ source.T + RIDGE * np.eye(N_ATOMS))


def reference(model):
    """From the model's own start: each iteration's objective, atoms, and matrices (W for SCDL, U for CDL)."""
    views = model._paired_start(model.check_training(X, Y), ALPHA)
    (x, dx, ax), (y, dy, ay) = ([part.T.astype(float) for part in (v.rows, v.atoms, v.codes)] for v in views)
    mx = my = wx = wy = np.eye(N_ATOMS)
    while True:
        ax = coupled_code(x, dx, ay, wx)
        ay = coupled_code(y, dy, ax, wy)
        dx, dy = swept(x, dx, ax), swept(y, dy, ay)
        if isinstance(model, SCDL):
            goals = regress(ay, ax), regress(ax, ay)
        else:
            goals = regress(ax, np.linalg.solve(my, ay)), regress(ay, np.linalg.solve(mx, ax))
        mx, my = (1 - RATE) * mx + RATE * goals[0], (1 - RATE) * my + RATE * goals[1]
        wx, wy = (mx, my) if isinstance(model, SCDL) else (my @ np.linalg.inv(mx), mx @ np.linalg.inv(my))
        squares = [np.square(part).sum() for part in (x - dx @ ax, y - dy @ ay, ay - wx @ ax, ax - wy @ ay, mx, my)]
        objective = np.dot(squares, [1, 1, MU, MU, MU * RIDGE, MU * RIDGE]) + ALPHA * np.abs([ax, ay]).sum()
        yield objective, (x, dx, mx), (y, dy, my)


@pytest.fixture
def exact_codes(monkeypatch):
    """Training codes are approximate by design."""
    monkeypatch.setattr(dictionary, "lasso", lambda gram, targets, penalty, **_: exact_lasso(gram, targets, penalty))


@pytest.mark.usefixtures("exact_codes")
@pytest.mark.parametrize("method", [SCDL, CDL])
def test_the_iterations_and_the_embedding_are_the_definitions(method):
    model = method(max_iter=4, **SETTING).fit(X, Y)
    expected = list(islice(reference(method(**SETTING)), 4))
    np.testing.assert_allclose(model.history_["objective"], [step[0] for step in expected], rtol=1e-4)
    _, (x, dx, mx), (y, dy, my) = expected[-1]
    if method is SCDL:
        embedded = dy @ mx @ code(x, dx), dx @ my @ code(y, dy)
    else:
        embedded = np.linalg.solve(mx, code(x, dx)), np.linalg.solve(my, code(y, dy))
    np.testing.assert_allclose(model.embed_for(X, "x", "x"), embedded[0].T, atol=2e-3)
    np.testing.assert_allclose(model.embed_for(Y, "y", "y"), embedded[1].T, atol=2e-3)


@pytest.mark.parametrize("method", [SCDL, CDL])
def test_with_no_coupling_it_is_block_descent(method):
    objective = method(n_atoms=8, mu=0, l2=0, tol=0).fit(X, Y).history_["objective"]
    assert (np.diff(objective) < 0).all()


@pytest.mark.parametrize("method", [SCDL, CDL])
def test_the_default_coupling_descends_too(method):
    """No theorem says so, since a view's codes heed only one of the two coupling terms."""
    objective = method(n_atoms=8, tol=0).fit(X, Y).history_["objective"]
    assert (np.diff(objective) < 0).all()


def test_cdls_transforms_grow_along_what_the_views_do_not_share():
    """Why long runs hurt CDL: U shrinks where one view's codes cannot predict the other's, and U⁻¹ embeds."""
    own_x, own_y = np.random.default_rng(1).normal(size=(2, 200, 3))
    common = np.random.default_rng(2).normal(size=(200, 3))
    x, y = np.hstack([common, own_x]), np.hstack([common, own_y])
    short, long = (CDL(n_atoms=9, max_iter=count, tol=0).fit(x, y) for count in (5, 100))
    assert np.linalg.cond(long.transforms_[0]) > 5 * np.linalg.cond(short.transforms_[0])
    assert long.score(x, y) < short.score(x, y)
