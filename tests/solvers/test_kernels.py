import tracemalloc

import numpy as np
import pytest
from sklearn.metrics.pairwise import additive_chi2_kernel, euclidean_distances
from sklearn.preprocessing import KernelCenterer

from xmsearch.core.errors import InputError
from xmsearch.solvers import kernels
from xmsearch.solvers.chi2 import chi2_distances
from xmsearch.solvers.kernels import fit_kernel, kernel_features, pick_landmarks

ROWS, NEW = np.split(np.random.default_rng(0).dirichlet(np.ones(7), 150), [120])


def reference(kind, width, new):
    """The uncentred kernel of ``new`` against ROWS, from scikit-learn."""
    if kind == "linear":
        return new @ ROWS.T / ROWS.var(axis=0).sum()
    distance = {
        "rbf": lambda rows: euclidean_distances(rows, ROWS, squared=True),
        "hellinger": lambda rows: euclidean_distances(rows**0.5, ROWS**0.5, squared=True),
        "chi2": lambda rows: -additive_chi2_kernel(rows, ROWS),
    }[kind]
    return np.exp(-distance(new) / (width * distance(ROWS).mean()))


@pytest.mark.parametrize("kind", ["linear", "rbf", "chi2", "hellinger"])
def test_centred_kernels_and_their_features_match_scikit_learn(kind):
    centring = KernelCenterer().fit(reference(kind, 0.7, ROWS))
    old, new = (centring.transform(reference(kind, 0.7, rows)) for rows in (ROWS, NEW))
    kernel_map, kernel = fit_kernel(ROWS, kind, 0.7)
    np.testing.assert_allclose(kernel, old, atol=1e-5)
    np.testing.assert_allclose(kernel_map.transform(NEW), new, atol=1e-5)
    features, phi = kernel_features(ROWS, kind, 0.7)
    np.testing.assert_allclose(phi @ phi.T, old, atol=1e-4)
    np.testing.assert_allclose(features.transform(NEW) @ phi.T, new, atol=1e-4)


@pytest.mark.parametrize("n", [1, 31, 32, 545])
def test_chi2_distances_across_tiles_and_with_zeros(n):
    rows = np.random.default_rng(n).poisson(0.7, (n, 5)).astype(float)
    expected = -additive_chi2_kernel(rows)
    np.testing.assert_allclose(chi2_distances(rows), expected, atol=1e-5)
    np.testing.assert_array_equal(chi2_distances(rows[:9], rows), chi2_distances(rows)[:9])


def test_nystroem_improves_with_rank():
    exact, errors = fit_kernel(ROWS, "rbf", 2.0)[1], []
    for rank in (10, 40, 110):
        features, phi = kernel_features(ROWS, "rbf", 2.0, rank)
        assert phi.shape[1] <= rank
        np.testing.assert_allclose(features.transform(ROWS), phi, atol=1e-3)
        errors.append(np.linalg.norm(phi @ phi.T - exact) / np.linalg.norm(exact))
    assert errors[0] > errors[1] > errors[2] and errors[2] < 0.03


def test_the_low_rank_path_is_automatic_and_fixed():
    assert pick_landmarks(kernels.MAX_EXACT) is None and pick_landmarks(9000, 9000) is None
    assert len(set(pick_landmarks(20_000))) == kernels.AUTO_RANK
    np.testing.assert_array_equal(pick_landmarks(20_000), pick_landmarks(20_000))


def test_many_rows_are_projected_in_blocks(monkeypatch):
    kernel_map, _ = fit_kernel(ROWS, "rbf", 1.0)
    many, weights = np.tile(NEW, (400, 1)), ROWS[:, :2]
    expected = kernel_map.transform(many) @ weights
    monkeypatch.setattr(kernels, "_BLOCK", 10_000)
    tracemalloc.start()
    projected = kernel_map.project(many, weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(projected, expected, atol=1e-6)
    assert peak < len(many) * len(ROWS)


@pytest.mark.parametrize("kind", ["linear", "rbf"])
def test_scale_and_offset_do_not_matter(kind):
    np.testing.assert_allclose(fit_kernel(ROWS * 1e30 + 1e36, kind, 1.0)[1], fit_kernel(ROWS, kind, 1.0)[1], atol=1e-5)


@pytest.mark.parametrize("kind", ["chi2", "hellinger"])
def test_negative_values_are_refused_in_training_and_zero_afterwards(kind):
    with pytest.raises(InputError, match="non-negative"):
        fit_kernel(ROWS - 0.1, kind, 1.0)
    kernel_map, _ = fit_kernel(ROWS, kind, 1.0)
    np.testing.assert_array_equal(kernel_map.transform(NEW - 0.1), kernel_map.transform((NEW - 0.1).clip(min=0)))


def test_a_kernel_too_large_to_hold_is_refused():
    with pytest.raises(InputError, match="lower rank"):
        fit_kernel(np.zeros((50_000, 1)), "rbf", 1.0)


def test_many_features_give_the_same_kernel():
    wide, new = (np.pad(rows, [(0, 0), (0, 300)]) for rows in (ROWS, NEW))
    (narrow_map, expected), (wide_map, kernel) = fit_kernel(ROWS, "rbf", 1.0), fit_kernel(wide, "rbf", 1.0)
    np.testing.assert_allclose(kernel, expected, atol=1e-5)
    np.testing.assert_allclose(wide_map.transform(new), narrow_map.transform(NEW), atol=1e-5)
