"""How the searches went. Every score here is a validation score."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from xmsearch.reports import wording
from xmsearch.reports.document import Block, Column, Figure, Line, Panel, Table, TableCell
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import Series
from xmsearch.study.record import Trial

IMPORTANCE_SEARCHES = 60
"""How many of a data set's searches are analysed, shared among its methods."""
IMPORTANCE_TRIALS = 1000
"""How many of a search's trials are, counting from the first."""


def tables(board: Leaderboard) -> Iterator[Table]:
    rows = [[label, *_progress(series)] for label, series in board.series.items() if series.trials]
    if rows:
        columns = [Column("method"), Column("searches")]
        columns += [Column(state, "trials") for state in ("complete", "pruned", "failed")]
        columns += [Column(title, "validation score") for title in ("metric", "first trial", "best trial")]
        note = "Means over the searches. A best trial's validation score is optimistic: do not report it as a result."
        yield Table(f"{board.name}: trials and their validation scores", columns, rows, [note])


def _progress(series: Series) -> list[str]:
    states = Counter(trial.state for trial in series.trials)
    curve = _best_so_far(series)
    scores = map(wording.score, (curve[0], curve[-1]) if curve else (math.nan, math.nan))
    counts = len(series.searches), states["complete"], states["pruned"], states["failed"]
    return [*(f"{n:,}" for n in counts), series.record.manifest.objective, *scores]


def _best_so_far(series: Series) -> list[float]:
    """The mean over the searches that have a complete trial."""
    values = np.full((len(series.searches), 1 + max(trial.number for trial in series.trials)), np.nan)
    for row, trials in zip(values, series.searches.values(), strict=True):
        for trial in trials:
            if trial.state == "complete":
                row[trial.number] = trial.value
    sign = series.sign(series.record.manifest.objective)
    best = sign * np.fmax.accumulate(sign * values, axis=1)
    best = best[~np.isnan(best[:, -1])]
    return best.mean(axis=0).tolist() if len(best) else []


def figures(board: Leaderboard) -> Iterator[Figure]:
    order = dict.fromkeys([*(label for label, _ in board.ranked()), *board.series])
    curves = {
        label: curve for label in order if board.series[label].trials and (curve := _best_so_far(board.series[label]))
    }
    styles = board.styled(list(curves))
    lines = defaultdict(list)
    for label, style in styles.items():
        line = Line(label, list(range(1, len(curves[label]) + 1)), curves[label], style)
        lines[board.series[label].record.manifest.objective].append(line)
    panels = [
        Panel("", "trials", f"best validation {wording.metric(name)}", drawn, whole_x=True)
        for name, drawn in lines.items()
    ]
    if panels:
        several = (
            ", as a mean over the searches" if any(len(board.series[each].searches) > 1 for each in styles) else ""
        )
        cut = f" Only the best {len(styles)} of {len(curves)} methods are drawn." if len(styles) < len(curves) else ""
        yield Figure(f"search-{board.name}", f"{board.name}: the best validation score so far{several}.{cut}", panels)


def importance(board: Leaderboard) -> Iterator[Block]:
    searched = {label: series for label, series in board.series.items() if series.trials}
    if not searched:
        return
    from xmsearch.study.optuna_view import EVALUATOR, MIN_TRIALS, TOP_SHARE

    most = max(1, min(10, IMPORTANCE_SEARCHES // len(searched)))
    rows: list[list[TableCell | str]] = []
    for label, series in searched.items():
        shares, n_searches = _shares(series, most)
        for place, (name, share) in enumerate(sorted(shares.items(), key=lambda item: (-round(item[1], 6), item[0]))):
            basis = "" if place else f"{n_searches} of {len(series.searches)}"
            rows.append(["" if place else label, name, TableCell(f"{share:.2f}", bar=round(share, 2)), basis])
    if not rows:
        yield f"{board.name}: importance needs two parameters, and {MIN_TRIALS} trials whose scores differ."
        return
    note = (
        f"By Optuna's {EVALUATOR}: how far the best {TOP_SHARE:.0%} of a search's trials (of its first "
        f"{IMPORTANCE_TRIALS:,}) differ from all of them in each parameter. A method's shares sum to 1. "
        "In a short search much of this is noise, which favours numbers over choices."
    )
    columns = list(map(Column, ("method", "parameter", "importance", "searches used")))
    yield Table(f"{board.name}: what mattered for the validation score", columns, rows, [note])


def _shares(series: Series, most: int) -> tuple[dict[str, float], int]:
    from xmsearch.study.optuna_view import importance

    searches: list[tuple[tuple[str, str], list[Trial]]] = list(series.searches.items())
    spaced = searches[:: math.ceil(len(searches) / most)]
    minimize = series.sign(series.record.manifest.objective) < 0
    spaces = [(trials[:IMPORTANCE_TRIALS], series.space(*key)) for key, trials in spaced]
    found = [importance(trials, space, minimize=minimize) for trials, space in spaces if len(space) > 1]
    found = [shares for shares in found if len(shares) > 1]
    names = {name for shares in found for name in shares}
    return {name: sum(shares.get(name, 0) for shares in found) / len(found) for name in names}, len(found)
