"""The examples in docstrings."""

import doctest
import importlib
from pathlib import Path

import pytest

import xmsearch
from xmsearch.usercode.reach import reach

PACKAGE = Path(xmsearch.__file__).parent


def modules_with_examples():
    for file in sorted(PACKAGE.rglob("*.py")):
        name = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        text = file.read_text("utf-8")
        if ">>> " in text:
            deep = "import torch" in text or (
                name.startswith("xmsearch.methods.") and "torch" in reach([name]).libraries
            )
            yield pytest.param(name, deep, id=name, marks=[pytest.mark.deep] if deep else [])


@pytest.mark.parametrize(("name", "deep"), list(modules_with_examples()))
def test_examples(name, deep, tmp_path, monkeypatch):
    if deep:
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS, verbose=False)
    assert attempted and not failed
