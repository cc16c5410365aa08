"""Precision–recall and CMC curves, and time against quality."""

import math
from collections.abc import Iterator

import numpy as np

from xmsearch.reports import wording
from xmsearch.reports.document import STYLES, Column, Figure, Line, Panel, Table
from xmsearch.reports.leaderboards import Leaderboard


def retrieval(board: Leaderboard) -> Iterator[Figure]:
    ranked = [label for label, _ in board.ranked()]
    styles = board.styled(ranked)
    directions = [board.overall] if board.first.is_family else board.directions[:2]
    panels = []
    for direction in directions:
        if lines := list(_mean_curves(board, styles, direction, "precision")):
            panels.append(Panel(direction, "recall", "test precision", lines))
        if lines := list(_mean_curves(board, styles, direction, "cmc")):
            panels.append(Panel(direction, "rank", "test match rate (CMC)", lines, whole_x=True))
    if panels:
        cut = f" Only the best {len(styles)} of {len(ranked)} methods are drawn." if len(styles) < len(ranked) else ""
        caption = (
            f"{board.name}: precision at each recall, and the share of queries with a match at each rank or better, "
            f"on the test set. Means over the runs.{cut}"
        )
        yield Figure(f"retrieval-{board.name}", caption, panels)


def _mean_curves(board: Leaderboard, styles: dict[str, int], direction: str, name: str) -> Iterator[Line]:
    for label, style in styles.items():
        if curves := board.series[label].details(direction, "curves", name):
            length = min(map(len, curves))
            x = np.arange(1, length + 1) / (length if name == "precision" else 1)
            yield Line(label, x.tolist(), np.mean([curve[:length] for curve in curves], axis=0).tolist(), style)


def time_tables(board: Leaderboard) -> Iterator[Table]:
    rows = [
        [
            label,
            wording.score(*series.score(board.main)),
            *(wording.seconds(series.seconds(stage)) for stage in ("prepare", "fit", "score")),
        ]
        for label, series in board.ranked()
    ]
    if rows:
        columns = [Column("method"), Column(f"test {wording.metric(board.metrics[0])}")]
        columns += [Column(title, "median time of a final run") for title in ("preprocessing", "fit", "scoring")]
        note = "Work that a fit shared with an earlier one on the same worker is not counted again."
        yield Table(f"{board.name}: time and quality", columns, rows, [note])


def time_figures(board: Leaderboard) -> Iterator[Figure]:
    times = {label: seconds for label, series in board.ranked() if (seconds := series.seconds("fit")) > 0}
    if len(times) < 2:
        return
    crowded = len(times) > STYLES
    styles = board.styled(list(_unbeaten(times) if crowded else times))
    lines = []
    for label, seconds in times.items():
        mean, std = board.series[label].score(board.main)
        lines.append(
            Line(label, [seconds], [mean], styles.get(label, 0), [std], joined=False, faint=label not in styles)
        )
    named = " Named: the best methods among those that no other beats on both." if crowded else ""
    panel = Panel("", "fit time (s)", f"test {wording.metric(board.metrics[0])}", lines, log_x=True)
    yield Figure(f"time-{board.name}", f"{board.name}: test score ± std against median fit time.{named}", [panel])


def _unbeaten(times: dict[str, float]) -> Iterator[str]:
    """Of methods in order of score, those that are faster than all before."""
    fastest = math.inf
    for label, seconds in times.items():
        if seconds < fastest:
            fastest = seconds
            yield label
