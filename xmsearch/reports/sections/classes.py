"""Where the methods fail: scores by class, the classes that are confused, and the queries where two differ most."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from xmsearch.core.dataset import Dataset
from xmsearch.reports import wording
from xmsearch.reports.document import Block, Column, Section, Table, TableCell
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.queries import Queries, labels_of, queries_of

MOST_METHODS = 6
MOST_CLASSES = 30
"""Of more, the table has the hardest and the easiest."""
MOST_CONFUSIONS = 8
MOST_DIFFERENCES = 5
"""In favour of each of the two methods."""


def blocks(board: Leaderboard) -> Iterator[Block]:
    ranked = board.standings(board.main)[0].ranked
    queries = {label: found for label in ranked[:MOST_METHODS] if (found := queries_of(board.series[label]))}
    if not queries:
        return
    dataset = next(iter(queries.values()))[0].dataset
    if dataset.labelled:
        yield from _by_class(board, queries, dataset, len(ranked))
        confusions: list[Block] = [table for label in queries for table in _confusions(board, label, queries[label])]
        yield from confusions[:1]
        if confusions[1:]:
            yield Section(f"{board.name}: what the other methods confuse", confusions[1:], folded=True)
    if len(queries) > 1:
        yield from _differences(board, dict(list(queries.items())[:2]))


def _members(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A (place, class number) pair for each class of each row."""
    if labels.ndim == 2:
        places, classes = np.nonzero(labels)
        return places, classes
    return np.arange(len(labels)), labels


def class_scores(runs: list[Queries], metric: str) -> dict[str, tuple[float, int]]:
    """By class, the score of its queries in all the runs and directions, and how many they are."""
    parts = []
    for queries in runs:
        places, classes = _members(queries.view.labels[queries.rows])
        parts.append((classes, queries.values(metric)[places]))
    classes, values = map(np.concatenate, zip(*parts, strict=True))
    by_class = pd.Series(values, index=classes).dropna().groupby(level=0)
    scores = by_class.agg(["median" if metric == "median_rank" else "mean", "size"])
    return {runs[0].dataset.class_name(number): (score, n) for number, score, n in scores.itertuples()}


def _by_class(board: Leaderboard, runs: dict[str, list[Queries]], dataset: Dataset, n_methods: int) -> Iterator[Table]:
    metric = board.main[1]
    scores = {label: class_scores(queries, metric) for label, queries in runs.items()}
    sign, (leader, first) = board.sign(metric), next(iter(scores.items()))
    names = sorted(first, key=lambda name: (sign * first[name][0], name))
    if len(names) < 2:
        return
    notes = [f"The hardest class for {leader} comes first. Queries are counted over all its runs and directions."]
    if len(names) > MOST_CLASSES:
        notes.append(f"Only the {MOST_CLASSES // 2} hardest and easiest of {len(names):,} classes are shown.")
        names = names[: MOST_CLASSES // 2] + names[-MOST_CLASSES // 2 :]
    if n_methods > len(runs):
        notes.append(f"Only the best {len(runs)} of {n_methods} methods are shown; results.queries has them all.")
    if dataset.multilabel:
        notes.append("A query counts under each of its classes.")
    rows = []
    for name in names:
        values = [each[name][0] if name in each else np.nan for each in scores.values()]
        best = np.nanmax(sign * np.array(values)) if len(values) > 1 else np.nan
        texts = [wording.score(value, digits=wording.decimals(metric)) for value in values]
        cells = [TableCell(text, bold=bool(sign * value == best)) for text, value in zip(texts, values, strict=True)]
        rows.append([TableCell(name), TableCell(f"{first[name][1]:,}"), *cells])
    columns = [Column("class"), Column("queries"), *(Column(board.flagged(label)) for label in runs)]
    yield Table(f"{board.name}: test {wording.metric(metric)} by class", columns, rows, notes)


def _confusions(board: Leaderboard, label: str, runs: list[Queries]) -> Iterator[Table]:
    asked: Counter[tuple[str, int]] = Counter()
    wrong: Counter[tuple[str, int, int]] = Counter()
    for queries in runs:
        if (first := queries.first_rows()) is None:
            continue
        direction = "all" if board.first.is_family else queries.direction
        scored = ~np.isnan(queries.values(board.main[1]))
        own, found = queries.view.labels[queries.rows[scored]], queries.gallery_view.labels[first[scored]]
        asked.update({(direction, number): n for number, n in Counter(_members(own)[1].tolist()).items()})
        wrong.update((direction, *pair) for pair in _mistakes(own, found))
    shares = {key: n / asked[key[:2]] for key, n in wrong.items()}
    name = runs[0].dataset.class_name
    rows: list[list[TableCell | str]] = []
    for key in sorted(wrong, key=lambda key: (-wrong[key], -shares[key], key))[:MOST_CONFUSIONS]:
        direction, own_class, found_class = key
        share = TableCell(f"{shares[key]:.0%}", bar=shares[key])
        rows.append([name(own_class), name(found_class), f"{wrong[key]:,} of {asked[key[:2]]:,}", direction, share])
    if rows:
        columns = list(map(Column, ("query's class", "taken for", "queries", "direction", "share")))
        note = "The most frequent cases in which a query's first result has none of its classes, over all the runs."
        yield Table(f"{board.name}: the classes that {board.flagged(label)} confuses", columns, rows, [note])


def _mistakes(own: np.ndarray, found: np.ndarray) -> list[tuple[int, int]]:
    """Each (query's class, first result's class) of the queries whose first result shares no class with them."""
    if own.ndim == 1:
        missed = own != found
        return list(zip(own[missed].tolist(), found[missed].tolist(), strict=True))
    missed = ~np.logical_and(own, found).any(axis=1)
    return [
        (own_class, found_class)
        for own_row, found_row in zip(own[missed], found[missed], strict=True)
        for own_class in np.flatnonzero(own_row).tolist()
        for found_class in np.flatnonzero(found_row).tolist()
    ]


def _differences(board: Leaderboard, runs: dict[str, list[Queries]]) -> Iterator[Table]:
    metric, (first, second) = board.main[1], runs
    digits = wording.decimals(metric)
    compared = list(_paired_means(runs[first], runs[second], metric))
    if not compared:
        return
    owners = [queries for queries, rows, _ in compared for _ in rows]
    rows, scores = (np.concatenate([each[part] for each in compared]) for part in (1, 2))
    lead = board.sign(metric) * (scores[:, 0] - scores[:, 1])
    order = np.argsort(-lead, kind="stable")
    ahead, behind = order[lead[order] > 0], order[lead[order] < 0][::-1]
    body = []
    for place in [*ahead[:MOST_DIFFERENCES], *behind[:MOST_DIFFERENCES]]:
        queries, row, (one, two) = owners[place], rows[place : place + 1], scores[place]
        (label,) = labels_of(queries.dataset, queries.view, row)
        cells = [TableCell(f"{one:.{digits}f}", lead[place] > 0), TableCell(f"{two:.{digits}f}", lead[place] < 0)]
        names = queries.direction, str(queries.view.places_of(row)[0]), wording.cut(label or wording.MISSING, 80)
        body.append([*map(TableCell, names), *cells])
    if body:
        group = f"test {wording.metric(metric)}"
        columns = [*map(Column, ("direction", "row", "class")), Column(first, group), Column(second, group)]
        note = (
            f"{first} is better on {len(ahead) / len(lead):.0%} of the {len(lead):,} queries, and {second} on "
            f"{len(behind) / len(lead):.0%}. A query's score is its mean over the runs that both methods have."
        )
        yield Table(f"{board.name}: the queries where {first} and {second} differ most", columns, body, [note])


def _paired_means(
    ones: list[Queries], twos: list[Queries], metric: str
) -> Iterator[tuple[Queries, np.ndarray, np.ndarray]]:
    """For each direction: one of its runs, the rows that both methods scored, and rows × 2 mean scores."""
    shared = {each.test_set for each in ones} & {each.test_set for each in twos}
    for direction, example in {each.direction: each for each in ones}.items():
        sums, counts = np.zeros((2, len(example.view), 2))
        for column, runs in enumerate((ones, twos)):
            for queries in runs:
                if queries.direction == direction and queries.test_set in shared:
                    rows = _rows_like(queries, ones)
                    values = queries.values(metric)
                    sums[rows, column] += np.nan_to_num(values)
                    counts[rows, column] += ~np.isnan(values)
        if (rows := np.flatnonzero(counts.all(axis=1))).size:
            yield example, rows, sums[rows] / counts[rows]


def _rows_like(queries: Queries, others: list[Queries]) -> np.ndarray:
    """The same queries' numbers in other runs. Another study may have the same test rows in other places."""
    if queries.series.record is others[0].series.record:
        return queries.rows
    return next(each.rows for each in others if each.test_set == queries.test_set)
