"""What each encoder is worth, by the validation scores of the trials that used it."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from xmsearch.core.dataset import SIDES
from xmsearch.reports import wording
from xmsearch.reports.document import Column, Table, TableCell
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import Series
from xmsearch.study.record import Trial


def tables(board: Leaderboard) -> Iterator[Table]:
    rows: list[list[TableCell | str]] = []
    for label, series in board.series.items():
        own = [row for view, searches in _searches_by_view(series).items() for row in _rows(series, view, searches)]
        rows += [["" if place else label, *row] for place, row in enumerate(own)]
    if rows:
        group = f"validation {wording.metric(board.first.record.manifest.objective)}"
        columns = [*map(Column, ("method", "view", "encoder", "trials", "chosen"))]
        columns += [Column("best trial", group), Column("against the best", group)]
        note = (
            "The best trial that used the encoder, as a mean over the searches in which one ran to the end. The search "
            "spends more trials on an encoder that does well, so the gap to one that got few may be overstated."
        )
        yield Table(f"{board.name}: what each encoder is worth", columns, rows, [note])


def _searches_by_view(series: Series) -> dict[str, list[list[tuple[str, Trial]]]]:
    """For each view whose encoder was searched, each search's trials with their encoders."""
    found: dict[str, list[list[tuple[str, Trial]]]] = {}
    for (dataset, _), trials in series.searches.items():
        for side in SIDES:
            name = f"preprocess.{side}.encoder"
            if search := [(str(trial.params[name]), trial) for trial in trials if name in trial.params]:
                found.setdefault(series.record.manifest.datasets[dataset].views[side], []).append(search)
    return found


def _rows(series: Series, view: str, searches: list[list[tuple[str, Trial]]]) -> Iterator[list[TableCell | str]]:
    objective = series.record.manifest.objective
    sign, digits = series.sign(objective), wording.decimals(objective)
    tried = Counter(encoder for search in searches for encoder, _ in search)
    winners = {id(trial) for trial in series.winners}
    chosen = Counter(encoder for search in searches for encoder, trial in search if id(trial) in winners)
    merits = [_best_merits(search, sign) for search in searches]
    gaps = {name: [each[name] - max(each.values()) for each in merits if name in each] for name in tried}
    order = sorted(tried, key=lambda name: (not gaps[name], -fmean(gaps[name] or [0])))
    for place, name in enumerate(order):
        scores = ["no trial ran to the end", wording.MISSING]
        if gaps[name]:
            best = sign * fmean(each[name] for each in merits if name in each)
            scores = [wording.score(best, digits=digits), wording.difference(sign * fmean(gaps[name]), digits)]
        counts = f"{tried[name]:,}", f"{chosen[name]} of {len(searches)}"
        yield ["" if place else view, TableCell(name, bold=not place), *counts, *scores]


def _best_merits(search: list[tuple[str, Trial]], sign: int) -> dict[str, float]:
    """By encoder, its best validation score, turned so that more is better."""
    best: dict[str, float] = {}
    for encoder, trial in search:
        if trial.state == "complete" and trial.value is not None:
            best[encoder] = max(sign * trial.value, best.get(encoder, -float("inf")))
    return best
