"""Our test scores beside a paper's."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from xmsearch.reports import wording
from xmsearch.reports.document import Column, Table, TableCell
from xmsearch.reports.repeats import Series, family_of
from xmsearch.reports.sections.scores import caveats, data_notes, score_text
from xmsearch.study.record import Published


class Counterparts(NamedTuple):
    """The study's entries for a paper's method."""

    as_published: list[str]
    with_additions: list[str]


def tables(every: Sequence[Series]) -> Iterator[Table]:
    """``every`` series of one study."""
    for published in every[0].record.manifest.published if every else ():
        ours = [each for each in every if published.dataset in (each.dataset, family_of(each.infos[0]))]
        yield _table(published, ours)


def _table(published: Published, ours: list[Series]) -> Table:
    """``ours`` holds a family's pairs too, because a paper may list their directions beside the family's."""
    methods = {series.method: series for series in ours if series.dataset == published.dataset}
    features = {info.features for series in ours for info in series.infos}
    comparable = bool(published.features) and features == {published.features}
    matches = {name: _counterparts(name, methods, published) for name in published.scores}
    used = {name: methods[name] for found in matches.values() for names in found for name in names}
    letters, footnotes = caveats(used)

    titles = ["test score", "difference"] if comparable else ["test score"]
    columns = list(map(Column, ["method", "direction", "published" if comparable else "published, not comparable"]))
    sides = {}  # by place in Counterparts, whether the entry is named
    if any(found.as_published for found in matches.values()):
        sides[0] = any(entry != name for name, found in matches.items() for entry in found.as_published)
    if any(found.with_additions for found in matches.values()):
        sides[1] = True
    for side, named in sides.items():
        group = "with our additions" if side else "ours, as published"
        columns += [Column(title, group) for title in (["entry", *titles] if named else titles)]

    rows = []
    for name, scores in published.scores.items():
        for entries in list(zip_longest(*matches[name])) or [(None, None)]:
            for place, (direction, theirs) in enumerate(scores.items()):
                row = [_name("" if place else name, letters), direction, _as_printed(theirs)]
                for side, named in sides.items():
                    if named:
                        row.append(_name("" if place else entries[side] or "", letters))
                    row += _beside(published, ours, entries[side], direction, theirs)[: len(titles)]
                rows.append(row)
    notes = [_comparability(published, features, comparable), *footnotes, *data_notes(used)]
    caption = f"{published.dataset}: test {wording.metric(published.metric)} beside {published.source}"
    return Table(caption, columns, rows, notes)


def _name(entry: str, letters: dict[str, str]) -> TableCell | str:
    return TableCell(entry, mark=letters.get(entry, ""))


def _beside(published: Published, ours: list[Series], entry: str | None, direction: str, theirs: float) -> list[str]:
    """Our score, and its difference from the paper's."""
    holders = [each for each in ours if each.method == entry and direction in each.directions]
    holder = min(holders, key=lambda each: each.dataset != published.dataset, default=None)
    if holder is None:
        return [wording.MISSING, wording.MISSING]
    score = direction, published.metric
    difference = wording.difference(holder.score(score)[0] - theirs, wording.decimals(published.metric))
    if holder.has(score):
        difference += holder.final.shortfall()
    return [score_text(holder, score), difference]


def _counterparts(name: str, methods: dict[str, Series], published: Published) -> Counterparts:
    """The entry of that name, and others of the same method that the paper's table does not name."""
    use = methods[name].cells[0].use if name in methods else name
    found = Counterparts([], [])
    for entry, series in sorted(methods.items(), key=lambda item: item[0] != name):
        faithful = all(cell.as_published for cell in series.cells)
        sibling = series.cells[0].use == use and entry not in published.scores
        # An entry that holds parameters fixed is usually an ablation, unless nothing else stands for the paper.
        wanted = not series.cells[0].params or (faithful and not found.as_published)
        if entry == name or (sibling and wanted):
            (found.as_published if faithful else found.with_additions).append(entry)
    return found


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
