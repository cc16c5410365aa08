"""Methods that learn in steps."""

import subprocess
import sys

import pytest

from tests.toy import GIVEN, drive, write_data, write_study
from xmsearch import CCA, GCDL
from xmsearch.evaluation.names import Metric
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.stepping import is_scored, learns_in_steps
from xmsearch.study.attempt import Attempt
from xmsearch.study.ledger import Ledger
from xmsearch.study.models import export_models

STEPPER = "toy_method.py:Stepper"


def run_stepper(folder, entry, params=(), **changes):
    params = {"log": str(folder / "steps.log")} | dict(params)
    study = write_study(folder, repeats=1, methods={"m": {"use": STEPPER, "params": params} | entry}, **changes)
    results, _ = drive(study)
    return results, list(map(int, (folder / "steps.log").read_text().split()))


def test_a_method_that_peaks_at_its_fourth_step_is_stopped_refitted_and_reloaded(tmp_path):
    results, lengths = run_stepper(tmp_path, {"search": {}, "patience": 3})
    [run] = results.records[0].runs
    assert lengths == [7, 7, 7, 4]  # three folds, then the final fit
    assert (run.step, run.curve["steps"]) == (4, [1, 2, 3, 4, 5, 6, 7])
    assert results.trials["value"].item() == max(run.curve["values"])
    assert results.records[0].outcomes[run.fit].traces == {"loss": [1, 1 / 2, 1 / 3, 1 / 4]}

    export_models(Ledger(results.folder), results.records[0])
    code = (
        "import numpy as np, xmsearch, xmsearch.metrics as m\n"
        "model, d = xmsearch.load_model('out/toy/models/d/m', trust_code=True), np.load('d.npz')\n"
        "print(m.mean_average_precision(model.similarity(d['a_test'], d['b_test']), *[d['labels_test']] * 2))"
    )
    again = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    reported = results.results.query("direction == 'a_to_b' and metric == 'map'")["value"].item()
    assert float(again.stdout) == pytest.approx(reported, abs=1e-9)


def test_the_step_is_chosen_without_the_test_rows(tmp_path):
    before, _ = run_stepper(tmp_path, {"search": {}}, {"peak": 6})
    write_data(tmp_path, test_seed=5)
    after, lengths = run_stepper(tmp_path, {"search": {}}, {"peak": 6})
    assert before.records[0].runs[0].curve == after.records[0].runs[0].curve
    assert lengths == [16, 16, 16, 6, 6]


def test_the_step_is_the_lowest_where_lower_is_better(tmp_path):
    results, _ = run_stepper(tmp_path, {"search": {}, "patience": 2}, metrics=["foscttm"])
    assert results.records[0].runs[0].step == 4


def test_hopeless_trials_are_pruned_by_step(tmp_path):
    entry = {"search": {"peak": {"low": 4, "high": 300}}, "patience": 1000, "trials": 12}
    results, lengths = run_stepper(tmp_path, entry, search={"folds": 1, "window": 1})
    pruned = (results.trials["state"] == "pruned").to_numpy()
    assert pruned.any() and all((length < 40) == was for length, was in zip(lengths, pruned, strict=False))
    assert results.records[0].runs[0].step == 4


def test_scoring_grows_with_the_logarithm_of_the_steps():
    assert all(map(is_scored, range(1, 21)))
    assert [sum(map(is_scored, range(1, n + 1))) for n in (160, 1280, 10240)] == [50, 80, 110]


def test_gcdl_shows_its_validation_score_by_iteration_and_stops_only_when_asked(tmp_path):
    entry = {"use": "gcdl1", "search": {}, "params": {"n_atoms": 8, "max_iter": 6, "tol": 0.0}}
    results, _ = drive(write_study(tmp_path, repeats=1, methods={"free": entry, "patient": entry | {"patience": 1}}))
    free, patient = results.records[0].runs
    assert free.curve["steps"] == [1, 2, 3, 4, 5, 6] and free.step is None
    assert len(results.records[0].outcomes[patient.fit].traces["objective"]) == patient.step


def test_each_point_of_a_sweep_stops_at_its_own_best_step(tmp_path):
    results, _ = run_stepper(tmp_path, {"search": {}, "sweep": {"peak": [2, 7]}})
    assert [run.step for run in results.records[0].runs] == [4, 2, 7]


def test_a_fold_that_stops_early_does_not_cap_the_step():
    curves = [{"steps": [1, 2], "values": [0.5, 0.4]}, {"steps": [1, 2, 3, 4], "values": [0.1, 0.3, 0.9, 0.8]}]
    assert Attempt({}, [], [Outcome(curve=curve) for curve in curves], (Metric("map"),)).step == 3


def test_a_method_with_its_own_fit_may_have_a_member_named_steps():
    class Counted(CCA):
        steps = 200

        def fit(self, *data):
            return super().fit(*data)

    assert not learns_in_steps(Counted) and learns_in_steps(GCDL)


def test_no_trial_is_pruned_on_a_fold_that_is_too_small_to_tell(tmp_path):
    methods = {"m": {"use": "toy_method.py:Stepper", "search": {"peak": {"low": 4, "high": 300}}, "patience": 1000}}
    datasets = {"d": GIVEN | {"relevant": "item"}}
    results, _ = drive(
        write_study(tmp_path, repeats=1, datasets=datasets, methods=methods, search={"trials": 10, "window": 1})
    )
    assert set(results.trials["state"]) == {"complete"}
