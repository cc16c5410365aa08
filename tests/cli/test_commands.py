"""The commands, on the custom method of the docs exactly as it is written there."""

import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from tests.toy import GIVEN, TOY, finish, launch, recorded_fits, write_study
from xmsearch import InputError, load_model
from xmsearch.cli import app
from xmsearch.methods import BUILT_IN

DOCS = (Path(__file__).parents[2] / "docs" / "custom-methods.md").read_text()


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    for name, text in re.findall(r"```\w+\n# (my_method.py|mine.yaml)\n(.*?)```", DOCS, re.DOTALL):
        (folder / name).write_text(text)
    out, _ = finish(launch("run", "mine.yaml", cwd=folder))
    assert re.search(r"ridge .*0\.\d+ ± 0\.\d+", out) and "xmsearch ui mine" in out
    methods = {
        "ridge": {"use": "my_method.py:RidgeToLabels"},
        "rlpls": {"search": {"preprocess.pca": [3, 4]}},
        "broken": {"use": TOY, "params": {"fault": "raise"}},
    }
    study = write_study(
        folder, datasets={"d": GIVEN | {"preprocess": {"standardize": True}}}, search={"trials": 3}, methods=methods
    )
    out, err = finish(launch("run", study, cwd=folder), status=1)
    assert re.search(r"a planted fault \(\w+\.py, line \d+\)", out) and "every run failed for broken on d" in err
    return folder


@pytest.mark.parametrize("method", ["ridge", "rlpls"])
def test_a_reloaded_model_reproduces_its_score_in_a_new_process(folder, tmp_path, method):
    study = folder / "xmsearch-runs" / "toy"
    code = (
        "import numpy as np, xmsearch, xmsearch.metrics as m\n"
        f"model = xmsearch.load_model({str(study / 'models' / 'd' / method)!r}, trust_code={method == 'ridge'})\n"
        f"d = np.load({str(folder / 'd.npz')!r})\n"
        "scores = model.similarity(d['a_test'], d['b_test'], query='b')\n"
        "print(float(m.mean_average_precision(scores, d['labels_test'], d['labels_test'])))"
    )
    again = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    reported = pd.read_csv(study / "results.csv").query(
        "method == @method and repeat == 0 and direction == 'b_to_a' and metric == 'map'"
    )
    assert float(again.stdout) == pytest.approx(reported["value"].item(), abs=1e-9)


def test_a_model_runs_no_foreign_code_unless_trusted(folder, tmp_path):
    models = folder / "xmsearch-runs" / "toy" / "models" / "d"
    with pytest.raises(InputError, match="trust_code=True"):
        load_model(models / "ridge")
    load_model(models / "rlpls").save(tmp_path)
    header = (tmp_path / "model.json").read_text()
    for edited, said in [
        (header.replace("xmsearch.methods.rlpls:RLPLS", "subprocess:Popen"), "trust_code=True"),
        (header.replace("xmsearch.methods.rlpls:RLPLS", "xmsearch.methods.rlpls:Any"), "no part of a matcher"),
        (json.dumps(json.loads(header) | {"format": 99}), "upgrade"),
        (header[:50], "not a saved model"),
    ]:
        (tmp_path / "model.json").write_text(edited)
        with pytest.raises(InputError, match=said):
            load_model(tmp_path)


def test_match_finds_the_query_view_and_keeps_ids_as_text(folder, tmp_path):
    data, model = np.load(folder / "d.npz"), folder / "xmsearch-runs" / "toy" / "models" / "d" / "rlpls"
    ids = [f"=item{number}" for number in range(40)]
    pd.DataFrame(data["a_test"], index=pd.Index(ids, name="id")).add_prefix("f").to_csv(tmp_path / "a.csv")
    printed = invoke("match", model, "--queries", f"{folder}/d.npz:b_test", "--gallery", tmp_path / "a.csv", "--top", 3)
    rows = list(csv.DictReader(io.StringIO(printed)))
    scores = load_model(model).similarity(data["a_test"], data["b_test"], query="b")
    assert [row["gallery"] for row in rows] == [f"'{ids[at]}" for at in np.argsort(-scores, axis=1)[:, :3].ravel()]
    with pytest.raises(InputError, match=r"a \(7 features\) and b \(5 features\)"):
        invoke("match", model, "--queries", tmp_path / "a.csv", "--gallery", tmp_path / "a.csv")


def test_status_and_report(folder, tmp_path):
    out = folder / "xmsearch-runs"
    status = invoke("status", folder / "study.yaml", "--out", out)
    assert status.startswith("toy: finished") and "a planted fault" in status
    invoke("report", "toy", out / "mine", "--out", out, "--to", tmp_path)
    assert set(pd.read_csv(tmp_path / "summary.csv")["study"]) == {"toy", "mine"}
    with pytest.raises(InputError, match="did you mean 'mine'"):
        invoke("status", "mien", "--out", out)
    with pytest.raises(InputError, match="another study's report"):
        invoke("report", "toy", "--out", out, "--to", out / "mine")


def test_plan_counts_what_is_recorded_and_writes_nothing(folder):
    out = folder / "xmsearch-runs"
    before = recorded_fits(out / "mine")
    (folder / "more.yaml").write_text(
        "name: mine\n" + (folder / "mine.yaml").read_text().replace("repeats: 3", "repeats: 5")
    )
    printed = invoke("plan", folder / "more.yaml", "--out", out, "--cores", 4)
    assert re.search(r"5 searches; about 4\d fits, of which 27 are in the ledger", printed) and "On 4 cores" in printed
    assert recorded_fits(out / "mine") == before
    assert "finished" in invoke("status", "mine", "--out", out)


def test_methods_lists_every_one():
    assert [line.split()[0] for line in invoke("methods").splitlines()[1:]] == list(BUILT_IN)


def test_a_mistake_is_one_line_and_creates_nothing(tmp_path):
    _, err = finish(launch("run", "quikstart", cwd=tmp_path), status=2)
    assert err.count("\n") == 1 and "did you mean 'quickstart'" in err
    assert not list(tmp_path.iterdir())
