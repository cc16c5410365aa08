import numpy as np
from sklearn.mixture import GaussianMixture

from xmsearch.solvers.mixtures import class_mixture_distances, fit_mixture, k_means

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(240, 4)) + 2.5 * np.eye(4)[np.arange(240) % 3]


def test_em_matches_scikit_learn_from_the_same_start():
    start = k_means(ROWS, 3, np.random.default_rng(1))
    clusters = [ROWS[start == k] for k in range(3)]
    oracle = GaussianMixture(
        3,
        reg_covar=0.01,
        weights_init=np.bincount(start) / len(ROWS),
        means_init=[rows.mean(axis=0) for rows in clusters],
        precisions_init=[np.linalg.inv(np.cov(rows.T, bias=True) + 0.01 * np.eye(4)) for rows in clusters],
    ).fit(ROWS)
    mixture = fit_mixture(ROWS, start, 0.01)
    offsets = ROWS - oracle.means_[:, None]
    np.testing.assert_allclose(mixture.weights, oracle.weights_)
    np.testing.assert_allclose(mixture.distances(ROWS.T), np.vecdot(offsets @ oracle.precisions_, offsets))


def test_k_means_finds_separate_clusters():
    truth = np.arange(240) % 3
    found = k_means(ROWS + 50 * np.eye(4)[truth], 3, np.random.default_rng(0))
    np.testing.assert_array_equal(found[:, None] == found, truth[:, None] == truth)


def test_small_and_repetitive_classes_get_fewer_gaussians():
    rows, labels = ROWS.copy(), np.repeat([0, 1, 2, 3], [1, 7, 32, 200])
    rows[labels == 2] = 1
    distances, owners = class_mixture_distances(rows, labels, 5, None, 0)
    assert np.bincount(owners).tolist() == [1, 2, 1, 5]
    assert distances.shape == (240, 9) and np.isfinite(distances).all()


def test_principal_components_that_hold_everything_change_nothing():
    labels, embedding = np.arange(240) % 2, np.linalg.qr(RNG.normal(size=(300, 4)))[0].T
    wide, narrow = (class_mixture_distances(rows, labels, 2, 32, 0)[0] for rows in (ROWS @ embedding, ROWS))
    np.testing.assert_allclose(wide, narrow, rtol=1e-6)
