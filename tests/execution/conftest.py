import textwrap

import pytest

from tests.toy import REDRAWN, write_study

HEAD = """
import os, random, subprocess, sys, time
from pathlib import Path
import numpy as np
import xmsearch
from toy_method import Still, Toy

HERE = Path(__file__).parent
"""
CLASS = """
class {name}(Still):
    def fit(self, X, Y, labels):
{lines}
        return super().fit(X, Y, labels)
"""


@pytest.fixture
def study_of(tmp_path):
    """Writes a study of methods that run the given lines at the start of ``fit``, by their names."""

    def write(top="", study=None, entries=None, folder=tmp_path, **methods):
        classes = [
            CLASS.format(name=name, lines=textwrap.indent(textwrap.dedent(lines), 8 * " "))
            for name, lines in methods.items()
        ]
        uses = {name: {"use": f"mine.py:{name}", **(entries or {}).get(name, {})} for name in methods}
        file = write_study(folder, **{"datasets": {"d": REDRAWN}, "methods": uses, **(study or {})})
        (folder / "mine.py").write_text("\n".join([HEAD, textwrap.dedent(top), *classes]))
        return file

    return write
