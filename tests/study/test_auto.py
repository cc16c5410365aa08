"""``auto``: the race, the fusion, and its saved model."""

from collections import Counter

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


def test_the_saved_mixture_averages_its_members_probabilities_by_the_recorded_shares(raced):
    study, results = raced
    data, model = np.load(study.parent / "d.npz"), xmsearch.load_model(model_folder(results.folder, "d", "auto"))
    [mixture] = [each for each in (model, *model.members) if isinstance(each, xmsearch.Mixture)]
    recorded = [member["shares"] for member in results.records[0].runs[0].members if "shares" in member]
    for view, shares in zip("ab", np.transpose(recorded), strict=True):
        probabilities = np.array([member.embed(data[f"{view}_test"], view) for member in mixture.members])
        assert probabilities.sum(axis=2) == pytest.approx(1)
        expected = np.average(probabilities, axis=0, weights=shares) * mixture.scales
        assert mixture.embed(data[f"{view}_test"], view) == pytest.approx(expected)


def test_a_correction_for_hubs_reaches_every_member(tmp_path):
    entry = {"trials": 4, "params": {"hubness": True}}
    results, _ = drive(write_study(tmp_path, repeats=1, methods={"auto": entry}))
    export_models(Ledger(results.folder), results.records[0])
    model = xmsearch.load_model(model_folder(results.folder, "d", "auto"))
    assert [part.hubness.weight for _, part in model.parts()] == [0.5] * len(model.members)


def test_several_labels_a_sample_are_mixed_too(tmp_path):
    rng = np.random.default_rng(0)
    labels = rng.random((150, 4)) < 0.4
    labels[:, 0] |= ~labels.any(axis=1)
    views = {name: labels @ rng.normal(size=(4, 6)) + rng.normal(size=(150, 6)) / 2 for name in "ab"}
    dataset = {"source": "files", "views": views, "labels": labels.astype(int)}
    results = xmsearch.run(
        {"repeats": 1, "datasets": {"d": dataset}, "methods": {"auto": {"trials": 4}}}, out=tmp_path, workers=0
    )
    values = {trial.params["use"]: trial.value for trial in results.records[0].trials}
    assert not len(results.failures) and values["mixture"] > values["ccca"]


def test_what_a_pair_shares_beyond_its_class_is_used_to_find_the_partner(tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(360) % 20
    # Twenty features say which row is the partner, and nothing about the class.
    shared, centres = rng.normal(size=(360, 20)), rng.normal(size=(20, 5))
    views = {name: np.hstack([centres[labels] + rng.normal(size=(360, 5)), shared]) for name in "ab"}
    views["b"] = np.hstack([views["b"], np.ones((360, 1))])[:, ::-1]  # so that `cosine` is no entrant
    dataset = {"source": "files", "views": views, "labels": labels}
    methods = {"auto": {"trials": 14}, "posterior": {"search": {}}}
    results = xmsearch.run({"repeats": 1, "datasets": {"d": dataset}, "methods": methods}, out=tmp_path, workers=0)
    scores = results.summary.query("direction == 'average'").set_index("method")["mean"]
    [run] = [run for run in results.records[0].runs if run.method == "auto"]
    assert "cca" in [member["use"] for member in run.members]
    assert scores["auto"] > scores["posterior"] + 0.05


def test_without_labels_it_races_the_methods_that_need_none(tmp_path):
    unlabelled = {"source": "files", "views": GIVEN["train"]["views"]}
    results, _ = drive(write_study(tmp_path, repeats=1, datasets={"d": unlabelled}, methods={"auto": {"trials": 4}}))
    raced = {trial.params["use"] for trial in results.records[0].trials}
    assert not len(results.failures) and raced == {"cca", "kcca", "procrustes", "gcdl1", "fusion"}


def test_the_mixtures_own_settings_are_recorded(raced):
    _, results = raced
    model = xmsearch.load_model(model_folder(results.folder, "d", "auto"))
    [mixture] = [each for each in (model, *model.members) if isinstance(each, xmsearch.Mixture)]
    recorded = next(member["mixture"] for member in results.records[0].runs[0].members if "shares" in member)
    assert recorded["measure"] == mixture.measure
    assert (recorded["balance"] == 0) == np.allclose(mixture.scales, 1)


def test_one_view_may_ask_the_training_rows(tmp_path):
    datasets = {"d": GIVEN | {"queries": "a", "gallery": "train"}}
    results, _ = drive(write_study(tmp_path, repeats=1, datasets=datasets, methods={"auto": {"trials": 4}}))
    assert not len(results.failures) and results.results["value"][0] > 0.5
    assert "above chance" in results.records[0].manifest.datasets["d"].notes[-1]


def test_a_stated_budget_reaches_the_classifiers(tmp_path):
    results, _ = drive(write_study(tmp_path, repeats=1, search={"folds": 1}, methods={"auto": {"trials": 60}}))
    uses = Counter(trial.params["use"] for trial in results.records[0].trials)
    assert min(uses["posterior"], uses["logistic"]) >= 60 // 2 // 3
