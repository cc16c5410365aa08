"""The sentences that open a report: who is best, by how much, and how surely."""

import math
from collections.abc import Iterator

from xmsearch.reports import wording
from xmsearch.reports.leaderboards import Leaderboard
from xmsearch.reports.significance import Standings
from xmsearch.reports.t_tests import LEVEL


def sentences(board: Leaderboard) -> Iterator[str]:
    """A paragraph for each group of methods that share their test rows."""
    tests = board.standings(board.main)
    digits = board.decimals(board.main[1])
    for number, test in enumerate(tests, start=1):
        where = f"{board.name}, test rows {number} of {len(tests)}" if len(tests) > 1 else board.name
        if test.ranked:
            yield " ".join([f"{where}: {_winner(test, digits)}", *_margin(test, digits), *_certainty(test)])
        else:
            yield f"{where}: there is no test {wording.metric(board.main[1])} for {wording.listed(test.unscored)}."


def _winner(test: Standings, digits: int) -> str:
    (direction, metric), winners = test.score, test.best or test.ranked
    series = test.methods[test.ranked[0]]
    verb = "score" if len(winners) > 1 else "scores"
    if test.best:
        verb += " highest, with" if series.sign(metric) > 0 else " best (lowest), with"
    runs = "one deterministic fit" if series.final.once else wording.count(series.final.n, "run")
    failed = f"; {series.final.n_failed} more failed" if series.final.n_failed else ""
    score = wording.score(*series.score(test.score), digits)
    return f"{wording.listed(winners)} {verb} a test {wording.metric(metric)} of {score} ({direction}, {runs}{failed})."


def _margin(test: Standings, digits: int) -> Iterator[str]:
    behind = [label for label in test.ranked if label not in test.best]
    if not test.best or not behind:
        return
    first, second = test.ranked[0], behind[0]
    margin = test.margin(first, second)
    value, low, high = (f"{each:z.{digits}f}".replace("-", "−") for each in (margin.value, margin.low, margin.high))
    sentence = f"The margin over the runner-up, {second}, is {value}"
    finals = test.methods[first].final, test.methods[second].final
    if not test.fixed and not all(final.done.all() for final in finals) and (finals[0].done & finals[1].done).any():
        sentence += " on the splits that both have"
    if not math.isnan(margin.low):
        sentence += f" ({1 - LEVEL:.0%} confidence interval {low} to {high})"
    yield f"{sentence}."


def _certainty(test: Standings) -> Iterator[str]:
    unproven = [label for label in test.ranked if test.best and label not in [*test.best, *test.worse]]
    too_few = [label for label in unproven if test.lacks_evidence(label)]
    level = [label for label in unproven if label not in too_few]
    if test.worse:
        everyone = len(test.worse) > 1 and not unproven and not test.unscored
        beaten = [label for label in test.ranked if label in test.worse]
        relation = "above" if test.methods[beaten[0]].sign(test.score[1]) > 0 else "better than"
        yield f"That is significantly {relation} {'every other method' if everyone else wording.listed(beaten)}."
    if level:
        several = ", after Holm's correction" if len(test.ranked) > 2 else ""
        yield f"The lead over {wording.listed(level)} is not significant{several}."
    if too_few:
        yield _too_few(test, too_few)
    if test.unscored:
        yield f"{wording.listed(test.unscored)} {'has' if len(test.unscored) == 1 else 'have'} no score."


def _too_few(test: Standings, labels: list[str]) -> str:
    question = f"to tell whether the lead over {wording.listed(labels)} is real"
    if test.fixed and test.n_clusters < 2:
        return f"There are no independent scores of single queries {question}."
    if test.fixed and all(test.methods[label].final.once for label in [test.ranked[0], *labels]):
        return f"There are too few independent queries ({test.n_clusters}) {question}."
    return f"There are too few repeats {question}: raise the study's repeats."
