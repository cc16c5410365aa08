"""How the score grows: with the training set, and with the steps of training."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from xmsearch.reports import wording
from xmsearch.reports.document import Block, Column, Figure, Line, Panel, Table
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.repeats import Series
from xmsearch.reports.sections.scores import score_text

MOST_PANELS = 6
MOST_CURVES = 10


def learning_curves(boards: Sequence[Leaderboard]) -> dict[str, dict[int, Leaderboard]]:
    """By the curve's name, then by training size, ascending."""
    curves: dict[str, dict[int, Leaderboard]] = defaultdict(dict)
    for board in sorted(boards, key=lambda board: board.first.infos[0].train_size or 0):
        info = board.first.infos[0]
        if info.curve and info.train_size:
            name = info.family if board.first.is_family else info.curve
            if board.name != board.first.dataset:  # another study has other views under this name
                name += board.name.removeprefix(board.first.dataset)
            curves[name][info.train_size] = board
    return curves


def by_training_size(boards: Sequence[Leaderboard]) -> Iterator[Block]:
    for name, by_size in learning_curves(boards).items():
        largest = by_size[max(by_size)]
        score, metric = largest.main, wording.metric(largest.main[1])
        labels = list(dict.fromkeys([*(label for label, _ in largest.ranked()), *largest.series]))
        points = {label: [board.series.get(label) for board in by_size.values()] for label in labels}
        styles = largest.styled([label for label in labels if any(each and each.has(score) for each in points[label])])
        if styles:
            lines = [_line(label, style, list(by_size), points[label], largest) for label, style in styles.items()]
            chance = largest.chance(score)
            panel = Panel("", "training items", f"test {metric}", lines, chance=None if math.isnan(chance) else chance)
            panel.log_x, panel.x_ticks = True, list(by_size)
            caption = f"{name}: test score ({score[0]}) ± std on nested training sets and the same test rows."
            if any(line.crosses for line in lines):
                caption += " A cross marks a mean that lacks failed or unfinished runs."
            yield Figure(f"learning-{name}", caption, [panel])
        rows = [
            [label, *(score_text(each, score) if each else wording.MISSING for each in points[label])]
            for label in labels
        ]
        columns = [Column("method"), *(Column(f"{size:,}", "training items") for size in by_size)]
        yield Table(f"{name}: test {metric} ({score[0]}) by the size of the training set", columns, rows)


def _line(label: str, style: int, sizes: list[int], points: list[Series | None], board: Leaderboard) -> Line:
    means, stds = zip(*(each.score(board.main) if each else (math.nan, math.nan) for each in points), strict=True)
    short = [bool(each and each.final.shortfall() and each.has(board.main)) for each in points]
    crosses = [(float(size), mean) for size, mean, lacks in zip(sizes, means, short, strict=True) if lacks]
    return Line(label, list(map(float, sizes)), list(means), style, list(stds), crosses=crosses)


def by_step(board: Leaderboard) -> Iterator[Figure]:
    dataset = board.first.cells[0].dataset
    order = dict.fromkeys([*(label for label, _ in board.ranked()), *board.series])
    panels = [panel for label in order if (panel := _step_panel(label, board.series[label], dataset))]
    if panels:
        caption = (
            f"{dataset}: the winning setting's validation score by step. Each line is one split's search, up to "
            f"{MOST_CURVES}, and its ring the step at which the final fit stopped."
        )
        if len(panels) > MOST_PANELS:
            caption += f" Only the best {MOST_PANELS} of {len(panels)} methods are drawn."
        yield Figure(f"steps-{board.name}", caption, panels[:MOST_PANELS])


def _step_panel(label: str, series: Series, dataset: str) -> Panel | None:
    by_split = {run.split: run for run in series.runs if run.dataset == dataset and run.curve.get("steps")}
    lines = []
    for run in list(by_split.values())[:MOST_CURVES]:
        steps, values = run.curve["steps"], run.curve["values"]
        ring = (run.step, values[steps.index(run.step)]) if run.step is not None and run.step in steps else None
        lines.append(Line("", steps, values, faint=True, ring=ring))
    objective = f"validation {wording.metric(series.record.manifest.objective)}"
    return Panel(label, "step", objective, lines, whole_x=True) if lines else None
