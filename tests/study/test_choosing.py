"""How a search proposes, refines and chooses."""

import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.stats import ttest_rel

from tests.toy import REDRAWN, TOY, drive, write_study
from xmsearch import Choice, Range
from xmsearch.evaluation.names import Metric
from xmsearch.fitting.outcome import Outcome
from xmsearch.study.attempt import Attempt
from xmsearch.study.file import read_study
from xmsearch.study.grid import Grid
from xmsearch.study.optuna_view import importance
from xmsearch.study.plan import make_plan
from xmsearch.study.record import Trial
from xmsearch.study.sampling import Sampler

MAP = Metric("map")


def attempt(blocks, metric=MAP):
    return Attempt({}, [], [Outcome({"average": {metric.name: np.mean(blocks)}}, blocks=[[list(blocks)]])], (metric,))


def test_a_challenger_needs_a_paired_t_tests_evidence():
    rng, lower = np.random.default_rng(0), Metric("foscttm", lower_is_better=True)
    verdicts = []
    for _ in range(200):
        start, challenger = rng.normal(size=(2, 24)) + np.array([[0], [0.3]])
        verdicts.append(attempt(challenger).beats(attempt(start), 0.95))
        assert verdicts[-1] == (ttest_rel(challenger, start, alternative="greater").pvalue < 0.05)
        assert verdicts[-1] == attempt(-challenger, lower).beats(attempt(-start, lower), 0.95)
    assert 10 < sum(verdicts) < 190


def test_a_gain_that_rank1_is_too_coarse_to_show_may_show_in_its_smooth_form():
    def of(rank1, soft):
        scores = {"average": {"rank1": np.mean(rank1), "soft_rank1": np.mean(soft)}}
        return Attempt({}, [], [Outcome(scores, blocks=[[rank1, soft]])], (Metric("rank1"), Metric("soft_rank1")))

    start, smooth = of([0, *[1] * 11], [0.5, 0.6] * 6), [0.7, 0.9] * 6
    assert of([1] * 12, smooth).beats(start, 0.95)
    assert not of([1] * 12, [0.6, 0.5] * 6).beats(start, 0.95) and not of([0, 0, *[1] * 10], smooth).beats(start, 0.95)


def test_noise_alone_does_not_replace_the_start(tmp_path):
    def times_replaced(evidence):
        methods = {"toy": {"use": TOY, "search": {"ridge": {"low": 0.9, "high": 1.1}}}}
        search = {"trials": 4, "prune": False, "evidence": evidence}
        results, _ = drive(write_study(tmp_path, datasets={"d": REDRAWN}, repeats=10, methods=methods, search=search))
        return len(results.trials.query("winner and trial > 0"))

    assert times_replaced(0.5) >= 6 and times_replaced(0.95) <= 2


@pytest.mark.parametrize("metric", ["median_rank", "foscttm"])
def test_a_lower_is_better_objective_is_minimised(tmp_path, metric):
    methods = {"toy": {"use": TOY, "search": {"noise": [50.0, 0.0, 20.0]}}}
    results, _ = drive(write_study(tmp_path, methods=methods, metrics=[metric], search={"sampler": "grid"}))
    assert results.records[0].runs[0].params["noise"] == 0


@pytest.mark.parametrize("method", ["cca", "rlpls", "gcdl1"])
def test_what_one_training_chose_scores_as_a_plain_fit_of_it(tmp_path, method):
    refined, _ = drive(write_study(tmp_path, methods={method: {}}, search={"trials": 3, "folds": 1}, repeats=1))
    trial = refined.records[0].trials[2]
    assert refined.records[0].outcomes[trial.fits[0]].chosen
    fixed = {name: value for name, value in trial.params.items() if name != "measure"}
    entry = {"params": fixed, "search": {"measure": [trial.params["measure"]]}}
    plain, _ = drive(write_study(tmp_path, methods={method: entry}, search={"trials": 1, "folds": 1}), "plain")
    assert plain.trials["value"].item() == pytest.approx(trial.value, abs=2e-3)


def test_preprocessing_is_searched_unless_the_method_is_as_published(tmp_path):
    methods = {"ours": {"use": "ccca"}, "theirs": {"use": "ccca", "published": True}, "mine": {"use": TOY}}
    ours, theirs, mine = make_plan(read_study(write_study(tmp_path, methods=methods))).manifest.cells
    added = {"preprocess.x.standardize", "preprocess.y.unit", "hubness"}
    assert added <= ours.spaces["fixed"].keys() and added <= mine.spaces["fixed"].keys()
    assert not added & theirs.spaces["fixed"].keys()


def test_a_huge_grid_is_sampled_without_being_listed(tmp_path):
    grid = Grid({name: Range(0, 999) for name in "abcd"} | {"e": Range(1, 10_000, step=1)}, {})
    assert grid.size == 9**4 * 10_000 and len({json.dumps(point) for point in islice(grid.shuffled(0), 50)}) == 50
    space = {name: {"low": 1, "high": 9, "points": 2000} for name in ("ridge", "noise")}
    study = write_study(
        tmp_path, methods={"toy": {"use": TOY, "search": space}}, search={"sampler": "grid", "trials": 5}
    )
    assert len(drive(study)[0].trials) == 5


def test_a_step_of_a_third_reaches_every_value():
    sampler = Sampler({"share": Range(0.0, 1.0, step=1 / 3)}, MAP, 0)
    drawn = {sampler.random(number)("share") for number in range(40)}
    assert sorted(drawn) == pytest.approx([0, 1 / 3, 2 / 3, 1])


def made_up_trials(count):
    points = np.random.default_rng(0).random((count, 2))
    return [
        Trial("d", "m", "0", number, "complete", -((a - 0.8) ** 2), {"a": a, "b": b}, ["fit"])
        for number, (a, b) in enumerate(points.tolist())
    ]


def test_a_long_search_models_a_bounded_history_and_resumes_alike():
    space, trials = {"a": Range(0.0, 1.0), "b": Range(0.0, 1.0)}, made_up_trials(400)
    running, resumed = Sampler(space, MAP, 0), Sampler(space, MAP, 0)
    for count in (*range(0, 390, 30), 390):
        proposal = running.tpe(count, trials[:count], lambda draw: {name: draw(name) for name in space})
    assert proposal == resumed.tpe(390, trials[:390], lambda draw: {name: draw(name) for name in space})
    assert abs(proposal["a"] - 0.8) < 0.1 and len(running._study.trials) < 160


def test_importance_tells_parameters_apart_when_most_trials_are_pruned():
    trials = made_up_trials(40)
    cut = sorted(trial.value for trial in trials)[-5]
    trials = [trial if trial.value >= cut else replace(trial, state="pruned") for trial in trials]
    assert importance(trials, {"a": Range(0.0, 1.0), "b": Range(0.0, 1.0)})["a"] > 0.7


def test_importance_takes_choices_that_are_lists():
    sizes = [[64], [64, 32]]
    trials = [replace(t, params={"b": t.params["b"], "hidden": sizes[t.value > -0.02]}) for t in made_up_trials(30)]
    assert importance(trials, {"hidden": Choice(sizes), "b": Range(0.0, 1.0)})["hidden"] > 0.5


def test_hubness_is_not_searched_where_only_the_relevant_rows_are_untrained(tmp_path):
    datasets = {"usual": REDRAWN, "out": REDRAWN | {"split": {"leave_one_class_out": True}}}
    cells = make_plan(read_study(write_study(tmp_path, datasets=datasets, methods={"ccca": {}}))).manifest.cells
    assert [any("hubness" in space for space in cell.spaces.values()) for cell in cells] == [True, False]


def test_a_grid_tells_a_count_from_an_equal_share(tmp_path):
    methods = {"cca": {"search": {"n_components": [1, 0.5, 1.0]}}}
    results, _ = drive(write_study(tmp_path, methods=methods, search={"sampler": "grid"}, repeats=1))
    assert sorted(repr(trial.params["n_components"]) for trial in results.records[0].trials) == ["0.5", "1", "1.0"]
    assert repr(Choice([1, 1.0]).nearest(1.0)) == "1.0"


_WITH_TUPLES = """
from toy_method import Still
from xmsearch import Choice, Range

class Columns(Still):
    adjustable = ("columns",)

    def __init__(self, ridge=1.0, columns=(0,)):
        super().__init__(ridge)
        self.columns, self._work = columns, ()

    def _adjust(self):
        pass

    def embed(self, data, view):
        return super().embed(data, view)[:, list(self.columns)]

    @classmethod
    def search_space(cls, data):
        return {"columns": Choice([(0,), (0, 1), (0, 1, 2, 3)]), "ridge": Range(0.01, 1e3, log=True)}
"""


def test_a_search_that_chose_tuples_resumes_alike(tmp_path):
    def trials(count, out):
        study = write_study(tmp_path, methods={"m": {"use": "columns.py:Columns", "trials": count}}, repeats=1)
        (tmp_path / "columns.py").write_text(_WITH_TUPLES)
        return [trial.params for trial in drive(study, out)[0].records[0].trials]

    trials(8, "resumed")
    assert trials(12, "resumed") == trials(12, "straight")
