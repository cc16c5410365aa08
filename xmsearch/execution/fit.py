"""One fit: a pure function of data, split, method, parameters and seed. It writes nowhere."""

import random
import time
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from xmsearch.data.dataset import Dataset, Rows, Samples, Split
from xmsearch.execution.outcome import Outcome
from xmsearch.hashing import digest
from xmsearch.memo import Memo
from xmsearch.methods.base import Matcher
from xmsearch.methods.code import MethodCode
from xmsearch.model import Model
from xmsearch.preprocessing import Preprocessor
from xmsearch.scoring import Scores, evaluate


@dataclass(frozen=True, eq=False)
class Material:
    """A data set with all its splits and folds. It crosses to a node once."""

    dataset: Dataset
    splits: dict[str, Split]
    """By a hash of the rows' content."""


class Fit(NamedTuple):
    key: str
    split: str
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


def training_rows(split: Split, method: type[Matcher]) -> Rows:
    return split.train.pairs() if method.needs_pairs else split.train


def run_fit(material: Material, code: MethodCode, fit: Fit, memo: Memo) -> Outcome:
    method = code.load()
    dataset, split = material.dataset, material.splits[fit.split]
    rows = training_rows(split, method)
    clock = [time.perf_counter()]
    with memo.active():
        x, y = (_prepare(dataset, split, rows, side, fit, memo) for side in "xy")

        def samples(part: str, chosen: Rows) -> Samples:
            # Users' methods may write into their input; built-in ones are tested not to.
            views = [np.array(getattr(view, part), copy=code.custom or None) for view in (x, y)]
            return Samples(views[0], views[1], dataset.x.labels[chosen.x], dataset.y.labels[chosen.y])

        clock.append(time.perf_counter())
        matcher = method(**fit.params)
        if hasattr(matcher, "random_state"):
            matcher.random_state = fit.seed
        random.seed(fit.seed)
        np.random.seed(fit.seed)
        untouched = _global_generators() if matcher.deterministic else None
        matcher.fit(*samples("train", rows)[: 3 if dataset.paired and rows.aligned else 4])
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
        deterministic=untouched is not None and untouched == _global_generators(),
    )
    if fit.keep == "model":
        model = Model(
            matcher,
            {"x": x.preprocessor, "y": y.preprocessor},
            (dataset.x.name, dataset.y.name),
            (dataset.x.features.shape[1], dataset.y.features.shape[1]),
            code if code.custom else None,
        )
        try:
            outcome.model = model.files()
        except Exception as error:
            outcome.model_error = f"{type(error).__name__}: {error}"
    return outcome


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


def _global_generators() -> tuple[Any, ...]:
    """Their state. A method that draws from them depends on the seed, whatever it declares."""
    _, words, *position = np.random.get_state()
    return random.getstate(), np.asarray(words).tobytes(), position


def _with_average(scores: dict[str, Scores]) -> dict[str, dict[str, float]]:
    values = {side: {name: float(value) for name, value in of.values.items()} for side, of in scores.items()}
    sides = list(values.values())
    average = {name: sum(side[name] for side in sides) / len(sides) for name in sides[0]}
    if not np.isfinite(list(average.values())).all():
        raise ValueError(f"a score is not a number: {values}")
    return values | {"average": average}


def _traces(matcher: Matcher) -> dict[str, list[float]]:
    history = getattr(matcher, "history_", {})
    return {str(name): np.asarray(steps, dtype=float).ravel().tolist() for name, steps in history.items()}


def _detail(scores: Scores) -> dict[str, Any]:
    per_query = {name: values.astype(float).round(6).tolist() for name, values in scores.per_query.items()}
    return {"per_query": per_query, "chance": scores.chance, "curves": scores.curves}
