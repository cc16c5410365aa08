"""What each encoder is worth, by the validation scores of the trials that used it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from statistics import fmean
from typing import NamedTuple

from xmsearch.core.dataset import SIDES
from xmsearch.reports import wording
from xmsearch.reports.document import Column, Table, TableCell
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import AVERAGE, Series
from xmsearch.study.record import Trial


class Search(NamedTuple):
    """One search, as far as one view's encoder goes."""

    trials: dict[str, list[Trial]]
    """By encoder."""
    chosen: set[str]
    """Several, if the winner is a fusion."""


def tables(board: Leaderboard) -> Iterator[Table]:
    rows: list[list[TableCell | str]] = []
    for label, series in board.series.items():
        own = [row for view, searches in _by_view(series).items() for row in _rows(series, view, searches)]
        rows += [["" if place else label, *row] for place, row in enumerate(own)]
    if rows:
        group = f"best validation {wording.metric(board.first.record.manifest.objective)}"
        columns = list(map(Column, ("method", "view", "encoder", "trials", "chosen")))
        columns += [Column(title, group) for title in ("all folds", "first fold", "difference")]
        note = (
            "Means over the searches. A pruned trial has only the first fold, so the difference from each search's "
            "best encoder is taken there. An encoder that got few trials was tuned less, which may widen it."
        )
        yield Table(f"{board.name}: what each encoder is worth", columns, rows, [note])


def _by_view(series: Series) -> dict[str, list[Search]]:
    """For each view whose encoder was searched."""
    found = defaultdict(list)
    finals = {(run.dataset, run.split): run for run in series.runs}
    for (dataset, split), trials in series.searches.items():
        run = finals.get((dataset, split))
        winners = [trial.params for trial in trials if run and trial.number == run.trial]
        members = run.members if run else []
        for place, side in enumerate(SIDES):
            serving = [member["params"] for member in members if member.get("shares", (1, 1))[place]]
            name, by_encoder = f"preprocess.{side}.encoder", defaultdict(list)
            for trial in trials:
                if name in trial.params and trial.state != "failed":
                    by_encoder[str(trial.params[name])].append(trial)
            if by_encoder:
                chosen = {str(params[name]) for params in winners + serving if name in params}
                found[series.record.manifest.datasets[dataset].views[side]].append(Search(by_encoder, chosen))
    return found


def _rows(series: Series, view: str, searches: list[Search]) -> Iterator[list[TableCell | str]]:
    objective = series.record.manifest.objective
    best_of, digits = max if series.sign(objective) > 0 else min, wording.decimals(objective)

    def first_fold(trial: Trial) -> float | None:
        return series.record.outcomes[trial.fits[0]].scores.get(AVERAGE, {}).get(objective) if trial.fits else None

    def bests(value: Callable[[Trial], float | None]) -> list[dict[str, float]]:
        """For each search, by encoder."""
        scored = (
            {name: [v for v in map(value, trials) if v is not None] for name, trials in search.trials.items()}
            for search in searches
        )
        return [{name: best_of(values) for name, values in each.items() if values} for each in scored]

    whole, first = bests(lambda trial: trial.value if trial.state == "complete" else None), bests(first_fold)
    gaps = [{name: value - best_of(each.values()) for name, value in each.items()} for each in first]
    tried = Counter(name for search in searches for name, trials in search.trials.items() for _ in trials)
    order = sorted(tried, key=lambda name: (math.isnan(gap := _mean(gaps, name)), abs(gap)))
    for place, name in enumerate(order):
        chosen = f"{sum(name in search.chosen for search in searches)} of {len(searches)}"
        scores = [wording.score(_mean(each, name), digits=digits) for each in (whole, first)]
        scores.append(wording.difference(_mean(gaps, name), digits))
        yield ["" if place else view, TableCell(name, bold=not place), f"{tried[name]:,}", chosen, *scores]


def _mean(searches: list[dict[str, float]], encoder: str) -> float:
    return fmean([each[encoder] for each in searches if encoder in each] or [math.nan])
