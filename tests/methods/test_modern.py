"""The training-free and linear modern baselines, against other libraries or their formulas written out."""

import numpy as np
import pytest
import scipy.linalg
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize

from xmsearch import ASIF, CSA, Cosine, InputError, Logistic, Procrustes
from xmsearch.core.space import DataProfile, ViewProfile

rng = np.random.default_rng(0)
LABELS = np.arange(90) % 3
LATENT = np.eye(5)[LABELS] + rng.normal(size=(90, 5)) * 0.7
X, Y = (3 + LATENT @ rng.normal(size=(5, 6)) + 0.3 * rng.normal(size=(90, 6)) for _ in range(2))
NEW_X, NEW_Y = 3 + rng.normal(size=(7, 6)), 3 + rng.normal(size=(8, 6))


def centred(rows, training):
    return rows - training.mean(axis=0)


def scaled(rows, training):
    return centred(rows, training) / np.sqrt(training.var(axis=0).sum())


def assert_scores(matcher, expected, tolerance=1e-6):
    np.testing.assert_allclose(matcher.similarity(NEW_X, NEW_Y), expected, atol=tolerance)


def test_cosine_is_scikit_learns_and_centres_by_the_training_rows():
    assert_scores(Cosine().fit(X, Y), cosine_similarity(NEW_X, NEW_Y))
    assert_scores(Cosine(centre=True).fit(X, Y), cosine_similarity(centred(NEW_X, X), centred(NEW_Y, Y)))


def test_cosine_refuses_unequal_widths_without_a_fit():
    data = DataProfile(ViewProfile(90, 6, False), ViewProfile(90, 4, False), 3, False)
    assert "6 and 4 features" in Cosine().unsuited(data)
    with pytest.raises(InputError, match="6 and 4 features"):
        Cosine().fit(X, Y[:, :4])


@pytest.mark.parametrize(
    "labels",
    [LABELS, LABELS % 2, np.column_stack([LABELS == 0, LABELS < 2, LATENT[:, 4] > 0])],
    ids=["three classes", "two classes", "several labels"],
)
def test_logistic_scores_the_dot_product_of_scikit_learns_probabilities(labels):
    def probabilities(training, rows, C):
        model = LogisticRegression(C=C) if labels.ndim == 1 else OneVsRestClassifier(LogisticRegression(C=C))
        return model.fit(scaled(training, training), labels).predict_proba(scaled(rows, training))

    expected = probabilities(X, NEW_X, 0.5) @ probabilities(Y, NEW_Y, 4).T
    assert_scores(Logistic(C_x=0.5, C_y=4).fit(X, Y, labels), expected, 2e-3)


def test_logistic_keeps_the_classes_in_line_when_a_view_lacks_one():
    model = Logistic().fit(X, Y[LABELS > 0], LABELS, LABELS[LABELS > 0])
    two_classes = Logistic().fit(X[LABELS > 0], Y[LABELS > 0], LABELS[LABELS > 0])
    expected = np.column_stack([np.zeros(len(NEW_Y)), two_classes.embed(NEW_Y, "y")])
    np.testing.assert_allclose(model.embed(NEW_Y, "y"), expected, atol=1e-12)


def test_procrustes_is_scipys_rotation():
    rotation, _ = scipy.linalg.orthogonal_procrustes(normalize(centred(X, X)), normalize(centred(Y, Y)))
    assert_scores(Procrustes().fit(X, Y), cosine_similarity(centred(NEW_X, X) @ rotation, centred(NEW_Y, Y)))


def test_procrustes_weights_the_leading_directions_of_unequal_views():
    y, new_y = Y[:, :4], NEW_Y[:, :4]
    left, values, right = np.linalg.svd(normalize(centred(X, X)).T @ normalize(centred(y, y)))
    u, v = centred(NEW_X, X) @ left[:, :3], centred(new_y, y) @ right[:3].T
    model = Procrustes(n_components=3, weighting=0.5).fit(X, y)
    expected = cosine_similarity(u * values[:3] ** 0.5, v * values[:3] ** 0.5)
    np.testing.assert_allclose(model.similarity(NEW_X, new_y), expected, atol=1e-6)


def test_csa_is_the_correlation_weighted_cosine_of_the_canonical_variates():
    x, y = centred(X, X), centred(Y, Y)
    root_x, root_y = (np.linalg.inv(scipy.linalg.sqrtm(rows.T @ rows)) for rows in (x, y))
    left, rho, right = np.linalg.svd(root_x @ x.T @ y @ root_y)
    us, vs = centred(NEW_X, X) @ root_x @ left[:, :4], centred(NEW_Y, Y) @ root_y @ right[:4].T
    expected = [[np.sum(rho[:4] * u * v) / np.linalg.norm(u) / np.linalg.norm(v) for v in vs] for u in us]
    assert_scores(CSA(n_components=4, ridge=0.0).fit(X, Y), expected)


@pytest.mark.parametrize("centre", [False, True])
def test_asif_keeps_the_largest_cosines_and_raises_them(centre):
    def relative(rows, training):
        origin = training.mean(axis=0) if centre else 0
        result = cosine_similarity(rows - origin, training - origin)
        for row in result:
            row[np.argsort(row)[:-10]] = 0
        return normalize(result**3)

    expected = relative(NEW_X, X) @ relative(NEW_Y, Y).T
    assert_scores(ASIF(n_neighbours=10, power=3, centre=centre).fit(X, Y), expected, 1e-5)


def test_asif_treats_the_copies_of_a_photo_alike():
    """With three captions a photo, a cut after four neighbours must not favour whichever caption came first."""
    embedded = ASIF(n_neighbours=4).fit(np.repeat(X[:30], 3, axis=0), Y).embed(NEW_X, "x")
    np.testing.assert_array_equal(embedded, np.repeat(embedded[:, ::3], 3, axis=1))
    assert (np.count_nonzero(embedded, axis=1) == 6).all()


def test_asif_keeps_whole_pairs_when_it_keeps_only_some():
    model = ASIF(n_anchors=20).fit(X, 2 * X)
    assert model.embed(NEW_X, "x").shape == (7, 20)
    np.testing.assert_allclose(model.embed(NEW_X, "x"), model.embed(2 * NEW_X, "y"), atol=1e-6)
