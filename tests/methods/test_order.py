"""What must not depend on the order of the rows, the names of the classes, or the coding of the labels."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

from xmsearch import CCA, ClusterCCA, InputError, KernelCCA, KernelClusterCCA, Posterior
from xmsearch.core.measures import compare
from xmsearch.evaluation.hubness import training_queries
from xmsearch.evaluation.names import Metric
from xmsearch.evaluation.outputs import Comparison, Outputs
from xmsearch.evaluation.scoring import Task, evaluate

PIXELS, DIGITS = (each[:200] for each in load_digits(return_X_y=True))
X, Y = PIXELS[:, :32], PIXELS[:, 32:]


@pytest.mark.parametrize("method", [CCA, ClusterCCA, KernelCCA, KernelClusterCCA])
def test_correlation_ignores_the_order_of_rows_and_classes(method):
    rng = np.random.default_rng(0)
    expected = method(n_components=4, measure="correlation").fit(X, Y, DIGITS).similarity(X, Y)
    for _ in range(3):
        order, names = rng.permutation(len(X)), rng.permutation(10)
        model = method(n_components=4, measure="correlation").fit(X[order], Y[order], names[DIGITS[order]])
        assert model.similarity(X, Y) == pytest.approx(expected, abs=0.01)


def test_the_queries_of_the_hubness_correction_miss_no_class_that_takes_turns():
    assert np.bincount(training_queries(1000) % 10).min() > 30


def test_a_tie_for_first_place_does_not_go_to_the_first_class():
    labels = np.arange(4).repeat(50)
    pairs_of_classes = np.eye(100)[np.arange(200) % 100]  # each row equals one of a later or an earlier class
    outputs = Outputs({"test.x": pairs_of_classes, "test.y": pairs_of_classes}, has_gallery=False)
    task = Task("x", labels, labels, labels, labels)
    first = evaluate(outputs, task, Comparison("dot"), [Metric("rank1")], detail=True).first
    assert np.array_equal(first % 100, np.arange(200) % 100)
    assert 0.3 < np.mean(first >= 100) < 0.7


def test_gallery_rows_that_equal_the_query_tie():
    rng = np.random.default_rng(0)
    for width in range(5, 45):
        rows = rng.normal(size=(7, width))
        scores = compare(rows, np.tile(rows, (9, 1)), "euclidean")
        assert not scores[np.tile(np.eye(7, dtype=bool), 9)].any()


@pytest.mark.parametrize(
    ("labels", "message"),
    [(2 * np.eye(10)[DIGITS] - 1, "only 0 and 1"), (np.where(DIGITS == 3, np.nan, DIGITS), "hold NaN")],
)
def test_labels_that_would_be_misread_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        Posterior().fit(X, Y, labels)


def test_one_wild_gallery_row_leaves_the_others_distances_alone():
    rows = np.random.default_rng(0).normal(size=(100, 8))
    gallery = np.vstack([np.full(8, 999_999_999.0), rows + 0.1])
    expected = -cdist(rows, gallery, "sqeuclidean")
    assert compare(rows, gallery, "euclidean") == pytest.approx(expected, rel=1e-5)
