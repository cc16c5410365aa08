import json
import statistics

import numpy as np
import pytest

from tests.reports.records import add_cell, add_method, add_run, add_sweep, dataset, family, full, record
from xmsearch.reports import aggregate
from xmsearch.reports.repeats import all_series
from xmsearch.study.record import Trial

COLUMNS = {
    "results": "dataset method split repeat direction metric value",
    "summary": "dataset method direction metric mean std n failed",
    "trials": "dataset method split trial state value params",
    "stability": "dataset method parameter setting direction metric mean std n",
    "failures": "dataset method stage count cause",
}


def row(study, method="a", direction="average", name="wiki"):
    return aggregate.summary(study).set_index(["dataset", "method", "direction"]).loc[name, method, direction]


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("study", [record(dataset()), full()], ids=["empty", "full"])
def test_the_documented_columns_come_first(name, study):
    assert " ".join(getattr(aggregate, name)(study).columns).startswith(COLUMNS[name])


def test_mean_and_sample_std_of_each_direction():
    study, values = record(dataset()), [(0.1, 0.5), (0.2, 0.7), (0.6, 0.6)]
    add_method(study, "a", values)
    expected = {"image_to_text": [0.1, 0.2, 0.6], "text_to_image": [0.5, 0.7, 0.6], "average": [0.3, 0.45, 0.6]}
    for direction, scores in expected.items():
        found = row(study, direction=direction)
        assert found[["mean", "std"]].tolist() == pytest.approx([statistics.mean(scores), statistics.stdev(scores)])
        assert (found.n, found.failed, found.deterministic) == (3, 0, False)
        assert aggregate.results(study).query("direction == @direction").value.tolist() == pytest.approx(scores)


def test_failed_repeats_are_counted_and_a_cell_without_success_keeps_its_rows():
    study = record(dataset())
    add_method(study, "a", [0.2, "singular", 0.4])
    add_method(study, "b", ["out of memory"] * 3)
    add_cell(study, "c")
    assert row(study)[["mean", "n", "failed"]].tolist() == pytest.approx([0.3, 2, 1])
    assert row(study, "b")[["mean", "n", "failed"]].tolist() == pytest.approx([np.nan, 0, 3], nan_ok=True)
    assert row(study, "c")[["mean", "n", "failed"]].tolist() == pytest.approx([np.nan, 0, 0], nan_ok=True)
    study.trials.append(Trial("wiki", "b", "fixed", 0, "failed", None, {}, [study.runs[0].fit, study.runs[1].fit]))
    assert aggregate.failures(study).to_numpy().tolist() == [
        ["wiki", "b", "search", 1, "singular"],
        ["wiki", "a", "final", 1, "singular"],
        ["wiki", "b", "final", 3, "out of memory"],
    ]


def test_a_repeat_is_the_mean_of_its_splits_and_needs_them_all():
    study = record(dataset(splits=[["walk", "sit"]] * 4))
    add_cell(study, "a")
    for repeat, values in enumerate([(0.2, 0.4), (0.5, 0.7), (0.9, "crashed"), (0.9,)]):
        for split, value in zip(["walk", "sit"], values, strict=False):
            add_run(study, "a", repeat, value, split=split)
    assert row(study)[["mean", "std", "n", "failed"]].tolist() == pytest.approx([0.45, 0.3 / 2**0.5, 2, 1])


def test_a_deterministic_method_on_a_fixed_split_has_one_run():
    study = record(dataset())
    add_method(study, "a", [0.25], deterministic=True)
    found = row(study)
    assert (found["mean"], found.n, found.deterministic) == (0.25, 1, True)
    assert np.isnan(found["std"])


def test_a_deterministic_split_counts_in_every_repeat_in_which_another_is_fitted():
    study = record(dataset(splits=[["walk", "sit"]] * 3))
    add_cell(study, "a")
    add_run(study, "a", 0, 0.1, split="walk", deterministic=True)
    for repeat, value in enumerate([0.5, 0.7, 0.9]):
        add_run(study, "a", repeat, value, split="sit")
    by_repeat = aggregate.results(study).query("direction == 'average'").groupby("repeat").value.mean()
    assert by_repeat.tolist() == pytest.approx([0.3, 0.4, 0.5])
    (series,) = all_series(study)
    assert np.mean(series.details("average", "per_query", "map")) == pytest.approx(0.4)


def test_a_deterministic_pair_of_views_counts_in_every_repeat_of_its_family():
    study = record(*family())
    first, *others = study.manifest.datasets
    add_method(study, "a", [0.3, 0.6, 0.9], dataset=first)
    for name in others:
        add_method(study, "a", [0.15], dataset=name, deterministic=True)
    assert np.mean(all_series(study)[-1].details("average", "per_query", "map")) == pytest.approx(0.3)


def test_a_family_averages_within_each_repeat_that_all_pairs_have():
    study, rng = record(*family(repeats=4, fixed=False)), np.random.default_rng(0)
    scores = {pair: rng.random((4, 2)) for pair in ("a-b", "a-c", "b-c")}
    add_method(study, "m", scores["a-b"], dataset="digits-a-b")
    add_method(study, "m", scores["a-c"][:3], dataset="digits-a-c")
    add_method(study, "m", ["failed", *scores["b-c"][1:]], dataset="digits-b-c")
    expected = {
        "average": np.hstack(list(scores.values())).mean(axis=1),
        "b_to_any": (scores["a-b"][:, 1] + scores["b-c"][:, 0]) / 2,
        "any_to_b": (scores["a-b"][:, 0] + scores["b-c"][:, 1]) / 2,
    }
    for direction, values in expected.items():
        found = row(study, "m", direction, "digits")[["mean", "std", "n", "failed"]]
        assert found.tolist() == pytest.approx([values[1:3].mean(), values[1:3].std(ddof=1), 2, 1])
    assert len(aggregate.summary(study).query("dataset == 'digits'")) == 7


def test_a_deterministic_pair_stands_for_every_repeat_of_its_family():
    study = record(*family()[:2])
    add_method(study, "m", [0.2], dataset="digits-a-b", deterministic=True)
    add_method(study, "m", [0.4, 0.6, 0.8], dataset="digits-a-c")
    assert row(study, "m", name="digits")[["mean", "std", "n"]].tolist() == pytest.approx([0.4, 0.1, 3])


def test_a_method_that_lacks_a_pair_has_no_family_mean():
    study = record(*family())
    add_method(study, "m", [0.2] * 3, dataset="digits-a-b")
    assert set(aggregate.summary(study).dataset) == {"digits-a-b"}


def test_sweeps_stay_out_of_the_results():
    study = record(dataset())
    add_method(study, "a", [0.3] * 3)
    add_sweep(study, "a", "gamma", [0.1, None], [0.9, "diverged"])
    add_sweep(study, "a", "gamma,eta", [[0.1, 2]], [0.8])
    assert row(study)[["mean", "n", "failed"]].tolist() == pytest.approx([0.3, 3, 0])
    assert len(aggregate.results(study)) == 9
    frame = aggregate.stability(study).query("direction == 'average'")
    assert frame.setting.tolist() == [0.1, "null", "[0.1, 2]"]
    assert frame["mean"].tolist() == pytest.approx([0.9, np.nan, 0.8], nan_ok=True)
    assert frame.failed.tolist() == [0, 3, 0]


def test_trials_say_that_they_are_validation_scores_and_which_won():
    study = full(["a"])
    frame = aggregate.trials(study)
    assert set(frame.scored_on) == {"validation"}
    assert frame.query("winner").trial.tolist() == [0]
    assert [json.loads(params) for params in frame.params] == [trial.params for trial in study.trials]
