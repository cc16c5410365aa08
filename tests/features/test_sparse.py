"""Sparse rows give what scikit-learn gives for dense ones, without being made dense."""

import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

from tests.made import view
from xmsearch import InputError
from xmsearch.features import sparse, views
from xmsearch.features.preprocessing import Preprocessor


def counts(n, d, density=0.2, seed=0):
    return csr_array(random_array((n, d), density=density, rng=seed) * 9).ceil()


def assert_equal_up_to_signs(ours, theirs, atol=1e-8):
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(axis=0)), theirs, atol=atol)


@pytest.mark.parametrize("shape", [(30, 80), (80, 30)], ids=["wide", "tall"])
@pytest.mark.parametrize("pca", [6, 0.5])
@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({}, []),
        ({"sqrt": True, "tfidf": True}, [FunctionTransformer(np.sqrt), TfidfTransformer()]),
        ({"unit": True, "standardize": True}, [Normalizer(), StandardScaler()]),
    ],
)
def test_every_step_equals_scikit_learns_on_dense_rows(shape, pca, options, steps):
    train, test = counts(*shape).toarray(), counts(9, shape[1], seed=1)
    train[:, 3] = 0  # a column that only the test rows use
    dense = FunctionTransformer(lambda rows: csr_array(rows).toarray())
    expected = make_pipeline(*steps, dense, PCA(pca, svd_solver="full")).fit(train).transform(test.toarray())
    for rows in (csr_array(train), train):
        ours = Preprocessor(pca=pca, **options)
        fitted = ours.fit_transform(rows)
        np.testing.assert_allclose(ours.transform(rows), fitted, atol=1e-10)
        assert_equal_up_to_signs(ours.transform(test), expected)
        assert_equal_up_to_signs(ours.transform(test.toarray()), expected)


def test_the_randomised_svd_finds_the_leading_components(monkeypatch):
    monkeypatch.setattr(sparse, "EXACT_UP_TO", 10)
    rows = counts(500, 400, seed=2) @ csr_array(np.diag(0.97 ** np.arange(400)))
    ours = Preprocessor(pca=10).fit_transform(rows)
    assert_equal_up_to_signs(ours, PCA(10, svd_solver="full").fit_transform(rows.toarray()), atol=1e-3)


def test_a_large_view_is_reduced_once_and_in_little_memory(monkeypatch):
    large, rows = view(counts(400, 1_000_000, density=2e-5)), np.arange(300)  # 3.2 GB as a dense matrix
    tracemalloc.start()
    preprocessor, train = views.learn(large, rows, {})
    test = views.apply(preprocessor, large, np.arange(300, 400))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (train.shape, test.shape) == ((300, 299), (100, 299)) and peak < 50e6
    assert views.profile(large, rows, {}).n_features == 299
    assert "truncated SVD" in views.notes(large)[0]
    monkeypatch.delattr(sparse, "_principal")
    np.testing.assert_allclose(views.learn(large, rows, {"pca": 200})[1], train[:, :200], atol=1e-10)


def test_a_small_sparse_view_gives_the_numbers_of_a_dense_one():
    small, rows = counts(40, 2000), np.arange(30)
    np.testing.assert_array_equal(views.learn(view(small), rows, {})[1], small.toarray()[rows])
    assert not views.notes(view(small))


def test_rows_that_never_vary_give_one_feature_of_zeros():
    for rows in (csr_array((4, 9)), csr_array(np.ones((4, 9))), csr_array(np.full((9, 4), 0.1))):
        reduced = Preprocessor(tfidf=True).fit_transform(rows)
        np.testing.assert_allclose(reduced, np.zeros((rows.shape[0], 1)), atol=1e-12)


def test_tfidf_refuses_negative_values():
    for rows in (-counts(5, 9), -counts(5, 9).toarray()):
        with pytest.raises(InputError, match="negative"):
            Preprocessor(tfidf=True).fit_transform(rows)
