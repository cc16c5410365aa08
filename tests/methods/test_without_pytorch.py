"""Without the ``deep`` extra, only training a network is refused."""

import subprocess
import sys

import numpy as np
import pytest

from xmsearch import DSCMR, DeepCCA, InfoNCE, InputError
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.models.model import Model

LABELS = np.arange(30) % 3
X, Y = np.random.default_rng(0).normal(size=(2, 30, 4)) + LABELS[:, None]


def assert_imports_no_pytorch(code, *arguments):
    script = f"import sys\n{code}\nassert 'torch' not in sys.modules"
    ended = subprocess.run([sys.executable, "-c", script, *map(str, arguments)], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.mark.parametrize("method", [InfoNCE, DeepCCA, DSCMR])
def test_a_network_names_the_install_command(method, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"needs PyTorch.*pip install '\.\[deep\]'"):
        method().check_params()


def test_listing_the_methods_imports_no_pytorch():
    assert "DeepCCA" in assert_imports_no_pytorch("from xmsearch.cli.methods import methods; methods()")


@pytest.mark.deep
def test_saved_networks_score_the_same_in_a_process_without_pytorch(tmp_path):
    pytest.importorskip("torch")
    for method in (InfoNCE, DeepCCA, DSCMR):
        matcher, folder = method(epochs=3).fit(X, Y, LABELS), tmp_path / method.__name__
        Model(matcher, {"x": Preprocessor(), "y": Preprocessor()}, views=("a", "b")).save(folder)
        np.savez(folder.with_suffix(".npz"), X=X, Y=Y, scores=matcher.similarity(X, Y))
    code = """
import pathlib, numpy, xmsearch
for file in pathlib.Path(sys.argv[1]).glob("*.npz"):
    data = numpy.load(file)
    print((xmsearch.load_model(file.with_suffix("")).similarity(data["X"], data["Y"]) == data["scores"]).all())
"""
    assert assert_imports_no_pytorch(code, tmp_path).split() == ["True"] * 3
