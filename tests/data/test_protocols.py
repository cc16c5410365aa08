"""One study under the field's protocols, each against a few lines of NumPy."""

import numpy as np
import pytest

import xmsearch

pytestmark = pytest.mark.slow


class Regression(xmsearch.Matcher):
    """Least squares from x to y. It needs pairs, and every pair changes it."""

    multilabel = True

    def fit(self, X, Y, labels=None):
        self.weights_ = np.linalg.lstsq(X, Y)[0]
        return self

    def embed(self, data, view):
        return data @ self.weights_ if view == "x" else data


def two_views(labels):
    return labels @ MAPS + RNG.normal(size=(2, len(labels), 6))


def entry(views, **keys):
    return {"views": dict(zip("ab", views, strict=True)), **keys}


RNG = np.random.default_rng(0)
MAPS = RNG.normal(size=(2, 5, 6))
OWNER = RNG.permutation(np.repeat(np.arange(60), RNG.integers(1, 7, 60)))
IMAGES = RNG.normal(size=(60, 6))
CAPTIONS = IMAGES[OWNER] @ RNG.normal(size=(6, 5)) + 2 * RNG.normal(size=(len(OWNER), 5))
SEVERAL = {
    role: np.eye(5, dtype=bool)[RNG.integers(5, size=n)] | (RNG.random((n, 5)) < 0.2)
    for role, n in (("train", 50), ("test", 20), ("gallery", 70))
}
PARTS = {role: two_views(labels) for role, labels in SEVERAL.items()}
LABELS = np.arange(80) % 5
A, B = two_views(np.eye(5)[LABELS])
DATASETS = {
    "captions": entry((IMAGES, CAPTIONS), items={"a": np.arange(60), "b": OWNER}, labels=LABELS[:60], relevant="item"),
    "repeated images": entry((IMAGES[OWNER], CAPTIONS)),
    "database": {role: entry(PARTS[role], labels=SEVERAL[role]) for role in PARTS},
    "training gallery": entry((A, B), labels=LABELS, gallery="train"),
    "curve": entry((A, B), labels=LABELS, train_sizes=[20]),
    "noise twice": entry(np.tile(RNG.normal(size=(2, 100, 80)), (1, 2, 1)), labels=np.arange(200) % 5),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    study = {
        "name": "protocols",
        "repeats": 1,
        "metrics": ["map", "recall@5", "rank1"],
        "datasets": {name: {"source": "files", **keys} for name, keys in DATASETS.items()},
        "methods": {"regression": {"use": Regression}},
    }
    return xmsearch.run(study, out=tmp_path_factory.mktemp("out"), workers=0)


def scores(results, dataset, metric):
    """From a to b, and from b to a."""
    frame = results.results.set_index(["dataset", "metric", "direction"])["value"]
    return pytest.approx([frame[dataset, metric, direction] for direction in ("a_to_b", "b_to_a")])


def rows(results, dataset, view, role):
    frame = results.rows(dataset, repeat=0)
    return frame.row[(frame.view == view) & (frame.role == role)].to_numpy()


def hits(queries, gallery, relevant):
    """For each query, whether each row of its ranking by cosine is relevant."""
    similar = queries @ (gallery / np.linalg.norm(gallery, axis=1, keepdims=True)).T
    return np.take_along_axis(relevant, np.argsort(-similar, axis=1), axis=1)


def mean_average_precision(found):
    return np.mean([np.mean(np.arange(1, row.sum() + 1) / (np.flatnonzero(row) + 1)) for row in found])


@pytest.mark.parametrize("dataset", ["captions", "repeated images"])
def test_uneven_captions(results, dataset):
    train, test = rows(results, dataset, "b", "train"), rows(results, dataset, "b", "test")
    tested = np.unique(OWNER[test])
    assert len(tested) == len(rows(results, dataset, "a", "test")) == 20 and not set(tested) & set(OWNER[train])
    images = IMAGES[tested] @ np.linalg.lstsq(IMAGES[OWNER[train]], CAPTIONS[train])[0]
    relevant = tested[:, None] == OWNER[test]
    both_ways = hits(images, CAPTIONS[test], relevant), hits(CAPTIONS[test], images, relevant.T)
    assert [found[:, :5].any(axis=1).mean() for found in both_ways] == scores(results, dataset, "recall@5")


def test_a_separate_multi_label_gallery(results):
    weights, relevant = np.linalg.lstsq(*PARTS["train"])[0], SEVERAL["test"] @ SEVERAL["gallery"].T
    (a, b), (gallery_a, gallery_b) = PARTS["test"], PARTS["gallery"]
    both_ways = hits(a @ weights, gallery_b, relevant), hits(b, gallery_a @ weights, relevant)
    assert list(map(mean_average_precision, both_ways)) == scores(results, "database", "map")


@pytest.mark.parametrize(("dataset", "role", "size"), [("training gallery", "train", 55), ("curve/20", "test", 20)])
def test_the_training_rows_as_the_gallery_or_cut_down(results, dataset, role, size):
    train, test, gallery = (rows(results, dataset, "a", each) for each in ("train", "test", role))
    weights, relevant = np.linalg.lstsq(A[train], B[train])[0], LABELS[test, None] == LABELS[gallery]
    both_ways = hits(A[test] @ weights, B[gallery], relevant), hits(B[test], A[gallery] @ weights, relevant)
    assert len(train) == size
    assert list(map(mean_average_precision, both_ways)) == scores(results, dataset, "map")


def test_noise_appended_to_itself_scores_chance(results):
    frame = results.results
    assert frame.value[(frame.dataset == "noise twice") & (frame.metric == "rank1")].max() < 0.4
