"""RL-PLS and the two PLS baselines, beyond the contract that all methods share."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from xmsearch.core.errors import InputError
from xmsearch.core.space import DataProfile, ViewProfile
from xmsearch.methods.kpls import KernelPLS
from xmsearch.methods.pls import PLS
from xmsearch.methods.rlpls import RLPLS
from xmsearch.metrics import mean_average_precision

RNG = np.random.default_rng(0)
LABELS = np.arange(150) % 3
X, Y = (np.abs(4 + RNG.normal(size=(150, d)) + 3 * np.eye(d)[LABELS]) for d in (8, 5))


def regression(rows, targets, n_components):
    oracle = PLSRegression(n_components, scale=False, tol=1e-20, max_iter=20_000).fit(rows, targets)
    return oracle.predict(rows) - targets.mean(axis=0)


@pytest.mark.parametrize(("view", "rows"), [("x", X), ("y", Y)])
def test_the_papers_equations_written_out(view, rows):
    columns = []
    for members in (rows[label == LABELS] for label in range(3)):
        offsets = rows - members.mean(axis=0)
        columns.append(np.vecdot(offsets @ np.linalg.inv(np.cov(members.T, bias=True)), offsets))
    distances = np.column_stack(columns)
    targets = (2 * np.eye(3)[LABELS] - 1) * np.exp(-distances / (0.5 * distances.std() ** 2))
    model = RLPLS(n_components=3, n_gaussians=1, kernel="linear", bandwidth=0.5, label_view=view).fit(X, Y, LABELS)
    np.testing.assert_allclose(model.embed(X, "x"), regression(X, targets, 3), atol=1e-3)
    np.testing.assert_allclose(model.embed(Y, "y"), regression(Y, targets, 3), atol=1e-3)


def test_binary_labels_are_signs_and_need_no_seed():
    model = RLPLS(n_components=3, kernel="linear", labels="binary").fit(X, Y, LABELS)
    np.testing.assert_allclose(model.embed(X, "x"), regression(X, 2 * np.eye(3)[LABELS] - 1, 3), atol=1e-6)
    assert model.deterministic and not RLPLS().deterministic


def test_sharpness_gives_a_softmax_of_the_predicted_labels():
    model = RLPLS(n_components=3, kernel="linear", labels="binary").fit(X, Y, LABELS).adjusted(sharpness=4.0)
    odds = np.exp(4 * regression(X, 2 * np.eye(3)[LABELS] - 1, 3))
    np.testing.assert_allclose(model.embed(X, "x"), odds / odds.sum(axis=1, keepdims=True), atol=1e-6)


def test_per_view_settings_override_shared_ones():
    own = {"kernel": "chi2", "width": 2.0, "n_components": 4}
    mixed = RLPLS(n_components=7, **{f"{name}_y": value for name, value in own.items()}).fit(X, Y, LABELS)
    np.testing.assert_array_equal(mixed.embed(X, "x"), RLPLS(n_components=7).fit(X, Y, LABELS).embed(X, "x"))
    np.testing.assert_array_equal(mixed.embed(Y, "y"), RLPLS(**own).fit(X, Y, LABELS).embed(Y, "y"))
    assert {name: len(trace) for name, trace in mixed.history_.items()} == {"residual_x": 7, "residual_y": 4}
    assert (np.diff(mixed.history_["residual_x"]) < 0).all()


@pytest.mark.parametrize("form", ["dual", "direct"])
def test_the_low_rank_path_retrieves_as_well(form):
    def score(rank):
        model = RLPLS(n_components=5, width=1.0, kernel_form=form, rank=rank).fit(X[:90], Y[:90], LABELS[:90])
        return mean_average_precision(model.similarity(X[90:], Y[90:]), LABELS[90:], LABELS[90:])

    assert score(40) > score(None) - 0.03 > 0.8


def test_the_searched_kernels_survive_preprocessing_that_makes_a_view_negative():
    data = DataProfile(ViewProfile(90, 8, True), ViewProfile(90, 5, False), 3, False)
    assert RLPLS.search_space(data)["kernel_x"].choices == ["rbf", "auto"]
    assert RLPLS.search_space(data)["kernel_y"].choices == ["rbf"]
    automatic = RLPLS(kernel="auto").fit(X, Y - 9, LABELS)
    named = RLPLS(kernel_x="chi2", kernel_y="rbf").fit(X, Y - 9, LABELS)
    np.testing.assert_array_equal(automatic.similarity(X, Y - 9), named.similarity(X, Y - 9))


def test_as_published_is_the_papers_equation_2():
    assert RLPLS.as_published["kernel_form"] == "direct"


@pytest.mark.parametrize("bad", [{"width_x": 0}, {"n_components": 2.5}, {"rank": 0}, {"bandwidth": np.nan}])
def test_bad_numbers_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        RLPLS(**bad).check_params()


@pytest.mark.parametrize("model", [PLS(n_components=3), KernelPLS(n_components=3, kernel="linear")], ids=type)
def test_pls_compares_its_prediction_with_the_output_view(model):
    model.fit(X, Y)
    np.testing.assert_allclose(model.embed(X, "x"), regression(X, Y, 3), atol=1e-6)
    np.testing.assert_allclose(model.embed(Y, "y"), Y - Y.mean(axis=0))
    model.set_params(output="x").fit(X, Y)
    np.testing.assert_allclose(model.embed(Y, "y"), regression(Y, X, 3), atol=1e-6)


def test_the_latent_space_holds_both_views_scores():
    model = PLS(n_components=1, space="latent").fit(X, Y)
    oracle = PLSRegression(1, scale=False, tol=1e-20, max_iter=20_000).fit(X, Y)
    for ours, theirs in zip((model.embed(X, "x"), model.embed(Y, "y")), oracle.transform(X, Y), strict=True):
        assert abs(np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]) == pytest.approx(1)
