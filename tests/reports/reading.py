"""Finding things in a report, and compiling LaTeX."""

import shutil
import subprocess

import pytest

from xmsearch.reports.report import report
from xmsearch.reports.results import Results


def sections(*studies):
    results = studies[0] if isinstance(studies[0], Results) else Results(studies)
    return {section.title: section for section in report(results).blocks}


def of_kind(section, kind):
    return [block for block in section.walk() if isinstance(block, kind)]


def texts(table):
    return [[cell.text + cell.mark for cell in row] for row in table.cells]


def compiled(path):
    """pdflatex's log."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", path.name]
    run = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, errors="replace", timeout=120)
    assert run.returncode == 0, run.stdout[-2000:]
    assert "Overfull \\vbox" not in run.stdout
    return run.stdout


def pdf_text(path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext")
    return subprocess.run(["pdftotext", str(path), "-"], capture_output=True, encoding="utf-8", check=True).stdout
