"""What every built-in method promises. A method added to BUILT_IN is tested without any change here."""

import importlib
import inspect
import json
import pkgutil
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import pytest
from sklearn.base import clone

from xmsearch import methods
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher, full_space, overrides
from xmsearch.core.memo import Memo
from xmsearch.core.space import Choice, DataProfile, ViewProfile
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.methods import BUILT_IN
from xmsearch.methods.network_base import NetworkMatcher
from xmsearch.metrics import mean_average_precision
from xmsearch.models.model import Model, load_model

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

N_CLASSES = 4
CHANCE = 0.32
SMALL_NETWORK = {"epochs": 12, "learning_rate": 0.01, "n_hidden": 24, "n_components": 4, "batch_size": 32}
LABELS, NEW_LABELS = np.arange(64) % N_CLASSES, np.arange(40) % N_CLASSES
LABELS.flags.writeable = False


class Views(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    new_x: np.ndarray
    new_y: np.ndarray

    def changed(self, of_x, of_y):
        return Views(of_x(self.X), of_y(self.Y), of_x(self.new_x), of_y(self.new_y))

    @property
    def profile(self):
        return DataProfile(ViewProfile(*self.X.shape, True), ViewProfile(*self.Y.shape, True), N_CLASSES, False)


def method_of(name):
    return getattr(importlib.import_module(BUILT_IN[name].module), BUILT_IN[name].class_name)


@cache
def draw(name, n_rows=64, widths=(12, 9)):
    """Read-only, positive views of classes, with something of each pair's own in both. `cosine` gets aligned ones."""
    fixed = np.random.default_rng(0)
    mixings = [fixed.normal(size=(6, width)) for width in widths]
    if name == "cosine":
        mixings[1] = mixings[0]
    arrays = []
    for seed, labels in ((1, LABELS[:n_rows]), (2, NEW_LABELS)):
        rng = np.random.default_rng(seed)
        latent = np.eye(6)[labels] * 3 + rng.normal(size=(len(labels), 6)) * 0.6
        for mixing in mixings:
            rows = np.abs(12 + latent @ mixing + 0.5 * rng.normal(size=(len(labels), mixing.shape[1])))
            arrays.append(rows.astype(np.float32).astype(np.float64))
            arrays[-1].flags.writeable = False
    return Views(*arrays)


def make(name, **params):
    small = SMALL_NETWORK if issubclass(method_of(name), NetworkMatcher) else {}
    matcher = method_of(name)(**{**small, **params, **BUILT_IN[name].preset})
    return matcher if matcher.deterministic or "random_state" in params else matcher.set_params(random_state=0)


def trained(name, views, **params):
    return make(name, **params).fit(views.X, views.Y, LABELS[: len(views.X)])


@cache
def fitted(name):
    return trained(name, draw(name))


def scores(matcher, views):
    x, y = views.new_x, views.new_y
    both = np.array([matcher.similarity(x, y, query="x"), matcher.similarity(x, y, query="y").T])
    assert both.shape == (2, len(x), len(y))
    assert np.isfinite(both).all()
    return both


def quality(matcher, views):
    forward, backward = scores(matcher, views)
    return np.mean([mean_average_precision(each, NEW_LABELS, NEW_LABELS) for each in (forward, backward.T)])


def assert_learned(name, matcher, views):
    value = quality(matcher, views)
    assert value == pytest.approx(CHANCE, abs=0.05) if name == "random" else value > CHANCE + 0.1


def assert_close(actual, expected, tolerance=1e-4):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def names(wanted=lambda method: True):
    return [
        pytest.param(name, marks=[pytest.mark.deep] if issubclass(method_of(name), NetworkMatcher) else [])
        for name in BUILT_IN
        if wanted(method_of(name))
    ]


every_method = pytest.mark.parametrize("name", names())
methods_with_steps = pytest.mark.parametrize("name", names(lambda method: overrides(method, "steps")))
adjustable_methods = pytest.mark.parametrize("name", names(lambda method: method.adjustable))


@pytest.fixture
def views(name):
    if issubclass(method_of(name), NetworkMatcher):
        pytest.importorskip("torch")
    return draw(name)


def test_every_matcher_is_listed():
    modules = [importlib.import_module(f"{methods.__name__}.{m.name}") for m in pkgutil.iter_modules(methods.__path__)]
    classes = {each for module in modules for _, each in inspect.getmembers(module, inspect.isclass)}
    matchers = {each for each in classes if issubclass(each, Matcher)}
    bases = {base for each in matchers for base in each.__bases__ if not getattr(base, "citation", "")}
    assert matchers - bases == set(map(method_of, BUILT_IN))


@every_method
def test_parameters_are_keywords_with_json_defaults(name):
    method = method_of(name)
    assert all(p.kind is p.KEYWORD_ONLY for p in inspect.signature(method).parameters.values())
    params = method().get_params()
    assert json.loads(json.dumps(params)).keys() == params.keys()
    assert {*method.as_published, *method.options, *method.adjustable, *BUILT_IN[name].preset} <= set(params)
    assert name == "random" or (method.citation and "measure" in params)


@every_method
def test_it_beats_chance(name, views):
    assert not make(name).unsuited(views.profile)
    assert_learned(name, fitted(name), views)
    assert_learned(name, trained(name, views, **method_of(name).as_published), views)


@every_method
def test_a_clone_is_unfitted_and_learns_the_same_whatever_it_saw_before(name, views):
    twin = clone(fitted(name))
    with pytest.raises(InputError, match="not fitted"):
        twin.similarity(views.new_x, views.new_y)
    twin.fit(*draw(name, 24, (5, 7))[:2], LABELS[:24]).fit(views.X, views.Y, LABELS)
    assert twin.get_params() == make(name).get_params()
    np.testing.assert_array_equal(scores(twin, views), scores(fitted(name), views))


@every_method
def test_seeds_matter_unless_it_is_deterministic(name, views):
    seed = {"random_state": 1} if "random_state" in make(name).get_params() else {}
    matcher = trained(name, views, **seed)
    assert np.array_equal(scores(matcher, views), scores(fitted(name), views)) == matcher.deterministic


@every_method
def test_work_shared_between_trials_changes_nothing(name, views):
    copies = views.changed(np.copy, np.copy)
    with Memo(10**8).active():
        for _ in range(2):
            np.testing.assert_array_equal(scores(trained(name, copies), views), scores(fitted(name), views))
    assert copies.X.flags.writeable and copies.Y.flags.writeable


@every_method
def test_float32_input_and_named_classes(name, views):
    single = views.changed(np.float32, np.float32)
    matcher = make(name).fit(single.X, single.Y, np.array(list("abcd"))[LABELS])
    assert_close(scores(matcher, single), scores(fitted(name), views))


@every_method
def test_constant_and_duplicate_columns(name, views):
    def padded(rows):
        return np.column_stack([rows, rows[:, :3], np.zeros(len(rows)), np.full(len(rows), 0.1)])

    views = views.changed(padded, padded)
    assert_learned(name, trained(name, views), views)


@every_method
def test_a_constant_view_gives_finite_scores(name, views):
    matcher = make(name).fit(views.X, np.full(views.Y.shape, 0.1), LABELS)
    assert np.isfinite(scores(matcher, views)).all()


@every_method
def test_a_view_of_one_feature_gives_finite_scores_unless_it_is_unsuited(name, views):
    views = views.changed(np.asarray, lambda rows: rows[:, :1])
    if reason := make(name).unsuited(views.profile):
        with pytest.raises(InputError, match=reason):
            trained(name, views)
    else:
        assert np.isfinite(scores(trained(name, views), views)).all()


@every_method
def test_more_features_than_samples(name, views):
    views = draw(name, 24, (70, 50))
    assert_learned(name, trained(name, views), views)


@every_method
def test_shifted_and_scaled_data(name, views):
    params = {"centre": True} if name == "cosine" else {}
    moved = views.changed(lambda rows: 1e4 * rows + 1e6, lambda rows: 1e-4 * rows + 1e-2)
    plain = trained(name, views, **params) if params else fitted(name)
    assert quality(trained(name, moved, **params), moved) == pytest.approx(quality(plain, views), abs=0.05)


@every_method
def test_a_row_scores_the_same_alone_or_in_a_batch(name, views):
    alone = scores(fitted(name), views._replace(new_x=views.new_x[5:6], new_y=views.new_y[9:10]))
    together = scores(fitted(name), views)
    np.testing.assert_allclose(alone[:, 0, 0], together[:, 5, 9], rtol=0, atol=1e-4 * np.abs(together).max())
    for view, rows in (("x", views.new_x), ("y", views.new_y)):
        batch = fitted(name).embed_for(rows, view, "x")
        assert_close(fitted(name).embed_for(rows[7:8], view, "x"), batch[7:8], 1e-3)


@every_method
def test_unpaired_views_where_declared(name, views):
    X, Y = views[:2]
    keep = np.random.default_rng(0).permutation(len(Y))[:45]
    matcher, arguments = make(name), (X, Y[keep], LABELS, LABELS[keep])
    if matcher.needs_pairs:
        with pytest.raises(InputError, match="needs pairs"):
            matcher.fit(*arguments)
    else:
        assert_learned(name, matcher.fit(*arguments), views)
        assert np.isfinite(scores(matcher.fit(X, Y[LABELS > 0], LABELS, LABELS[LABELS > 0]), views)).all()


@every_method
def test_several_labels_a_sample_where_declared(name, views):
    matcher, labels = make(name), np.column_stack([np.eye(N_CLASSES)[LABELS], LABELS < 2]).astype(bool)
    if matcher.multilabel:
        assert_learned(name, matcher.fit(views.X, views.Y, labels), views)
    else:
        with pytest.raises(InputError, match="one class a sample"):
            matcher.fit(views.X, views.Y, labels)


@pytest.mark.parametrize("name", names(lambda method: method.multilabel))
def test_samples_with_no_label_and_labels_with_no_sample(name, views):
    """A fold of multi-label data has both."""
    labels = np.column_stack([np.eye(N_CLASSES)[LABELS], LABELS < 2, np.zeros(len(LABELS))]).astype(bool)
    labels[:3] = False
    assert_learned(name, make(name).fit(views.X, views.Y, labels), views)


@pytest.mark.parametrize("name", names(lambda method: method.multilabel and not method.needs_pairs))
def test_several_labels_a_sample_in_unpaired_views(name, views):
    labels = np.column_stack([np.eye(N_CLASSES)[LABELS], LABELS < 2]).astype(bool)
    keep = np.random.default_rng(0).permutation(len(LABELS))[:45]
    assert_learned(name, make(name).fit(views.X, views.Y[keep], labels, labels[keep]), views)


@every_method
def test_no_labels_where_declared(name, views):
    matcher = make(name)
    if matcher.needs_labels:
        with pytest.raises(InputError, match="needs class labels"):
            matcher.fit(views.X, views.Y)
    else:
        assert np.isfinite(scores(matcher.fit(views.X, views.Y), views)).all()


@every_method
def test_bad_rows_and_settings_are_refused(name, views):
    with pytest.raises(InputError, match="NaN"):
        make(name).fit(views.X * np.nan, views.Y, LABELS)
    with pytest.raises(InputError, match="12 features, not 9"):
        fitted(name).similarity(views.new_x[:, :9], views.new_y)
    for parameter in make(name).get_params().keys() - {"random_state"}:
        with pytest.raises(InputError, match=parameter):
            make(name).set_params(**{parameter: "nonsense"}).check_params()


@every_method
def test_points_of_the_search_space_fit(name, views):
    space, rng = full_space(method_of(name), views.profile), np.random.default_rng(0)
    for pick in (lambda values: values[0], lambda values: values[-1], lambda values: values[rng.integers(len(values))]):
        params = {parameter: pick(dimension.values()) for parameter, dimension in space.items()}
        params = {parameter: value for parameter, value in params.items() if space[parameter].active(params)}
        assert np.isfinite(scores(trained(name, views, **params), views)).all(), params


@every_method
def test_the_defaults_lie_in_the_search_space(name):
    """Counts are exempt, since their ranges shrink with the data."""
    defaults = method_of(name)().get_params()
    for parameter, dimension in full_space(method_of(name), draw(name).profile).items():
        if defaults[parameter] is not None and (isinstance(dimension, Choice) or not dimension.integer):
            assert dimension.nearest(defaults[parameter]) == defaults[parameter], parameter


@every_method
def test_save_and_load(name, views, tmp_path):
    Model(fitted(name), {"x": Preprocessor(), "y": Preprocessor()}, views=("a", "b")).save(tmp_path)
    new = views.new_x, views.new_y
    assert_close(load_model(tmp_path).similarity(*new), fitted(name).similarity(*new), 1e-6)


@methods_with_steps
def test_scoring_after_each_step_disturbs_nothing_and_a_stop_gives_that_step(name, views):
    watched, history, by_step = make(name), {}, []
    for values in watched.steps(views.X, views.Y, LABELS):
        by_step.append(scores(watched, views))
        for key, value in values.items():
            history.setdefault(key, []).append(float(value))
    np.testing.assert_array_equal(by_step[-1], scores(fitted(name), views))
    assert history and all(np.isfinite(values).all() for values in history.values())
    assert history.items() <= fitted(name).history_.items()

    stopped, step = make(name), (len(by_step) + 1) // 2
    list(islice(stopped.steps(views.X, views.Y, LABELS), step))
    np.testing.assert_array_equal(scores(stopped, views), by_step[step - 1])


@adjustable_methods
def test_an_adjusted_model_is_the_model_of_a_new_fit(name, views):
    """A study trains with the largest count, and adjusts each parameter from there."""
    method = method_of(name)
    space = method.search_space(views.profile)
    tried = {parameter: space[parameter].values() for parameter in method.adjustable if parameter in space}
    first = trained(name, views, **{parameter: values[-1] for parameter, values in tried.items()})
    before = scores(first, views)
    params = {parameter: values[(len(values) - 1) // 2] for parameter, values in tried.items()}
    adjusted, refitted = first.adjusted(**params), trained(name, views, **params)
    assert adjusted.get_params() == refitted.get_params()
    assert_close(scores(adjusted, views), scores(refitted, views))
    np.testing.assert_array_equal(scores(first, views), before)
