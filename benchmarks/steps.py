"""How soon a study of ``infonce`` reaches the validation score of a plain Optuna loop that stops nothing early.

Both have the same rows, estimator, search space and metric, and one thread in this process. The loop scores a trial
after its last epoch; the study scores it on the way and keeps its best epoch. The study's time includes its start-up.
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import optuna

import xmsearch
from benchmarks.harness import table
from xmsearch.core.space import Choice, DataProfile, Space, ViewProfile
from xmsearch.data.loading import load
from xmsearch.data.spec import DatasetSpec
from xmsearch.methods.infonce import InfoNCE
from xmsearch.metrics import mean_average_precision
from xmsearch.study import ledger

SEEDS = 5
LOOP_TRIALS = 15
STUDY_TRIALS = 24
"""About as many as fit into a third of the loop's time. A study that has not reached the score by then has missed."""
TARGET = 3


class Part(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    labels: np.ndarray


def run(seeds: int = SEEDS, loop_trials: int = LOOP_TRIALS, study_trials: int = STUDY_TRIALS) -> str:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    InfoNCE(epochs=1).fit(*deal(0)["train"])  # neither side pays for importing PyTorch
    loops = [plain_loop(deal(seed), seed, loop_trials) for seed in range(seeds)]
    with TemporaryDirectory() as folder:
        studies = [study(deal(seed), seed, study_trials, Path(folder)) for seed in range(seeds)]
    rows, ratios = [], []
    for seed, ((target, loop_seconds, found_after), scores) in enumerate(zip(loops, studies, strict=True)):
        reached = min((seconds for seconds, score in scores if score >= target), default=np.inf)
        ratios.append(loop_seconds / reached)
        times = [f"{seconds:.1f}" for seconds in (loop_seconds, found_after, reached)]
        best = max(score for _, score in scores)
        rows.append([seed, f"{target:.4f}", *times, f"{ratios[-1]:.1f}×", f"{best:.4f}"])
    header = ["Seed", "Loop's best MAP", "Loop, s", "Loop found it, s", "Study reached it, s", "Ratio", "Study's best"]
    n_met = sum(ratio >= TARGET for ratio in ratios)
    missed = "" if median(ratios) >= TARGET else " **missed**"
    summary = f"Median {median(ratios):.1f}×, target {TARGET}×{missed}. {n_met} of {seeds} seeds meet it."
    return f"{table(header, rows)}\n\n{summary}"


def deal(seed: int) -> dict[str, Part]:
    """Multiple Features in three parts. The test part is there only because a study needs one."""
    (digits,) = load("digits", DatasetSpec(source="mfeat", views=["fou", "kar"]), Path())
    order = np.random.default_rng(seed).permutation(len(digits.x))
    rows = {"train": order[:800], "validation": order[800:1100], "test": order[1100:1200]}
    return {role: Part(digits.x.features[at], digits.y.features[at], digits.x.labels[at]) for role, at in rows.items()}


def space_for(train: Part) -> Space:
    views = [ViewProfile(*rows.shape, nonnegative=False) for rows in (train.X, train.Y)]
    return InfoNCE.search_space(DataProfile(*views, n_classes=len(set(train.labels)), unseen_classes=False))


def plain_loop(parts: dict[str, Part], seed: int, n_trials: int) -> tuple[float, float, float]:
    """The best score, the loop's seconds, and how many of them had passed when it found that score."""
    train, validation = parts["train"], parts["validation"]

    def objective(trial: optuna.Trial) -> float:
        params: dict[str, Any] = {}
        for name, dimension in space_for(train).items():
            if isinstance(dimension, Choice):
                params[name] = trial.suggest_categorical(name, dimension.choices)
            else:
                params[name] = trial.suggest_float(name, dimension.low, dimension.high, log=dimension.log)
        scores = InfoNCE(**params, random_state=seed).fit(*train).similarity(validation.X, validation.Y)
        both = [mean_average_precision(each, validation.labels, validation.labels) for each in (scores, scores.T)]
        return float(np.mean(both))

    start = time.time()
    loop = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    loop.optimize(objective, n_trials=n_trials)
    return loop.best_value, time.time() - start, loop.best_trial.datetime_complete.timestamp() - start


def study(parts: dict[str, Part], seed: int, n_trials: int, out: Path) -> list[tuple[float, float]]:
    """For each complete trial, the seconds from the call of ``run`` to its end, and its validation score."""
    roles = {role: {"views": {"fou": part.X, "kar": part.Y}, "labels": part.labels} for role, part in parts.items()}
    spec = {
        "name": f"seed-{seed}",
        "seed": seed,
        "repeats": 1,
        "search": {"trials": n_trials},
        "datasets": {"digits": {"source": "files", **roles}},
        "methods": {"infonce": {"search": space_for(parts["train"])}},
    }
    start = time.time()
    xmsearch.run(spec, out=out, workers=0)
    record = ledger.read(out / f"seed-{seed}")
    complete = [trial for trial in record.trials if trial.state == "complete"]
    return [(max(record.outcomes[fit].finished for fit in trial.fits) - start, trial.value) for trial in complete]
