"""Tables on the terminal."""

import shlex
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xmsearch.reports.results import Results


MOST_CAUSES = 20


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """The first row is the header."""
    from xmsearch.reports.document import one_line, padded, text_width

    texts = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(text_width, column)) for column in zip(*texts, strict=True)]
    for row in texts:
        print("  ".join(map(padded, row, widths)).rstrip())


def print_results(results: "Results") -> None:
    """The scores, who won, what failed and, last, the verdicts of the sweeps."""
    from xmsearch.reports.document import one_line
    from xmsearch.reports.sections import failures, headline, stability

    print(f"\n{results.table()}")
    for board in results.leaderboards:
        if len(board.series) > 1:
            for paragraph in headline.sentences(board):
                print(f"\n{one_line(paragraph)}")
    if len(results.failures):
        print(f"\n{failures.table(results, MOST_CAUSES)}")
    for board in results.leaderboards:
        for table in stability.verdicts(board):
            print(f"\n{table}")
    for warning in [*results.data_warnings, *results.warnings]:
        print(f"\nwarning: {one_line(warning)}", file=sys.stderr)


def command(*words: object) -> str:
    """A command line that the user can paste."""
    return shlex.join(["xmsearch", *map(str, words)])
