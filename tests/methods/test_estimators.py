"""``score``, ``match`` and ``save``, and the constraints that a class declares."""

import numpy as np
import pytest
from sklearn.metrics import label_ranking_average_precision_score
from sklearn.model_selection import cross_val_score

from xmsearch import CCA, Matcher, Range, load_model
from xmsearch.core.constraints import COUNT, AnyOf, Number
from xmsearch.core.errors import InputError
from xmsearch.methods.eigentransform import Eigentransformation

RNG = np.random.default_rng(0)
LABELS = np.arange(60) % 3
X, Y = (RNG.normal(size=(60, width)) + 2 * np.eye(width)[LABELS] for width in (6, 4))


class Stepper(Matcher):
    constraints = {"epochs": COUNT, "decay": AnyOf(Number(0, 1), None)}  # noqa: RUF012

    def __init__(self, epochs=3, decay=None):
        self.epochs, self.decay = epochs, decay

    def steps(self, X, Y, labels=None):
        self.map_ = np.zeros((X.shape[1], Y.shape[1]))
        for _ in range(self.epochs):
            errors = X @ self.map_ - Y
            self.map_ = self.map_ - 0.1 * X.T @ errors / len(X)
            yield {"loss": np.square(errors).mean()}

    def embed(self, data, view):
        return data @ self.map_ if view == "x" else data


@pytest.mark.parametrize("labels", [None, LABELS])
def test_score_is_the_mean_average_precision_of_both_directions(labels):
    model = Eigentransformation().fit(X, Y)  # its scores depend on the direction
    relevant = np.eye(60) if labels is None else labels[:, None] == labels
    expected = [label_ranking_average_precision_score(relevant, model.similarity(X, Y, query)) for query in "xy"]
    assert model.score(X, Y, labels) == pytest.approx(np.mean(expected))


def test_unpaired_views_are_scored_by_their_labels():
    model = CCA().fit(X, Y)
    assert model.score(X, Y[:30], LABELS, LABELS[:30]) > 0.5
    with pytest.raises(InputError, match="labels for each"):
        model.score(X, Y[:30])


def test_scikit_learn_can_cross_validate_an_estimator():
    assert cross_val_score(CCA(), X, X[:, ::-1], cv=3).min() > 0.9


@pytest.mark.parametrize("method", [CCA, Stepper])
def test_match_and_save(method, tmp_path):
    model = method().fit(X, Y)
    scores = model.similarity(X, Y, query="y")
    rows, best = model.match(Y, X, query="y", top=4)
    np.testing.assert_array_equal(rows, np.argsort(-scores, axis=1)[:, :4])
    np.testing.assert_allclose(best, -np.sort(-scores, axis=1)[:, :4], atol=1e-6)
    model.save(tmp_path / "model")
    loaded = load_model(tmp_path / "model", trust_code=method is Stepper)
    np.testing.assert_allclose(loaded.similarity(X, Y, query="y"), scores, atol=1e-6)


def test_an_unfitted_estimator_is_not_saved(tmp_path):
    with pytest.raises(InputError, match="not fitted"):
        CCA().save(tmp_path)


def test_fit_runs_the_steps_and_records_them():
    first, second, third = Stepper().fit(X, Y).history_["loss"]
    assert first > second > third


@pytest.mark.parametrize("bad", [{"epochs": 0}, {"epochs": 2.0}, {"epochs": True}, {"decay": np.nan}, {"decay": "1"}])
def test_a_class_inherits_constraints_and_names_the_bad_value(bad):
    class Child(Stepper):
        constraints = {"other": COUNT}  # noqa: RUF012

    with pytest.raises(InputError, match=f"{next(iter(bad))} must be a"):
        Child(**bad).check_params()


def test_a_step_that_no_float_holds_stays_within_the_bounds():
    assert Range(0.0, 1.0, step=1 / 3).values() == pytest.approx([0, 1 / 3, 2 / 3, 1])
    thirds = Range(1 / 3, 2 / 3, step=1 / 3)
    assert thirds.values() == [1 / 3, 2 / 3]


@pytest.mark.parametrize("bad", [{"low": 2}, {"log": True}, {"step": 0}, {"high": np.nan}])
def test_impossible_ranges_are_refused(bad):
    with pytest.raises(InputError, match="range"):
        Range(**{"low": 0, "high": 1} | bad)
