"""Training apart from evaluation: what makes a study train again, and what does not."""

import shutil

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from tests.toy import GIVEN, METHOD, drive, write_study
from xmsearch import InputError
from xmsearch.models.model import Model
from xmsearch.study import store
from xmsearch.study.ledger import Ledger
from xmsearch.study.models import model_fits

MEASURED = """
class Measured(Toy):
    def __init__(self, ridge=1.0, measure="cosine", random_state=None):
        super().__init__(ridge, random_state=random_state)
        self.measure = measure

    @classmethod
    def search_space(cls, data):
        return {}
"""
READS_MEASURE = """
    def fit(self, X, Y, labels):
        self.ridge = 500.0 if self.measure == "dot" else 1.0
        return super().fit(X, Y, labels)
"""


def study_of(folder, params, metrics=("map",), source=MEASURED):
    entry = {"use": "toy_method.py:Measured", "params": params, "search": {"ridge": [1.0, 30.0, 900.0]}}
    study = write_study(folder, methods={"m": entry}, metrics=list(metrics), search={"sampler": "grid", "prune": False})
    (folder / "toy_method.py").write_text(METHOD + source)
    return study


@pytest.mark.parametrize(
    ("params", "metrics"),
    [
        ({"measure": "cosine"}, ["map", "ndcg@5", "median_rank", "svm_accuracy"]),
        ({"measure": "correlation"}, ["map"]),
    ],
)
def test_another_metric_or_measure_trains_nothing_and_gives_the_same_numbers(tmp_path, params, metrics):
    first, n_first = drive(study_of(tmp_path, {"measure": "cosine"}))
    study = study_of(tmp_path, params, metrics)
    (again, n_again), (fresh, _) = drive(study), drive(study, "fresh")
    same_winner = first.records[0].runs[0].trial == again.records[0].runs[0].trial
    assert n_first == 9 + 3 and n_again == (0 if same_winner else 3)
    assert_frame_equal(again.results, fresh.results, check_exact=True)
    assert_frame_equal(again.trials, fresh.trials, check_exact=True)
    [fit] = model_fits(again.records[0]).values()
    assert again.records[0].outcomes[fit].traces
    assert Model.from_files(Ledger(again.folder).model(fit), trust_code=True).matcher.measure == params["measure"]


def test_a_method_whose_training_reads_the_measure_is_trained_again(tmp_path):
    drive(study_of(tmp_path, {"measure": "cosine"}, source=MEASURED + READS_MEASURE))
    assert drive(study_of(tmp_path, {"measure": "dot"}, source=MEASURED + READS_MEASURE))[1] == 12


def test_hubness_added_later_is_in_the_scores_and_in_the_saved_model(tmp_path):
    from xmsearch.metrics import mean_average_precision

    plain, _ = drive(write_study(tmp_path, methods={"cca": {"search": {}}}))
    results, n_fits = drive(write_study(tmp_path, methods={"cca": {"search": {}, "hubness": 1}}))
    assert n_fits == 0 and results.results["value"][0] != plain.results["value"][0]
    [fit], data = model_fits(results.records[0]).values(), np.load(tmp_path / "d.npz")
    scores = Model.from_files(Ledger(results.folder).model(fit)).similarity(data["a_test"], data["b_test"])
    assert mean_average_precision(scores, *[data["labels_test"]] * 2) == pytest.approx(results.results["value"][0])


def test_refit_trains_the_named_method_alone_and_only_once(tmp_path):
    study = write_study(tmp_path, methods={name: {"use": name, "search": {}} for name in ("cca", "pls")})
    before, _ = drive(study)
    after, n_fits = drive(study, fit_again=["pls"])
    assert n_fits == 1 and drive(study)[1] == 0
    assert_frame_equal(before.results, after.results)
    with pytest.raises(InputError, match="did you mean 'pls'"):
        drive(study, fit_again=["plss"])


def test_a_large_model_lies_beside_the_database_and_is_made_again_if_lost(tmp_path, monkeypatch):
    monkeypatch.setattr("xmsearch.study.ledger.LARGE", 1000)
    study = write_study(tmp_path, methods={"kcca": {"search": {}}})
    results, _ = drive(study)
    [fit], ledger = model_fits(results.records[0]).values(), Ledger(results.folder)
    assert ledger.execute("SELECT max(length(content)) FROM files")[0][0] < 1000
    files = ledger.model(fit)
    shutil.rmtree(results.folder / store.FOLDER)
    assert drive(study)[1] == 1
    assert ledger.model(fit).keys() == files.keys() >= {"model.json"}


BOTH = """
class Both(Toy):
    def similarity(self, X, Y, query="x"):
        return -super().similarity(X, Y, query)
"""


@pytest.mark.parametrize(("use", "protocol"), [("Toy", {"gallery": "train"}), ("Both", {})])
def test_outputs_kept_for_an_svm_are_not_mistaken_for_a_ranking(tmp_path, use, protocol):
    def run(metric, out):
        methods = {"m": {"use": f"toy_method.py:{use}", "search": {"ridge": [1.0, 9.0]}, "trials": 2}}
        study = write_study(tmp_path, datasets={"d": GIVEN | protocol}, methods=methods, metrics=[metric])
        (tmp_path / "toy_method.py").write_text(METHOD + BOTH)
        return drive(study, out)[0]

    run("svm_accuracy", "out")
    assert_frame_equal(run("map", "out").trials, run("map", "fresh").trials, check_exact=True)


def test_a_metric_that_is_added_later_follows_the_file_that_it_reads(tmp_path):
    (tmp_path / "mine.py").write_text(
        "from pathlib import Path\ndef score(scores, relevant): return float(Path(__file__).with_name('k').read_text())"
    )
    drive(study_of(tmp_path, {}))
    for value in (1, 2):
        (tmp_path / "k").write_text(str(value))
        results, _ = drive(study_of(tmp_path, {}, ["map", "mine.py:score"]))
        assert set(results.results.query("metric != 'map'").value) == {value}
