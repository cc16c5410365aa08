"""Precision–recall and CMC curves."""

from collections.abc import Iterator

import numpy as np

from xmsearch.reports.document import Figure, Line, Panel
from xmsearch.reports.leaderboards import Leaderboard


def figures(board: Leaderboard) -> Iterator[Figure]:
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
            y = np.mean([curve[:length] for curve in curves], axis=0)
            yield Line(board.flagged(label), x.tolist(), y.tolist(), style)
