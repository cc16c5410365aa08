"""One fit: a pure function of data, split, method, parameters and seed. It writes nowhere."""

import copy
import inspect
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from xmsearch.core.dataset import Dataset, Rows, Samples, Split
from xmsearch.core.hashing import digest
from xmsearch.core.matcher import Matcher
from xmsearch.core.memo import Memo
from xmsearch.evaluation.scoring import Scores, evaluate
from xmsearch.features.preprocessing import Preprocessor
from xmsearch.fitting.outcome import Outcome
from xmsearch.models.model import Model
from xmsearch.usercode.code import MethodCode


class Material(NamedTuple):
    """The data of one fit. Each part crosses to a node once, however many fits use it."""

    dataset: Dataset
    split: Split


class Fit(NamedTuple):
    key: str
    split: str
    """A hash of its rows' content."""
    params: dict[str, Any]
    preprocess: dict[str, dict[str, Any]]
    seed: int
    metrics: tuple[str, ...]
    keep: Literal["scores", "detail", "model"]
    """Each level includes those before it."""


@dataclass(frozen=True)
class _Prepared:
    preprocessor: Preprocessor
    train: np.ndarray
    test: np.ndarray
    gallery: np.ndarray | None


def training_rows(dataset: Dataset, split: Split, method: type[Matcher]) -> Rows:
    return dataset.pairs(split.train) if method.needs_pairs else split.train


def fit_and_score(material: Material, code: MethodCode, method: type[Matcher], fit: Fit, memo: Memo) -> Outcome:
    dataset, split = material
    rows = training_rows(dataset, split, method)
    clock = [time.perf_counter()]
    with memo.active():
        x, y = (_prepare(dataset, split, rows, side, fit, memo) for side in "xy")

        def samples(part: str, chosen: Rows) -> Samples:
            # Users' methods may write into their input; built-in ones are tested not to.
            views = [np.array(getattr(view, part), copy=code.custom or None) for view in (x, y)]
            return Samples(views[0], views[1], dataset.x.labels[chosen.x], dataset.y.labels[chosen.y])

        clock.append(time.perf_counter())
        matcher = _construct(method, fit)
        arguments = samples("train", rows)
        matcher.fit(*arguments[:3] if dataset.aligned(rows) and _takes(matcher.fit, 3) else arguments)
        clock.append(time.perf_counter())
        scores = evaluate(
            matcher,
            samples("train", rows),
            samples("test", split.test),
            samples("gallery", split.gallery) if split.gallery else None,
            metrics=fit.metrics,
            queries=dataset.queries,
            detail=fit.keep != "scores",
        )
    clock.append(time.perf_counter())
    outcome = Outcome(
        scores=_with_average(scores),
        traces=_traces(matcher),
        seconds=dict(zip(("prepare", "fit", "score"), np.diff(clock).tolist(), strict=True)),
        detail={side: _detail(of_side) for side, of_side in scores.items() if fit.keep != "scores"},
        deterministic=matcher.deterministic,
    )
    if fit.keep == "model":
        model = Model(
            matcher,
            {"x": x.preprocessor, "y": y.preprocessor},
            (dataset.x.name, dataset.y.name),
            (dataset.x.features.shape[1], dataset.y.features.shape[1]),
            (dataset.x.columns, dataset.y.columns),
            code if code.custom else None,
        )
        try:
            outcome.model = model.files()
        except Exception as error:
            outcome.model_error = f"{type(error).__name__}: {error}"
    return outcome


def _construct(method: type[Matcher], fit: Fit) -> Matcher:
    """With copies of its parameters: a mutable default would carry one fit's state into the next."""
    params = method().get_params(deep=False) | fit.params
    return method(**copy.deepcopy(params | ({"random_state": fit.seed} if "random_state" in params else {})))


def _takes(function: Callable[..., Any], n_arguments: int) -> bool:
    parameters = list(inspect.signature(function).parameters.values())[n_arguments:]
    return all(each.default is not each.empty or each.kind != each.POSITIONAL_OR_KEYWORD for each in parameters)


def _prepare(dataset: Dataset, split: Split, train: Rows, side: str, fit: Fit, memo: Memo) -> _Prepared:
    """Learn a view's preprocessing on the training rows alone, and apply it."""
    features, options = getattr(dataset, side).features, fit.preprocess[side]

    def take(rows: Rows) -> np.ndarray:
        return features[getattr(rows, side)].astype(np.float64, copy=False)

    def compute() -> _Prepared:
        preprocessor = Preprocessor(**options)
        fitted = preprocessor.fit_transform(take(train))
        gallery = preprocessor.transform(take(split.gallery)) if split.gallery else None
        return _Prepared(preprocessor, fitted, preprocessor.transform(take(split.test)), gallery)

    return memo.get(digest(fit.split, side, options, train is split.train), compute)


def _with_average(scores: dict[str, Scores]) -> dict[str, dict[str, float]]:
    values = {side: {name: float(value) for name, value in of.values.items()} for side, of in scores.items()}
    sides = list(values.values())
    average = {name: sum(side[name] for side in sides) / len(sides) for name in sides[0]}
    if not np.isfinite(list(average.values())).all():
        raise ValueError(f"a score is not a number: {values}")
    return values | {"average": average}


def _traces(matcher: Matcher) -> dict[str, list[float]]:
    history = getattr(matcher, "history_", {})
    if not isinstance(history, Mapping):
        raise TypeError(f"history_ must be a dict of lists, such as {{'loss': [...]}}, not a {type(history).__name__}")
    return {str(name): np.asarray(steps, dtype=float).ravel().tolist() for name, steps in history.items()}


def _detail(scores: Scores) -> dict[str, Any]:
    per_query = {name: values.astype(float).round(6).tolist() for name, values in scores.per_query.items()}
    return {"per_query": per_query, "chance": scores.chance, "curves": scores.curves}
