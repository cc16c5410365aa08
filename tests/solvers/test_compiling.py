"""A read-only installation with a read-only home folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import xmsearch

SCRIPT = """
import numpy as np
import xmsearch.solvers.coding_loops
from xmsearch.solvers import chi2
print(chi2.__file__, chi2.chi2_distances(np.eye(2))[0, 1])
"""


@pytest.mark.slow
def test_loops_compile_where_no_cache_can_be_written(tmp_path):
    package = shutil.copytree(
        Path(xmsearch.__file__).parent, tmp_path / "xmsearch", ignore=shutil.ignore_patterns("__pycache__")
    )
    # A file where a folder is wanted stops even the superuser, whom permissions do not.
    blocked = package / "solvers" / "__pycache__"
    blocked.touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    environment = os.environ | places | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.split() == [str(package / "solvers" / "chi2.py"), "2.0"], done.stderr
