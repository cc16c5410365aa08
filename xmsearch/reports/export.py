"""A method's test rankings as TREC runs and qrels, and its embeddings."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO
from urllib.parse import quote

import numpy as np

from xmsearch.core.dataset import View
from xmsearch.core.errors import InputError
from xmsearch.reports import wording
from xmsearch.reports.queries import NEEDS_RERUN, Queries, check_repeat, ids_of, queries_of
from xmsearch.reports.repeats import Series
from xmsearch.reports.trec_order import TieBreaker, strictly_falling

MOST_LINES = 200_000_000
"""About 10 GB."""
TAG = "xmsearch-"
"""Starts a run's last column, by which we know our own files."""


@dataclass
class Export:
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Why ``trec_eval`` would not give the reported MAP."""


def export(
    series: Series, folder: Path, *, top: int | None = None, repeat: int | None = None, embeddings: bool = False
) -> Export:
    """Write ``<direction>.run`` and ``<direction>.qrels`` for all the repeats, or for one."""
    wanted = _runs(series, repeat)
    kept = _with_rankings(wanted)
    directions = _by_direction(kept)
    lines = sum(len(each.rows) * _depth(each, top) for runs in directions.values() for each in runs)
    if lines > MOST_LINES:
        raise InputError(f"the runs would have {lines:,} lines, more than {MOST_LINES:,}; use --top or --repeat")
    names = {stem: _file_names(stem, runs, embeddings) for stem, runs in directions.items()}
    for stem, files in names.items():
        taken = [name for name in files if os.path.lexists(folder / name)]
        if taken and not _is_our_run(folder / f"{stem}.run"):
            problem = f"{folder} holds {wording.listed(taken)}, which xmsearch did not write"
            raise InputError(f"{problem}; choose another folder with --to")

    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=folder) as drafts:  # an export that fails leaves the last one whole
        for stem, runs in directions.items():
            run_file, qrels_file, *archives = (Path(drafts, name) for name in names[stem])
            for queries, archive in zip(runs, archives, strict=False):
                _write_embeddings(archive, queries, _prefix(queries, runs))
            with ExitStack() as stack:
                opened = [stack.enter_context(path.open("w", encoding="utf-8")) for path in (run_file, qrels_file)]
                _write_rankings(runs, top, *opened)
        paths = [Path(drafts, name).replace(folder / name) for files in names.values() for name in files]
    notes = list(dict.fromkeys(note for runs in directions.values() for note in _notes(runs, top)))
    older = [file for file in folder.glob("*.npz") if file.name.partition(".")[0] in names and file not in paths]
    if older:
        notes.append(f"{wording.listed(sorted(file.name for file in older))}: from an earlier export, not this one.")
    if len(kept) < len(wanted):
        repeats = wording.listed(list(dict.fromkeys(str(each.run.repeat) for each in kept)))
        notes.append(f"The others were too large to keep, so these are the rankings of repeat {repeats} alone.")
    return Export(paths, notes)


def _runs(series: Series, repeat: int | None) -> list[Queries]:
    what = f"{series.method!r} on {series.dataset!r}"
    if not series.successes:
        raise InputError(f"no final run of {what} has succeeded, so there is nothing to export")
    if not (runs := queries_of(series)):
        raise InputError(NEEDS_RERUN)
    if repeat is not None:
        check_repeat(repeat, series.infos[0])
        if not series.final.done[repeat]:
            raise InputError(f"repeat {repeat} of {what} failed or has not ended")
        splits = series.infos[0].splits[repeat]
        copied = series.final.copied[repeat]
        runs = [each for each in runs if (each.run.split in splits if copied else each.run.repeat == repeat)]
    return runs


def _with_rankings(runs: list[Queries]) -> list[Queries]:
    """Of large data, a study keeps only the first repeat's."""
    kept, error = [], None
    for queries in runs:
        try:
            next(queries.score_blocks())
            kept.append(queries)
        except InputError as missing:
            error = missing
    if error and not kept:
        raise error
    return kept


def _by_direction(runs: list[Queries]) -> dict[str, list[Queries]]:
    """By the name of the direction's files."""
    directions = defaultdict(list)
    for queries in runs:
        directions[re.sub(r'[\\/:*?"<>|%\x00-\x1f]', _percent_encoded, queries.direction)].append(queries)
    return directions


def _depth(queries: Queries, top: int | None) -> int:
    return min(len(queries.gallery_rows), top or len(queries.gallery_rows))


def _prefix(queries: Queries, runs: list[Queries]) -> str:
    """What tells one run's queries from another's in a file."""
    if len(runs) == 1:
        return ""
    several = sum(each.run.repeat == queries.run.repeat for each in runs) > 1
    return f"r{queries.run.repeat}.{queries.test_set[2]}" if several else f"r{queries.run.repeat}"


def _file_names(stem: str, runs: list[Queries], embeddings: bool) -> list[str]:
    archives = [".".join(filter(None, [stem, _prefix(each, runs), "npz"])) for each in runs] if embeddings else []
    return [f"{stem}.run", f"{stem}.qrels", *archives]


def _is_our_run(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        columns = file.readline(2**16).split()
    return len(columns) == 6 and columns[-1].startswith(TAG.encode())


def _percent_encoded(match: re.Match[str]) -> str:
    return quote(match[0], safe="")


def _word(text: str) -> str:
    """Spaces would end a column."""
    return re.sub(r"[\s%#\x00-\x1f]", _percent_encoded, text)


def trec_ids(view: View, rows: np.ndarray, prefix: str = "") -> list[str]:
    """The user's ids, with ``#row`` after them where an item has several rows, or without ids the rows' numbers."""
    places = view.places_of(rows).tolist()
    if view.ids is None:
        names = list(map(str, places))
    elif len(set(view.ids.tolist()) - {""}) == len(view):
        names = list(map(_word, ids_of(view, rows)))
    else:
        names = [f"{_word(name) or 'row'}#{place}" for name, place in zip(ids_of(view, rows), places, strict=True)]
    return [f"{prefix}/{name}" for name in names] if prefix else names


def _write_rankings(runs: list[Queries], top: int | None, run_file: TextIO, qrels_file: TextIO) -> None:
    ties = TieBreaker(sum(len(each.rows) * len(each.gallery_rows) for each in runs))
    tag = TAG + _word(runs[0].series.method)
    for queries in runs:
        names, gallery = trec_ids(queries.view, queries.rows, _prefix(queries, runs)), queries.gallery_rows
        documents = np.array(trec_ids(queries.gallery_view, gallery), object)
        for start, block in queries.score_blocks():
            for place, scores in enumerate(block.astype(np.float64), start):
                relevant, name = queries.relevant(place, gallery), names[place]
                if not relevant.any():  # the reported mean leaves it out too
                    continue
                order = ties.order(scores, relevant)[:top]
                ranked = enumerate(zip(documents[order], strictly_falling(scores[order]).tolist(), strict=True), 1)
                run_file.write("".join([f"{name} Q0 {found} {n} {score:.9g} {tag}\n" for n, (found, score) in ranked]))
                qrels_file.write("".join([f"{name} 0 {document} 1\n" for document in documents[relevant]]))


def _write_embeddings(path: Path, queries: Queries, prefix: str) -> None:
    of_queries, of_gallery = queries.embeddings()
    query_ids = trec_ids(queries.view, queries.rows, prefix)
    gallery_ids = trec_ids(queries.gallery_view, queries.gallery_rows)
    np.savez(path, queries=of_queries, gallery=of_gallery, query_ids=query_ids, gallery_ids=gallery_ids)


def _notes(runs: list[Queries], top: int | None) -> Iterator[str]:
    if any(_depth(each, top) < len(each.gallery_rows) for each in runs):
        yield f"The runs stop at rank {top}, so trec_eval's MAP is below the reported one, of the whole gallery."
    metric = runs[0].series.record.manifest.metrics[0]
    if len({np.count_nonzero(~np.isnan(each.values(metric))) for each in runs}) > 1:
        yield (
            "The splits differ in their number of queries. The reported MAP is the mean of theirs, and trec_eval's the "
            "mean over all queries; to get the former, average by the ids' prefix first, or export with --repeat."
        )
