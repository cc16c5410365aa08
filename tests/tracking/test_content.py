"""What each kind of run holds."""

import json
import os
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import xmsearch
from tests.reports.records import add_cell, dataset, record
from tests.toy import GIVEN, REDRAWN, TOY, of_kind, wait_for, write_study
from tests.tracking.studies import COUNTS, current, kinds, read, run
from xmsearch.fitting.outcome import Outcome
from xmsearch.study.ledger import Ledger
from xmsearch.study.models import export_models
from xmsearch.study.record import Trial
from xmsearch.tracking import process
from xmsearch.tracking.describe import Describer
from xmsearch.tracking.location import QUIET
from xmsearch.tracking.names import as_metric, as_text, safe
from xmsearch.tracking.views import experiment_tags

STEPPED = """
from toy_method import Toy

class Stepped(Toy):
    def steps(self, X, Y, labels=None):
        for noise in (3.0, 0.0, 2.0, 4.0):
            self.weights_ = Toy(self.ridge, noise, random_state=self.random_state).fit(X, Y, labels).weights_
            yield {"loss": noise}

    fit = Toy.__mro__[1].fit
"""


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    """A study that was run with another seed, then grown from 5 trials to 12."""
    place = tmp_path_factory.mktemp("content")
    methods = {"toy": {"use": TOY, "sweep": {"noise": [0.0, 0.2]}}, "cca": {"trials": 2}}
    for seed, trials in ((1, 2), (0, 5), (0, 12)):
        results = run(place, seed=seed, search={"trials": trials, "folds": 3}, methods=methods)
    client, runs = read(results.folder)
    return results, client, current(runs), runs


def history(client, logged, name):
    return [(point.step, point.value) for point in client.get_metric_history(logged.info.run_id, name)]


def view(client, logged, name):
    views = [
        json.loads(tag) for key, tag in client.get_experiment(logged.info.experiment_id).tags.items() if "View" in key
    ]
    return next(json.loads(each["state"]) for each in views if each["name"] == name)


def load_pyfunc(client, logged):
    import mlflow

    return mlflow.pyfunc.load_model(client.download_artifacts(logged.info.run_id, "model"))


def test_each_trial_is_one_run_under_its_parent(studied):
    results, client, runs, every = studied
    parents = {each.info.run_id: each.data.params["method"] for each in of_kind(runs, "summary")}
    trials = {
        (parents[each.data.tags["mlflow.parentRunId"]], int(each.data.tags["xmsearch.trial"])): each
        for each in of_kind(runs, "trial")
    }
    assert len(trials) == len(of_kind(runs, "trial")) == len(results.trials) == 14
    assert len(of_kind(every, "trial")) == 14 + 4
    assert {each.info.status for each in every} == {"FINISHED"}
    for row in results.trials.itertuples():
        data = trials[row.method, row.trial].data
        assert data.metrics["validation/map" if row.state == "complete" else "validation_pruned/map"] == row.value
        assert sum(name.startswith("validation_folds/map/") for name in data.metrics) == row.folds
        assert not any(name.startswith("test") for name in data.metrics)
        if "ridge" in (params := json.loads(row.params)):
            assert float(data.params["ridge"]) == params["ridge"]
    first = trials["toy", 0]
    assert history(client, first, "trace/objective") == [(1, 3), (2, 2), (3, 1.1)]
    assert len(json.loads(Path(client.download_artifacts(first.info.run_id, "trial.json")).read_text())["folds"]) == 3
    assert "params.`dataset`" in view(client, first, "Trials of toy")["selectedColumns"]


def test_parents_repeats_and_sweeps(studied):
    results, _, runs, _ = studied
    parent = next(each for each in of_kind(runs, "summary") if each.data.params["method"] == "toy")
    repeats = [each.data.metrics for each in of_kind(runs, "repeat") if each.data.params["method"] == "toy"]
    scores = [metrics["test/precision_at_10/a_to_b"] for metrics in repeats]
    assert len(scores) == parent.data.metrics["runs/n"] == 3
    assert parent.data.metrics["test_mean/precision_at_10/a_to_b"] == pytest.approx(np.mean(scores))
    assert parent.data.metrics["test_std/precision_at_10/a_to_b"] == pytest.approx(np.std(scores, ddof=1))
    swept = results.stability.query("direction == 'average' and metric == 'map'")
    logged = {float(each.data.params["noise"]): each.data.metrics["sweep_mean/map"] for each in of_kind(runs, "sweep")}
    assert logged == dict(zip(swept["setting"], swept["mean"], strict=True))


@pytest.mark.slow
def test_auto_names_its_members_and_is_an_mlflow_model(place):
    results = run(place, repeats=1, search={"folds": 2}, methods={"auto": {"trials": 1}})
    client, runs = read(results.folder)
    assert kinds(runs)["trial"] == len(results.trials)
    weights = {f"weight/{member['use']}": member["weight"] for member in results.records[0].runs[0].members}
    [summary], [repeat] = of_kind(runs, "summary"), of_kind(runs, "repeat")
    assert weights and weights.items() <= summary.data.metrics.items() & repeat.data.metrics.items()
    data = np.load(place / "d.npz")
    with closing(Ledger(results.folder)) as ledger:
        export_models(ledger, results.records[0])
    expected = xmsearch.load_model(results.folder / "models" / "d" / "auto").similarity(data["a_test"], data["b_test"])
    assert np.array_equal(load_pyfunc(client, summary).predict({"a": data["a_test"], "b": data["b_test"]}), expected)


def test_a_model_takes_texts_through_mlflow(place):
    words = ["red apple fruit", "blue whale sea", "green oak tree", "grey wolf pack"]
    write_study(place)
    data = np.load(place / "d.npz")
    (place / "texts.txt").write_text(
        "".join(f"{words[label]} w{row}\n" for row, label in enumerate(data["labels_train"]))
    )
    dataset = REDRAWN | {"views": {"a": "d.npz:a_train", "text": {"file": "texts.txt", "encoder": "tfidf"}}}
    results = run(place, repeats=1, datasets={"d": dataset}, methods={"ccca": {"trials": 1}})
    client, runs = read(results.folder)
    model = load_pyfunc(client, of_kind(runs, "summary")[0])
    scores = model.predict({"a": data["a_test"], "text": words})
    assert np.mean(scores.argmax(axis=1) == data["labels_test"]) > 0.6
    with pytest.raises(ValueError, match="both views"):
        model.predict(words)


def test_the_validation_curve_stands_beside_the_losses(place):
    place.joinpath("stepped.py").write_text(STEPPED)
    results = run(place, repeats=1, search={"trials": 1, "folds": 2}, methods={"s": {"use": "stepped.py:Stepped"}})
    record = results.records[0]
    client, runs = read(results.folder)
    [trial], [repeat] = of_kind(runs, "trial"), of_kind(runs, "repeat")
    first_fold = record.outcomes[record.trials[0].fits[0]].curve
    assert history(client, trial, "trace/loss") == [(1, 3), (2, 0), (3, 2), (4, 4)]
    assert history(client, trial, "trace/validation.map") == list(zip(*first_fold.values(), strict=True))
    assert trial.data.metrics["best_step"] == repeat.data.metrics["best_step"] == 2
    at_best = dict(history(client, repeat, "trace/validation.map"))[2]
    folds = [trial.data.metrics[f"validation_folds/map/fold{fold}"] for fold in (1, 2)]
    assert trial.data.metrics["validation/map"] == at_best == pytest.approx(np.mean(folds))


def described(trial, outcomes):
    study = record(dataset())
    add_cell(study, "a")
    return Describer(study.manifest, study.manifest.cells[0]).trial(trial, outcomes)


def test_a_fold_that_stopped_early_shows_the_score_that_the_trial_counted():
    trial = Trial("wiki", "a", "fixed", 0, "complete", 0.4, {}, ["fit"], 5)
    stopped = Outcome(scores={"average": {"map": 0.6}}, curve={"steps": [1, 2, 3], "values": [0.6, 0.5, 0.4]})
    assert described(trial, [stopped]).metrics["validation_folds/map/fold1"] == 0.4


def test_a_methods_own_parameter_named_method_is_kept():
    trial = Trial("wiki", "a", "fixed", 0, "complete", 0.4, {"method": "svd"}, ["fit"])
    params = described(trial, [Outcome(scores={"average": {"map": 0.4}})]).params
    assert (params["method"], params["param.method"]) == ("a", "svd")


def test_what_a_method_printed_is_an_artifact(studied):
    record = studied[0].records[0]
    outcome = replace(record.outcomes[record.runs[0].fit], output="epoch 1 é")
    logged = Describer(record.manifest, record.manifest.cells[0]).repeat(record.runs[0], outcome)
    assert logged.files["output.txt"].decode() == "epoch 1 é"


def test_a_family_has_its_overall_mean_and_its_learning_curve(place):
    views = REDRAWN["views"] | {"c": "c.npy"}
    np.save(place / "c.npy", np.random.default_rng(0).normal(size=(96, 4)))
    dataset = REDRAWN | {"views": views, "train_sizes": [20, 60]}
    results = run(place, datasets={"d": dataset}, methods={"cca": {"trials": 1}})
    client, runs = read(results.folder)
    table = results.summary.query("direction == 'average' and metric == 'map'").set_index("dataset")
    families = {each.data.params["dataset"]: each for each in of_kind(runs, "family")}
    assert families.keys() == {"d/20", "d/60"}
    for name, logged in families.items():
        assert logged.data.metrics["test_mean/map"] == table.at[name, "mean"]
        assert logged.data.metrics["test_std/map"] == table.at[name, "std"]
    headlines = client.search_runs([runs[0].info.experiment_id], view(client, runs[0], "Overall means")["searchFilter"])
    assert kinds(headlines) == {"family": 2}
    curves = {each.data.params["dataset"]: each for each in of_kind(runs, "learning_curve")}
    assert len(curves) == 4
    expected = [(size, table.at[f"d/{size}", "mean"]) for size in (20, 60)]
    assert history(client, curves["d"], "learning_curve_mean/map") == expected


def test_low_scores_sort_first_where_they_are_better(place):
    place.joinpath("mine.py").write_text("def höhe(scores, relevant):\n    return scores.max(axis=1)\n")
    results = run(place, datasets={"d": GIVEN}, metrics=["median_rank", "recall@5", "mine.py:höhe"])
    client, runs = read(results.folder)
    [summary] = of_kind(runs, "summary")
    assert len({name.split("/")[1] for name in summary.data.metrics if name.startswith("test_mean")}) == 3
    assert "test_mean/recall_at_5" in summary.data.metrics
    for name in ("Test results first", "Trials of toy"):
        state = view(client, summary, name)
        assert state["orderByAsc"] and "median_rank" in state["orderByKey"]


def test_the_chart_has_only_axes_that_every_trial_has_and_fits_in_a_tag(studied):
    manifest = studied[0].records[0].manifest
    many = dict.fromkeys(f"parameter_number_{number:02}" for number in range(40))
    cell = replace(manifest.cells[0], spaces={"0": {"a": None, "b": None} | many, "1": {"a": None} | many})
    tags = experiment_tags(replace(manifest, cells=[cell]))
    assert max(map(len, tags.values())) <= 5000
    state = json.loads(json.loads(next(tag for tag in tags.values() if "Trials of" in tag))["state"])
    assert "params.`b`" in state["selectedColumns"]
    assert state["compareRunCharts"][0]["selectedParams"][:2] == ["a", "parameter_number_00"]


def test_a_failed_fit_is_a_failed_run(place):
    results = run(place, methods={"toy": {"use": TOY, "search": {}, "params": {"fault": "raise"}}})
    client, runs = read(results.folder)
    repeat = of_kind(runs, "repeat")[0]
    assert repeat.info.status == of_kind(runs, "summary")[0].info.status == "FAILED"
    assert "a planted fault" in Path(client.download_artifacts(repeat.info.run_id, "error.txt")).read_text()


def test_the_logging_process_follows_a_running_study(place, monkeypatch):
    folder = run(place).folder
    (place / "out" / "mlflow.db").unlink()
    monkeypatch.setattr(process, "_SHORT_STUDY_SECONDS", 0)
    written = set((place / "out" / "mlartifacts").rglob("trial.json"))
    with process.Tracker(folder) as tracker:
        wait_for(lambda: len(set((place / "out" / "mlartifacts").rglob("trial.json")) - written) == 3)
        assert tracker.finish() == ""
    assert kinds(read(folder)[1]) == COUNTS


def test_the_local_store_is_written_without_loading_mlflow(place):
    folder = run(place).folder
    (place / "out" / "mlflow.db").unlink()
    code = (
        "import sys, pathlib; from xmsearch.tracking.process import Tracker\n"
        "with Tracker(pathlib.Path(sys.argv[1])) as tracker: assert tracker.finish() == ''\n"
        "assert not {'mlflow', 'sqlalchemy', 'matplotlib', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, folder], check=True, env=os.environ | QUIET)
    assert kinds(read(folder)[1]) == COUNTS


def test_names_are_made_safe_without_collisions():
    from mlflow.utils.validation import _validate_metric_name

    names = ["mAP@10", "mAP#10", "mAP_10", "img->txt", "img<-txt", "a//b", "..", "", "é" * 300, "map@10", "m.py:f"]
    for name in names:
        _validate_metric_name(f"trace/{safe(name)}")
    assert len(set(map(safe, names))) == len(names)


@pytest.mark.parametrize("value", [5.04234282e-05, -5.04234282e-05, 0.1 + 0.2, 1.23456789e-12, 1.23456789e20, 0.0])
def test_a_value_that_a_column_cuts_short_is_still_true(value):
    assert float(as_text(value)[:10]) == pytest.approx(value, rel=0.01, abs=0)


def test_only_tiny_metrics_are_rounded():
    assert (as_metric(1.1102230246251565e-16), as_metric(1 / 3)) == (1.11e-16, 1 / 3)
