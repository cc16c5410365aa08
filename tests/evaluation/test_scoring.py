import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, normalize
from sklearn.svm import SVC, LinearSVC

from xmsearch.core.dataset import Samples
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher
from xmsearch.core.measures import MEASURES, compare, vectors
from xmsearch.evaluation.names import built_in_metric
from xmsearch.evaluation.outputs import Comparison, LiveOutputs
from xmsearch.evaluation.scoring import Task, evaluate
from xmsearch.metrics import mean_average_precision, precision_at_k, rank_k

RANKED = ["map", "map@7", "precision@5", "rank1", "rank3", "soft_rank1"]
OTHERS = ["mrr", "ndcg@4", "median_rank", "foscttm", "recall@2", "svm_accuracy", "svm_rbf_accuracy"]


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


def score(matcher, names, train=None, test=None, gallery=None, detail=True, hubness=0.0):
    roles = {"train": train or samples(1), "test": test or samples(2), "gallery": gallery}
    outputs = LiveOutputs(matcher, lambda role, side: getattr(roles[role], side.upper()), has_gallery=bool(gallery))
    scores = {}
    for side, other in ("xy", "yx"):
        asking, offered = getattr(roles["test"], f"labels_{side}"), getattr(gallery or roles["test"], f"labels_{other}")
        task = Task(side, asking, offered, asking, getattr(roles["train"], f"labels_{other}"))
        metrics = [built_in_metric(name) for name in names]
        scores[side] = evaluate(outputs, task, Comparison(matcher.measure, hubness), metrics, detail=detail)
    return scores


@pytest.mark.parametrize("matcher", [*(Mapped(measure=name) for name in MEASURES), Directed(), Scored()])
def test_hubness_subtracts_each_gallery_rows_closeness_to_the_training_queries(matcher):
    train, test = samples(1), samples(2)
    crowding = np.sort(matcher.similarity(train.X, test.Y), axis=0)[-10:].mean(axis=0, dtype=float)
    corrected = (matcher.similarity(test.X, test.Y) - 0.5 * crowding).astype(np.float32)
    expected = mean_average_precision(corrected, test.labels_x, test.labels_y)
    assert score(matcher, ["map"], hubness=0.5)["x"].values["map"] == pytest.approx(expected)
    assert score(matcher, ["map"])["x"].values["map"] != pytest.approx(expected)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("width", [5, 70])
def test_a_measure_is_scipys_and_a_dot_product_of_its_vectors(measure, width):
    queries, gallery = np.random.default_rng(0).normal(size=(2, 9, width))
    expected = {
        "cosine": 1 - cdist(queries, gallery, "cosine"),
        "correlation": 1 - cdist(queries, gallery, "correlation"),
        "dot": queries @ gallery.T,
        "euclidean": -cdist(queries, gallery, "sqeuclidean"),
        "hamming": -width * cdist(queries > 0, gallery > 0, "hamming"),
    }[measure]
    np.testing.assert_allclose(compare(queries, gallery, measure), expected, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(vectors(queries, measure, "query") @ vectors(gallery, measure, "gallery").T, expected)


def test_metric_names():
    assert [built_in_metric(name).name for name in ("MAP", "Map@50", "rank5")] == ["map", "map@50", "rank5"]
    assert built_in_metric("svm_accuracy").needs_embedding and not built_in_metric("map").needs_embedding
    for name, nearest in [("rank@5", "rank5"), ("precison@20", "precision@20"), ("map@0", "map@10"), ("mpa", "map")]:
        with pytest.raises(InputError, match=f"did you mean '{nearest}'"):
            built_in_metric(name)


@pytest.mark.parametrize("matcher", [*(Mapped(measure=name) for name in MEASURES), Directed(), Scored(np.round)])
@pytest.mark.parametrize("gallery", [None, samples(3, 20, 30)])
def test_scores_in_blocks_are_the_metrics_of_the_whole_matrix(matcher, gallery, monkeypatch):
    monkeypatch.setattr("xmsearch.evaluation.outputs.SCORE_BLOCK", 500)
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
    matcher, names = Mapped(lambda rows: 0 * rows + constant, measure), [*RANKED, *OTHERS]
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
    assert np.flatnonzero(np.isnan(result.per_query["map"])).tolist() == [0, 7]
    assert np.nanmean(result.per_query["map"]) == pytest.approx(result.values["map"])


def test_each_set_is_embedded_once():
    matcher = Mapped()
    result = score(matcher, [*RANKED, "svm_accuracy", "svm_rbf_accuracy"], detail=False)
    assert matcher.calls == 4
    assert not result["y"].curves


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
    monkeypatch.setattr("xmsearch.evaluation.outputs.SCORE_BLOCK", 2**16)
    test = samples(2, 2000, 2000)
    tracemalloc.start()
    score(Mapped(), ["map"], test=test)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 2000 * 2
