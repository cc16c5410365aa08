import numpy as np
import pytest
from ikpls.numpy import PLS
from sklearn.cross_decomposition import PLSRegression

from xmsearch.solvers import kernels
from xmsearch.solvers.kernels import fit_kernel, kernel_features
from xmsearch.solvers.pls import kernel_pls, pls


def draw(n_features, n_targets):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(100, n_features)) * np.linspace(1, 3, n_features) + 5
    targets = np.tanh((rows - 5) @ rng.normal(size=(n_features, n_targets)) / 6) + 2
    return rows[:80], targets[:80], rows[80:]


def by_ikpls(rows, targets, new, n_components):
    model = PLS(algorithm=1, scale_X=False, scale_Y=False)
    model.fit(rows, targets, n_components)
    return model.predict(new, n_components=n_components) - targets.mean(axis=0)


@pytest.mark.parametrize("shape", [(12, 1), (12, 5), (12, 30), (150, 120)])
def test_linear_pls_and_the_dual_form_of_a_linear_kernel_match_ikpls(shape):
    rows, targets, new = draw(*shape)
    expected = by_ikpls(rows, targets, new, 6)
    model = pls(rows, targets, 6)
    np.testing.assert_allclose(model.scores(new) @ model.components.loadings, expected, atol=1e-9)
    for rank in (None, 79) if shape[0] < 79 else (None,):
        dual = kernel_pls(rows, targets, 6, kind="linear", width=1.0, form="dual", rank=rank)
        np.testing.assert_allclose(dual.predict(new), expected, atol=1e-4 if rank else 1e-9)


def test_many_targets_match_ikpls():
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(2, 300, 270))
    model = pls(rows, targets, 3)
    expected = by_ikpls(rows, targets, rows, 3)
    np.testing.assert_allclose(model.scores(rows) @ model.components.loadings, expected, atol=1e-6)


def test_predictions_and_residuals_match_scikit_learn():
    rows, targets, new = draw(12, 5)
    model = pls(rows, targets, 4)
    for count, residual in enumerate(model.components.residuals, 1):
        oracle = PLSRegression(count, scale=False, tol=1e-20, max_iter=5000).fit(rows, targets)
        assert residual == pytest.approx((targets - oracle.predict(rows)).var(axis=0).sum() / targets.var(axis=0).sum())
    predicted = model.scores(new) @ model.components.loadings + targets.mean(axis=0)
    np.testing.assert_allclose(predicted, oracle.predict(new), atol=1e-7)


@pytest.mark.parametrize("form", ["direct", "dual"])
def test_kernel_forms_are_linear_pls_on_the_kernel_and_on_its_features(form):
    rows, targets, new = draw(12, 5)
    mapping, inputs = (fit_kernel if form == "direct" else kernel_features)(rows, "rbf", 1.0)
    model = kernel_pls(rows, targets, 15, kind="rbf", width=1.0, form=form, rank=None)
    expected = by_ikpls(inputs.astype(float), targets, mapping.transform(new), 15)
    np.testing.assert_allclose(model.predict(new), expected, atol=1e-3)


@pytest.mark.parametrize("form", ["direct", "dual"])
def test_components_stop_at_the_rank_of_the_data(form):
    rows, targets, new = draw(4, 3)
    model = kernel_pls(np.tile(rows, 2), targets, 60, kind="linear", width=1.0, form=form, rank=None)
    least_squares = np.linalg.lstsq(rows - rows.mean(axis=0), targets)[0]
    assert len(model.components.residuals) == 4
    np.testing.assert_allclose(model.predict(np.tile(new, 2)), (new - rows.mean(axis=0)) @ least_squares, atol=1e-8)


@pytest.mark.parametrize("form", ["direct", "dual"])
@pytest.mark.parametrize("width", [0.05, 1.0, 100.0])
def test_float32_rounding_is_not_fitted(form, width):
    """A wide kernel on two features has few eigenvalues above rounding error."""
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=(300, 2)), rng.normal(size=(300, 4))
    model = kernel_pls(rows, targets, 200, kind="rbf", width=width, form=form, rank=None)
    centred = targets - targets.mean(axis=0)
    residual = np.square(centred - model.predict(rows)).sum() / np.square(centred).sum()
    assert residual == pytest.approx(model.components.residuals[-1], abs=0.01)


@pytest.mark.parametrize("form", ["direct", "dual"])
def test_the_low_rank_path_in_blocks_matches_ikpls_on_the_whole_kernel(form, monkeypatch):
    rows, targets, new = draw(12, 5)
    if form == "direct":
        mapping, inputs = fit_kernel(rows, "rbf", 1.0, kernels.pick_landmarks(len(rows), 30))
    else:
        mapping, inputs = kernel_features(rows, "rbf", 1.0, 30)
    expected = by_ikpls(inputs.astype(float), targets, mapping.transform(new), 6)
    monkeypatch.setattr(kernels, "_BLOCK", 500)
    model = kernel_pls(rows, targets, 6, kind="rbf", width=1.0, form=form, rank=30)
    np.testing.assert_allclose(model.predict(new), expected, atol=1e-3)


def test_many_targets_whose_covariances_are_nearly_equal():
    rng = np.random.default_rng(0)
    centred = rng.normal(size=(400, 300))
    inputs = np.linalg.qr(centred - centred.mean(axis=0))[0]
    strengths = 1 - np.geomspace(1e-8, 0.9, 300)
    model = pls(inputs, inputs * strengths, 1)
    explained = np.linalg.norm(model.scores(inputs) @ model.components.loadings)
    assert explained == pytest.approx(strengths.max())
