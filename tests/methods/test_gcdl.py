import sys

import numpy as np
import pytest

from xmsearch.core.errors import InputError
from xmsearch.core.measures import unit_rows
from xmsearch.methods import gcdl
from xmsearch.methods.cdl import CDL
from xmsearch.methods.csc import CoupledSparseCoding
from xmsearch.methods.gcdl import GCDL
from xmsearch.methods.scdl import SCDL
from xmsearch.methods.slim2 import SliM2
from xmsearch.metrics import mean_average_precision, rank_k
from xmsearch.solvers.scaling import fit_scaling

BASELINES = [CoupledSparseCoding, SCDL, CDL, SliM2]


def views(n=180, spread=0.5):
    rng = np.random.default_rng(0)
    labels = np.arange(n) % 6
    latent = rng.normal(size=(6, 8))[labels] + spread * rng.normal(size=(n, 8))
    x, y = (latent @ rng.normal(size=(8, d)) + 0.2 * rng.normal(size=(n, d)) for d in (30, 20))
    return x, y, labels


@pytest.mark.parametrize("n_y", [120, 40])
@pytest.mark.parametrize("modification", [0, 1, 2])
def test_matches_held_out_classes_from_paired_or_unpaired_views(modification, n_y):
    x, y, labels = views(spread=0.25)
    model = GCDL(n_atoms=16, modification=modification).fit(x[:120], y[:n_y], labels[:120], labels[:n_y])
    assert mean_average_precision(model.similarity(x[120:], y[120:]), labels[120:], labels[120:]) > 0.9


@pytest.mark.parametrize("query", ["x", "y"])
@pytest.mark.parametrize("method", [GCDL, *BASELINES])
def test_matches_unseen_pairs(method, query):
    x, y, _ = views(spread=2)
    scores = method(n_atoms=12).fit(x[:140], y[:140]).similarity(x[140:], y[140:], query)
    assert rank_k(scores, np.arange(40), np.arange(40)) > 0.8


@pytest.mark.parametrize("n_y", [180, 50])
def test_history_is_equation_11(n_y, monkeypatch):
    made, factorise = [], gcdl.Factorisation
    monkeypatch.setattr(gcdl, "Factorisation", lambda *args: made.append(factorise(*args)) or made[-1])
    x, y, labels = views()
    model = GCDL(n_atoms=16, alpha_y=0.05, gamma=0.01, max_iter=3, tol=0, refit=False, weighting=0)
    model.fit(x, y[:n_y], labels, labels[:n_y])
    u, v = (unit_rows(view.codes @ to) for view, to in zip(made, model.transforms_, strict=True))
    k = np.where(labels[:, None] == labels[:n_y], 0.8, -0.5)
    terms = {
        "reconstruction": sum(np.square(view.rows - view.codes @ view.atoms).sum() for view in made),
        "sparsity": 0.02 * np.abs(made[0].codes).sum() + 0.05 * np.abs(made[1].codes).sum(),
        "coupling": 0.01 * 6 / np.sqrt(180 * n_y) * np.square(k - u @ v.T).sum(),
    }
    last = {name: trace[-1] for name, trace in model.history_.items()}
    assert last == pytest.approx({"objective": sum(terms.values()), **terms}, rel=1e-3)
    assert model.n_iter_ == len(model.history_["objective"]) == 3
    assert max(np.linalg.norm(atoms, axis=1).max() for atoms in model.atoms_) < 1 + 1e-9


def test_stops_on_relative_change():
    objective = np.array(GCDL(n_atoms=16, max_iter=99, tol=0.02).fit(*views()).history_["objective"])
    changes = np.abs(np.diff(objective)) / objective[:-1]
    assert changes[-1] < 0.02 <= changes[:-1].min()


@pytest.mark.parametrize("n_atoms", [16, 500])
def test_seeds(n_atoms):
    x, y, labels = views(60)
    first, again, other = (GCDL(n_atoms=n_atoms, random_state=s).fit(x, y, labels).similarity(x, y) for s in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("convert", [np.ascontiguousarray, np.asfortranarray, np.float32, np.int64])
def test_spams_gives_the_same_model_from_any_array(convert):
    pytest.importorskip("spams")
    x, y, labels = views()
    x, y = convert(10 * x), convert(10 * y)
    options = {"n_atoms": np.int64(16), "alpha_x": np.float32(0.02), "max_iter": 4, "tol": 0}
    ours, theirs = (GCDL(solver=solver, **options).fit(x, y, labels) for solver in ("batched", "spams"))
    np.testing.assert_allclose(ours.history_["objective"], theirs.history_["objective"], rtol=2e-3)
    assert np.abs(ours.similarity(x, y) - theirs.similarity(x, y)).mean() < 0.005


def test_works_without_spams(monkeypatch):
    monkeypatch.setitem(sys.modules, "spams", None)
    x, y, labels = views()
    assert np.isfinite(GCDL().fit(x, y, labels).similarity(x, y)).all()
    with pytest.raises(InputError, match="spams-bin"):
        GCDL(solver="spams").fit(x, y, labels)


@pytest.mark.parametrize(
    "params",
    [
        {"alpha_x": 50.0},
        {"alpha_x": 1e-7, "alpha_y": 1e-7, "l2": 0, "ridge": 0},
        {"gamma": 1000.0, "l2": 0, "ridge": 0, "weighting": 0, "modification": 2},
        {"gamma": 1.0, "eta": 100.0, "n_neighbors": 99},
        {"n_atoms": 1},
    ],
)
def test_extreme_settings_give_finite_scores(params):
    x, y, labels = views(60)
    model = GCDL(**params).fit(x, y[:, :3], labels)
    assert np.isfinite(model.similarity(x, y[:, :3])).all()
    assert np.isfinite(model.history_["objective"]).all()


@pytest.mark.parametrize(
    "model", [GCDL(n_atoms=2.5), GCDL(alpha_y=0), GCDL(gamma=np.nan), GCDL(modification=3), CDL(rate=2)], ids=str
)
def test_bad_settings_are_named(model):
    with pytest.raises(InputError, match=str(model).split("(")[1].split("=")[0]):
        model.check_params()


@pytest.mark.parametrize("method", [CoupledSparseCoding, SliM2])
def test_block_descent_baselines_descend(method):
    objective = method(n_atoms=12, tol=0, l2=0).fit(*views()).history_["objective"]
    assert (np.diff(objective) < 0).all()


def test_principal_components_are_not_standardised():
    x = views()[0]
    left, values, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(fit_scaling(x, "auto")[1].std(axis=0), 30**-0.5, rtol=1e-5)
    scaled = fit_scaling(left * values, "auto")[1]
    np.testing.assert_allclose(np.linalg.norm(scaled, axis=0), 180**0.5 * values / np.linalg.norm(values), rtol=1e-5)


def test_wide_views_are_learned_in_their_own_span_and_give_atoms_of_full_width():
    x, y, labels = views(60)
    turn = np.linalg.qr(np.random.default_rng(1).normal(size=(400, 30)))[0].T
    narrow, wide = (GCDL(n_atoms=16, tol=0).fit(rows, y, labels) for rows in (x, x @ turn))
    assert wide.atoms_[0].shape == (16, 400)
    assert wide.history_["objective"][-1] == pytest.approx(narrow.history_["objective"][-1], rel=0.02)
    assert np.abs(wide.similarity(x @ turn, y) - narrow.similarity(x, y)).mean() < 0.05


def test_the_default_leaves_a_views_preprocessing_alone_and_as_published_has_the_papers_eta():
    x, y, labels = views()
    assert np.ptp(GCDL(n_atoms=8, max_iter=1).fit(x, y, labels).scalings_[0].factor) == 0
    assert GCDL(**GCDL.as_published).eta == 0.1
