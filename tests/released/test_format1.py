"""What users stored with the release of format 1 opens whole. ``make_format1.py`` wrote the files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xmsearch
from xmsearch import api

STORED = Path(__file__).parent / "format1"
MODELS = sorted(folder.name for folder in (STORED / "models").iterdir())


@pytest.fixture
def old_study(tmp_path):
    (tmp_path / "old").mkdir()
    shutil.copy(STORED / "ledger.db", tmp_path / "old")
    return tmp_path / "old"


@pytest.mark.parametrize("method", MODELS)
def test_a_model_gives_the_scores_that_it_gave(method):
    model = xmsearch.load_model(STORED / "models" / method, trust_code=method == "custom")
    with np.load(STORED / "data.npz") as data, np.load(STORED / "similarities.npz") as stored:
        for query in "ab":
            scores = model.similarity(data["X"][30:], data["Y"][30:], query=query)
            np.testing.assert_allclose(scores, stored[f"{method}.{query}"], rtol=1e-4, atol=1e-5)


def test_the_ledger_gives_the_scores_that_it_gave(old_study):
    results = xmsearch.load_results(old_study)
    stored = pd.read_csv(STORED / "results.csv", encoding="utf-8-sig")
    pd.testing.assert_frame_equal(results.results[stored.columns], stored, check_dtype=False)
    assert results.trials.groupby("method").size().to_dict() == {"cca": 4, "custom": 4}
    assert sorted(set(results.stability["setting"])) == [0.01, 1.0]


def test_sync_migrates_the_ledger_and_writes_its_models_out_again(old_study):
    before = xmsearch.load_results(old_study).results
    pd.testing.assert_frame_equal(api.sync(old_study).results, before)
    for method in MODELS:
        for file in (STORED / "models" / method).iterdir():
            assert (old_study / "models" / "d" / method / file.name).read_bytes() == file.read_bytes()


def test_the_old_study_file_runs_on_in_its_old_folder(old_study):
    results = xmsearch.run(STORED / "old.yaml", out=old_study.parent, workers=0)
    assert not len(results.failures) and set(results.results["method"]) == set(MODELS)
    stored = pd.read_csv(STORED / "results.csv", encoding="utf-8-sig").query("method == 'bilinear'")
    assert results.results.query("method == 'bilinear'")["value"].tolist() == pytest.approx(stored["value"].tolist())
