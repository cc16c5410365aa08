"""Runs the command on a data set of the suite, with portfolios that were learned from the other sources.

``XMSEARCH_PORTFOLIO_SCORES`` may name the folder in which ``benchmarks.portfolio`` kept its validation scores.
"""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd

from benchmarks import portfolio, suite
from benchmarks.harness import write_study

XMSEARCH = ["-m", "xmsearch"]
_WITH_PORTFOLIO = """
import sys, pathlib, xmsearch.cli, xmsearch.study.portfolio as portfolio
portfolio.FILE = pathlib.Path(sys.argv.pop(1))
xmsearch.cli.main()
"""


class Timed(NamedTuple):
    scores: dict[str, float]
    """Each method's mean test MAP."""
    seconds: float
    """Of the whole command."""


def validation_scores(candidates: portfolio.Candidates) -> list[portfolio.Row]:
    with TemporaryDirectory() as scratch:
        return portfolio.scores(Path(os.environ.get("XMSEARCH_PORTFOLIO_SCORES", scratch)), candidates)


@contextmanager
def program_without(task: str, rows: list[portfolio.Row]) -> Iterator[list[str]]:
    """Python's arguments for an xmsearch whose portfolios come from these rows, less those of the task's source."""
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "portfolio.json")
        portfolio.write(portfolio.learn(rows, without=suite.source(task)), file)
        yield ["-c", _WITH_PORTFOLIO, str(file)]


def run_in(folder: str, study: dict[str, Any], program: list[str], **environment: str) -> Timed:
    """Fits that the folder already holds are reused."""
    file = write_study(Path(folder), **study)
    command = [sys.executable, "-P", *program, "run", str(file), "--out", folder]
    started = time.perf_counter()
    # Not in the checkout, from which Ray's workers would import.
    subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - started
    summary = pd.read_csv(Path(folder, "bench", "summary.csv")).query("direction == 'average' and metric == 'map'")
    return Timed(summary.set_index("method")["mean"].to_dict(), seconds)


def run_afresh(study: dict[str, Any], program: list[str], **environment: str) -> Timed:
    with TemporaryDirectory() as folder:
        return run_in(folder, study, program, **environment)
