"""One training serves many settings, and each step of an iterative method is a whole model."""

import importlib
from itertools import islice

import numpy as np
import pytest

from xmsearch.core.errors import InputError
from xmsearch.core.matcher import overrides
from xmsearch.core.memo import Memo
from xmsearch.core.space import DataProfile, ViewProfile
from xmsearch.methods import BUILT_IN, dictionary_base
from xmsearch.methods.cca import CCA, ClusterCCA
from xmsearch.methods.gcdl import GCDL
from xmsearch.methods.kernel_cca import KernelClusterCCA
from xmsearch.methods.posterior import Posterior
from xmsearch.methods.rlpls import RLPLS
from xmsearch.methods.scm import SCM
from xmsearch.solvers import kernels
from xmsearch.solvers.dictionary import Factorisation


def draw(n, n_classes=6):
    rng = np.random.default_rng(0)
    labels = np.arange(n) % n_classes
    latent = rng.normal(size=(n_classes, 8))[labels] + 0.5 * rng.normal(size=(n, 8))
    x, y = (latent @ rng.normal(size=(8, d)) + 0.5 * rng.normal(size=(n, d)) for d in (30, 24))
    return x, y, labels


X, Y, LABELS = draw(90)
TRAINING, NEW = (X[:63], Y[:63], LABELS[:63]), (X[63:], Y[63:])
CHANGES = {
    "n_components": 3,
    "n_components_x": 2,
    "n_components_y": 4,
    "ridge": 0.7,
    "weighting": 0.5,
    "target": "x",
    "space": "latent",
    "balance": 1.0,
    "sharpness": 4.0,
}
ADJUSTABLE = [
    "gcdl",
    "gcdl1",
    "gcdl2",
    "rlpls",
    "posterior",
    "cca",
    "mcca",
    "ccca",
    "kcca",
    "kmcca",
    "kccca",
    "pls",
    "kpls",
    "bilinear",
    "eigentransform",
]
ADJUSTABLE += ["gmlda", "gmmfa", "mvda", "mvda_vc", "ctsvm", "rkcca", "rkctsvm"]
ITERATIVE = ["gcdl", "gcdl1", "gcdl2", "csc", "scdl", "cdl", "slim2", "lgcfl"]


def make(name, **params):
    entry = BUILT_IN[name]
    matcher = getattr(importlib.import_module(entry.module), entry.class_name)(**entry.preset, **params)
    return matcher.set_params(n_atoms=12, tol=0) if hasattr(matcher, "n_atoms") else matcher


@pytest.mark.parametrize("name", ADJUSTABLE)
def test_an_adjusted_copy_equals_a_fresh_fit(name):
    fitted = make(name).fit(*TRAINING)
    before = fitted.similarity(*NEW)
    changes = {parameter: CHANGES[parameter] for parameter in fitted.adjustable}
    for params in [changes, *({parameter: value} for parameter, value in changes.items())]:
        expected = make(name, **params).fit(*TRAINING).similarity(*NEW)
        with Memo(10**8).active():
            adjusted = fitted.adjusted(**params).similarity(*NEW)
        np.testing.assert_allclose(adjusted, expected, atol=1e-5 * np.abs(expected).max())
        assert not np.allclose(adjusted, before)
    np.testing.assert_array_equal(fitted.similarity(*NEW), before)


@pytest.mark.parametrize("method", [GCDL, RLPLS, KernelClusterCCA, Posterior])
def test_adjusted_copies_share_the_work_on_new_rows(method, monkeypatch):
    with Memo(10**8).active():
        fitted = method().fit(*TRAINING)
        fitted.similarity(*NEW)
        monkeypatch.delattr(kernels.Landmarks, "distances")
        monkeypatch.delattr(dictionary_base.Coder, "encode")
        adjusted = fitted.adjusted(**{parameter: CHANGES[parameter] for parameter in fitted.adjustable})
        assert np.isfinite(adjusted.similarity(*NEW)).all()


def test_what_takes_a_new_fit_is_refused():
    with pytest.raises(InputError, match="takes a new fit"):
        RLPLS(n_components=3).fit(*TRAINING).adjusted(n_components_y=4)
    with pytest.raises(InputError, match="adjustable parameter 'ridge'"):
        GCDL(refit=False).fit(*TRAINING).adjusted(ridge=1.0)
    with pytest.raises(InputError, match="not fitted"):
        CCA().adjusted(ridge=1.0)


def test_a_method_with_nothing_else_to_adjust_takes_another_measure():
    adjusted = SCM().fit(*TRAINING).adjusted(measure="dot")
    np.testing.assert_array_equal(adjusted.similarity(*NEW), SCM(measure="dot").fit(*TRAINING).similarity(*NEW))


def test_a_subclass_that_changes_training_is_not_adjusted_behind_its_back():
    class Mine(CCA):
        def fit(self, X, Y, labels=None):
            return super().fit(X, Y)

    assert Mine.adjustable == ()


def test_default_counts_follow_the_classes():
    x, y, labels = draw(400, n_classes=100)
    assert ClusterCCA().fit(x, y, labels).embed(x, "x").shape[1] == 24  # all that the features allow
    assert RLPLS(labels="binary").fit(x, y, labels).n_components_["x"] >= 100
    assert len(GCDL(max_iter=1).fit(x, y, labels).atoms_[0]) == 200


def test_a_share_grows_with_the_training_set():
    for n_samples, count in ((40, 10), (80, 20)):
        x, y = X[:n_samples], Y[:n_samples]
        assert len(GCDL(n_atoms=0.25, max_iter=1).fit(x, y).atoms_[0]) == count
        assert CCA(n_components=0.25).fit(x, y).embed(x, "x").shape[1] == count


@pytest.mark.parametrize(("method", "name", "n_classes"), [(GCDL, "n_atoms", 30), (ClusterCCA, "n_components", 90)])
def test_counts_that_the_samples_limit_are_searched_as_shares(method, name, n_classes):
    few, many = ViewProfile(90, 1000, False), ViewProfile(9000, 1000, False)
    shares = method.search_space(DataProfile(few, few, n_classes, True))[name]
    assert not shares.integer and shares.high == 1.0
    assert method.search_space(DataProfile(many, many, 9000, True))[name].integer


def test_a_few_items_each_get_an_atom():
    few = ViewProfile(X.shape[0], 1000, False)
    assert "n_atoms" not in GCDL.search_space(DataProfile(few, few, len(X), True))
    assert len(GCDL(max_iter=1).fit(X, X).atoms_[0]) == len(X)


@pytest.mark.parametrize("name", ITERATIVE)
def test_each_step_is_the_fit_of_that_length_and_embedding_disturbs_nothing(name):
    matcher = make(name, max_iter=3)
    assert matcher.converges and not overrides(type(matcher), "fit")
    for step, values in enumerate(matcher.steps(*TRAINING), 1):
        fresh = make(name, max_iter=step).fit(*TRAINING)
        np.testing.assert_array_equal(matcher.similarity(*NEW), fresh.similarity(*NEW))
        assert values["objective"] == fresh.history_["objective"][-1]
    assert step == 3


def test_gcdl_refits_only_for_those_who_ask(monkeypatch):
    calls, uncoupled = [], Factorisation.uncoupled_codes
    monkeypatch.setattr(Factorisation, "uncoupled_codes", lambda view: calls.append(view) or uncoupled(view))
    matcher = make("gcdl1")
    assert len(list(islice(matcher.steps(*TRAINING), 4))) == 4
    assert not calls
    saved = matcher.saved_state()
    assert len(calls) == 2 and "_work" not in saved
    np.testing.assert_array_equal(saved["transforms_"], make("gcdl1", max_iter=4).fit(*TRAINING).transforms_)
