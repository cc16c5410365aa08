"""The shipped studies whose data users bring, run end to end on generated files of the same layout."""

import json

import numpy as np
import pytest
import scipy.io
from ruamel.yaml import YAML

from tests.toy import drive
from xmsearch.study.shipped import shipped


def shortened(name, folder, methods):
    study = YAML(typ="safe").load(shipped()[name])
    study |= {"repeats": 2, "search": {"trials": 2, "folds": 1}}
    study["methods"] = {method: study["methods"][method] for method in methods}
    (folder / "study.yaml").write_text(json.dumps(study))
    return drive(folder / "study.yaml")[0]


def write_views(file, names, label, n_classes, each):
    """Every view is a noisy image of the same few factors, so that unseen classes can be matched."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(1, n_classes + 1), each)
    factors = rng.normal(size=(n_classes + 1, 4))[labels] + 0.05 * rng.normal(size=(len(labels), 4))
    views = {name: factors @ rng.normal(size=(4, 12)) + 0.05 * rng.normal(size=(len(labels), 12)) for name in names}
    scipy.io.savemat(file, views | {label: labels})


def test_ixmas_leaves_each_action_out_over_all_camera_pairs(tmp_path):
    write_views(tmp_path / "ixmas.mat", [f"cam{number}" for number in range(5)], "action", 7, 6)
    results = shortened("ixmas", tmp_path, ["ccca"])
    assert not len(results.failures)
    scores = results.results.query("direction != 'average'")
    assert scores["direction"].nunique() == 20 and scores["split"].nunique() == 7
    overall = results.summary.query("dataset == 'ixmas' and direction == 'average'")["mean"].item()
    assert overall == pytest.approx(scores["value"].mean()) and overall > 0.7  # chance is 1/7


def test_unpaired_hfb_tests_on_unseen_subjects(tmp_path):
    write_views(tmp_path / "hfb.mat", ["vis", "nir"], "subject", 30, 4)
    results = shortened("hfb-unpaired", tmp_path, ["cdl+", "gcdl2+"])
    assert not len(results.failures)
    assert (results.summary["n"] == 2).all() and (results.summary["mean"] > 0.5).all()  # chance is 1/9
    notes = {cell.method: " ".join(cell.notes) for cell in results.records[0].manifest.cells}
    assert "needs pairs" in notes["cdl+"] and "needs pairs" not in notes["gcdl2+"]
