"""The report's sections, in the order that they are read."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from xmsearch.reports import wording
from xmsearch.reports.document import Alert, Block, Link, Section
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.queries import NEEDS_RERUN
from xmsearch.reports.results import Results
from xmsearch.reports.sections import (
    classes,
    convergence,
    encoders,
    failures,
    headline,
    learning,
    members,
    provenance,
    published,
    retrieval,
    scores,
    searches,
    settings,
    stability,
    timing,
)

ILLUSTRATED = 6
"""Data sets beyond this many get tables and stability figures, but no other figure and no examples."""
_UNFINISHED = {
    "running": "is still running",
    "stopped": "stopped before its end (running it again resumes it)",
}


def report(results: Results, examples: str = "") -> Section:
    """``examples`` names the file of examples, if there is one."""
    boards, candidates = results.leaderboards, _worth_drawing(results.leaderboards)

    def each(make: Callable[[Leaderboard], Iterable[Block]], among: Sequence[Leaderboard] = boards) -> list[Block]:
        return [block for board in among for block in make(board)]

    def drawn(make: Callable[[Leaderboard], Iterable[Block]]) -> list[Block]:
        blocks = each(make, candidates[:ILLUSTRATED])
        if blocks and len(candidates) > ILLUSTRATED:
            blocks.append(f"Only the first {ILLUSTRATED} of {len(candidates)} data sets are shown in this way.")
        return blocks

    sections: dict[str, list[Block]] = {
        "Test scores": [*alerts(results), *each(headline.sentences), *each(scores.blocks)],
        "Failures": list(failures.blocks(results)),
        "Published results": [table for every in results.series.values() for table in published.tables(every)],
        "Learning curves": list(learning.by_training_size(boards)),
        "Chosen settings": each(members.blocks) + each(settings.blocks),
        "Encoders": each(encoders.tables),
        "Stability": each(stability.blocks),
        "Classes and queries": [*_about_queries(results, examples), *drawn(classes.blocks)],
        "Validation by step": drawn(learning.by_step),
        "Convergence": each(convergence.tables) + drawn(convergence.figures),
        "Search history": each(searches.tables) + drawn(searches.figures),
        "Parameter importance": each(searches.importance),
        "Precision–recall and CMC": drawn(retrieval.figures),
        "Time against quality": each(timing.tables) + drawn(timing.figures),
        "Provenance": [block for name, record in results.studies.items() for block in provenance.blocks(name, record)],
    }
    return Section(", ".join(results.studies), [Section(title, blocks) for title, blocks in sections.items() if blocks])


def overview(results: Results) -> list[Block]:
    """What a notebook shows: the answer, each data set's first table, the failures and the verdicts."""
    blocks: list[Block] = [*map(Alert, results.warnings), *alerts(results)]
    for board in results.leaderboards:
        blocks += [*headline.sentences(board), next(scores.blocks(board)), *stability.verdicts(board)]
    return blocks if results.failures.empty else [*blocks, failures.table(results)]


def illustrated(results: Results) -> list[Leaderboard]:
    return _worth_drawing(results.leaderboards)[:ILLUSTRATED]


def _worth_drawing(boards: Sequence[Leaderboard]) -> list[Leaderboard]:
    """Of a learning curve's data sets, only the largest."""
    smaller = {id(board) for curve in learning.learning_curves(boards).values() for board in list(curve.values())[:-1]}
    return [board for board in boards if id(board) not in smaller]


def alerts(results: Results) -> Iterator[Alert]:
    for name, record in results.studies.items():
        if record.state in _UNFINISHED:
            done = f"{wording.count(len(record.trials), 'trial')} and {wording.count(len(record.runs), 'run')}"
            yield Alert(f"The study {name} {_UNFINISHED[record.state]}. These numbers are provisional, from {done}.")
    counts = results.failures.groupby("stage")["count"].sum()
    nouns = {"final": "final run", "sweep": "sweep run", "search": "trial"}
    if failed := [wording.count(counts[stage], noun) for stage, noun in nouns.items() if stage in counts]:
        yield Alert(f"{wording.listed(failed)} failed. The causes are under Failures.")
    yield from map(Alert, results.data_warnings)


def _about_queries(results: Results, examples: str) -> Iterator[Block]:
    for name, every in results.series.items():
        if any(series.successes and series.layouts.missing(series.cells[0].dataset) for series in every):
            yield f"{name}: {NEEDS_RERUN}, and with them scores by class, examples and exports."
    if examples:
        yield Link("The best and worst queries, with what they retrieved, are in", examples)
