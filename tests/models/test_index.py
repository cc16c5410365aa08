"""Models, fusions and indexes give the scores of the formulas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_matrix, csr_array, random_array
from scipy.spatial.distance import cdist

from tests.made import pairs, train
from xmsearch import InputError, load_model
from xmsearch.core.measures import compare
from xmsearch.evaluation.hubness import Hubness
from xmsearch.methods.logistic import Logistic
from xmsearch.models import gallery
from xmsearch.models.fusion import Fusion
from xmsearch.models.index import load_index
from xmsearch.models.mixture import Mixture

X, Y = pairs()
FORMULAS = {
    "cosine": lambda a, b: 1 - cdist(a, b, "cosine"),
    "correlation": lambda a, b: 1 - cdist(a, b, "correlation"),
    "dot": lambda a, b: a @ b.T,
    "euclidean": lambda a, b: -cdist(a, b, "sqeuclidean"),
    "hamming": lambda a, b: -cdist(a > 0, b > 0, "cityblock"),
}
OWN_SIMILARITY = """
from xmsearch import Matcher
class Own(Matcher):
    def fit(self, X, Y):
        return self
    def similarity(self, X, Y, query="x"):
        scores = X[:, :3] @ Y[:, :3].T
        X *= 0
        return scores if query == "x" else 2 * scores.T
"""


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(gallery, "BLOCK_ROWS", 25)


@pytest.mark.parametrize("measure", FORMULAS)
def test_a_saved_index_ranks_by_the_measure_less_hubness(measure, tmp_path):
    model = train(X, Y, measure=measure, hubness=Hubness(0.5, {"x": X[:30], "y": Y[:30]}))
    scores = FORMULAS[measure](model.embed(Y, "b"), model.embed(X, "a"))
    expected = scores - 0.5 * np.sort(scores[:30], axis=0)[-10:].mean(axis=0)
    model.index(X, "a", ids=range(100, 160)).save(tmp_path)
    index = load_index(tmp_path)
    np.testing.assert_allclose(model.similarity(X, Y, query="b"), expected, atol=1e-5)
    np.testing.assert_allclose(index.similarity(Y), expected, atol=1e-4)
    rows, found = index.match(Y, top=4)
    np.testing.assert_allclose(found, np.sort(expected)[:, :-5:-1], atol=1e-4)
    np.testing.assert_allclose(found, np.take_along_axis(expected, rows, axis=1), atol=1e-4)
    assert (index.view, len(index), index.ids[3]) == ("a", 60, "103")


def test_hamming_keeps_bits_and_ties_go_to_the_earlier_row():
    index = train(X, Y, measure="hamming").index(Y, "b")
    assert index.galleries[0].rows.nbytes == 8 * len(Y)
    expected = np.argsort(-index.similarity(X), axis=1, kind="stable")
    np.testing.assert_array_equal(index.match(X, top=7)[0], expected[:, :7])
    np.testing.assert_array_equal(index.match(X, top=1000)[0], expected)


def test_euclidean_is_exact_far_from_the_origin_and_beside_a_wild_row(tmp_path):
    source = "from xmsearch import Matcher\nclass Same(Matcher):\n    measure = 'euclidean'\n"
    (tmp_path / "same.py").write_text(
        source + "    def fit(self, X, Y): return self\n    def embed(self, d, v): return d"
    )
    index = train(X, X, "same.py:Same", tmp_path).index(X + 1e6, "b")
    np.testing.assert_allclose(index.similarity(X + 1e6), FORMULAS["euclidean"](X, X), atol=1e-3)
    with_a_wild_row = train(X, X, "same.py:Same", tmp_path).index(np.vstack([X[0] + 1e6, X]), "b")
    np.testing.assert_allclose(with_a_wild_row.similarity(X)[:, 1:], FORMULAS["euclidean"](X, X), atol=1e-3)


def test_a_fusion_sums_its_members_and_is_saved_and_indexed(tmp_path):
    (tmp_path / "own.py").write_text(OWN_SIMILARITY)
    builtin = train(X, Y, preprocess={"standardize": True})
    fusion = Fusion([builtin, train(X, Y, "own.py:Own", tmp_path)], [0.7, 0.3])
    expected = 0.7 * builtin.similarity(X, Y, query="b") + 0.3 * 2 * Y[:, :3] @ X[:, :3].T
    fusion.save(tmp_path / "fusion")
    load_model(tmp_path / "fusion", trust_code=True).index(X, "a").save(tmp_path / "index")
    index = load_index(tmp_path / "index", trust_code=True)
    for scores in (fusion.similarity(X, Y, query="b"), index.similarity(Y), index.similarity(Y)):
        np.testing.assert_allclose(scores, expected, atol=1e-5)
    with pytest.raises(InputError, match="trust_code"):
        load_index(tmp_path / "index")


def test_a_mixture_inside_a_fusion_is_saved_and_indexed(tmp_path):
    labels, plain = X[:, 0] > 0, train(X, Y)
    members = [replace(plain, matcher=Logistic(C_x=C, C_y=1 / C).fit(X, Y, labels)) for C in (0.1, 1, 10)]
    (p0, p1, _), (_, q1, q2) = ([each.embed(rows, view) for each in members] for rows, view in ((X, "a"), (Y, "b")))
    mixture = Mixture(members, {"x": [0.25, 0.75, 0], "y": [0, 0.5, 0.5]}, np.array([1.0, 2.0]))
    mixed = (0.25 * p0 + 0.75 * p1) * [1, 4] @ (0.5 * q1 + 0.5 * q2).T
    np.testing.assert_allclose(mixture.similarity(X, Y, query="b"), mixed.T, atol=1e-5)
    Fusion([mixture, plain], [0.7, 0.3]).index(Y, "b").save(tmp_path)
    expected = 0.7 * mixed + 0.3 * plain.similarity(X, Y)
    np.testing.assert_allclose(load_index(tmp_path).similarity(X), expected, atol=1e-5)


def test_a_mixture_compared_by_cross_entropy_keeps_its_measure_when_saved(tmp_path):
    member = replace(train(X, Y), matcher=Logistic().fit(X, Y, X[:, 0] > 0))
    p, q = member.embed(X, "a"), member.embed(Y, "b")
    expected = np.array([[sum(a * np.log(1 + 4 * b) + b * np.log(1 + 4 * a)) for b in q] for a in p])
    Mixture([member], {"x": [1], "y": [1]}, np.ones(2), "cross_entropy").index(Y, "b").save(tmp_path)
    index = load_index(tmp_path)
    np.testing.assert_allclose(index.similarity(X), expected, atol=1e-5)
    np.testing.assert_allclose(index.model.similarity(X, Y, query="b"), expected.T, atol=1e-5)
    np.testing.assert_allclose(compare(p, q, "cross_entropy"), expected, atol=1e-5)


def test_rows_may_be_sparse_or_a_data_frame():
    model = train(X, Y, preprocess={"unit": True})
    for rows in (coo_matrix(X), pd.DataFrame(X), X.tolist()):
        np.testing.assert_array_equal(model.similarity(rows, Y), model.similarity(X, Y))


def test_a_model_of_a_large_sparse_view_is_small(tmp_path):
    wide = csr_array(random_array((60, 1_000_000), density=1e-4, rng=0))
    model = train(wide, Y)
    model.save(tmp_path)
    assert (tmp_path / "arrays.npz").stat().st_size < 1e6
    np.testing.assert_array_equal(load_model(tmp_path).similarity(wide, Y), model.similarity(wide, Y))


@pytest.mark.parametrize(
    ("rows", "said"),
    [(Y, "7 features, not 5"), (X[0], "shape"), (X[:0], "shape"), (X * np.nan, "NaN"), (["a dog"], "only numbers")],
)
def test_wrong_rows_are_refused(rows, said):
    with pytest.raises(InputError, match=said):
        train(X, Y).index(Y, "b").match(rows)
