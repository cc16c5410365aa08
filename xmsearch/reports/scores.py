"""The tables of test scores."""

from collections.abc import Mapping, Sequence

from xmsearch.reports import wording
from xmsearch.reports.boards import Board
from xmsearch.reports.document import Column, Entry, Table
from xmsearch.reports.repeats import Repeats, Series

Score = tuple[str, str]
"""A direction and a metric."""


def headline(board: Board) -> list[Score]:
    """The first metric in each direction, and the others overall. A family has too many directions for that."""
    first, *others = board.metrics
    directions = [board.overall] if board.first.is_family else board.directions
    return [(direction, first) for direction in directions] + [(board.overall, metric) for metric in others]


def plain_table(board: Board) -> Table:
    """The headline scores, without tests or caveats."""
    return score_table(board, headline(board), {})


def score_table(board: Board, scores: Sequence[Score], marks: Mapping[tuple[str, Score], Entry]) -> Table:
    """A row for each method. ``marks`` says how to set off a method's score."""
    digits = _digits(board, scores)
    rows = [
        [label, *(_entry(series, score, digits, marks.get((label, score))) for score in scores), *_counts(series.final)]
        for label, series in board.series.items()
    ]
    columns = [Column("method"), *(Column(*score) for score in scores), Column("n"), Column("failed")]
    pairs = f", over {len(board.first.sides(board.overall))} ordered pairs of views" if board.first.is_family else ""
    notes = ["det.: the method is deterministic and the split is fixed, so it was fitted once."]
    once = any(series.final.once for series in board.series.values())
    return Table(f"{board.name}: test scores{pairs}, mean ± std of n runs", columns, rows, notes if once else [])


def _digits(board: Board, scores: Sequence[Score]) -> int:
    """Three decimals, or four where three would hide a spread."""
    stds = (each.final.std[at] for each in board.series.values() for score in scores if (at := each.at(*score)))
    return 4 if any(5e-5 <= std < 5e-4 for std in stds) else 3


def _entry(series: Series, score: Score, digits: int, mark: Entry | None) -> Entry:
    at = series.at(*score)
    text = wording.score(series.final.mean[at], series.final.std[at], digits) if at else wording.MISSING
    return Entry(text, mark.bold, mark.mark) if mark else Entry(text)


def _counts(final: Repeats) -> list[Entry]:
    n = "1 (det.)" if final.once else f"{final.n} ({final.n_pending} to come)" if final.n_pending else str(final.n)
    return [Entry(n), Entry(str(final.n_failed), bold=final.n_failed > 0)]
