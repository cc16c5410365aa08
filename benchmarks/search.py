"""The default search on data sets that its portfolio has not seen: beside the first release's, and ``auto``.

Each data set of the suite is left out in turn, and the portfolio is learned from the others' validation scores.
``XMSEARCH_PORTFOLIO_SCORES`` may name the folder in which ``benchmarks.portfolio`` kept those.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from benchmarks import portfolio, suite
from benchmarks.harness import table, write_study

RELEASE = "0bd37f5"
METHODS = ("gcdl1", "rlpls", "ccca", "kccca")
RIVALS = (*METHODS, "posterior", "logistic")
REPEATS = int(os.environ.get("XMSEARCH_BENCHMARK_REPEATS", "1"))
AUTO_REPEATS = 3 * REPEATS
"""On one split of a small set, the best of several methods is mostly the luckiest."""
_WITH_PORTFOLIO = """
import sys, pathlib, xmsearch.cli, xmsearch.study.portfolio as portfolio
portfolio.FILE = pathlib.Path(sys.argv.pop(1))
xmsearch.cli.main()
"""


def run() -> str:
    rows, scores, seconds = [], [], []
    with _release() as release:
        for name, entry in suite.by_class().items():
            ours, our_seconds = _ours(name, entry, METHODS)
            theirs, their_seconds = _command(_study(name, entry, METHODS), ["-m", "xmsearch"], {"PYTHONPATH": release})
            scores.append((ours, theirs))
            seconds.append((our_seconds, their_seconds))
            pairs = (f"{ours[method]:.3f} / {theirs[method]:.3f}" for method in METHODS)
            rows.append([name, *pairs, f"{our_seconds:.0f} / {their_seconds:.0f}"])
            print(rows[-1], file=sys.stderr)
    means = (" / ".join(f"{fmean(pair[side][method] for pair in scores):.3f}" for side in (0, 1)) for method in METHODS)
    ours_in_all, theirs_in_all = map(sum, zip(*seconds, strict=True))
    rows.append(
        ["mean; total", *means, f"{ours_in_all:.0f} / {theirs_in_all:.0f} = {theirs_in_all / ours_in_all:.1f}×"]
    )
    return table([f"Test MAP, now / {RELEASE}", *METHODS, "Seconds"], rows)


def quickstart() -> str:
    """Each version's own study, on the release's splits."""
    rows = []
    with _release() as release:
        ours = YAML(typ="safe").load(Path("studies/quickstart.yaml"))
        ours["datasets"]["digits"]["copies"] = False
        theirs = YAML(typ="safe").load(Path(release, "studies/quickstart.yaml"))
        for version, study, environment in (("now", ours, {}), (RELEASE, theirs, {"PYTHONPATH": release})):
            scores, seconds = _command(study | {"name": "bench"}, ["-m", "xmsearch"], environment)
            rows.append([version, f"{scores['gcdl1']:.3f}", f"{scores['rlpls']:.3f}", f"{seconds:.0f}"])
    return table(["Test MAP", "gcdl1", "rlpls", "Seconds"], rows)


def auto() -> str:
    methods = ("auto", *RIVALS)
    by_name = {name: _ours(name, entry, methods, AUTO_REPEATS)[0] for name, entry in suite.by_class().items()}
    scores = pd.DataFrame(by_name).T[list(methods)]
    scores["auto − best"] = scores["auto"] - scores[list(RIVALS)].max(axis=1)
    scores.loc["mean"] = scores.mean()
    rows = [[name, *(f"{value:.3f}" for value in row)] for name, row in scores.iterrows()]
    return table(["Test MAP", *scores.columns], rows)


@contextmanager
def _release() -> Iterator[str]:
    """A folder that holds its code."""
    with TemporaryDirectory() as folder:
        archive = Path(folder, "release.tar")
        subprocess.run(["git", "archive", "-o", archive, RELEASE], check=True)
        shutil.unpack_archive(archive, folder, filter="data")
        yield folder


@cache
def _validation_scores() -> list[dict[str, Any]]:
    with TemporaryDirectory() as scratch:
        return portfolio.scores(Path(os.environ.get("XMSEARCH_PORTFOLIO_SCORES", scratch)))


def _ours(
    name: str, entry: dict[str, Any], methods: tuple[str, ...], repeats: int = REPEATS
) -> tuple[dict[str, float], float]:
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "portfolio.json")
        portfolio.write(portfolio.learn(_validation_scores(), without=name), file)
        # The release did not keep copies of a row together. Without that, both get the same splits.
        study = _study(name, entry | {"copies": False}, methods, repeats)
        return _command(study, ["-c", _WITH_PORTFOLIO, str(file)], {})


def _study(name: str, entry: dict[str, Any], methods: tuple[str, ...], repeats: int = REPEATS) -> dict[str, Any]:
    return {"repeats": repeats, "datasets": {name: entry}, "methods": list(methods)}


def _command(study: dict[str, Any], program: list[str], environment: dict[str, str]) -> tuple[dict[str, float], float]:
    """Each method's mean test MAP, and the seconds that the whole command took."""
    with TemporaryDirectory() as folder:
        file = write_study(Path(folder), **study)
        command, started = [sys.executable, "-P", *program, "run", file, "--out", folder], time.perf_counter()
        # Not in the checkout, from which Ray's workers would import.
        subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - started
        summary = pd.read_csv(Path(folder, "bench", "summary.csv")).query("direction == 'average' and metric == 'map'")
    return summary.set_index("method")["mean"].to_dict(), seconds
