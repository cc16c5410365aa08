"""The methods that ``auto`` fused, and their weights."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from xmsearch.reports import wording
from xmsearch.reports.document import Block, Column, Section, Table, TableCell
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.study.record import Manifest, Run

MOST_SPLITS = 10


def blocks(board: Leaderboard) -> Iterator[Block]:
    for label, series in board.series.items():
        fusions = list({(run.dataset, run.split): run for run in series.runs if run.members}.values())
        if fusions:
            objective = series.record.manifest.objective
            yield _weights(f"{board.name}: what {label} is made of", fusions, objective)
            table = _settings(f"{board.name}: the members of {label} on each split", fusions, series.record.manifest)
            yield Section(f"{board.name}: the settings of {label}'s members", [table], folded=True)


def _share(member: dict[str, Any], run: Run) -> float:
    return member["weight"] / (sum(abs(each["weight"]) for each in run.members) or 1)


def _weights(caption: str, fusions: list[Run], objective: str) -> Table:
    shares: dict[str, float] = defaultdict(float)
    values = defaultdict(list)
    for run in fusions:
        for member in run.members:
            shares[member["use"]] += _share(member, run) / len(fusions)
            values[member["use"]].append(member["value"])
    rows: list[list[TableCell | str]] = []
    for use, share in sorted(shares.items(), key=lambda item: -item[1]):
        n = sum(any(member["use"] == use for member in run.members) for run in fusions)
        alone = wording.score(fmean(values[use]), digits=wording.decimals(objective))
        rows.append([use, f"{n} of {len(fusions)}", alone, TableCell(f"{share:.2f}", bar=max(share, 0))])
    titles = "member", "splits", f"validation {wording.metric(objective)} alone", "weight"
    note = "Each training set has its own members. A weight is the member's share of their sum, averaged over all."
    return Table(caption, list(map(Column, titles)), rows, [note] if len(fusions) > 1 else [])


def _weight(member: dict[str, Any], run: Run, manifest: Manifest) -> str:
    """In a mixture, with its share in each view."""
    weight = f"{_share(member, run):.2f}"
    if "shares" not in member:
        return weight
    views = zip(manifest.datasets[run.dataset].views.values(), member["shares"], strict=True)
    return f"{weight} ({', '.join(f'{view} {share:.2f}' for view, share in views)})"


def _parameters(member: dict[str, Any]) -> str:
    """Its own, and then those of the mixture that it is in."""

    def listed(params: dict[str, Any]) -> str:
        return ", ".join(f"{name}={wording.setting(value)}" for name, value in params.items())

    own = listed(member["params"])
    return f"{own}; the mixture has {listed(member['mixture'])}" if "mixture" in member else own


def _settings(caption: str, fusions: list[Run], manifest: Manifest) -> Table:
    several = len({run.dataset for run in fusions}) > 1
    rows = [
        [
            "" if place else f"{run.dataset}, {run.split}" if several else run.split,
            member["use"],
            _weight(member, run, manifest),
            wording.score(member["value"], digits=wording.decimals(manifest.objective)),
            _parameters(member),
        ]
        for run in fusions[:MOST_SPLITS]
        for place, member in enumerate(run.members)
    ]
    columns = [*map(Column, ("split", "member", "weight", "validation")), Column("parameters", prose=True)]
    notes = [f"The first {MOST_SPLITS} of {len(fusions)} splits."] if len(fusions) > MOST_SPLITS else []
    if any("shares" in member for run in fusions for member in run.members):
        notes.append("Members with brackets form one mixture of class probabilities, with those shares in each view.")
    return Table(caption, columns, rows, notes)
