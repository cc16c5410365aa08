"""The modern baselines in a study, each with its own search space."""

import pytest

from tests.toy import drive, write_study
from xmsearch import InputError

SEARCH = {"trials": 3, "folds": 1}


def record_of(folder, methods):
    results, _ = drive(write_study(folder, methods=methods, search=SEARCH, repeats=1))
    record = results.records[0]
    assert [outcome.error for outcome in record.outcomes.values() if outcome.failure] == []
    assert {run.method for run in record.runs} == set(methods)
    for run in record.runs:
        assert record.outcomes[run.fit].scores["average"]["map"] > 0.4, run.method  # chance is 0.31
    return record


def test_cosine_is_refused_on_unequal_widths_before_any_fit(tmp_path):
    with pytest.raises(InputError, match="one width, but they have 7 and 5 features"):
        drive(write_study(tmp_path, methods={"cca": {}, "cosine": {}}))
    assert not (tmp_path / "out").exists()


def test_a_search_fits_the_numpy_methods_and_keeps_hashing_to_hamming_distance(tmp_path):
    record = record_of(tmp_path, {name: {} for name in ("logistic", "procrustes", "csa", "asif", "cmfh", "dlfh")})
    hashing = [each.params for each in (*record.trials, *record.runs) if each.method in ("cmfh", "dlfh")]
    assert {(params.get("measure", "hamming"), params.get("hubness", 0)) for params in hashing} == {("hamming", 0)}


@pytest.mark.deep
def test_a_network_is_refitted_to_its_best_validation_epoch(tmp_path):
    pytest.importorskip("torch")
    record = record_of(tmp_path, {name: {"params": {"epochs": 15}} for name in ("infonce", "dcca", "dscmr")})
    for run in record.runs:
        best = max(run.curve["values"])
        assert run.step == run.curve["steps"][run.curve["values"].index(best)]
        assert len(record.outcomes[run.fit].traces["loss"]) == run.step
