"""What failed, why, and what it printed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from xmsearch.reports import wording
from xmsearch.reports.document import Block, Column, Listing, Section, Table

if TYPE_CHECKING:
    from xmsearch.reports.results import Results

MOST_CAUSES = 40
LONGEST_CAUSE = 300
LONGEST_OUTPUT = 2000
_NUMBER = r"[-+]?(?:0x[0-9a-f]+|\d[\d.]*(?:e[-+]?\d+)?|\.\d+|\bnan\b|\binf\b)"
_NUMBERS = re.compile(rf"{_NUMBER}(?:[, ]+{_NUMBER})*", re.IGNORECASE)


@dataclass
class Cause:
    """The failures of one method and stage whose messages differ only in their numbers."""

    study: str
    method: str
    stage: str
    count: int = 0
    datasets: dict[str, None] = field(default_factory=dict)
    messages: dict[str, None] = field(default_factory=dict)

    def text(self) -> str:
        first, *others = self.messages
        return wording.cut(first, LONGEST_CAUSE) + (f" (and {len(others):,} with other numbers)" if others else "")


def causes(results: "Results") -> list[Cause]:
    """The most frequent first. One cause often strikes every pair of a family, and would crowd out the others."""
    found: dict[tuple[str, ...], Cause] = {}
    for dataset, method, stage, count, message, study in results.failures.itertuples(index=False):
        cause = found.setdefault((study, method, stage, _NUMBERS.sub("#", message)), Cause(study, method, stage))
        cause.count += count
        cause.datasets[dataset] = cause.messages[message] = None
    return sorted(found.values(), key=lambda cause: -cause.count)


def table(results: "Results", most: int = MOST_CAUSES) -> Table:
    every = causes(results)
    rows = [
        [wording.listed(list(cause.datasets), 3), _label(results, cause), cause.stage, f"{cause.count:,}", cause.text()]
        for cause in every[:most]
    ]
    columns = [Column("data set", prose=True), *map(Column, ("method", "stage", "count")), Column("cause", prose=True)]
    notes = []
    if len(every) > most:
        rest = wording.count(len(every) - most, "more cause")
        notes.append(f"… and {rest}, of {len(every):,} in all. xmsearch.load_results(folder).failures has every one.")
    return Table("Failures, by cause", columns, rows, notes)


def blocks(results: "Results") -> Iterator[Block]:
    if results.failures.empty:
        return
    yield table(results)
    outputs = _outputs(results)
    shown = set()
    for cause in causes(results)[:MOST_CAUSES]:
        output = next(filter(None, (outputs.get((cause.study, cause.method, text)) for text in cause.messages)), "")
        if output and output not in shown:
            shown.add(output)
            title = f"What {_label(results, cause)} printed before {wording.cut(next(iter(cause.messages)), 80)}"
            yield Section(title, [Listing(output[-LONGEST_OUTPUT:])], folded=True)


def _label(results: "Results", cause: Cause) -> str:
    return f"{cause.method} ({cause.study})" if len(results.records) > 1 else cause.method


def _outputs(results: "Results") -> dict[tuple[str, str, str], str]:
    """By study, method and message."""
    found = {}
    for study, record in results.studies.items():
        fits = [(trial.method, fit) for trial in record.trials if trial.state == "failed" for fit in trial.fits]
        for method, fit in fits + [(run.method, run.fit) for run in record.runs]:
            if (outcome := record.outcomes.get(fit)) and outcome.failure and outcome.output.strip():
                found[study, method, outcome.error or outcome.failure] = outcome.output
    return found
