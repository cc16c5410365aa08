"""``auto``: the race, the fusion, and its saved model."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import xmsearch
from tests.toy import GIVEN, drive, write_data, write_study
from xmsearch.metrics import mean_average_precision
from xmsearch.study.ledger import Ledger
from xmsearch.study.models import export_models, model_folder

STUDY = {"repeats": 2, "search": {}, "metrics": ["map", "svm_accuracy"], "methods": {"auto": {"trials": 12}}}


@pytest.fixture(scope="module")
def raced(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("auto"), **STUDY)
    results, _ = drive(study, on_every_row=True)
    export_models(Ledger(results.folder), results.records[0])
    return study, results


def test_the_fusion_is_at_least_its_best_member_on_validation(raced):
    _, results = raced
    run = results.records[0].runs[0]
    assert not len(results.failures) and len(run.members) > 1
    assert sum(member["weight"] for member in run.members) == pytest.approx(1)
    assert results.trials.query("winner")["value"].item() > max(member["value"] for member in run.members)
    assert results.trials["trial"].tolist() == list(range(len(results.trials)))


def test_the_saved_fusion_gives_the_reported_score_and_can_be_indexed(raced):
    study, results = raced
    data, folder = np.load(study.parent / "d.npz"), model_folder(results.folder, "d", "auto")
    model = xmsearch.load_model(folder)
    scores = model.similarity(data["a_test"], data["b_test"])
    assert mean_average_precision(scores, *[data["labels_test"]] * 2) == pytest.approx(results.results["value"][0])
    rows = model.index(data["b_test"], "b").match(data["a_test"], top=1)[0]
    assert np.ravel(rows).tolist() == scores.argmax(axis=1).tolist()
    assert len(xmsearch.load_model(folder / "all").members) == len(model.members)


def test_the_race_resumes_and_never_sees_the_test_rows(raced, tmp_path):
    study, results = raced
    assert drive(study)[1] == 0
    other = write_study(tmp_path, **STUDY)
    write_data(tmp_path, test_seed=7)
    assert_frame_equal(drive(other)[0].trials, results.trials, check_exact=True)


def test_without_labels_it_races_the_methods_that_need_none(tmp_path):
    unlabelled = {"source": "files", "views": GIVEN["train"]["views"]}
    results, _ = drive(write_study(tmp_path, repeats=1, datasets={"d": unlabelled}, methods={"auto": {"trials": 4}}))
    raced = {trial.params["use"] for trial in results.records[0].trials}
    assert not len(results.failures) and raced == {"cca", "kcca", "procrustes", "gcdl1", "fusion"}
