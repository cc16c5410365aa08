import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

from xmsearch.core.errors import InputError
from xmsearch.core.memo import Memo
from xmsearch.core.space import ViewProfile
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.solvers import principal


def rows(n, d, seed=0):
    values = np.random.default_rng(seed).normal(size=(n, d)) * np.arange(1, d + 1) + 1
    values.flags.writeable = False
    return values


@pytest.mark.parametrize("shape", [(60, 8), (12, 90)])
@pytest.mark.parametrize("pca", [None, 5, 0.8])
def test_the_steps_are_scikit_learns(shape, pca, monkeypatch):
    monkeypatch.setattr(principal, "BLOCK_ROWS", 7)
    train, new = rows(*shape), rows(*shape, seed=1)
    root = FunctionTransformer(lambda values: np.sign(values) * np.abs(values) ** 0.5)
    oracle = make_pipeline(root, Normalizer(), StandardScaler(), PCA(pca, svd_solver="full") if pca else None)
    ours = Preprocessor(sqrt=True, unit=True, standardize=True, pca=pca)
    fitted = ours.fit_transform(train)
    np.testing.assert_allclose(fitted, oracle.fit_transform(train), atol=1e-9)
    np.testing.assert_allclose(ours.transform(new), oracle.transform(new), atol=1e-9)
    assert ours.profile(train) == ViewProfile(*fitted.shape, False, reduced=ours.pca is not None)


def test_no_options_means_no_copy():
    train, plain = rows(5, 3).astype(np.float32), Preprocessor()
    assert plain.fit_transform(train) is train
    assert plain.transform(train) is train


@pytest.mark.parametrize("pca", [50, 1.0])
def test_components_are_clipped_to_the_rank(pca):
    assert Preprocessor(pca=pca).fit_transform(np.tile(rows(30, 3), 2)).shape == (30, 3)
    assert Preprocessor(pca=pca).fit_transform(rows(6, 40)).shape == (6, 5)
    np.testing.assert_array_equal(Preprocessor(pca=pca).fit_transform(np.full((7, 4), 0.1)), np.zeros((7, 1)))


def test_a_constant_feature_is_only_centred():
    fitted = Preprocessor(standardize=True)
    assert not fitted.fit_transform(np.full((7, 1), 0.1)).any()
    assert fitted.transform([[1.1]]) == pytest.approx(1)


def test_trials_share_one_decomposition(monkeypatch):
    calls, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: calls.append(1) or eigh(matrix))
    with Memo(10**7).active():
        widths = [Preprocessor(unit=True, pca=pca).fit_transform(rows(30, 8)).shape[1] for pca in (2, 6, 1.0)]
    assert (widths, len(calls)) == ([2, 6, 8], 1)


def test_the_profile_says_whether_values_stay_nonnegative():
    positive = np.abs(rows(9, 4))
    assert Preprocessor(sqrt=True, unit=True).profile(positive) == ViewProfile(9, 4, True)
    assert not Preprocessor().profile(-positive).nonnegative
    assert Preprocessor(pca=30).profile(positive) == ViewProfile(9, 4, False, reduced=True)


@pytest.mark.parametrize("options", [{"pca": 0}, {"pca": 2.5}, {"pca": True}, {"pca": "5"}, {"unit": "yes"}])
def test_bad_options_are_quoted(options):
    ((name, value),) = options.items()
    with pytest.raises(InputError, match=f"{name} must .* not {value!r}"):
        Preprocessor(**options).check()


def test_transform_needs_a_fit_on_as_many_features():
    fitted = Preprocessor(pca=2)
    with pytest.raises(InputError, match="not fitted"):
        fitted.transform(rows(3, 4))
    fitted.fit_transform(rows(9, 4))
    with pytest.raises(InputError, match="4 features, not 5"):
        fitted.transform(rows(3, 5))
