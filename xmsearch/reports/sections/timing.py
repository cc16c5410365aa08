"""Time against quality."""

import math
from collections.abc import Iterator

from xmsearch.reports import wording
from xmsearch.reports.document import STYLES, Column, Figure, Line, Panel, Table
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.sections.scores import score_text


def tables(board: Leaderboard) -> Iterator[Table]:
    rows = [
        [
            label,
            score_text(series, board.main),
            *(wording.seconds(series.seconds(stage)) for stage in ("prepare", "fit", "score")),
        ]
        for label, series in board.ranked()
    ]
    if rows:
        columns = [Column("method"), Column(f"test {wording.metric(board.metrics[0])}")]
        columns += [Column(title, "median time of a final run") for title in ("preprocessing", "fit", "scoring")]
        note = "Work that a fit shared with an earlier one on the same worker is not counted again."
        yield Table(f"{board.name}: time and quality", columns, rows, [note])


def figures(board: Leaderboard) -> Iterator[Figure]:
    times = {label: seconds for label, series in board.ranked() if (seconds := series.seconds("fit")) > 0}
    if len(times) < 2:
        return
    crowded = len(times) > STYLES
    styles = board.styled(list(_unbeaten(times) if crowded else times))
    lines = []
    for label, seconds in times.items():
        mean, std = board.series[label].score(board.main)
        style, faint = styles.get(label, 0), label not in styles
        lines.append(Line(board.flagged(label), [seconds], [mean], style, [std], joined=False, faint=faint))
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
