"""A recorded search as an ``optuna.Study``, for Optuna's own plots, dashboard and parameter importance."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from xmsearch.core.errors import InputError
from xmsearch.core.space import Choice, Range
from xmsearch.study.record import Trial

EVALUATOR = "PED-ANOVA"
MIN_TRIALS = 10
"""With fewer scored trials than this, importance is noise."""
TOP_SHARE = 0.25
"""The trials that count as good. Optuna's tenth would be one or two in a short search."""
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


def distribution(dimension: Range | Choice) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution([_simple(choice) for choice in dimension.choices])
    if dimension.integer:
        return IntDistribution(int(dimension.low), int(dimension.high), dimension.log, int(dimension.step or 1))
    # Given a step such as 1/3, Optuna would pull the upper bound inside the last value.
    margin = (dimension.step or 0) / 2
    return FloatDistribution(dimension.low - margin, dimension.high + margin, dimension.log)


def _simple(value: Any) -> Any:
    """Optuna takes no list as a choice, so one such as a network's layer sizes becomes its JSON text."""
    return json.dumps(value) if isinstance(value, list | tuple | dict) else value


@contextmanager
def quiet() -> Iterator[None]:
    """Silence Optuna's logs and warnings, and leave the caller's settings as they were."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def holds(dimension: Range | Choice, value: Any) -> bool:
    """Whether a sampler could have proposed the value. A method's default need not be such a one."""
    if isinstance(dimension, Choice):
        return _simple(value) in map(_simple, dimension.choices)
    if not isinstance(value, int | float) or not dimension.low <= value <= dimension.high:
        return False
    step = dimension.step or (1 if dimension.integer else None)
    steps = (value - dimension.low) / step if step else 0
    return abs(steps - round(steps)) < 1e-6


def as_study(
    trials: Sequence[Trial],
    space: Mapping[str, Range | Choice],
    *,
    name: str,
    objective: str,
    storage: Any = None,
    minimize: bool = False,
) -> optuna.Study:
    """One split's trials. A value outside its distribution is in the trial's ``user_attrs``, not in its ``params``."""
    with quiet():
        try:
            study = optuna.create_study(
                study_name=name,
                storage=storage,
                direction="minimize" if minimize else "maximize",
                sampler=optuna.samplers.RandomSampler(),
            )
        except optuna.exceptions.DuplicatedStudyError:
            raise InputError(f"the storage already holds a study named {name!r}") from None
        study.set_metric_names([f"validation {objective}"])
        distributions = {parameter: distribution(dimension) for parameter, dimension in space.items()}
        study.add_trials(_frozen(trial, space, distributions) for trial in trials)
    return study


def _frozen(
    trial: Trial, space: Mapping[str, Range | Choice], distributions: Mapping[str, BaseDistribution]
) -> FrozenTrial:
    inside = {name: value for name, value in trial.params.items() if name in space and holds(space[name], value)}
    outside = {name: value for name, value in trial.params.items() if name not in inside}
    return optuna.trial.create_trial(
        state=_STATES[trial.state],
        value=None if trial.state == "failed" else trial.value,
        params={name: _simple(value) for name, value in inside.items()},
        distributions={name: distributions[name] for name in inside},
        user_attrs={"trial": trial.number} | ({"outside_space": outside} if outside else {}),
    )


def importance(
    trials: Sequence[Trial], space: Mapping[str, Range | Choice], *, minimize: bool = False
) -> dict[str, float]:
    """Each parameter's share in reaching one search's best scores. Empty if the trials cannot tell.

    Pruned trials rank below the complete ones, and among themselves by the folds that they ran. Without them the poor
    regions would look unvisited.
    """
    scored = [trial for trial in trials if trial.value is not None]
    if len(scored) < MIN_TRIALS or len({trial.value for trial in scored}) < 2:
        return {}
    sign = -1 if minimize else 1
    standings = [(trial.state == "complete", sign * (trial.value or 0)) for trial in scored]
    ranks = {standing: rank for rank, standing in enumerate(sorted(set(standings)))}
    ranked = [
        replace(trial, state="complete", value=ranks[standing])
        for trial, standing in zip(scored, standings, strict=True)
    ]
    varied = {name: dimension for name, dimension in space.items() if not distribution(dimension).single()}
    study = as_study(ranked, varied, name="importance", objective="score")
    with quiet():
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=TOP_SHARE)
        return optuna.importance.get_param_importances(study, evaluator=evaluator)
