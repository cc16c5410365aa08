"""The subspace baselines against outside implementations, or their formulas written out in full."""

import numpy as np
import pytest
import scipy.linalg
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn import cross_decomposition
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression, MultiTaskLasso
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KernelCenterer
from sklearn.svm import LinearSVC

from xmsearch.methods.bilinear import Bilinear
from xmsearch.methods.cca import CCA, ClusterCCA, MeanCCA
from xmsearch.methods.ctsvm import CTSVM, ReducedKernelCCA, ReducedKernelCTSVM
from xmsearch.methods.eigentransform import Eigentransformation
from xmsearch.methods.gma import GMLDA, GMMFA
from xmsearch.methods.kernel_cca import KernelCCA, KernelClusterCCA, KernelMeanCCA
from xmsearch.methods.lgcfl import LGCFL
from xmsearch.methods.mvda import MvDA, MvDAVC
from xmsearch.methods.scm import SCM
from xmsearch.solvers import scatter
from xmsearch.solvers.kernels import pick_landmarks

N, C = 90, 8


def draw():
    """Centred views with a total variance of 1, as the methods make them, in classes of unequal size."""
    rng = np.random.default_rng(0)
    labels = rng.integers(C, size=N)
    latent = rng.normal(size=(C, 6))[labels] + rng.normal(size=(N, 6))
    views = [latent @ rng.normal(size=(6, d)) + rng.normal(size=(N, d)) for d in (6, 5)]
    return *((view - view.mean(axis=0)) / np.sqrt(view.var(axis=0).sum()) for view in views), labels


X, Y, LABELS = draw()
SAME = LABELS[:, None] == LABELS


def assert_embeds(matcher, x, y, tolerance=1e-5):
    """Cosines do not depend on the components' signs, or on a common scale."""
    np.testing.assert_allclose(matcher.similarity(X, Y), cosine_similarity(x, y), atol=tolerance)


def leading(a, b, count):
    return scipy.linalg.eigh(a, b)[1][:, -count:]


def rbf(rows, landmarks):
    distances = cdist(rows, landmarks, "sqeuclidean")
    return np.exp(-distances / distances.mean())


def test_cca_is_scikit_learns():
    x, y = cross_decomposition.CCA(3, tol=1e-14, max_iter=10**4).fit(X, Y).transform(X, Y)
    matcher = CCA(n_components=3, ridge=0).fit(X, Y)
    assert_embeds(matcher, x / x.std(axis=0), y / y.std(axis=0), 1e-4)
    np.testing.assert_allclose(matcher.correlations_, np.corrcoef(x.T, y.T).diagonal(3), atol=1e-6)
    weighted = CCA(n_components=3, ridge=0, weighting=2).fit(X, Y)
    assert_embeds(weighted, *(z / z.std(axis=0) * matcher.correlations_**2 for z in (x, y)), 1e-4)


def test_ridge_cca_solves_its_eigenproblem():
    a = np.block([[np.zeros((6, 6)), X.T @ Y], [Y.T @ X, np.zeros((5, 5))]])
    b = scipy.linalg.block_diag(X.T @ X + 0.3 * N / 6 * np.eye(6), Y.T @ Y + 0.3 * N / 5 * np.eye(5))
    w = leading(a, b, 3)
    assert_embeds(CCA(n_components=3, ridge=0.3).fit(X, Y), X @ w[:6], Y @ w[6:])


def test_cluster_cca_is_cca_on_every_same_class_pair():
    i, j = np.nonzero(SAME[:, :50])
    expected = CCA(n_components=4).fit(X[i], Y[j])
    matcher = ClusterCCA(n_components=4).fit(X, Y[:50], LABELS, LABELS[:50])
    assert_embeds(matcher, expected.embed(X, "x"), expected.embed(Y, "y"))


def test_mean_cca_is_cca_on_the_means_of_the_common_classes():
    means = [[rows[c == LABELS].mean(axis=0) for c in range(1, C)] for rows in (X, Y)]
    expected = CCA(n_components=3).fit(*means)
    matcher = MeanCCA(n_components=3).fit(X, Y[LABELS > 0], LABELS, LABELS[LABELS > 0])
    assert_embeds(matcher, expected.embed(X, "x"), expected.embed(Y, "y"))


@pytest.mark.parametrize("method", [MeanCCA, ClusterCCA, MvDA, KernelMeanCCA, KernelClusterCCA])
def test_components_that_the_classes_do_not_determine_are_dropped(method):
    assert method(n_components=50).fit(X, Y, LABELS % 3).embed(X, "x").shape == (N, 2)


@pytest.mark.parametrize(
    ("kernel", "linear"), [(KernelCCA, CCA), (KernelMeanCCA, MeanCCA), (KernelClusterCCA, ClusterCCA)]
)
def test_a_linear_kernel_gives_the_linear_method(kernel, linear):
    expected = linear(n_components=3, ridge=0.2).fit(X, Y, LABELS)
    matcher = kernel(n_components=3, ridge=0.2, kernel_x="linear", kernel_y="linear").fit(X, Y, LABELS)
    assert_embeds(matcher, expected.embed(X, "x"), expected.embed(Y, "y"))


def test_kernel_cca_solves_the_dual_problem():
    matcher = KernelCCA(n_components=3, ridge=1.0).fit(X, Y)
    kx, ky = (KernelCenterer().fit_transform(rbf(rows, rows)) for rows in (X, Y))
    a = np.block([[0 * kx, kx @ ky], [ky @ kx, 0 * ky]])
    kappas = [k.trace() / phi.basis.shape[1] for k, phi in zip((kx, ky), matcher.maps_, strict=True)]
    b = scipy.linalg.block_diag(kx @ kx + kappas[0] * kx, ky @ ky + kappas[1] * ky) + 1e-9 * np.eye(2 * N)
    w = leading(a, b, 3)
    assert_embeds(matcher, kx @ w[:N], ky @ w[N:], 1e-3)


@pytest.mark.parametrize(("reduced", "linear"), [(ReducedKernelCCA, CCA), (ReducedKernelCTSVM, CTSVM)])
def test_a_reduced_kernel_is_the_linear_method_on_kernel_columns(reduced, linear):
    x, y = (rbf(rows, rows[pick_landmarks(N, 20)]) for rows in (X, Y))
    expected = linear(n_components=3, ridge=0.03).fit(x, y)
    matcher = reduced(n_components=3, ridge=0.03, rank=20).fit(X, Y)
    assert_embeds(matcher, expected.embed(x, "x"), expected.embed(y, "y"), 1e-3)


def test_an_svm_on_ctsvms_embedding_minimises_the_correlation_transfer_objective():
    cca, signs = CCA().fit(X, Y), np.where(LABELS % 2, -1, 1)
    design = np.column_stack([cca.embed(X, "x"), np.ones(N)])
    penalty = np.append(1 - cca.correlations_**2, 1)
    best = minimize(lambda w: penalty @ w**2 / 2 + np.sum(np.maximum(1 - signs * (design @ w), 0) ** 2), 0 * penalty)
    scaled = CTSVM().fit(X, Y).embed(X, "x")
    svm = LinearSVC(dual=False, tol=1e-10).fit(scaled, signs)
    np.testing.assert_allclose(svm.decision_function(scaled), design @ best.x, atol=1e-4)


@pytest.mark.parametrize("count", [3, 8])
def test_bilinear_inverts_the_styles_of_the_stacked_svd(count):
    axes, values, _ = np.linalg.svd(np.hstack([X, Y]).T, full_matrices=False)
    styles = (axes * values)[:, :count]
    matcher = Bilinear(n_components=count, ridge=0).fit(X, Y)
    assert_embeds(matcher, X @ np.linalg.pinv(styles[:6]).T, Y @ np.linalg.pinv(styles[6:]).T)


def test_eigentransformation_is_principal_component_regression():
    matcher = Eigentransformation(n_components=3, ridge=0, measure="euclidean").fit(X, Y)
    for query, source, target in (("x", X, Y), ("y", Y, X)):
        synthesised = make_pipeline(PCA(3), LinearRegression()).fit(source, target).predict(source)
        np.testing.assert_allclose(matcher.similarity(X, Y, query), -(cdist(synthesised, target) ** 2), atol=1e-5)
    in_y = matcher.similarity(X, Y, "x")
    np.testing.assert_allclose(matcher.set_params(target="y").similarity(X, Y, "y").T, in_y, atol=1e-5)


@pytest.mark.parametrize("labels", [LABELS, LABELS % 2])
def test_scm_embeds_as_the_posteriors_of_the_canonical_variates(labels):
    variates = CCA(n_components=3, ridge=0.1).fit(X, Y).embed(Y, "y")
    expected = LogisticRegression(C=30).fit(variates, labels).predict_proba(variates)
    np.testing.assert_allclose(
        SCM(n_components=3, ridge=0.1, C=30).fit(X, Y, labels).embed(Y, "y"), expected, atol=1e-6
    )


def lda_graphs(rows):
    return SAME / SAME.sum(axis=1), np.eye(N) - SAME / SAME.sum(axis=1)


def mfa_graphs(rows, n_neighbours=9, n_rivals=40):
    distances = cdist(rows, rows) + np.diag(np.full(N, np.inf))
    intrinsic = SAME & (np.where(SAME, distances, np.inf).argsort().argsort() < n_neighbours)
    penalty = ~SAME & (distances <= np.sort(distances[~SAME])[n_rivals - 1])
    return [np.diag((graph | graph.T).sum(axis=1)) - (graph | graph.T) for graph in (penalty, intrinsic)]


@pytest.mark.parametrize(
    ("matcher", "graphs"), [(GMLDA(), lda_graphs), (GMMFA(n_neighbours=9, n_rivals=40), mfa_graphs)]
)
def test_gma_solves_its_eigenproblem(matcher, graphs, monkeypatch):
    monkeypatch.setattr(scatter, "BLOCK", 7 * N)
    (a_x, b_x), (a_y, b_y) = ([rows.T @ graph @ rows for graph in graphs(rows)] for rows in (X, Y))
    a = np.block([[a_x, 2 * X.T @ Y], [2 * Y.T @ X, 0.5 * a_y]])
    w = leading(a, scipy.linalg.block_diag(b_x, b_y * b_x.trace() / b_y.trace()), 4)
    assert_embeds(matcher.set_params(n_components=4, alpha=2, mu=0.5, ridge=0).fit(X, Y, LABELS), X @ w[:6], Y @ w[6:])


def test_mvda_is_lda_on_the_padded_samples():
    lda = LinearDiscriminantAnalysis(solver="eigen").fit(scipy.linalg.block_diag(X, Y), np.tile(LABELS, 2))
    w = lda.scalings_[:, :4] / np.linalg.norm(lda.scalings_[:, :4], axis=0)
    for matcher in (MvDA(), MvDAVC(consistency=0)):
        assert_embeds(matcher.set_params(n_components=4, ridge=0).fit(X, Y, LABELS), X @ w[:6], Y @ w[6:])


def test_view_consistency_penalises_the_gap_between_mixing_weights():
    padded, same = scipy.linalg.block_diag(X, Y), np.tile(SAME, (2, 2))
    between = padded.T @ (same / same.sum(axis=1)) @ padded
    within = padded.T @ padded - between
    p_x, p_y = (np.linalg.solve(rows @ rows.T + 1e-4 * N * np.eye(N), rows) for rows in (X, Y))
    m = np.block([[p_x.T @ p_x, -p_x.T @ p_y], [-p_y.T @ p_x, p_y.T @ p_y]])
    w = leading(between, within + 0.5 * within.trace() / m.trace() * m, 4)
    w = w / np.linalg.norm(w, axis=0)
    assert_embeds(MvDAVC(n_components=4, ridge=0, consistency=0.5).fit(X, Y, LABELS), X @ w[:6], Y @ w[6:])


def test_lgcfl_ends_at_the_group_lasso_of_its_dragged_targets():
    matcher = LGCFL(sparsity=0.1, coupling=0, max_iter=400).fit(X, Y, LABELS)
    members, outputs, intercepts = np.eye(C)[LABELS], matcher.embed(X, "x"), np.zeros(C)
    for _ in range(500):
        targets = np.where(members, np.maximum(outputs + intercepts, 1), np.minimum(outputs + intercepts, 0))
        intercepts = targets.mean(axis=0)
    lasso = MultiTaskLasso(alpha=0.1 / 2, tol=1e-10).fit(X * 6**0.5, targets)
    np.testing.assert_allclose(outputs, X * 6**0.5 @ lasso.coef_.T, atol=1e-3)


@pytest.mark.parametrize("n_features", [6, 150])
@pytest.mark.parametrize("group_size", [1, 4])
def test_lgcfl_descends_and_its_coupling_draws_the_class_means_together(n_features, group_size):
    x = np.hstack([X, np.random.default_rng(0).normal(size=(N, n_features - 6)) / 5])
    gaps = []
    for coupling in (0, 10):
        matcher = LGCFL(coupling=coupling, group_size=group_size, max_iter=30).fit(x, Y, LABELS)
        assert (np.diff(matcher.history_["objective"]) < 1e-9).all()
        gaps.append(np.linalg.norm(SAME @ (matcher.embed(x, "x") - matcher.embed(Y, "y"))))
    assert gaps[1] < gaps[0] / 2
