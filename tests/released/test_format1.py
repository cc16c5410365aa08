"""What users stored with the release of format 1 opens whole. ``make_format1.py`` wrote the files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xmsearch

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
