"""What every built-in method promises. A method added to BUILT_IN is tested without any change here."""

import importlib
import inspect
import json
import pkgutil
from functools import cache

import numpy as np
import pytest
from sklearn.base import clone

from xmsearch import methods
from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher, full_space
from xmsearch.core.memo import Memo
from xmsearch.core.space import Choice, DataProfile, ViewProfile
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.methods import BUILT_IN
from xmsearch.metrics import mean_average_precision
from xmsearch.models.model import Model, load_model

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

N_CLASSES = 4
CHANCE = 0.32


def draw(n, seed, d_x=12, d_y=9):
    """Read-only, positive views of classes, with something of each pair's own in both."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(seed)
    labels = np.arange(n) % N_CLASSES
    latent = np.eye(6)[labels] * 3 + rng.normal(size=(n, 6)) * 0.6
    views = [np.abs(12 + latent @ fixed.normal(size=(6, d)) + 0.5 * rng.normal(size=(n, d))) for d in (d_x, d_y)]
    arrays = [*(view.astype(np.float32).astype(np.float64) for view in views), labels]
    for array in arrays:
        array.flags.writeable = False
    return arrays


X, Y, LABELS = draw(64, 1)
NEW_X, NEW_Y, NEW_LABELS = draw(40, 2)
PROFILE = DataProfile(ViewProfile(*X.shape, True), ViewProfile(*Y.shape, True), N_CLASSES, False)


def method_of(name):
    return getattr(importlib.import_module(BUILT_IN[name].module), BUILT_IN[name].class_name)


def make(name, **params):
    matcher = method_of(name)(**{**params, **BUILT_IN[name].preset})
    return matcher if matcher.deterministic or "random_state" in params else matcher.set_params(random_state=0)


@cache
def fitted(name):
    return make(name).fit(X, Y, LABELS)


def scores(matcher, x=NEW_X, y=NEW_Y):
    both = np.array([matcher.similarity(x, y, query="x"), matcher.similarity(x, y, query="y").T])
    assert both.shape == (2, len(x), len(y))
    assert np.isfinite(both).all()
    return both


def quality(matcher, x=NEW_X, y=NEW_Y):
    forward, backward = scores(matcher, x, y)
    return np.mean([mean_average_precision(each, NEW_LABELS, NEW_LABELS) for each in (forward, backward.T)])


def assert_learned(name, value):
    assert value == pytest.approx(CHANCE, abs=0.05) if name == "random" else value > CHANCE + 0.1


def assert_close(actual, expected, tolerance=1e-4):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@pytest.fixture(params=BUILT_IN)
def name(request):
    return request.param


def test_every_matcher_is_listed():
    modules = [importlib.import_module(f"{methods.__name__}.{m.name}") for m in pkgutil.iter_modules(methods.__path__)]
    classes = {each for module in modules for _, each in inspect.getmembers(module, inspect.isclass)}
    matchers = {each for each in classes if issubclass(each, Matcher)}
    bases = {base for each in matchers for base in each.__bases__ if not getattr(base, "citation", "")}
    assert matchers - bases == set(map(method_of, BUILT_IN))


def test_parameters_are_keywords_with_json_defaults(name):
    method = method_of(name)
    assert all(p.kind is p.KEYWORD_ONLY for p in inspect.signature(method).parameters.values())
    params = method().get_params()
    assert json.loads(json.dumps(params)).keys() == params.keys()
    assert {*method.as_published, *method.options, *BUILT_IN[name].preset} <= set(params)
    assert name == "random" or (method.citation and "measure" in params)


def test_it_beats_chance(name):
    assert_learned(name, quality(fitted(name)))
    assert_learned(name, quality(make(name, **method_of(name).as_published).fit(X, Y, LABELS)))


def test_a_clone_is_unfitted_and_learns_the_same_whatever_it_saw_before(name):
    twin = clone(fitted(name))
    with pytest.raises(InputError, match="not fitted"):
        twin.similarity(NEW_X, NEW_Y)
    twin.fit(*draw(24, 3, 5, 7)).fit(X, Y, LABELS)
    assert twin.get_params() == make(name).get_params()
    np.testing.assert_array_equal(scores(twin), scores(fitted(name)))


def test_seeds_matter_unless_it_is_deterministic(name):
    matcher = make(name)
    if "random_state" in matcher.get_params():
        matcher.set_params(random_state=1)
    assert np.array_equal(scores(matcher.fit(X, Y, LABELS)), scores(fitted(name))) == matcher.deterministic


def test_work_shared_between_trials_changes_nothing(name):
    x, y = X.copy(), Y.copy()
    with Memo(10**8).active():
        for _ in range(2):
            np.testing.assert_array_equal(scores(make(name).fit(x, y, LABELS)), scores(fitted(name)))
    assert x.flags.writeable and y.flags.writeable


def test_float32_input_and_named_classes(name):
    x, y, new_x, new_y = (rows.astype(np.float32) for rows in (X, Y, NEW_X, NEW_Y))
    matcher = make(name).fit(x, y, np.array(list("abcd"))[LABELS])
    assert_close(scores(matcher, new_x, new_y), scores(fitted(name)))


def test_constant_and_duplicate_columns(name):
    def padded(rows):
        return np.column_stack([rows, rows[:, :3], np.zeros(len(rows)), np.full(len(rows), 0.1)])

    assert_learned(name, quality(make(name).fit(padded(X), padded(Y), LABELS), padded(NEW_X), padded(NEW_Y)))


def test_a_constant_view_gives_finite_scores(name):
    assert np.isfinite(scores(make(name).fit(X, np.full(Y.shape, 0.1), LABELS))).all()


def test_a_view_of_one_feature_gives_finite_scores(name):
    assert np.isfinite(scores(make(name).fit(X, Y[:, :1], LABELS), y=NEW_Y[:, :1])).all()


def test_more_features_than_samples(name):
    assert_learned(name, quality(make(name).fit(*draw(24, 1, 70, 50)), *draw(40, 2, 70, 50)[:2]))


def test_shifted_and_scaled_data(name):
    matcher = make(name).fit(1e4 * X + 1e6, 1e-4 * Y + 1e-2, LABELS)
    moved = quality(matcher, 1e4 * NEW_X + 1e6, 1e-4 * NEW_Y + 1e-2)
    assert moved == pytest.approx(quality(fitted(name)), abs=0.05)


def test_a_row_scores_the_same_alone_or_in_a_batch(name):
    alone = scores(fitted(name), NEW_X[5:6], NEW_Y[9:10])
    together = scores(fitted(name))
    np.testing.assert_allclose(alone[:, 0, 0], together[:, 5, 9], rtol=0, atol=1e-4 * np.abs(together).max())
    for view, rows in (("x", NEW_X), ("y", NEW_Y)):
        batch = fitted(name).embed_for(rows, view, "x")
        assert_close(fitted(name).embed_for(rows[7:8], view, "x"), batch[7:8], 1e-3)


def test_unpaired_views_where_declared(name):
    keep = np.random.default_rng(0).permutation(len(Y))[:45]
    matcher, arguments = make(name), (X, Y[keep], LABELS, LABELS[keep])
    if matcher.needs_pairs:
        with pytest.raises(InputError, match="needs pairs"):
            matcher.fit(*arguments)
    else:
        assert_learned(name, quality(matcher.fit(*arguments)))
        assert np.isfinite(scores(matcher.fit(X, Y[LABELS > 0], LABELS, LABELS[LABELS > 0]))).all()


def test_several_labels_a_sample_where_declared(name):
    matcher, labels = make(name), np.column_stack([np.eye(N_CLASSES)[LABELS], LABELS < 2]).astype(bool)
    if matcher.multilabel:
        assert_learned(name, quality(matcher.fit(X, Y, labels)))
    else:
        with pytest.raises(InputError, match="one class a sample"):
            matcher.fit(X, Y, labels)


def test_no_labels_where_declared(name):
    matcher = make(name)
    if matcher.needs_labels:
        with pytest.raises(InputError, match="needs class labels"):
            matcher.fit(X, Y)
    else:
        assert np.isfinite(scores(matcher.fit(X, Y))).all()


def test_bad_rows_and_settings_are_refused(name):
    with pytest.raises(InputError, match="NaN"):
        make(name).fit(X * np.nan, Y, LABELS)
    with pytest.raises(InputError, match="12 features, not 9"):
        fitted(name).similarity(NEW_Y, NEW_Y)
    for parameter in full_space(method_of(name), PROFILE):
        with pytest.raises(InputError, match=parameter):
            make(name).set_params(**{parameter: "nonsense"}).check_params()


def test_points_of_the_search_space_fit(name):
    space, rng = full_space(method_of(name), PROFILE), np.random.default_rng(0)
    for pick in (lambda values: values[0], lambda values: values[-1], lambda values: values[rng.integers(len(values))]):
        params = {parameter: pick(dimension.values()) for parameter, dimension in space.items()}
        params = {parameter: value for parameter, value in params.items() if space[parameter].active(params)}
        assert np.isfinite(scores(make(name, **params).fit(X, Y, LABELS))).all(), params


def test_the_defaults_lie_in_the_search_space(name):
    """Counts are exempt, since their ranges shrink with the data."""
    defaults = method_of(name)().get_params()
    for parameter, dimension in full_space(method_of(name), PROFILE).items():
        if defaults[parameter] is not None and (isinstance(dimension, Choice) or not dimension.integer):
            assert dimension.nearest(defaults[parameter]) == defaults[parameter], parameter


def test_save_and_load(name, tmp_path):
    Model(fitted(name), {"x": Preprocessor(), "y": Preprocessor()}, views=("a", "b")).save(tmp_path)
    assert_close(load_model(tmp_path).similarity(NEW_X, NEW_Y), fitted(name).similarity(NEW_X, NEW_Y), 1e-6)
