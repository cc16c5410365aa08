"""Classes that live in no file."""

import itertools
import json
import linecache
import os
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from xmsearch.core.errors import InputError
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.models.model import Model
from xmsearch.usercode.code import MethodCode, find, fingerprint
from xmsearch.usercode.functions import find_function
from xmsearch.usercode.importing import modules_restored

CELLS = itertools.count()
SETUP = """
import numpy as np
from dataclasses import dataclass
from xmsearch import Matcher

FACTOR = 2
X = np.ones(3)

@dataclass
class Options:
    shift: int = 1

def scale(X):
    return FACTOR * np.asarray(X) + Options().shift
"""
CLASS = """
class Mine(Matcher):
    seen = []

    def fit(self, X, Y, labels=None):
        self.seen.append(X)
        return self

    def embed(self, data, view):
        return scale(data)
"""


def notebook(*cells, keep_text=True):
    """Runs cells as IPython does, which keeps their text in ``linecache`` under names that differ between sessions."""
    namespace = {"__name__": "__main__"}
    for cell in cells:
        name = f"<cell {next(CELLS)}>"
        if keep_text:
            linecache.cache[name] = len(cell), None, cell.splitlines(keepends=True), name
        exec(compile(cell, name, "exec"), namespace)
    return namespace


def code_of(*cells, **options):
    return find(notebook(*cells, **options)["Mine"], Path())


@pytest.fixture(autouse=True)
def _clean():
    with modules_restored():
        yield
    for name in [name for name in linecache.cache if name.startswith("<cell ")]:
        del linecache.cache[name]


def test_each_load_is_a_fresh_copy_and_the_original_is_untouched():
    original = notebook(SETUP, CLASS)["Mine"]
    fit = original.fit
    code = pickle.loads(pickle.dumps(find(original, Path())))
    code.load()().fit(1, 2)
    assert code.load().seen == original.seen == [] and original.fit is fit and original.__module__ == "__main__"


@pytest.mark.parametrize("keep_text", [True, False])
def test_the_fingerprint_follows_the_code_and_not_the_session(keep_text):
    def of(*cells):
        return fingerprint(code_of(*cells, keep_text=keep_text))

    first = of(SETUP, CLASS)
    assert of(SETUP + "\n\nunused = 1\n" + CLASS) == first
    edits = [("FACTOR = 2", "FACTOR = 3"), ("int = 1", "int = 2"), ("FACTOR *", "FACTOR +")]
    edited = [of(SETUP.replace(*edit), CLASS) for edit in edits] + [of(SETUP, CLASS, "Mine.seen.append(1)")]
    assert len({first, *edited}) == 5


def test_its_text_is_stored_and_runs_alone():
    stored = json.loads(json.dumps(code_of(SETUP, CLASS).stored()))
    loaded = MethodCode.from_stored(stored).load()
    assert loaded().embed([1, 2], "x").tolist() == [3, 5] and sys.modules[loaded.__module__].Mine is loaded


def test_a_global_array_counts_and_travels_but_cannot_be_stored():
    code = code_of(SETUP, CLASS, "FACTOR = np.array([2, 3])")
    assert code.load()().embed([1, 2], "x").tolist() == [3, 7]
    assert fingerprint(code) == fingerprint(code_of(SETUP, CLASS, "FACTOR = np.array([2, 3])"))
    assert fingerprint(code) != fingerprint(code_of(SETUP, CLASS, "FACTOR = np.array([2, 4])"))
    with pytest.raises(InputError, match=r"the variable FACTOR, a ndarray; define it in a \.py file"):
        code.stored()


def test_a_function_inside_an_object_counts(monkeypatch):
    def of(factor):
        step = f"from sklearn.preprocessing import FunctionTransformer\ndef step(X): return {factor} * X"
        cells = notebook(SETUP, CLASS, step, "FACTOR = FunctionTransformer(step)")
        monkeypatch.setattr(sys.modules["__main__"], "step", cells["step"], raising=False)  # where pickle looks
        return fingerprint(find(cells["Mine"], Path()))

    assert of(2) == of(2) != of(3)


def test_the_code_behind_a_bound_method_counts():
    def of(value):
        metric = notebook(f"class Metric:\n    def score(self, scores, relevant): return {value}")["Metric"]()
        return find_function(metric.score, Path()).fingerprint

    assert of(2) == of(2) != of(3)


@pytest.mark.parametrize("line", ["WIDTH = 2", "WIDTH: int = +2"])
def test_a_setting_that_a_script_makes_in_a_module_is_refused(tmp_path, monkeypatch, line):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "settings.py").write_text(f"{line}\nUNUSED = 1")
    os.utime(tmp_path / "settings.py", (0, 0))  # written before the program started
    cells = SETUP, CLASS, "import settings\ndef scale(X): return settings.WIDTH * X"
    assert code_of(*cells, "settings.UNUSED = 5").load()().embed(1, "x") == 2
    with pytest.raises(InputError, match=r"settings\.WIDTH is 8 in this program but 2 in settings\.py"):
        code_of(*cells, "settings.WIDTH = 8")


def test_what_cannot_be_copied_is_named():
    with pytest.raises(InputError, match=r"cannot be copied to a worker.*lock"):
        code_of(SETUP, CLASS, "import threading; FACTOR = threading.Lock()")


def test_a_module_of_the_users_is_carried_and_left_as_it_was(tmp_path, monkeypatch):
    (tmp_path / "my_tools.py").write_text("def scale(X): return 5 * X")
    monkeypatch.syspath_prepend(tmp_path)
    code = code_of(SETUP, "from my_tools import scale", CLASS)
    module = sys.modules["my_tools"]
    (tmp_path / "my_tools.py").unlink()
    with modules_restored():
        assert code.load()().embed(2, "x") == 10
    assert sys.modules["my_tools"] is module


def test_closures_differ_by_what_they_hold():
    def times(factor):
        return lambda value: factor * value

    first, second = (find_function(times(factor), Path()) for factor in (2, 3))
    assert (first.load()(1), second.load()(1)) == (2, 3) and first.fingerprint != second.fingerprint


NETWORK = """
import torch
from torch import nn

def squash(rows):
    return torch.tanh(rows)

class Head(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer, self.activation = nn.Linear(width, 3), squash

    def forward(self, rows):
        return self.activation(self.layer(rows))

class Mine(Matcher):
    def fit(self, X, Y, labels=None):
        self.heads_ = {"x": Head(X.shape[1]), "y": Head(Y.shape[1])}
        return self

    @torch.no_grad()
    def embed(self, data, view):
        return self.heads_[view](torch.tensor(data, dtype=torch.float32)).numpy()
"""


@pytest.mark.deep
def test_a_network_from_a_notebook_is_saved_as_text_and_tensors():
    pytest.importorskip("torch")
    code = code_of(SETUP, NETWORK)
    rows = np.random.default_rng(0).normal(size=(5, 4))
    preprocessors = {side: Preprocessor() for side in "xy"}
    for each in preprocessors.values():
        each.fit_transform(rows)
    model = Model(code.load()().fit(rows, rows), preprocessors, ("a", "b"), code=code)
    again = Model.from_files(model.files(), trust_code=True)
    assert code.uses_torch and np.array_equal(again.similarity(rows, rows), model.similarity(rows, rows))
