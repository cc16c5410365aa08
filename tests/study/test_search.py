"""The search and the protocol around it, on real Optuna, in this process."""

import json

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from tests.reports.reading import sections
from tests.toy import GIVEN, METHOD, REDRAWN, TOY, drive, write_data, write_study
from xmsearch.reports.formats.markdown import render
from xmsearch.study.file import read_study
from xmsearch.study.plan import make_plan


def assert_same(first, second):
    assert_frame_equal(first.trials, second.trials, check_exact=True)
    assert_frame_equal(first.results, second.results, check_exact=True)


def scores_page(results):
    return render(sections(results)["Test scores"])


def params(results):
    return [json.loads(text) for text in results.trials["params"]]


def test_changing_the_test_rows_changes_no_trial(tmp_path):
    methods = {
        "toy": {"use": TOY, "also_search": {"preprocess.standardize": [False, True], "preprocess.x.pca": [None, 3]}}
    }
    study = write_study(tmp_path, methods=methods)
    before, _ = drive(study)
    write_data(tmp_path, test_seed=2, n_test=52)
    after, _ = drive(study, out="fresh")
    assert_frame_equal(before.trials, after.trials, check_exact=True)
    assert not np.allclose(before.results["value"], after.results["value"])
    assert drive(study)[1] == 3  # in the old ledger, only the final runs are fitted again


@pytest.mark.parametrize("sampler", ["tpe", "random", "qmc", "grid"])
def test_5_and_15_trials_equal_20_and_a_second_run_refits_nothing(tmp_path, sampler):
    def study(trials):
        return write_study(tmp_path, search={"trials": trials, "sampler": sampler})

    whole, n_fits = drive(study(20), "whole")
    drive(study(5))
    drive(study(13))
    assert_same(drive(study(20))[0], whole)
    again, refitted = drive(study(20))
    assert_same(again, whole)
    assert n_fits > 20 and refitted == 0
    assert len(whole.trials) == 20
    assert {name: value for name, value in params(whole)[0].items() if value} == {"ridge": 1.0, "noise": 0.1}


def test_the_winner_is_the_best_complete_trial_and_its_score_is_a_plain_refit(tmp_path):
    from sklearn.metrics import label_ranking_average_precision_score

    from xmsearch.core.measures import compare
    from xmsearch.usercode.code import find

    still = {"use": "toy_method.py:Still", "search": {"ridge": {"low": 0.01, "high": 1e4, "log": True}}}
    results, _ = drive(write_study(tmp_path, methods={"still": still}, search={"trials": 20, "evidence": 0.5}))
    complete = results.trials.query("state == 'complete'")
    best = json.loads(complete.loc[complete["value"].idxmax(), "params"])
    assert [run.params for run in results.records[0].runs] == [best]
    data = np.load(tmp_path / "d.npz")
    model = find(still["use"], tmp_path).load()(**best).fit(data["a_train"], data["b_train"], data["labels_train"])
    scores = compare(model.embed(data["a_test"], "x"), model.embed(data["b_test"], "y"), "cosine")
    expected = label_ranking_average_precision_score(data["labels_test"][:, None] == data["labels_test"], scores)
    assert results.results.query("direction == 'a_to_b' and metric == 'map'")["value"].item() == pytest.approx(expected)


def test_another_method_or_order_changes_no_number(tmp_path):
    alone, _ = drive(write_study(tmp_path))
    study = write_study(
        tmp_path, datasets={"e": REDRAWN, "d": GIVEN}, methods={"cca": {"trials": 2}, "toy": {"use": TOY}}
    )
    among = drive(study, "among")[0].results.query("dataset == 'd' and method == 'toy'")
    assert_frame_equal(among.reset_index(drop=True), alone.results)


def test_conditions_and_a_whole_grid(tmp_path):
    space = {
        "noise": {"choices": [0.0, 0.3], "when": {"kind": "noisy"}},
        "kind": ["plain", "noisy"],
        "ridge": [1.0, 9.0],
    }
    for sampler, trials in (("grid", None), ("tpe", 16), ("qmc", 16)):
        search = {"sampler": sampler, "trials": trials, "folds": 1}
        tried = params(drive(write_study(tmp_path, search=search, methods={"toy": {"use": TOY, "search": space}}))[0])
        assert all(("noise" in point) == (point["kind"] == "noisy") for point in tried)
        assert len(tried) == (trials or 6)
        assert trials or len({json.dumps(point) for point in tried}) == 6


def test_a_default_outside_the_stated_range_is_moved_inside(tmp_path):
    methods = {"toy": {"use": TOY, "trials": 6, "search": {"ridge": {"low": 5, "high": 9}}}}
    ridges = [point["ridge"] for point in params(drive(write_study(tmp_path, methods=methods))[0])]
    assert ridges[0] == 5 and all(5 < ridge < 9 and ridge != round(ridge) for ridge in ridges[1:])


def test_a_deterministic_method_is_fitted_once_unless_it_only_claims_to_be(tmp_path):
    methods = {name: {"use": f"toy_method.py:{name}"} for name in ("Still", "Sly", "Timely")}
    results, n_fits = drive(write_study(tmp_path, methods=methods))
    summary = results.summary.query("direction == 'average' and metric == 'map'").set_index("method")
    assert summary["n"].to_dict() == {"Still": 1, "Sly": 3, "Timely": 3}
    assert summary["deterministic"].to_dict() == {"Still": True, "Sly": False, "Timely": False}
    assert n_fits == 2 + 3 + 3  # a second seed confirms that a user's method is deterministic


CARELESS = """
import sys, pathlib
import numpy as np
sys.path.insert(0, str(pathlib.Path(__file__).parent / "lib"))
from far_helper import SHIFT
from xmsearch import Choice, Matcher, Range

class Tidy(Matcher):
    needs_pairs = False

    def __init__(self, columns=(0, 1, 2), mix=0.5, seen=[]):
        self.columns, self.mix, self.seen = columns, mix, seen

    @classmethod
    def search_space(cls, data):
        return {"columns": Choice([(0, 1, 2), (1, 2, 3), (0, 4)]), "mix": Range(0, 1)}

    def fit(self, X, Y, labels_x, labels_y):
        self.weights_ = np.linalg.lstsq(X, Y[:, self.columns], rcond=self.mix / 10)[0]

    def similarity(self, X, Y, query="x"):
        scores = (X - SHIFT) @ self.weights_ @ Y[:, self.columns].T
        return scores if query == "x" else scores.T

class Messy(Tidy):
    def fit(self, X, Y, labels_x, labels_y):
        self.seen.append(1)
        super().fit(X * len(self.seen) ** np.arange(7), Y, labels_x, labels_y)

    def similarity(self, X, Y, query="x"):
        X -= SHIFT
        return super().similarity(X + SHIFT, Y, query)

class OneWay(Tidy):
    def similarity(self, X, Y, query="x"):
        return super().similarity(X, Y)

class Unseeded(Tidy):
    def fit(self, X, Y, labels_x, labels_y):
        super().fit(X + np.random.default_rng().normal(size=X.shape), Y, labels_x, labels_y)
"""


def test_careless_methods_get_right_numbers_or_a_named_failure(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path / "unused")  # undoes the method's own change to sys.path
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "far_helper.py").write_text("SHIFT = 1.0")
    (tmp_path / "careless.py").write_text(CARELESS)
    methods = {name: {"use": f"careless.py:{name}"} for name in ("Tidy", "Messy", "OneWay", "Unseeded")}
    drive(write_study(tmp_path, methods=methods, search={"trials": 8, "folds": 1}))
    study = write_study(tmp_path, methods=methods, search={"trials": 14, "folds": 1})
    results, _ = drive(study)
    assert_same(results, drive(study, "whole")[0])
    means = results.summary.set_index("method")
    assert means.loc["Messy", "mean"].tolist() == pytest.approx(means.loc["Tidy", "mean"].tolist())
    assert results.failed_methods == [("d", "OneWay")] and "query='y'" in results.failures["cause"][0]
    assert (means.loc["Unseeded", "n"] == 3).all()
    assert any(0 < point["mix"] < 1 for point in params(results)[1:])
    assert drive(study)[1] == 0
    (tmp_path / "lib" / "far_helper.py").write_text("SHIFT = 20.0")
    assert drive(study)[1] > 0


def test_editing_a_method_or_its_helper_refits_it_alone(tmp_path):
    study = write_study(tmp_path, methods={"toy": {"use": TOY, "search": {}}, "cca": {"search": {}}})
    (tmp_path / "toy_helper.py").write_text("SCALE = 1\n")
    edited = METHOD.replace("self.noise * weights", "SCALE * self.noise * weights") + "from toy_helper import SCALE\n"
    (tmp_path / "toy_method.py").write_text(edited)
    first, _ = drive(study)
    (tmp_path / "toy_helper.py").write_text("SCALE = 1  # a comment changes nothing\n")
    assert drive(study)[1] == 0
    (tmp_path / "toy_helper.py").write_text("SCALE = 9\n")
    second, refitted = drive(study)
    assert refitted == 3
    assert_same(second, drive(study, "fresh")[0])
    assert second.summary["mean"][0] < first.summary["mean"][0]


def test_sweeps_share_the_final_runs_seeds_and_never_move_the_winner(tmp_path):
    plain, _ = drive(write_study(tmp_path, methods={"toy": {"use": TOY, "params": {"noise": 0.3}}}))
    sweep = {"noise": [0.0, 0.3], "ridge": {"low": 0.1, "high": 10, "log": True, "points": 3}}
    method = {"use": TOY, "params": {"noise": 0.3}, "sweep": sweep, "sweep_grids": [["noise", "ridge"]]}
    swept, n_fits = drive(write_study(tmp_path, methods={"toy": method}))
    assert_same(plain, swept)
    curve = swept.stability.query("direction == 'average' and metric == 'map'")
    assert curve.groupby("parameter").size().to_dict() == {"noise": 2, "ridge": 3, "noise,ridge": 6}
    final = plain.summary.query("direction == 'average' and metric == 'map'")["mean"].item()
    assert curve.query("parameter == 'noise' and setting == 0.3")["mean"].item() == final
    assert n_fits <= 3 * (2 + 3 + 3)  # the grid's row at noise 0.3 is the sweep of ridge


def test_a_method_that_needs_pairs_gets_the_paired_subset(tmp_path):
    study = write_study(
        tmp_path,
        datasets={"d": GIVEN | {"unpaired": [4, 9]}},
        methods={"toy": {"use": TOY, "trials": 2}, "ccca": {"trials": 2}},
    )
    results, _ = drive(study)
    assert not len(results.failures)
    assert [bool(cell.notes) for cell in results.records[0].manifest.cells] == [True, False]


def test_a_broken_method_stops_early_while_the_others_finish(tmp_path):
    methods = {"broken": {"use": TOY, "params": {"fault": "raise"}}, "toy": {"use": TOY, "trials": 3}}
    study = write_study(tmp_path, datasets={"d": REDRAWN}, search={"trials": 500}, methods=methods)
    results, _ = drive(study)
    assert results.failed_methods == [("d", "broken")]
    assert len(results.trials.query("method == 'broken'")) < 15
    counts = results.summary.groupby("method")[["n", "failed"]].max()
    assert counts.loc["broken"].tolist() == [0, 3] and counts.loc["toy"].tolist() == [3, 0]
    assert drive(study)[1] == 0 < drive(study, retry_failed=True)[1]


def test_each_repeat_can_search_a_fixed_split_for_itself(tmp_path):
    def run(**search):
        return drive(write_study(tmp_path, search={"trials": 6} | search))[0]

    once = run()
    assert "searched once" in scores_page(once)
    apart = run(each_repeat=True)
    searches = [trials["value"].tolist() for _, trials in apart.trials.groupby("split", sort=False)]
    assert len(searches) == 3 and len({values[0] for values in searches}) == 3  # the same start, on other folds
    assert once.trials["value"].tolist() in searches
    assert "searched once" not in scores_page(apart)
    assert apart.records[0].manifest.datasets["d"].fixed_test  # so methods are still compared query by query
    for repeat in range(3):
        assert_frame_equal(apart.rows("d", repeat=repeat), once.rows("d", repeat=0))


def test_a_fixed_test_set_is_the_same_one_whatever_the_number_of_repeats(tmp_path):
    def digest(repeats, dataset):
        study = write_study(tmp_path, repeats=repeats, datasets={"d": dataset})
        return make_plan(read_study(study)).manifest.datasets["d"].test_digest

    assert digest(3, GIVEN) == digest(5, GIVEN)
    assert digest(3, REDRAWN) != digest(5, REDRAWN)


@pytest.mark.parametrize("dataset", [REDRAWN, GIVEN | {"train_sizes": [60]}])
def test_each_repeat_changes_nothing_where_every_repeat_has_its_own_training_set(tmp_path, dataset):
    first, _ = drive(write_study(tmp_path, datasets={"d": dataset}, search={"trials": 3}))
    assert "searched once" not in scores_page(first)
    again, refitted = drive(write_study(tmp_path, datasets={"d": dataset}, search={"trials": 3, "each_repeat": True}))
    assert_same(first, again)
    assert refitted == 0
