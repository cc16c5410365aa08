"""``xmsearch.run`` on a dict, users' metrics, and ``refit``."""

import numpy as np
import pytest
from typer.testing import CliRunner

import xmsearch
from tests.toy import METHOD, drive, write_study
from xmsearch import CCA, InputError
from xmsearch.cli import app

METRICS = """
import numpy as np
from xmsearch.metrics import mean_average_precision

def first(scores, relevant):
    return relevant[np.arange(len(scores)), scores.argmax(axis=1)]

def error(scores, query_labels, gallery_labels):
    return 1 - mean_average_precision(scores, query_labels, gallery_labels)

error.lower_is_better = True
"""


def test_a_users_metric_is_scored_and_searched_the_right_way_round(tmp_path):
    def run(metrics, out="out"):
        methods = {"toy": {"use": "toy_method.py:Toy", "search": {"noise": [30.0, 0.0]}}}
        return drive(write_study(tmp_path, metrics=metrics, methods=methods, search={"sampler": "grid"}), out)

    (tmp_path / "mine.py").write_text(METRICS)
    results, _ = run(["mine.py:error", "mine.py:first", "map", "rank1"])
    means = results.summary.query("direction == 'average'").set_index("metric")["mean"]
    assert means["mine.py:error"] == pytest.approx(1 - means["map"]) and means["mine.py:first"] == means["rank1"]
    assert results.records[0].runs[0].params["noise"] == 0
    (tmp_path / "mine.py").write_text(METRICS.replace("argmax", "argmin"))
    edited, n_fits = run(["mine.py:error", "mine.py:first"])
    assert n_fits == 0 and edited.summary.query("metric == 'mine.py:first'")["mean"].max() < 0.3
    with pytest.raises(InputError, match="takes 1 argument"):
        run(["numpy:shape"])


def test_refit_trains_the_winner_on_every_row_and_a_stale_one_is_withdrawn(tmp_path):
    study = write_study(tmp_path, methods={"cca": {"search": {"n_components": [2, 3]}, "trials": 2}})
    winner = xmsearch.run(study, out=tmp_path, workers=0).records[0].runs[0].params
    printed = CliRunner().invoke(app, ["refit", "toy", "--out", str(tmp_path), "--workers", "0"]).output
    folder, data = tmp_path / "toy" / "models" / "d" / "cca" / "all", np.load(tmp_path / "d.npz")
    assert str(folder) in printed
    X, Y = (np.vstack([data[f"{view}_train"], data[f"{view}_test"]]) for view in "ab")
    expected = CCA(**winner).fit(X, Y).similarity(X, Y)
    np.testing.assert_allclose(xmsearch.load_model(folder).similarity(X, Y), expected, atol=1e-6)
    xmsearch.run(study, out=tmp_path, workers=0)
    assert folder.joinpath("model.json").exists()
    edited = xmsearch.run(write_study(tmp_path, methods={"cca": {"search": {}}}), out=tmp_path, workers=0)
    assert not folder.joinpath("model.json").exists() and "was removed" in edited.warnings[0]


def test_a_model_that_cannot_be_saved_is_named_at_the_first_fit(tmp_path):
    unsavable = "class Open(Toy):\n    def fit(self, *data):\n        self.rows_ = iter(r for r in data)\n"
    study = write_study(tmp_path, methods={"m": {"use": "toy_method.py:Open", "trials": 6}})
    (tmp_path / "toy_method.py").write_text(METHOD + unsavable + "        return super().fit(*data[:3])\n")
    seen = []
    xmsearch.run(study, out=tmp_path, workers=0, on_progress=seen.append)
    first = next(progress for progress in seen if progress.warnings)
    assert first.settled == 1 and "rows_" in first.warnings[0] and "save: false" in first.warnings[0]
    command = ["run", str(study), "--out", str(tmp_path), "--workers", "0"]
    assert CliRunner().invoke(app, command).exit_code == 1
    write_study(tmp_path, methods={"m": {"use": "toy_method.py:Open", "trials": 6, "save": False}})
    assert CliRunner().invoke(app, command).exit_code == 0


def test_editing_a_file_that_a_metric_reads_scores_a_built_in_method_again(tmp_path):
    source = "from pathlib import Path\ndef score(scores, relevant):\n"
    (tmp_path / "mine.py").write_text(source + "    return float(Path(__file__).with_name('value.txt').read_text())")
    study = write_study(tmp_path, metrics=["mine.py:score"], methods={"cca": {"search": {}}})
    for value in (0.25, 0.75):
        (tmp_path / "value.txt").write_text(str(value))
        assert set(drive(study)[0].results["value"]) == {value}


@pytest.mark.parametrize(("section", "value"), [("params", 3), ("search", [None, 3]), ("sweep", [3, None])])
def test_cosine_is_refused_between_views_that_each_have_their_own_components(tmp_path, section, value):
    with pytest.raises(InputError, match="share their axes"):
        drive(write_study(tmp_path, methods={"cosine": {section: {"preprocess.pca": value}}}))
