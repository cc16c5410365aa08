import tracemalloc

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, normalize
from sklearn.svm import SVC, LinearSVC

from xmsearch.core.dataset import Samples
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher
from xmsearch.core.measures import MEASURES
from xmsearch.evaluation import scoring
from xmsearch.evaluation.scoring import check_metric, evaluate, needs_embedding
from xmsearch.metrics import mean_average_precision, precision_at_k, rank_k

RANKED = ["map", "map@7", "precision@5", "rank1", "rank3", "soft_rank1"]


class Mapped(Matcher):
    def __init__(self, function=lambda rows: rows, measure="cosine"):
        self.function, self.measure, self.calls = function, measure, 0

    def embed(self, data, view):
        self.calls += 1
        return self.function(data)


class Directed(Mapped):
    def embed_for(self, data, view, query):
        return data[:, :2] if query == "x" else data[:, 2:]


class Scored(Mapped):
    def similarity(self, X, Y, query="x"):
        return self.function(X @ Y.T if query == "x" else Y @ X.T)


def samples(seed, n_x=40, n_y=50, n_classes=4):
    centres, rng = np.random.default_rng(0).normal(size=(n_classes, 5)), np.random.default_rng(seed)
    labels = [np.arange(n) % n_classes for n in (n_x, n_y)]
    return Samples(*(centres[of] + rng.normal(size=(len(of), 5)) for of in labels), *labels)


def score(matcher, names, train=None, test=None, gallery=None, detail=True):
    return evaluate(
        matcher, train or samples(1), test or samples(2), gallery, metrics=names, queries="xy", detail=detail
    )


def test_metric_names():
    assert [check_metric(name) for name in ("MAP", "Map@50", "rank5")] == ["map", "map@50", "rank5"]
    assert [needs_embedding(name) for name in ("svm_accuracy", "svm_rbf_accuracy", "map")] == [True, True, False]
    for name, nearest in [("rank@5", "rank5"), ("precison@20", "precision@20"), ("map@0", "map@10"), ("mpa", "map")]:
        with pytest.raises(InputError, match=f"did you mean '{nearest}'"):
            check_metric(name)


@pytest.mark.parametrize("matcher", [*(Mapped(measure=name) for name in MEASURES), Directed(), Scored(np.round)])
@pytest.mark.parametrize("gallery", [None, samples(3, 20, 30)])
def test_scores_in_blocks_are_the_metrics_of_the_whole_matrix(matcher, gallery, monkeypatch):
    monkeypatch.setattr(scoring, "SCORE_BLOCK", 500)
    monkeypatch.setattr("xmsearch.evaluation.relevance.BLOCK", 150)
    test, others = samples(2), gallery or samples(2)
    results = score(matcher, RANKED, gallery=gallery)
    for query, whole in {
        "x": (matcher.similarity(test.X, others.Y, "x"), test.labels_x, others.labels_y),
        "y": (matcher.similarity(others.X, test.Y, "y"), test.labels_y, others.labels_x),
    }.items():
        soft = []
        for row, label in zip(whole[0], whole[1], strict=True):
            rivals = row[whole[2] != label]
            better = rivals[rivals > np.median(rivals)] - np.median(rivals)
            spread = np.sqrt(2 * np.sum(better**2) / len(rivals))
            soft.append(norm.cdf(row[whole[2] == label].max(), np.median(rivals), spread) ** 99)
        maps = [mean_average_precision(*whole), mean_average_precision(*whole, 7)]
        expected = [*maps, precision_at_k(*whole, 5), rank_k(*whole), rank_k(*whole, 3), np.mean(soft)]
        assert list(results[query].values.values()) == pytest.approx(expected, rel=1e-5)
        assert results[query].per_query["soft_rank1"] == pytest.approx(soft, rel=1e-3)
        assert results[query].curves["cmc"] == pytest.approx([rank_k(*whole, k + 1) for k in range(len(whole[2]))])


@pytest.mark.parametrize("constant", [0, 0.1])
@pytest.mark.parametrize("measure", MEASURES)
def test_a_collapsed_embedding_scores_chance(constant, measure):
    matcher, names = Mapped(lambda rows: 0 * rows + constant, measure), [*RANKED, "svm_accuracy", "svm_rbf_accuracy"]
    result = score(matcher, names, samples(1, 40, 40), samples(2, 40, 40))["x"]
    assert result.values == pytest.approx(result.chance)
    assert result.chance["rank1"] == result.chance["svm_accuracy"] == pytest.approx(0.25)
    assert result.curves["precision"] == pytest.approx([11 / 41] * 20)


def test_the_precision_curve_is_read_at_the_item_that_reaches_each_recall():
    test = Samples(np.ones((1, 1)), -np.arange(8.0)[:, None], np.array([1]), np.array([1, 0, 0, 1, 1, 0, 0, 1]))
    expected = np.repeat([1 / 1, 2 / 4, 3 / 5, 4 / 8], 5)
    assert score(Mapped(measure="dot"), ["map"], test=test)["x"].curves["precision"] == pytest.approx(expected)


def test_a_query_that_is_left_out_is_nan():
    test = samples(2)
    test.labels_x[[0, 7]] = 99
    result = score(Mapped(), ["map"], test=test)["x"]
    assert result.per_query["map"].dtype == np.float32
    assert np.flatnonzero(np.isnan(result.per_query["map"])).tolist() == [0, 7]
    assert np.nanmean(result.per_query["map"]) == pytest.approx(result.values["map"])


def test_each_set_is_embedded_once():
    matcher = Mapped()
    result = score(matcher, [*RANKED, "svm_accuracy", "svm_rbf_accuracy"], detail=False)
    assert matcher.calls == 4
    assert result["y"][1:] == ({}, {}, {})


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    ("metric", "oracle"), [("svm_accuracy", LinearSVC(tol=1e-8)), ("svm_rbf_accuracy", SVC(gamma=1, break_ties=True))]
)
def test_the_svm_learns_on_the_other_views_training_rows(metric, oracle, n_classes):
    train, test = samples(1, n_classes=n_classes), samples(2, n_classes=n_classes)
    centre = normalize(train.Y).mean(axis=0)
    spread = np.linalg.norm(normalize(train.Y) - centre) / np.sqrt(len(train.Y))
    model = make_pipeline(FunctionTransformer(lambda rows: (normalize(rows) - centre) / spread), oracle)
    expected = model.fit(train.Y, train.labels_y).predict(test.X) == test.labels_x
    np.testing.assert_array_equal(score(Mapped(), [metric], train, test)["x"].per_query[metric], expected)


@pytest.mark.parametrize(
    ("matcher", "message"),
    [
        (Mapped(lambda rows: rows * np.nan), "Mapped embedded view x with NaN"),
        (Mapped(lambda rows: rows[1:]), r"40 rows of view x as an array of shape \(39, 5\)"),
        (Mapped(lambda rows: rows[:, : len(rows) // 10]), "4 dimensions and the other in 5"),
        (Scored(np.transpose), r"shape \(50, 40\), but queries × gallery is \(40, 50\)"),
        (Scored(lambda scores: scores + np.inf), "infinite scores"),
    ],
)
def test_a_faulty_matcher_is_named(matcher, message):
    with pytest.raises(InputError, match=message):
        score(matcher, ["map"])


def test_the_svm_needs_single_seen_classes():
    test = samples(2)
    with pytest.raises(InputError, match="in the training set"):
        score(Mapped(), ["svm_accuracy"], test=test._replace(labels_x=test.labels_x + 10), detail=False)
    multi = test._replace(labels_x=np.ones((40, 2), bool), labels_y=np.ones((50, 2), bool))
    with pytest.raises(InputError, match="one class a sample"):
        score(Mapped(), ["svm_accuracy"], multi, multi)


def test_the_whole_score_matrix_is_never_held(monkeypatch):
    monkeypatch.setattr(scoring, "SCORE_BLOCK", 2**16)
    test = samples(2, 2000, 2000)
    tracemalloc.start()
    score(Mapped(), ["map"], test=test)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 2000 * 2
