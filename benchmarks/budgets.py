"""What more trials and a portfolio are worth to the methods that have 16 trials, and to the networks."""

import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks import left_out, portfolio, suite
from benchmarks.harness import table

BUDGETS = 6, 16, 50
MOST_ITEMS = 500
"""A larger training set is sampled, to save time."""
_EITHER_WAY = {"pls": 18, "kpls": 27, "bilinear": 9, "eigentransform": 9, "csa": 9, "asif": 9, "cmfh": 27}
BASELINES = portfolio.Candidates(
    for_classes=_EITHER_WAY | {"kcca": 18, "procrustes": 9, "lgcfl": 27, "dlfh": 27},
    for_items=_EITHER_WAY,
)
NETWORKS = portfolio.Candidates(for_classes={"dcca": 18, "dscmr": 18, "infonce": 27}, for_items={})


def baselines() -> str:
    few_items = {task: entry for task, entry in suite.tasks().items() if task.endswith("-few")}
    rows = left_out.validation_scores(BASELINES)
    for_classes = _gains(suite.by_class(), list(BASELINES.for_classes), rows)
    for_items = _gains(few_items, list(BASELINES.for_items), rows)
    return _table({"Classes": for_classes, "Few items": for_items})


def networks() -> str:
    gains = _gains(suite.by_class(), list(NETWORKS.for_classes), left_out.validation_scores(NETWORKS))
    return _table({f"`{method}`": of_method for method, of_method in gains.groupby("method")})


def _gains(tasks: dict[str, dict[str, Any]], methods: list[str], rows: list[portfolio.Row]) -> pd.DataFrame:
    """The change in MAP from the longest search without a portfolio. A row for each task and method."""
    found = []
    for task, entry in tasks.items():
        for learned_from, prefix in (([], ""), (rows, "With a portfolio: ")):
            for trials, scores in _growing(task, suite.cut_down(entry, MOST_ITEMS), methods, learned_from):
                found += [(task, method, f"{prefix}{trials}", score) for method, score in scores.items()]
                print(task, f"{prefix}{trials}", scores, file=sys.stderr)
    searches = pd.DataFrame(found, columns=["task", "method", "search", "score"])
    scores_by_search = searches.pivot_table("score", ["task", "method"], "search", sort=False)
    return scores_by_search.sub(scores_by_search[str(BUDGETS[-1])], axis=0)


def _growing(
    task: str, entry: dict[str, Any], methods: list[str], rows: list[portfolio.Row]
) -> Iterator[tuple[int, dict[str, float]]]:
    """The scores at each budget. A search goes on from the shorter one."""
    with TemporaryDirectory() as folder, left_out.program_without(task, rows) as program:
        for trials in BUDGETS:
            study = {"datasets": {task: entry}, "methods": {use: {"trials": trials, "save": False} for use in methods}}
            yield trials, left_out.run_in(folder, study, program).scores


def _table(groups: dict[str, pd.DataFrame]) -> str:
    """Each mean has its standard error over the tasks, since the methods of one task share its split."""
    rows = []
    for name, gains in groups.items():
        by_task = gains.groupby("task").mean()
        cells = [f"{column.mean():+.3f} ± {column.sem():.3f}" for _, column in by_task.items()]
        rows.append([name, len(gains), *cells])
    return table(["Trials", "Searches", *gains.columns], rows)
