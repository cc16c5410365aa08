"""The class-sum formulas against the paper's sums, written out pair by pair."""

from itertools import product

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

from xmsearch.core.measures import unit_rows
from xmsearch.solvers import coupling
from xmsearch.solvers.cca import cca, cluster_covariances, correlated_cca
from xmsearch.solvers.coupling import Classes, Directions

N_CLASSES, N_ATOMS = 5, 7


@pytest.fixture(params=["paired", "unpaired", "a class in one view only"])
def views(request):
    rng = np.random.default_rng(0)
    labels_x = labels_y = rng.permutation(np.arange(23) % N_CLASSES)
    if request.param != "paired":
        labels_y = rng.permutation(np.arange(14) % (N_CLASSES - (request.param != "unpaired")))
    x, y = rng.normal(size=(len(labels_x), N_ATOMS)), rng.normal(size=(len(labels_y), N_ATOMS))
    return x, y, Classes.of(labels_x, N_CLASSES), Classes.of(labels_y, N_CLASSES)


def nearest(points, centre, allowed, count):
    return sorted(allowed, key=lambda other: np.linalg.norm(points[other] - points[centre]))[:count]


def test_energy_and_code_step(views):
    x, y, of_x, of_y = views
    to_x, to_y = np.random.default_rng(1).normal(size=(2, N_ATOMS, 4))
    along_x, along_y = Directions.of(x, to_x, of_x), Directions.of(y, to_y, of_y)
    k = np.where(of_x.labels[:, None] == of_y.labels, 0.8, -0.5)
    correlations = unit_rows(x @ to_x) @ unit_rows(y @ to_y).T
    assert coupling.energy(along_x, along_y, of_x, of_y) == pytest.approx(np.square(k - correlations).sum())  # Eq. 11
    p = unit_rows(y @ to_y) @ to_x.T  # Eq. 15
    term = coupling.code_term(to_x, of_x, along_y, 0.3)
    np.testing.assert_allclose(term.gram, 0.3 * p.T @ p)  # Eq. 16–18
    np.testing.assert_allclose(term.targets, 0.3 * k @ p, atol=1e-5)


def test_covariances(views):
    x, y, of_x, of_y = views
    i, j = np.nonzero(of_x.labels[:, None] == of_y.labels)
    expected = np.array([x[i].T @ x[i], y[j].T @ y[j], x[i].T @ y[j]]) / len(i)  # Eq. 20–22
    np.testing.assert_allclose(cluster_covariances(x, y, of_x.labels, of_y.labels, N_CLASSES), expected)


@pytest.mark.parametrize("count", [1, 2, 99])
def test_modification_1(views, count):
    x, y, of_x, of_y = views
    classes = set(of_x.labels) & set(of_y.labels)
    mean_x, mean_y = ({c: a[of.labels == c].mean(axis=0) for c in classes} for a, of in ((x, of_x), (y, of_y)))
    expected = 0
    for c in classes:  # Eq. 23
        expected += sum(np.outer(mean_x[c], mean_y[m]) for m in nearest(mean_x, c, classes - {c}, count))
        expected += sum(np.outer(mean_x[n], mean_y[c]) for n in nearest(mean_y, c, classes - {c}, count))
    np.testing.assert_allclose(coupling.centroid_rivalry(*views, count), expected)


@pytest.mark.parametrize("count", [1, 3, 99])
def test_modification_2(views, count, monkeypatch):
    monkeypatch.setattr(coupling, "_BLOCK", 6)
    x, y, of_x, of_y = views
    expected = np.zeros((N_ATOMS, N_ATOMS))
    halves = (x, y, of_x, of_y, expected), (y, x, of_y, of_x, expected.T)
    for c, (own, other, of_own, of_other, total) in product(set(of_y.labels), halves):  # Eq. 24
        mates, rivals = np.flatnonzero(of_other.labels == c), np.flatnonzero(of_other.labels != c)
        for j, code in enumerate(own[of_own.labels == c]):
            total += sum(np.outer(code, other[k]) for k in nearest(other, mates[j % len(mates)], rivals, count))
    np.testing.assert_allclose(coupling.sample_rivalry(*views, count), expected)


def test_fast_cca_keeps_the_correlated_directions(views):
    x, y, of_x, of_y = views
    moments = cluster_covariances(x, y, of_x.labels, of_y.labels, N_CLASSES)
    fast, plain = correlated_cca(moments, 0.1), cca(moments, 0.1, len(set(of_y.labels)))
    np.testing.assert_allclose(fast.correlations, plain.correlations)
    signs = np.sign(fast.x[0] * plain.x[0])
    np.testing.assert_allclose([fast.x * signs, fast.y * signs], plain[:2], atol=1e-8)


def test_several_labels_a_sample():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 30, N_ATOMS))
    labels = rng.random((30, N_CLASSES)) < 0.3  # some rows have none
    classes, likeness = Classes.of(labels, N_CLASSES), cosine_similarity(labels)
    k, identity = -0.5 + 1.3 * likeness, np.eye(N_ATOMS)
    along_x, along_y = Directions.of(x, identity, classes), Directions.of(y, identity, classes)
    expected = np.square(k - cosine_similarity(x, y)).sum()
    assert coupling.energy(along_x, along_y, classes, classes) == pytest.approx(expected)
    np.testing.assert_allclose(coupling.code_term(identity, classes, along_y, 1).targets, k @ unit_rows(y), atol=1e-5)
    moments = [x.T * likeness.sum(axis=1) @ x, y.T * likeness.sum(axis=0) @ y, x.T @ likeness @ y] / likeness.sum()
    np.testing.assert_allclose(cluster_covariances(x, y, labels, labels, N_CLASSES), moments, atol=1e-6)
    rivals = [set(np.flatnonzero(row == 0)) - {i} for i, row in enumerate(likeness)]
    from_x = sum(np.outer(x[i], y[j]) for i in range(30) for j in nearest(y, i, rivals[i], 1))
    from_y = sum(np.outer(x[j], y[i]) for i in range(30) for j in nearest(x, i, rivals[i], 1))
    np.testing.assert_allclose(coupling.sample_rivalry(x, y, classes, classes, 1), from_x + from_y)


def test_a_sample_of_many_points_estimates_the_rivalry(monkeypatch):
    x = np.random.default_rng(0).normal(size=(3000, 3))
    classes = Classes.of(np.arange(3000) % 3, 3)
    exact = coupling.sample_rivalry(x, x, classes, classes, 1)
    monkeypatch.setattr(coupling, "MAX_COMPARISONS", 1)
    estimate = coupling.sample_rivalry(x, x, classes, classes, 1)
    assert 0 < np.linalg.norm(estimate - exact) < 0.1 * np.linalg.norm(exact)
