"""A fingerprint covers what can change the numbers, and little else."""

import importlib
import shutil
import subprocess
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

import pytest

import xmsearch
from xmsearch.methods import BUILT_IN
from xmsearch.usercode import reach, syntax, watching
from xmsearch.usercode.code import find, fingerprint
from xmsearch.usercode.functions import UserFunction, find_function
from xmsearch.usercode.importing import modules_restored

METHOD = '''
import warnings
import xmsearch as xm
from helpers import scale

class Mine(xm.Matcher):
    """A docstring."""

    citation = "Ada, 2020"

    def fit(self, X, Y, labels=None):
        if len(X) < 2:
            warnings.warn("few rows")
            raise ValueError(f"only {len(X):>{3}} rows")
        self.inner_ = xm.CCA().fit(scale(X), Y)  # a comment
        return self
'''


@pytest.fixture
def mine(tmp_path):
    def write(text=METHOD, helper="def scale(X): return 2 * X"):
        (tmp_path / "mine.py").write_text(text)
        (tmp_path / "helpers.py").write_text(helper)
        return find("mine.py:Mine", tmp_path)

    return write


@pytest.mark.parametrize(
    ("old", "new", "refits"),
    [
        ("A docstring.", "Another.", False),
        ("a comment", "another", False),
        ("only ", "just ", False),
        ("few rows", "too few", False),
        ("2020", "2021", False),
        ("labels=None):", "labels: list = None) -> 'Mine':", False),
        ("< 2", "< 3", True),
        ("< 2", "< 2.0", True),
        ("ValueError", "KeyError", True),
        ("xm.CCA", "xm.PLS", True),
    ],
)
def test_an_edit_refits_only_if_it_can_matter(mine, old, new, refits):
    assert (fingerprint(mine()) != fingerprint(mine(METHOD.replace(old, new)))) == refits


def test_an_imported_module_counts(mine):
    assert fingerprint(mine()) != fingerprint(mine(helper="def scale(X): return 3 * X"))


@pytest.mark.parametrize(
    ("file", "refits"),
    [("methods/cca.py", True), ("fitting/fit.py", True), ("methods/gcdl.py", False), ("core/errors.py", False),
     ("models/model.py", False), ("data/readers/table.py", False), ("usercode/code.py", False)],
)  # fmt: skip
def test_which_parts_of_xmsearch_count(mine, monkeypatch, file, refits):
    before, read = fingerprint(mine()), reach.read
    edited = reach.PACKAGE / file
    assert edited.is_file()
    monkeypatch.setattr(reach, "read", lambda path: read(path) + ("\nchanged = 1" if path == edited else ""))
    assert (fingerprint(mine()) != before) == refits


def test_the_same_text_means_the_same_on_another_python():
    candidates = [*Path(sys.base_prefix).parent.glob("3.1[1-9]*/bin/python"), *map(shutil.which, ["python3"])]
    script = (
        "import sys, json, types\n"
        "sys.modules['xmsearch.core.hashing'] = types.SimpleNamespace(digest=lambda x: json.dumps(x, sort_keys=True))\n"
        "module = {}; exec(open(sys.argv[1], encoding='utf-8').read(), module)\n"
        "import zlib; texts = [open(file, encoding='utf-8').read() for file in sys.argv[1:]]\n"
        "print(sys.version_info[1], [zlib.crc32(module['meaning'](text).encode()) for text in texts])"
    )
    files = [syntax.__file__, *sorted((reach.PACKAGE / "core").glob("*.py"))]
    runs = [subprocess.run([each, "-I", "-c", script, *files], capture_output=True, text=True) for each in candidates]
    answers = dict(run.stdout.split(" ", 1) for run in runs if not run.returncode)
    if len(answers) < 2:
        pytest.skip("needs a second version of Python beside this one")
    assert len(set(answers.values())) == 1


def test_a_built_in_class_is_its_name():
    assert find(xmsearch.CCA, Path()) == find("xmsearch:CCA", Path()) == find("cca", Path())


def test_only_the_networks_have_pytorch_imported_for_them():
    assert {name for name in BUILT_IN if find(name, Path()).uses_torch} == {"infonce", "dcca", "dscmr"}


@pytest.mark.parametrize(
    ("line", "reads"),
    [
        ("pass", False),
        ("self.other, self.measure = 1, measure", False),
        ("print(self.measure)", True),
        ("self.flat = measure == 'dot'", True),
        ("getattr(self, 'measure')", True),
        ("self.get_params()", True),
    ],
)
def test_whether_the_code_reads_an_attribute(mine, line, reads):
    constructor = f"\n    def __init__(self, measure='dot'):\n        self.measure = measure\n        {line}\n"
    assert mine(METHOD + constructor).reads("measure") == reads


def test_a_function_travels_without_its_files(tmp_path):
    (tmp_path / "metric.py").write_text("def score(value):\n    from late import FACTOR\n    return FACTOR * value")
    (tmp_path / "late.py").write_text("FACTOR = 3")
    function = find_function("metric.py:score", tmp_path)
    shutil.rmtree(tmp_path)
    again = UserFunction(**function.stored())
    assert again.load()(2) == 6 and again.fingerprint == function.fingerprint


def test_a_module_that_is_imported_by_a_computed_name_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "mine.py").write_text("import importlib\nscore = importlib.import_module('net_' + 'small').score")

    def of(value):
        (tmp_path / "net_small.py").write_text(f"def score(): return {value}")
        return find_function("mine.py:score", tmp_path).fingerprint

    first = of(2)
    with modules_restored():
        importlib.import_module("net_small")
        assert of(2) == first != of(30)


def test_a_compiled_module_beside_the_code_is_watched(tmp_path):
    (tmp_path / "mine.py").write_text("def score():\n    import fast")
    built = tmp_path / f"fast{EXTENSION_SUFFIXES[0]}"
    built.write_bytes(b"one build")
    function = find_function("mine.py:score", tmp_path)
    with watching.watched(function) as opened:
        pass
    assert watching.unchanged(opened, function)
    built.write_bytes(b"another build")
    assert not watching.unchanged(opened, function)
