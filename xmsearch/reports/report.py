"""The report's sections, in the order that they are read."""

from collections.abc import Callable, Iterable, Iterator

from xmsearch.reports import wording
from xmsearch.reports.document import Alert, Block, Column, Figure, Section, Table
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.results import Results
from xmsearch.reports.sections import convergence, curves, provenance, published, scores, searches, settings, stability

ILLUSTRATED = 6
"""Data sets beyond this many get tables and stability figures, but no other figure."""
MOST_CAUSES = 40
LONGEST_CAUSE = 300
_UNFINISHED = {
    "running": "is still running",
    "stopped": "stopped before its end (running it again resumes it)",
}


def report(results: Results) -> Section:
    boards = results.leaderboards

    def each(make: Callable[[Leaderboard], Iterable[Block]]) -> list[Block]:
        return [block for board in boards for block in make(board)]

    def drawn(make: Callable[[Leaderboard], Iterable[Figure]]) -> list[Block]:
        figures: list[Block] = [figure for board in boards[:ILLUSTRATED] for figure in make(board)]
        cut = f"Only the first {ILLUSTRATED} of {len(boards)} data sets are drawn."
        return [*figures, cut] if figures and boards[ILLUSTRATED:] else figures

    sections: dict[str, list[Block]] = {
        "Test scores": [*_alerts(results), *each(scores.answer), *each(scores.blocks)],
        "Failures": list(_failures(results)),
        "Published results": [table for record in results.records for table in published.tables(record, boards)],
        "Chosen settings": each(settings.blocks),
        "Stability": each(stability.blocks),
        "Convergence": each(convergence.tables) + drawn(convergence.figures),
        "Search history": each(searches.tables) + drawn(searches.figures),
        "Parameter importance": each(searches.importance),
        "Precision–recall and CMC": drawn(curves.retrieval),
        "Time against quality": each(curves.time_tables) + drawn(curves.time_figures),
        "Provenance": [block for name, record in results.studies.items() for block in provenance.blocks(name, record)],
    }
    return Section(", ".join(results.studies), [Section(title, blocks) for title, blocks in sections.items() if blocks])


def _alerts(results: Results) -> Iterator[Alert]:
    for name, record in results.studies.items():
        if record.state in _UNFINISHED:
            done = f"{wording.count(len(record.trials), 'trial')} and {wording.count(len(record.runs), 'run')}"
            yield Alert(f"The study {name} {_UNFINISHED[record.state]}. These numbers are provisional, from {done}.")
    counts = results.failures.groupby("stage")["count"].sum()
    nouns = {"final": "final run", "sweep": "sweep run", "search": "trial"}
    if failed := [wording.count(counts[stage], noun) for stage, noun in nouns.items() if stage in counts]:
        yield Alert(f"{wording.listed(failed)} failed. The causes are under Failures.")


def _failures(results: Results) -> Iterator[Table]:
    frame = results.failures
    if frame.empty:
        return
    # One cause often strikes every pair of a family, and would crowd out the others.
    grouped = frame.groupby(["study", "method", "stage", "cause"], sort=False).agg({"dataset": list, "count": "sum"})
    grouped = grouped.reset_index().sort_values("count", ascending=False, kind="stable")
    rows = [
        [
            wording.listed(datasets, 3),
            f"{method} ({study})" if len(results.records) > 1 else method,
            stage,
            f"{count:,}",
            cause if len(cause) <= LONGEST_CAUSE else f"{cause[:LONGEST_CAUSE]}…",
        ]
        for study, method, stage, cause, datasets, count in grouped.head(MOST_CAUSES).itertuples(index=False)
    ]
    columns = [Column("data set", prose=True), *map(Column, ("method", "stage", "count")), Column("cause", prose=True)]
    notes = [f"The {MOST_CAUSES} most frequent of {len(grouped):,} causes. load_results(folder).failures has all."]
    yield Table("Failed trials and runs, by cause", columns, rows, notes if len(grouped) > MOST_CAUSES else [])
