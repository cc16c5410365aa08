"""The PyTorch example in docs/networks.md, as it is written there."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import xmsearch
from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec
from xmsearch.metrics import mean_average_precision
from xmsearch.study import ledger

pytest.importorskip("torch")
pytestmark = [pytest.mark.deep, pytest.mark.slow]

PAGE = (Path(__file__).parents[2] / "docs" / "networks.md").read_text(encoding="utf-8")


def test_the_example_is_stopped_early_and_reloads_in_a_new_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text, name in re.findall(r"```\w+\n(# (\w+\.\w+)\n.*?)```", PAGE, flags=re.DOTALL):
        Path(name).write_text(text, encoding="utf-8")
    results = xmsearch.run("towers.yaml", workers=0)

    record = ledger.read(Path("xmsearch-runs/towers"))
    first = next(run for run in record.runs if run.repeat == 0)
    final = record.outcomes[first.fit]
    assert first.step == first.curve["steps"][np.argmax(first.curve["values"])]
    assert len(final.traces["loss"]) == first.step
    assert min(len(record.outcomes[trial.fits[0]].traces["loss"]) for trial in record.trials) < 50
    assert Path("xmsearch-runs/towers/models/digits/towers/tensors.safetensors").is_file()

    (digits,) = load("digits", DatasetSpec(source="mfeat", views=["fou", "kar"]), Path())
    rows = results.rows("digits", repeat=0).query("role == 'test' and view == 'fou'").row.to_numpy()
    np.savez("test.npz", X=digits.x.features[rows], Y=digits.y.features[rows])
    Path("my_network.py").unlink()
    loading = re.search(r"^model = xmsearch\.load_model.*$", PAGE, flags=re.MULTILINE)[0]
    script = f"import numpy, xmsearch\n{loading}\nnumpy.save('scores.npy', model.similarity(**numpy.load('test.npz')))"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    subprocess.run([sys.executable, "-c", script], check=True)

    score = mean_average_precision(np.load("scores.npy"), digits.x.labels[rows], digits.y.labels[rows])
    assert score == pytest.approx(final.scores["x"]["map"], abs=1e-4)
    assert score > 0.4  # chance is 0.1
