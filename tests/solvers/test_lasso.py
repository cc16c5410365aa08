import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

from xmsearch.core.measures import unit_rows
from xmsearch.solvers.coupling import Classes
from xmsearch.solvers.dictionary import Coder, Factorisation
from xmsearch.solvers.group_lasso import group_lasso, group_norms
from xmsearch.solvers.lasso import exact_lasso, lasso

# Features, atoms and α: dense, sparse, dense and overcomplete, of low rank, and all zero.
SHAPES = [(40, 24, 0.01), (40, 24, 0.4), (30, 50, 0.01), (5, 60, 0.02), (10, 8, 5.0)]


def problem(n_features, n_atoms, n_rows=30):
    rng = np.random.default_rng(0)
    return unit_rows(rng.normal(size=(n_rows, n_features))), unit_rows(rng.normal(size=(n_atoms, n_features)))


@pytest.mark.parametrize(("n_features", "n_atoms", "alpha"), SHAPES)
def test_codes_match_scikit_learn(n_features, n_atoms, alpha):
    rows, atoms = problem(n_features, n_atoms, 8)
    l1, l2 = alpha / 2 / n_features, 0.01 / n_features
    oracle = ElasticNet(alpha=l1 + l2, l1_ratio=l1 / (l1 + l2), fit_intercept=False, tol=1e-13, max_iter=10**6)
    expected = oracle.fit(atoms.T, rows.T).coef_
    np.testing.assert_allclose(Coder(alpha, 0.01, "batched").encode(rows, atoms), expected, atol=1e-6)


@pytest.mark.parametrize("solver", ["batched", "spams"])
@pytest.mark.parametrize(("n_features", "n_atoms", "alpha"), SHAPES)
def test_codes_match_spams(n_features, n_atoms, alpha, solver):
    spams = pytest.importorskip("spams")
    rows, atoms = problem(n_features, n_atoms)
    # The ridge goes in as extra features, because SPAMS caps the non-zeros at the number of features.
    signals, stacked = np.pad(rows, ((0, 0), (0, n_atoms))), np.hstack([atoms, 1e-3**0.5 * np.eye(n_atoms)])
    expected = spams.lasso(signals.T, D=stacked.T, lambda1=alpha / 2, numThreads=1).toarray().T
    np.testing.assert_allclose(Coder(alpha, 1e-3, solver).encode(rows, atoms), expected, atol=1e-7)


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize(("n_features", "n_atoms", "alpha"), SHAPES)
def test_training_codes_nearly_reach_the_optimum(n_features, n_atoms, alpha, warm):
    rows, atoms = problem(n_features, n_atoms, 800)
    gram, targets = Coder(alpha, 1e-3, "auto").gram(atoms), rows @ atoms.T

    def objective(codes):
        return len(rows) + np.vdot(codes @ gram - 2 * targets, codes) + alpha * np.abs(codes).sum()

    best = exact_lasso(gram, targets, alpha / 2)
    codes = lasso(gram, targets, alpha / 2, start=best[::-1] if warm else None)
    assert objective(codes.astype(float)) == pytest.approx(objective(best), rel=1e-3)


@pytest.mark.parametrize("l2", [0, 1e-3])
def test_repeated_and_empty_atoms_give_optimal_codes_alone_or_in_a_batch(l2):
    rows, atoms = problem(12, 20)
    atoms, coder = np.vstack([atoms, atoms[:5], np.zeros(12)]), Coder(0.02, l2, "batched")
    codes = coder.encode(rows, atoms)
    slope = rows @ atoms.T - codes @ coder.gram(atoms)
    assert np.abs(slope).max() < 0.01 + 1e-7
    np.testing.assert_allclose(slope[codes != 0], 0.01 * np.sign(codes[codes != 0]), atol=1e-7)
    np.testing.assert_allclose(coder.encode(rows[3:4], atoms), codes[3:4], atol=1e-4 if l2 == 0 else 1e-9)


def test_atom_sweeps_reach_the_constrained_optimum():
    rows, atoms = problem(10, 6)
    view = Factorisation(rows.astype(np.float32), atoms, Coder(0.1, 1e-3, "auto"))
    view.codes[:, 0] *= 20  # this atom ends inside the ball
    view.codes[:, 5] = 0
    errors = [view.update_atoms() for _ in range(100)]
    residual = rows - view.codes @ view.atoms
    assert errors[-1] == pytest.approx(np.square(residual).sum(), rel=1e-5)
    assert (np.diff(errors) < 1e-9).all()
    stepped = view.atoms + 0.01 * view.codes.T @ residual
    projected = stepped / np.maximum(1, np.linalg.norm(stepped, axis=1))[:, None]
    np.testing.assert_allclose(projected, view.atoms, atol=1e-6)
    np.testing.assert_array_equal(view.atoms[5], atoms[5])
    assert np.linalg.norm(view.atoms[0]) < 0.5


def test_group_lasso_meets_its_optimality_conditions():
    rows, atoms = problem(10, 12)
    classes = Classes.of(np.arange(30) % 4, 4)
    gram, targets = Coder(1, 1e-3, "auto").gram(atoms), rows @ atoms.T
    codes = group_lasso(gram, targets, 0.5, classes, start=np.zeros_like(targets), tol=1e-9)
    slope, norms = targets - codes @ gram, group_norms(codes, classes)[classes.labels]
    used = norms > 0
    assert 0.1 < used.mean() < 0.9
    assert group_norms(slope, classes).max() < 0.5 + 1e-6
    np.testing.assert_allclose(slope[used], 0.5 * codes[used] / norms[used], atol=1e-6)
