import optuna
import pandas as pd
import pytest

from tests.reports.records import SPACE, add_cell, add_method, dataset, full, record
from xmsearch.core.errors import InputError
from xmsearch.core.space import Choice, Range
from xmsearch.reports.results import Results, load_results
from xmsearch.study.ledger import writing
from xmsearch.study.optuna_view import distribution, holds, importance


def test_a_ledger_gives_the_frames_of_its_record(tmp_path):
    study = full()
    with writing(tmp_path) as ledger:
        ledger.begin(study.manifest)
        for fit, outcome in study.outcomes.items():
            ledger.add_fit(fit, fit, outcome)
        for entry in reversed(study.trials + study.runs):
            ledger.add(entry)
        ledger.commit()
    loaded = load_results(tmp_path, str(tmp_path))
    assert (loaded.folder, len(loaded.records)) == (tmp_path, 1)
    for name in ("summary", "results", "trials", "stability", "failures"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(Results([study]), name))


def test_a_folder_without_a_study_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no study"):
        load_results(tmp_path)


def test_the_table_is_aligned_text_and_names_the_methods_that_never_worked():
    study = record(dataset(sides="x"))
    add_method(study, "gcdl1", [0.2, 0.3, 0.4])
    add_method(study, "bad", ["no"] * 3)
    results = Results([study])
    assert str(results.table()).splitlines()[1:6] == [
        "        map",
        "method  image_to_text  n  failed",
        "------  -------------  -  ------",
        "gcdl1   0.300 ± 0.100  3  0",
        "bad     –              0  3",
    ]
    assert str(results.table()) in repr(results)
    add_cell(study, "waiting")
    assert Results([study]).failed_methods == [("wiki", "bad")]


def test_studies_of_the_same_name_stay_apart():
    results = Results([full(["a"]), full(["a"])])
    assert list(results.summary.study.unique()) == ["demo #1", "demo #2"]
    with pytest.raises(InputError, match="several studies"):
        results.optuna_study("wiki", "a")
    assert len(results.optuna_study("wiki", "a", study="demo #2").trials) == 12


def test_a_search_as_an_optuna_study(tmp_path, capfd):
    study = full(["a"], infos=[dataset(fixed=False)])
    trials = [trial for trial in study.trials if trial.split == "draw1"]
    trials[1].state, trials[2].state, trials[2].value = "pruned", "failed", None
    results, storage = Results([study]), f"sqlite:///{tmp_path}/searches.db"
    found = results.optuna_study("wiki", "a", "draw1", storage)
    assert [trial.value for trial in found.trials] == [trial.value for trial in trials]
    assert [trial.state.name for trial in found.trials[:3]] == ["COMPLETE", "PRUNED", "FAIL"]
    assert [trial.params for trial in found.trials[1:]] == [trial.params for trial in trials[1:]]
    assert found.trials[0].user_attrs["outside_space"] == {"n_atoms": None}
    assert found.best_value == max(trial.value for trial in trials if trial.state == "complete")
    assert optuna.get_all_study_names(storage) == ["demo/wiki/a/draw1"]
    assert capfd.readouterr().err == ""
    with pytest.raises(InputError, match="already holds"):
        results.optuna_study("wiki", "a", "draw1", storage)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("wki", "gcdl1"), "did you mean 'wiki'"), (("wiki", "gcdl"), "'gcdl1'"), (("wiki", "gcdl1", "x"), "split 'x'")],
)
def test_a_wrong_name_gets_the_right_ones(arguments, message):
    with pytest.raises(InputError, match=message):
        Results([full()]).optuna_study(*arguments)


@pytest.mark.parametrize(
    ("dimension", "inside", "outside"),
    [
        (Range(10, 50, step=10), 30, 35),
        (Range(1, 9, log=True), 3, 2.5),
        (Range(0.0, 1.0, step=0.1), 0.3, 0.35),
        (Range(1e-3, 1.0, log=True), 0.5, "auto"),
        (Choice(["rbf", None]), None, "chi2"),
    ],
)
def test_a_dimension_holds_what_optuna_accepts(dimension, inside, outside):
    assert holds(dimension, inside)
    assert not holds(dimension, outside)
    trial = optuna.trial.create_trial(value=0, params={"a.b": inside}, distributions={"a.b": distribution(dimension)})
    assert trial.params == {"a.b": inside}


def test_importance_finds_the_one_parameter_that_matters():
    trials = full(["a"], n_trials=80).trials
    assert importance(trials, SPACE)["gamma"] > 0.7
    assert importance(trials[:5], SPACE) == {}
    for trial in trials:
        if trial.value < 0.55:
            trial.state = "pruned"
    assert importance(trials, SPACE)["gamma"] > 0.7
