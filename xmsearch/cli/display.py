"""Tables on the terminal."""

import shlex
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xmsearch.reports.results import Results


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """The first row is the header."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(str(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_results(results: "Results") -> None:
    print(f"\n{results.table()}")
    if len(results.failures):
        print("\nFailures:")
        columns = ["dataset", "method", "stage", "count", "cause"]
        print_table([columns, *results.failures[columns].head(20).to_numpy().tolist()])
    for warning in results.warnings:
        print(f"\nwarning: {warning}", file=sys.stderr)


def command(*words: object) -> str:
    """A command line that the user can paste."""
    return shlex.join(["xmsearch", *map(str, words)])
