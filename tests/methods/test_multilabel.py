"""Several labels a sample, against what each method's definition says."""

import numpy as np
import pytest
from scipy.special import expit

from xmsearch.methods.cca import CCA, ClusterCCA
from xmsearch.methods.gcdl import GCDL
from xmsearch.methods.gma import GMLDA, GMMFA
from xmsearch.methods.mvda import MvDA
from xmsearch.methods.posterior import Posterior
from xmsearch.methods.rlpls import RLPLS
from xmsearch.methods.scm import SCM
from xmsearch.metrics import mean_average_precision


def draw(n, seed):
    """Each label is drawn on its own and moves one feature. Some rows have no label, and one column is empty."""
    rng = np.random.default_rng(seed)
    labels = rng.random((n, 5)) < [0.3, 0.3, 0.2, 0.2, 0]
    x, y = 3 * labels + rng.normal(size=(2, n, 5))
    return x, y, labels


def test_cluster_cca_is_cca_on_a_pair_for_each_shared_label():
    x, y, labels = draw(40, 0)
    i, j, _ = np.nonzero(labels[:, None] & labels)
    expected = CCA(n_components=3).fit(x[i], y[j]).similarity(x, y)
    np.testing.assert_allclose(ClusterCCA(n_components=3).fit(x, y, labels).similarity(x, y), expected, atol=1e-5)


@pytest.mark.parametrize("options", [{}, {"rank": 80}, {"n_trees": 30, "guidance": 0.5}], ids=str)
def test_posterior_gives_each_labels_own_probability(options):
    (x, y, labels), (new, _, _) = draw(500, 0), draw(200, 1)
    shares = np.array([0.3, 0.3, 0.2, 0.2])
    truth = expit(3 * new[:, :4] - 4.5 + np.log(shares / (1 - shares)))
    model = Posterior(**options).fit(x, y, labels)
    for view in "xy":
        embedded = model.embed(new, view)
        assert np.abs(embedded[:, :4] - truth).mean() < 0.05
        assert embedded[:, 4].max() < 0.05


def test_rlpls_regresses_on_a_sign_for_each_label():
    x, y, labels = draw(60, 0)
    signs = np.where(labels, 1.0, -1.0)
    centred = x - x.mean(axis=0)
    expected = centred @ np.linalg.lstsq(centred, signs)[0]
    model = RLPLS(kernel="linear", labels="binary").fit(x, y, labels)
    np.testing.assert_allclose(model.embed(x, "x"), expected, atol=1e-6)


@pytest.mark.parametrize(
    "model", [GCDL(n_atoms=10), GCDL(n_atoms=10, modification=2), RLPLS(), GMLDA(), GMMFA(), MvDA(), SCM()], ids=str
)
def test_rows_that_share_a_label_are_found(model):
    x, y, labels = draw(100, 1)
    chance = mean_average_precision(np.zeros((100, 100)), labels, labels)
    scores = model.fit(*draw(200, 0)).similarity(x, y)
    assert mean_average_precision(scores, labels, labels) > chance + 0.2


def test_one_view_may_happen_to_have_one_label_a_sample():
    x, y, labels = draw(100, 0)
    single = labels.sum(axis=1) == 1
    assert np.isfinite(GCDL(n_atoms=8).fit(x, y[single], labels, labels[single]).similarity(x, y)).all()
