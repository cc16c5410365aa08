"""The settings that a default search tries first."""

import json

import numpy as np
import pytest

from tests.toy import drive, write_study
from xmsearch import RLPLS
from xmsearch.study import portfolio
from xmsearch.study.file import read_study
from xmsearch.study.plan import make_plan


def test_the_methods_own_defaults_follow_its_portfolio(tmp_path):
    results, _ = drive(write_study(tmp_path, methods={"rlpls": {}}, search={}, repeats=1))
    trials = [json.loads(text) for text in results.trials["params"]]
    learned = json.loads(portfolio.FILE.read_text())["RLPLS"]["classes, dense"]
    widths = [0.1 * 30 ** setting["width"] for setting in learned]  # places in a logarithmic range, 0.1 to 3
    assert [trial["width_x"] for trial in trials] == pytest.approx([*widths, RLPLS().width], rel=0.01)
    assert not any(value for name, value in trials[-1].items() if name.startswith("preprocess."))


@pytest.mark.parametrize("method", ["gcdl1", "csc", "scdl", "cdl", "slim2"])
def test_on_unseen_classes_l2_is_searched_unless_the_method_is_to_be_as_published(tmp_path, method):
    methods = {"ours": {"use": method}, "paper": {"use": method, "published": True}}
    pairs = {"source": "files", "views": {"a": "d.npz:a_train", "b": "d.npz:b_train"}}
    ours, paper = make_plan(read_study(write_study(tmp_path, methods=methods, datasets={"d": pairs}))).manifest.cells
    assert all("l2" in space for space in ours.spaces.values()) and ours.spaces
    assert not any("l2" in space for space in paper.spaces.values()) and paper.as_published


@pytest.mark.parametrize("changes", [{"metrics": ["svm_accuracy"]}, {"search": {"sampler": "random"}}])
def test_a_search_keeps_50_trials_where_each_tries_one_setting(tmp_path, changes):
    study = write_study(tmp_path, **({"methods": {"cca": {}}, "search": {}} | changes))
    assert [cell.n_trials for cell in make_plan(read_study(study)).manifest.cells] == [50]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"use": "cca"}, 6),
        ({"use": "procrustes"}, 16),
        ({"use": "PLS"}, 16),
        ({"use": "cdl"}, 50),
        ({"use": "pls", "published": True}, 50),
        ({"use": "pls", "also_search": {"n_components": [2, 3]}}, 50),
    ],
)
def test_the_default_budget_for_finding_classes(tmp_path, entry, expected):
    study = write_study(tmp_path, methods={"m": entry}, search={})
    assert [cell.n_trials for cell in make_plan(read_study(study)).manifest.cells] == [expected]


def test_with_few_items_a_method_without_a_portfolio_keeps_50_trials(tmp_path):
    pairs = {"source": "files", "views": {"a": "d.npz:a_train", "b": "d.npz:b_train"}}
    study = write_study(tmp_path, methods={"pls": {}, "cca": {}}, datasets={"d": pairs}, search={})
    assert [cell.n_trials for cell in make_plan(read_study(study)).manifest.cells] == [50, 16]


@pytest.mark.deep
def test_a_network_starts_from_its_portfolio_and_keeps_50_trials(tmp_path):
    pytest.importorskip("torch")
    (cell,) = make_plan(read_study(write_study(tmp_path, methods={"dscmr": {}}, search={}))).cells
    place = json.loads(portfolio.FILE.read_text())["DSCMR"]["classes, dense"][0]["learning_rate"]
    assert cell.spaces[cell.first_split].first_trial()["learning_rate"] == pytest.approx(1e-4 * 100**place, rel=0.01)
    assert cell.n_trials[cell.first_split] == 50


def test_a_view_of_mixed_units_gets_one_more_trial_which_standardises_it(tmp_path):
    study = write_study(tmp_path, methods={"rlpls": {}}, search={}, repeats=1)
    even, _ = drive(study, "even")
    data, rng = dict(np.load(tmp_path / "d.npz")), np.random.default_rng(0)
    for name in ("a_train", "a_test"):
        data[name] = np.column_stack([data[name], rng.normal(50_000, 15_000, len(data[name]))])
    np.savez(tmp_path / "d.npz", **data)
    mixed, _ = drive(study, "mixed")
    assert len(mixed.trials) == len(even.trials) + 1
    second = mixed.records[0].trials[1].params
    assert second["preprocess.x.standardize"] and not second["preprocess.y.standardize"]
    assert mixed.results["value"][0] > even.results["value"][0] - 0.05
