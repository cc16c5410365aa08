"""Proposes a search's trials with Optuna. A proposal depends only on its number and on the trials told so far."""

from collections.abc import Callable
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState, create_trial

from xmsearch.core.hashing import seed_from
from xmsearch.core.space import Choice, Space
from xmsearch.evaluation.names import Metric
from xmsearch.study.optuna_view import distribution, quiet
from xmsearch.study.record import Trial

Draw = Callable[[str], Any]
"""A value for the named parameter."""

_RANDOM_START = 3
"""Trials that TPE must have been told before it models them."""
_BEST, _LATEST, _FORGET_EVERY = 25, 75, 50
"""TPE's cost grows with the trials that it models, so in a long search it keeps only the best and the latest."""


class Sampler:
    def __init__(self, space: Space, objective: Metric, seed: int) -> None:
        self._space, self._objective, self._seed = space, objective, seed
        # Optuna sees choices by their place: it takes True for 1, and only simple values.
        self._distributions = {
            name: distribution(Choice(range(len(dimension.choices))) if isinstance(dimension, Choice) else dimension)
            for name, dimension in space.items()
        }
        self._study = _new_study()
        self._quasi_points: list[dict[str, Any]] = []
        self._n_told = self._n_sifted = 0
        self._sifted: list[Trial] = []

    def random(self, number: int) -> Draw:
        sampler = optuna.samplers.RandomSampler(seed_from(self._seed, number))
        blank = create_trial(state=TrialState.RUNNING)
        return self._valued(
            lambda name: sampler.sample_independent(self._study, blank, name, self._distributions[name])
        )

    def quasi_random(self, number: int) -> Draw:
        with quiet():
            sampler = optuna.samplers.QMCSampler(scramble=True, seed=self._seed)
            blank = create_trial(state=TrialState.RUNNING)
            while len(self._quasi_points) < number:  # the sequence's position is kept in the study
                self._quasi_points.append(sampler.sample_relative(self._study, blank, self._distributions))
        return self._valued(self._quasi_points[number - 1].__getitem__)

    def tpe(self, number: int, told: list[Trial], build: Callable[[Draw], dict[str, Any]]) -> dict[str, Any]:
        """``build`` draws the parameters that it needs."""
        with quiet():
            self._catch_up(told)
            self._study.sampler = optuna.samplers.TPESampler(
                seed=seed_from(self._seed, number),
                n_startup_trials=_RANDOM_START,
                multivariate=True,
                group=any(dimension.when for dimension in self._space.values()),
                constant_liar=False,
            )
            asked = self._study.ask()
            params = build(self._valued(lambda name: _suggest(asked, name, self._distributions[name])))
            # TPE ignores a failed trial. The real one is added when it is told, as it would be after a resume.
            self._study.tell(asked, state=TrialState.FAIL)
        return params

    def _valued(self, draw: Draw) -> Draw:
        """From what Optuna draws to the parameter's own value."""

        def value(name: str) -> Any:
            dimension = self._space[name]
            return dimension.choices[draw(name)] if isinstance(dimension, Choice) else dimension.nearest(draw(name))

        return value

    def _catch_up(self, told: list[Trial]) -> None:
        while len(told) >= self._n_sifted + _FORGET_EVERY:
            trials = self._sifted + told[self._n_sifted : self._n_sifted + _FORGET_EVERY]
            self._n_told = self._n_sifted = self._n_sifted + _FORGET_EVERY
            self._sifted = self._best(trials[:-_LATEST]) + trials[-_LATEST:]
            self._study = _new_study()
            self._tell(self._sifted)
        self._tell(told[self._n_told :])
        self._n_told = len(told)

    def _best(self, trials: list[Trial]) -> list[Trial]:
        complete = [trial for trial in trials if trial.state == "complete"]
        return sorted(complete, key=lambda trial: self._objective.merit(trial.value))[-_BEST:]

    def _tell(self, trials: list[Trial]) -> None:
        self._study.add_trials(filter(None, map(self._frozen, trials)))

    def _frozen(self, trial: Trial) -> FrozenTrial | None:
        params: dict[str, float] = {}
        for name, value in trial.params.items():
            dimension = self._space[name]
            if isinstance(dimension, Choice) and value in dimension.choices:
                params[name] = dimension.place(value)
            elif isinstance(dimension, Choice) or not isinstance(value, int | float):
                return None  # a default such as "automatic", which has no place in the space
            else:
                params[name] = dimension.nearest(value)
        complete = trial.state == "complete"
        merit = None if trial.value is None else self._objective.merit(trial.value)
        return create_trial(
            # A failure counts as pruned at once, so that TPE keeps away from it.
            state=TrialState.COMPLETE if complete else TrialState.PRUNED,
            value=merit if complete else None,
            intermediate_values={} if complete or merit is None else {len(trial.fits): merit},
            params=params,
            distributions={name: self._distributions[name] for name in params},
        )


def _new_study() -> optuna.Study:
    with quiet():
        return optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler())


def _suggest(trial: optuna.Trial, name: str, spread: Any) -> Any:
    if isinstance(spread, optuna.distributions.CategoricalDistribution):
        return trial.suggest_categorical(name, spread.choices)
    by_type: Any = trial.suggest_int if isinstance(spread.low, int) else trial.suggest_float
    return by_type(name, spread.low, spread.high, step=spread.step, log=spread.log)
