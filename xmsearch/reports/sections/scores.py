"""The tables of test scores, with their tests and caveats."""

import math
from collections.abc import Iterator, Mapping, Sequence

from xmsearch.reports import wording
from xmsearch.reports.document import Block, Column, Section, Table, TableCell
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import Repeats, Score, Series
from xmsearch.reports.significance import Standings
from xmsearch.reports.t_tests import LEVEL

MOST_COLUMNS = 5
WORSE = "†"


def plain_table(board: Leaderboard) -> Table:
    """The headline scores, without tests or caveats."""
    return _table(board, _headline(board), {}, {})


def score_text(series: Series, score: Score) -> str:
    """Mean ± std for a table that has no columns for the runs, so it says if any are lacking."""
    return wording.score(*series.score(score), wording.decimals(score[1])) + series.final.shortfall()


def blocks(board: Leaderboard) -> Iterator[Block]:
    """The headline table, then the rest of a data set's test scores."""
    headline = _headline(board)
    yield from _tested_tables(board, headline, notes=True)
    shown = set(headline)
    rest = {
        metric: [(direction, metric) for direction in board.directions if (direction, metric) not in shown]
        for metric in board.metrics
    }
    if board.first.is_family:
        yield from _by_view(board, rest.pop(board.metrics[0]))
    more = [table for scores in rest.values() if scores for table in _by_view(board, scores)]
    if more:
        yield Section(f"{board.name}: the other metrics in each direction", list(more), folded=True)
    if board.pairs:
        tables = [table for pair in board.pairs for table in _tested_tables(pair, _headline(pair))]
        yield Section(f"{board.name}: each pair of views", list(tables), folded=True)
    if table := _p_values(board, headline[:MOST_COLUMNS]):
        yield Section(f"{board.name}: p-values", [table], folded=True)


def caveats(methods: Mapping[str, Series]) -> tuple[dict[str, str], list[str]]:
    """The footnote marks of each method, and the footnotes."""
    texts = {label: [note for cell in series.cells for note in cell.notes] for label, series in methods.items()}
    letters = wording.footnote_letters(note for notes in texts.values() for note in notes)
    marks = {label: ",".join(sorted({letters[note] for note in notes})) for label, notes in texts.items()}
    return marks, [f"{letter}: {note}" for note, letter in letters.items()]


def data_notes(methods: Mapping[str, Series]) -> list[str]:
    return list(dict.fromkeys(note for series in methods.values() for info in series.infos for note in info.notes))


def _headline(board: Leaderboard) -> list[Score]:
    """The first metric in each direction, and the others overall. A family has too many directions for that."""
    first, *others = board.metrics
    directions = [board.overall] if board.first.is_family else board.directions
    return [(direction, first) for direction in directions] + [(board.overall, metric) for metric in others]


def _by_view(board: Leaderboard, scores: list[Score]) -> Iterator[Table]:
    for as_gallery in (False, True):
        part = [score for score in scores if score[0].startswith("any_to_") == as_gallery]
        for table in _tested_tables(board, part):
            if board.first.is_family:
                role = "gallery" if as_gallery else "queries"
                table.caption = f"{board.name}: test scores with each view as the {role}, averaged over the other views"
            yield table


def _tested_tables(board: Leaderboard, scores: Sequence[Score], *, notes: bool = False) -> Iterator[Table]:
    letters, footnotes = caveats(board.series)
    for start in range(0, len(scores), MOST_COLUMNS):
        part = scores[start : start + MOST_COLUMNS]
        tests = [(score, test) for score in part for test in board.standings(score)]
        marks = {(label, score): TableCell("", bold=True) for score, test in tests for label in test.best}
        marks |= {(label, score): TableCell("", mark=WORSE) for score, test in tests for label in test.worse}
        table = _table(board, part, marks, letters)
        if notes:
            table.rows = [*table.rows, *_chance(board, part)]
            table.notes += [*_test_notes(board, [test for _, test in tests]), *footnotes, *data_notes(board.series)]
        elif marks or footnotes:
            table.notes = ["The marks are explained under the data set's first table."]
        yield table


def _table(
    board: Leaderboard,
    scores: Sequence[Score],
    marks: Mapping[tuple[str, Score], TableCell],
    letters: Mapping[str, str],
) -> Table:
    digits = {metric: board.decimals(metric) for metric in {metric for _, metric in scores}}

    def cell(label: str, score: Score) -> TableCell:
        mark = marks.get((label, score), TableCell(""))
        return TableCell(wording.score(*board.series[label].score(score), digits[score[1]]), mark.bold, mark.mark)

    rows = [
        [
            TableCell(label, mark=letters.get(label, "")),
            *(cell(label, score) for score in scores),
            *_counts(series.final),
        ]
        for label, series in board.series.items()
    ]
    columns = [Column("method"), *(Column(*score) for score in scores), Column("n"), Column("failed")]
    n_pairs = sum(map(len, board.first.sides(board.overall).values()))
    pairs = f" over {n_pairs} ordered pairs of views" if board.first.is_family else ""
    table = Table(f"{board.name}: test scores{pairs}, mean ± std of n runs", columns, rows)
    if lower := [metric for metric in board.metrics if metric in digits and board.sign(metric) < 0]:
        table.notes.append(f"Lower is better for {wording.listed(lower)}.")
    if any(series.final.once for series in board.series.values()):
        table.notes.append("det.: the method is deterministic and the split is fixed, so it was fitted once.")
    if any(series.shares_a_search for series in board.series.values()):
        table.notes.append(
            "The split is fixed and was searched once, so the search's own luck does not show. To include it, "
            "set each_repeat: true under search."
        )
    if any(series.final.n_failed for series in board.series.values()):
        table.notes.append("Failed runs are not in the mean, which may flatter a method.")
    if len(groups := board.comparable()) > 1:
        sets = "; ".join(wording.listed(list(group)) for group in groups)
        table.notes.append(f"Scored on different test rows, and so compared only within each group: {sets}.")
    return table


def _counts(final: Repeats) -> list[TableCell]:
    n = "1 (det.)" if final.once else f"{final.n} ({final.n_pending} to come)" if final.n_pending else str(final.n)
    return [TableCell(n), TableCell(str(final.n_failed), bold=final.n_failed > 0)]


def _chance(board: Leaderboard, scores: Sequence[Score]) -> list[list[str]]:
    levels = [board.chance(score) for score in scores]
    if len(board.comparable()) > 1 or all(map(math.isnan, levels)):
        return []
    digits = [board.decimals(metric) for _, metric in scores]
    return [["(chance)", *(wording.score(level, digits=n) for level, n in zip(levels, digits, strict=True)), "", ""]]


def name_of_test(tests: Sequence[Standings]) -> str:
    paired = "t-test paired over the clusters of queries on a given gallery, with the variance between runs added"
    names = {paired if test.fixed else "Nadeau–Bengio corrected t-test over the splits" for test in tests if test.best}
    return " or ".join(sorted(names))


def _test_notes(board: Leaderboard, tests: list[Standings]) -> Iterator[str]:
    if any(test.best for test in tests):
        yield (
            f"Bold: the column's best. {WORSE}: significantly worse (p < {LEVEL}; {name_of_test(tests)}; "
            "Holm's correction over all pairs of methods in the column)."
        )
    unknown = all(series.layouts.missing(series.cells[0].dataset) for series in board.series.values())
    if unknown and any(test.fixed and test.p for test in tests):
        yield (
            "xmsearch 0.1 did not record groups, so the test takes the queries as independent, which gives too many "
            "marks if they share subjects. Run the study again to have them clustered."
        )
    if untested := list(dict.fromkeys(label for test in tests for label in test.untested)):
        yield f"Too few runs to test against the best: {wording.listed(untested)}."


def _p_values(board: Leaderboard, scores: Sequence[Score]) -> Table | None:
    texts: dict[tuple[str, Score], str] = {}
    for score in scores:
        for test in board.standings(score):
            texts |= {(label, score): "best" for label in test.best}
            texts |= {(label, score): "< 0.001" if p < 0.001 else f"{p:.3f}" for label, p in test.p.items()}
    if set(texts.values()) <= {"best"}:
        return None
    rows = [[label, *(texts.get((label, score), wording.MISSING) for score in scores)] for label in board.series]
    columns = [Column("method"), *(Column(*score) for score in scores)]
    return Table(f"{board.name}: Holm-adjusted p-values of the test scores against each column's best", columns, rows)
