"""Imports that are put off."""

import subprocess
import sys

from xmsearch.core.deferred import deferred


def test_a_module_is_loaded_when_it_is_first_used(tmp_path, monkeypatch):
    (tmp_path / "heavy.py").write_text("VALUE = 3")
    monkeypatch.syspath_prepend(tmp_path)
    with deferred("heavy"):
        import heavy
    assert "heavy" not in sys.modules
    assert heavy.VALUE == sys.modules.pop("heavy").VALUE == 3


def test_a_loaded_module_stays():
    with deferred("subprocess"):
        assert sys.modules["subprocess"] is subprocess
    assert sys.modules["subprocess"] is subprocess


def test_a_worker_starts_without_them_and_scikit_learn_still_finds_them():
    code = """
import sys, xmsearch.execution.worker
assert not {"pandas", "scipy.stats"} & sys.modules.keys()
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
import pandas
X = pandas.DataFrame({"a": [0, 1, 2, 3, 10, 11, 12, 13]})
print(GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 2]}, cv=2).fit(X, [0] * 4 + [1] * 4).best_score_)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "1.0\n"
