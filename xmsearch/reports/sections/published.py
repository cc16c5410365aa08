"""Our test scores beside a paper's."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from xmsearch.reports import wording
from xmsearch.reports.document import Column, Table, TableCell
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import Series
from xmsearch.reports.sections.scores import caveats, data_notes
from xmsearch.study.record import Published, Record


def tables(record: Record, boards: Sequence[Leaderboard]) -> Iterator[Table]:
    every = [each for top in boards for board in (top, *top.pairs) for each in board.series.values()]
    ours = [series for series in every if series.record is record]
    for published in record.manifest.published:
        yield _table(published, [each for each in ours if published.dataset in (each.dataset, each.infos[0].family)])


def _table(published: Published, ours: list[Series]) -> Table:
    """``ours`` holds a family's pairs too, because a paper may list their directions beside the family's."""
    methods = {series.method: series for series in ours if series.dataset == published.dataset}
    features = {info.features for series in ours for info in series.infos}
    comparable = bool(published.features) and features == {published.features}
    matches = {name: _counterparts(name, methods) for name in published.scores}
    used = {name: methods[name] for kinds in matches.values() for names in kinds for name in names}
    letters, footnotes = caveats(used)
    as_published, added = (any(kinds[kind] for kinds in matches.values()) for kind in (0, 1))

    def beside(method: str | None, direction: str, theirs: float) -> list[str]:
        holders = [each for each in ours if each.method == method and direction in each.directions]
        holder = min(holders, key=lambda each: each.dataset != published.dataset, default=None)
        mean, std = holder.score((direction, published.metric)) if holder else (math.nan, math.nan)
        failed = f" ({holder.final.n_failed} failed)" if holder and holder.final.n_failed else ""
        difference = wording.MISSING if math.isnan(mean) else f"{mean - theirs:+.3f}".replace("-", "−")
        return [wording.score(mean, std) + failed, *([difference] if comparable else [])]

    rows: list[list[TableCell | str]] = []
    for name, scores in published.scores.items():
        for faithful, extended in list(zip_longest(*matches[name])) or [(None, None)]:
            for place, (direction, theirs) in enumerate(scores.items()):
                row: list[TableCell | str] = [
                    TableCell(name, mark=letters.get(name, "")) if not place else "",
                    direction,
                ]
                row += [_as_printed(theirs), *(beside(faithful, direction, theirs) if as_published else [])]
                entry = TableCell(extended, mark=letters[extended]) if extended and not place else ""
                rows.append([*row, entry, *beside(extended, direction, theirs)] if added else row)

    titles = ["test score", *(["difference"] if comparable else [])]
    columns = [
        Column("method"),
        Column("direction"),
        Column("published" if comparable else "published, not comparable"),
    ]
    columns += [Column(title, "ours, as published") for title in titles if as_published]
    columns += [Column(title, "with our additions") for title in ["entry", *titles] if added]
    notes = [_comparability(published, features, comparable), *footnotes, *data_notes(used)]
    return Table(
        f"{published.dataset}: test {wording.metric(published.metric)} beside {published.source}", columns, rows, notes
    )


def _counterparts(name: str, methods: dict[str, Series]) -> tuple[list[str], list[str]]:
    """The study's entries for a paper's method: as published, and with our additions."""
    use = methods[name].cells[0].use if name in methods else name
    faithful = {method for method, series in methods.items() if all(cell.as_published for cell in series.cells)}
    added = [
        method
        for method, series in methods.items()
        if method not in faithful and (method == name or (series.cells[0].use == use and not series.cells[0].params))
    ]
    return [name] if name in faithful else [], added


def _as_printed(value: float) -> str:
    return f"{value:.3f}" if math.isclose(value, round(value, 3)) else f"{value:.4f}"


def _comparability(published: Published, features: set[str], comparable: bool) -> str:
    if comparable:
        return f"Both use the same features and protocol ({published.features}). The difference is ours − published."
    theirs, mine = (
        published.features or "not stated",
        ", ".join(sorted(filter(None, features))) or "not a published set",
    )
    return f"Not comparable, so no difference is given. The paper's features: {theirs}. This study's: {mine}."
