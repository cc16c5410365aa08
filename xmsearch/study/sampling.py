"""Proposes a search's trials with Optuna. A proposal depends only on its number and on the trials told so far."""

import random
from collections.abc import Mapping
from typing import Any

import optuna
from optuna.trial import TrialState, create_trial

from xmsearch.core.hashing import seed_from
from xmsearch.core.space import Choice, Space
from xmsearch.study.optuna_view import distribution, quiet
from xmsearch.study.record import Trial

_RANDOM_START = 6  # trials that TPE must have been told before it models them


def grid(space: Space, context: Mapping[str, Any], first: dict[str, Any], seed: int) -> list[dict[str, Any]]:
    """``first``, then every other point once, shuffled so that a part of the grid is a fair sample of it.

    Optuna's GridSampler knows no conditions, and would repeat a point for each value of an inactive parameter.
    """
    points: list[dict[str, Any]] = [{}]
    for name, dimension in space.items():
        extensions = [{name: value} for value in dimension.values()]
        points = [p | more for p in points for more in (extensions if dimension.active({**context, **p}) else [{}])]
    random.Random(seed).shuffle(points)
    return [first, *(point for point in points if point != first)]


class Sampler:
    def __init__(self, kind: str, space: Space, context: Mapping[str, Any], first: dict[str, Any], seed: int) -> None:
        """``context`` holds the values of the parameters that are not searched, for ``when`` to read."""
        self._kind, self._space, self._context, self._first, self._seed = kind, space, context, first, seed
        # Optuna sees choices by their place: it takes True for 1, and only simple values.
        self._distributions = {
            name: distribution(Choice(range(len(dimension.choices))) if isinstance(dimension, Choice) else dimension)
            for name, dimension in space.items()
        }
        self._points = grid(space, context, first, seed) if kind == "grid" else [first]
        with quiet():
            self._study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler())
        self._n_told = 0

    def propose(self, number: int, told: list[Trial]) -> dict[str, Any]:
        with quiet():
            if number < len(self._points):
                return self._points[number]
            if self._kind == "qmc":
                return self._quasi_random(number)
            seed = seed_from(self._seed, number)
            if self._kind == "random":
                return self._random(seed)
            return self._tpe(seed, told)

    def _point(self, draw: Any) -> dict[str, Any]:
        params: dict[str, Any] = {}
        for name, dimension in self._space.items():
            if dimension.active({**self._context, **params}):
                value = draw(name, self._distributions[name])
                params[name] = dimension.choices[value] if isinstance(dimension, Choice) else dimension.nearest(value)
        return params

    def _random(self, seed: int) -> dict[str, Any]:
        sampler, blank = optuna.samplers.RandomSampler(seed), create_trial(state=TrialState.RUNNING)
        return self._point(lambda name, spread: sampler.sample_independent(self._study, blank, name, spread))

    def _quasi_random(self, number: int) -> dict[str, Any]:
        sampler = optuna.samplers.QMCSampler(scramble=True, seed=self._seed)
        blank = create_trial(state=TrialState.RUNNING)
        while len(self._points) <= number:  # the sequence's position is kept in the study
            drawn = sampler.sample_relative(self._study, blank, self._distributions)
            self._points.append(self._point(lambda name, _, drawn=drawn: drawn[name]))
        return self._points[number]

    def _tpe(self, seed: int, told: list[Trial]) -> dict[str, Any]:
        for trial in told[self._n_told :]:
            self._tell(trial)
        self._n_told = len(told)
        conditional = any(dimension.when for dimension in self._space.values())
        self._study.sampler = optuna.samplers.TPESampler(
            seed=seed, n_startup_trials=_RANDOM_START, multivariate=True, group=conditional, constant_liar=False
        )
        asked = self._study.ask()

        def suggest(name: str, spread: Any) -> Any:
            if isinstance(spread, optuna.distributions.CategoricalDistribution):
                return asked.suggest_categorical(name, spread.choices)
            by_type: Any = asked.suggest_int if isinstance(spread.low, int) else asked.suggest_float
            return by_type(name, spread.low, spread.high, step=spread.step, log=spread.log)

        params = self._point(suggest)
        # TPE ignores a failed trial. The real one is added when it is told, as it would be after a resume.
        self._study.tell(asked, state=TrialState.FAIL)
        return params

    def _tell(self, trial: Trial) -> None:
        params: dict[str, float] = {}
        for name, value in trial.params.items():
            dimension = self._space[name]
            if isinstance(dimension, Choice) and value in dimension.choices:
                params[name] = dimension.choices.index(value)
            elif isinstance(dimension, Choice) or not isinstance(value, int | float):
                return  # a default such as "automatic", which has no place in the space
            else:
                params[name] = dimension.nearest(value)
        complete = trial.state == "complete"
        self._study.add_trial(
            create_trial(
                # A failure counts as pruned at once, so that TPE keeps away from it.
                state=TrialState.COMPLETE if complete else TrialState.PRUNED,
                value=trial.value if complete else None,
                intermediate_values={} if complete or trial.value is None else {len(trial.fits): trial.value},
                params=params,
                distributions={name: self._distributions[name] for name in params},
            )
        )
