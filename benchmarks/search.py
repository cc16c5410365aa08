"""The default search on data sets that its portfolio has not seen: beside the first release's, and ``auto``.

Each data set of the suite is left out in turn, and the portfolio is learned from the others' validation scores.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from benchmarks import left_out, suite
from benchmarks.harness import table
from benchmarks.portfolio import CANDIDATES, Row

RELEASE = "0bd37f5"
METHODS = ("gcdl1", "rlpls", "ccca", "kccca")
RIVALS = (*METHODS, "posterior", "logistic")
REPEATS = int(os.environ.get("XMSEARCH_BENCHMARK_REPEATS", "1"))
AUTO_REPEATS = 3 * REPEATS
"""On one split of a small set, the best of several methods is mostly the luckiest."""


def run() -> str:
    validation = left_out.validation_scores(CANDIDATES.of_classes(*METHODS))
    rows, scores, seconds = [], [], []
    with _release() as release:
        for name, entry in suite.by_class().items():
            ours, our_seconds = _ours(name, entry, METHODS, REPEATS, validation)
            study = _study(name, entry, METHODS, REPEATS)
            theirs, their_seconds = left_out.run_afresh(study, left_out.XMSEARCH, PYTHONPATH=release)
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
            scores, seconds = left_out.run_afresh(study | {"name": "bench"}, left_out.XMSEARCH, **environment)
            rows.append([version, f"{scores['gcdl1']:.3f}", f"{scores['rlpls']:.3f}", f"{seconds:.0f}"])
    return table(["Test MAP", "gcdl1", "rlpls", "Seconds"], rows)


def auto() -> str:
    methods = ("auto", *RIVALS)
    validation = left_out.validation_scores(CANDIDATES.of_classes(*RIVALS, "cca"))  # auto races cca too
    by_name = {
        name: _ours(name, entry, methods, AUTO_REPEATS, validation).scores for name, entry in suite.by_class().items()
    }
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


def _ours(name: str, entry: dict[str, Any], methods: tuple[str, ...], repeats: int, rows: list[Row]) -> left_out.Timed:
    # The release did not keep copies of a row together. Without that, both get the same splits.
    study = _study(name, entry | {"copies": False}, methods, repeats)
    with left_out.program_without(name, rows) as program:
        return left_out.run_afresh(study, program)


def _study(name: str, entry: dict[str, Any], methods: tuple[str, ...], repeats: int) -> dict[str, Any]:
    return {"repeats": repeats, "datasets": {name: entry}, "methods": list(methods)}
