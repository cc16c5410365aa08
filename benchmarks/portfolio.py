"""Learns the settings that each method's search tries first, from the validation folds of the suite.

    python -m benchmarks.portfolio FOLDER

scores every candidate on every task, keeps those scores in FOLDER, and writes ``xmsearch/study/portfolio.json``.
No test row is scored.
"""

import itertools
import json
import math
import random
import statistics
import sys
import time
from collections import defaultdict
from operator import ne
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import suite
from xmsearch.core.space import Choice, Range
from xmsearch.execution.workers import Workers
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Fit
from xmsearch.methods import BUILT_IN
from xmsearch.study import portfolio
from xmsearch.study.cell import CellPlan
from xmsearch.study.file import read_study
from xmsearch.study.plan import make_plan
from xmsearch.study.setting import PREPROCESSING, shared_name


class Candidates(NamedTuple):
    """How many settings of each method are scored, by what a task's queries look for."""

    for_classes: dict[str, int]
    for_items: dict[str, int]

    def of_classes(self, *methods: str) -> "Candidates":
        """Only those that these methods need to find classes."""
        return Candidates({use: self.for_classes[use] for use in methods}, {})


CANDIDATES = Candidates(
    for_classes={
        **{"gcdl1": 63, "rlpls": 81, "kccca": 54, "ccca": 9, "cca": 9, "mcca": 9, "posterior": 9},
        **dict.fromkeys(("logistic", "kmcca", "gmlda", "gmmfa", "mvda", "mvda_vc", "dcca", "dscmr"), 18),
    },
    for_items={
        **{"gcdl1": 45, "ccca": 9, "cca": 9, "procrustes": 9},
        **dict.fromkeys(("kcca", "csc", "scdl", "cdl", "slim2", "dcca"), 18),
    },
)
RECIPES = (
    *("", "standardize", "unit", "sqrt", "sqrt unit", "sqrt standardize"),
    *("unit standardize", "tfidf unit", "sqrt tfidf unit"),
)
CHOICES = {"kernel": ("rbf", "auto"), "kernel_form": ("dual",)}
"""In place of a space's own. A signed view offers fewer kernels, and the ``direct`` form scored no better."""
SWITCHES = ("sqrt", "tfidf", "unit", "standardize")
SIZE, SIZE_FOR_ITEMS = 4, 6
"""Settings in a portfolio. With each source left out in turn, more gained 0.001 or less for classes."""
MOST_ITEMS = 1100
"""A larger training set is sampled, to save time."""
OTHER_SITUATION = 0.25
"""What a task counts for, for each way in which its situation is not the portfolio's."""
COST = 0.005
"""The score that an average fit's time is worth."""

Stored = dict[str, Any]
Row = dict[str, Any]


def candidate(number: int, count: int, cell: CellPlan) -> Stored:
    """A Latin hypercube over what a training fixes. The same number is the same candidate on every task."""
    recipe = RECIPES[number % len(RECIPES)].split()
    stored: Stored = {f"preprocess.{switch}": switch in recipe for switch in SWITCHES}
    for name, dimension in cell.spaces[cell.first_split].default.items():
        if name not in PREPROCESSING and name not in cell.method.adjustable:
            cells = random.Random(shared_name(name)).sample(range(count), count)
            place = round((cells[number] + 0.5) / count, 2)
            is_choice = isinstance(dimension, Choice)
            stored.setdefault(shared_name(name), _choice(shared_name(name), dimension, place) if is_choice else place)
    return stored


def _choice(name: str, dimension: Any, place: float) -> Any:
    choices = CHOICES.get(name, dimension.choices)
    return choices[int(place * len(choices))]


def score_task(task: str, entry: dict[str, Any], counts: dict[str, int]) -> list[Row]:
    """Each candidate's validation score, after what one training can choose."""
    study = {"repeats": 1, "datasets": {task: suite.cut_down(entry, MOST_ITEMS)}, "methods": list(counts)}
    plan = make_plan(read_study(study))
    pool, rows = Workers(None, 0).pool(0), []
    for number in range(max(counts.values())):  # candidates of one recipe share their preprocessed rows
        for cell in (part for each in plan.cells for part in each.parts if number < counts[each.name]):
            rows.append(
                {"task": task, "number": number} | _score(cell, candidate(number, counts[cell.name], cell), pool)
            )
    return rows


def _score(cell: CellPlan, stored: Stored, pool: Any) -> Row:
    """On the first fold. With few items that is too small, so the others are scored too."""
    split, space = cell.first_split, cell.spaces[cell.first_split]
    params = space.complete(portfolio.placed(stored, space.default), space.default_of)

    def outcome_of(fit: Fit) -> Outcome:
        pool.submit(cell.partition.materials[fit.split], cell.job, fit, 0)
        return pool.collect(0)[0][1]

    started = time.process_time()
    outcome = outcome_of(cell.first_fold_fit(split, params, space.tries(params), (), check_saving=False))
    further = range(1, len(cell.folds[split])) if space.situation.few else ()
    outcomes = [outcome, *(outcome_of(cell.validation_fit(split, fold, params | outcome.chosen)) for fold in further)]
    return {
        "method": cell.method.cls.__name__,
        "situation": list(space.situation),
        "stored": stored,
        "score": statistics.fmean(0.0 if each.failure else each.scores["average"]["map"] for each in outcomes),
        "seconds": time.process_time() - started,
        "chosen": [[shared_name(name), _stored(space.default[name], value)] for name, value in outcome.chosen.items()],
        "error": outcome.error,
    }


def _stored(dimension: Range | Choice, value: Any) -> Any:
    if isinstance(dimension, Choice):
        return value
    scale = math.log if dimension.log else float
    return (scale(value) - scale(dimension.low)) / (scale(dimension.high) - scale(dimension.low))


def learn(rows: list[Row], without: str = "") -> dict[str, dict[str, list[Stored]]]:
    """The portfolios, by method and situation, from every task but those of the source ``without``."""
    rows = [row for row in rows if suite.source(row["task"]) != without]
    learned: dict[str, dict[str, list[Stored]]] = defaultdict(dict)
    for method, by_class in sorted({(row["method"], row["situation"][0]) for row in rows}):
        alike = [row for row in rows if (row["method"], row["situation"][0]) == (method, by_class)]
        for sparse, few in itertools.product((False, True), (False,) if by_class else (False, True)):
            situation = portfolio.Situation(by_class, sparse, few)
            weights = {row["task"]: OTHER_SITUATION ** sum(map(ne, row["situation"], situation)) for row in alike}
            learned[method][str(situation)] = _portfolio(alike, weights, SIZE if by_class else SIZE_FOR_ITEMS)
    return learned


def _portfolio(rows: list[Row], weights: dict[str, float], size: int) -> list[Stored]:
    """Greedy: add the candidate that most raises the tasks' best scores. When none helps, start over with the rest."""
    table: dict[int, dict[str, Row]] = defaultdict(dict)
    for row in rows:
        table[row["number"]][row["task"]] = row
    usual = {task: statistics.fmean(of[task]["seconds"] for of in table.values()) for task in weights}
    best = dict.fromkeys(weights, 0.0)

    def gain(number: int) -> float:
        return sum(
            weights[task] * (max(0, row["score"] - best[task]) - COST * row["seconds"] / usual[task])
            for task, row in table[number].items()
        )

    chosen: list[Stored] = []
    while table and len(chosen) < size:
        if max(map(gain, table)) <= -COST * sum(weights.values()) / 2:
            best = dict.fromkeys(weights, 0.0)
        of_tasks = table.pop(max(table, key=gain))
        best = {task: max(best[task], row["score"]) for task, row in of_tasks.items()}
        chosen.append(_with_consensus(list(of_tasks.values()), weights))
    return [chosen[0], *chosen]  # the first is tried as it stands, and then refined


def _with_consensus(rows: list[Row], weights: dict[str, float]) -> Stored:
    """The candidate, with the median or the commonest of what its trainings chose."""
    values = defaultdict(list)
    for row in rows:
        for name, value in row["chosen"]:
            values[name] += [value] * round(weights[row["task"]] / OTHER_SITUATION**2)
    agreed = {
        name: round(statistics.median_low(of), 2) if isinstance(of[0], float) else statistics.mode(of)
        for name, of in values.items()
    }
    own = max(rows, key=lambda row: len(row["stored"]))["stored"]
    return own | agreed


def scores(folder: Path, candidates: Candidates) -> list[Row]:
    """Every task's rows. Those that are in the folder are not computed again."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for task, entry in suite.tasks().items():
        by_class = "labels" in entry and "split" not in entry
        counts = candidates.for_classes if by_class else candidates.for_items
        files = {use: folder / f"{task}.{use}.json" for use in counts}
        missing = {use: count for use, count in counts.items() if not files[use].exists()}
        scored = score_task(task, entry, missing) if missing else []
        for use in missing:
            files[use].write_text(json.dumps([row for row in scored if row["method"] == BUILT_IN[use].class_name]))
        rows += [row for file in files.values() for row in json.loads(file.read_text())]
    return rows


def write(portfolios: dict[str, dict[str, list[Stored]]], file: Path) -> None:
    """A setting a line."""

    def block(parts: list[str], indent: str) -> str:
        return "\n" + ",\n".join(indent + " " + part for part in parts) + "\n" + indent

    def of_method(situations: dict[str, list[Stored]]) -> str:
        lists = [f'"{name}": [{block(list(map(json.dumps, of)), "  ")}]' for name, of in situations.items()]
        return f"{{{block(lists, ' ')}}}"

    methods = [f'"{method}": {of_method(situations)}' for method, situations in portfolios.items()]
    file.write_text(f"{{{block(methods, '')}}}\n")


if __name__ == "__main__":
    write(learn(scores(Path(sys.argv[1]), CANDIDATES)), portfolio.FILE)
