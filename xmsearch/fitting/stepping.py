"""Training a method that learns in steps, and scoring it as it goes."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from xmsearch.core.errors import InputError
from xmsearch.core.matcher import Matcher, overrides
from xmsearch.evaluation.names import Metric
from xmsearch.fitting.outcome import Outcome
from xmsearch.fitting.request import Watch

LEAST_PATIENCE = 10


def learns_in_steps(method: type[Matcher]) -> bool:
    """Whether ``steps`` does the learning. A class with its own ``fit`` may use that name for something else."""
    if not overrides(method, "fit"):
        return overrides(method, "steps")
    nearest = next(each for each in method.__mro__ if {"fit", "steps"} & vars(each).keys())
    return inspect.isgeneratorfunction(vars(nearest).get("steps"))


def take_steps(matcher: Matcher, arguments: tuple[Any, ...]) -> Iterator[int]:
    """Train, pausing after each step with its number, from 1."""
    matcher.history_ = {}
    step = 0
    for step, values in enumerate(matcher.steps(*arguments), start=1):
        matcher.record_step(values)
        yield step
    if not step:
        raise InputError(f"{type(matcher).__name__}.steps yielded nothing; it must yield after each step")


def is_scored(step: int) -> bool:
    """Each of the first 20 steps, then ten for each doubling, so that scoring grows with the log of the steps.

    The rule counts steps and reads no clock, so that a search is the same on every machine.
    """
    gap = 1 << max(0, ((step - 1) // 10).bit_length() - 1)
    return step % gap == 0


def follow(steps: Iterator[int], score: Callable[[], Outcome], objective: Metric, watch: Watch) -> Outcome:
    """Train until the method ends, stops improving or falls behind. Returns the best step's scores, with the curve."""
    scored: dict[int, Outcome] = {}
    merits: dict[int, float] = {}

    def record(step: int) -> None:
        scored[step] = score()
        merits[step] = objective.merit(scored[step].scores["average"][objective.name])

    pruned = False
    for step in steps:
        if not is_scored(step):
            continue
        record(step)
        best = max(merits, key=merits.__getitem__)
        pruned = len(merits) <= len(watch.floor) and merits[best] < watch.floor[len(merits) - 1]
        if pruned or step - best >= (watch.patience or max(LEAST_PATIENCE, best)):
            break
    if step not in scored:
        record(step)
    values = [outcome.scores["average"][objective.name] for outcome in scored.values()]
    return replace(
        scored[max(merits, key=merits.__getitem__)],
        curve={"steps": list(scored), "values": values},
        blocks=[outcome.blocks[0] for outcome in scored.values()],
        pruned=pruned,
    )
