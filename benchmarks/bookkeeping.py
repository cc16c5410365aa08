"""Empty fits with 10 steps × 4 traces, 10 fits a trial, beside Ray Tune with Optuna and MLflow.

Each side is timed from its first result until MLflow's SQLite store has every point, so start-up is left out. Ours
includes scoring each fit, stopping Ray and writing the report.
"""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.empty import PARAMETERS, STEPS, TRACES, empty_study
from benchmarks.harness import Row, in_fresh_process

FITS_A_TRIAL = 10


def run() -> list[Row]:
    ours = in_fresh_process(seconds_a_fit, 200)[0]
    rows = []
    for logger, trials, target in (("a hand-batched MLflow logger", 20, 5), ("the stock MLflow callback", 4, 30)):
        theirs = in_fresh_process(tune_seconds_a_fit, trials, "stock" in logger)[0]
        rates = f"{1 / ours:.0f} against {1 / theirs:.1f} fits/s"
        rows.append(Row("Bookkeeping, for each fit", f"Ray Tune + Optuna + {logger}", ours, theirs, target, rates))
    return rows


def seconds_a_fit(trials: int) -> float:
    import xmsearch

    with TemporaryDirectory() as folder:
        results = xmsearch.run(empty_study(Path(folder), trials=trials, folds=FITS_A_TRIAL), out=folder)
        ended, outcomes = time.time(), results.records[0].outcomes
        _check_points(Path(folder), "trace%", trials * FITS_A_TRIAL)
    return (ended - min(outcome.finished for outcome in outcomes.values())) / len(outcomes)


def tune_seconds_a_fit(trials: int, stock: bool) -> float:
    from xmsearch.execution.session import connected
    from xmsearch.tracking.location import QUIET, sqlite_uri

    os.environ.update(QUIET, TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", TUNE_MAX_PENDING_TRIALS_PG="4")
    os.environ.update(TUNE_GLOBAL_CHECKPOINT_S="100000")
    from mlflow import MlflowClient

    from xmsearch.tracking.database_file import connect

    # Tune gets our own Ray session and MLflow database: neither calls out, and both are leaner than the stock ones.
    with TemporaryDirectory() as folder, connected(None, None, 0):
        uri = sqlite_uri(Path(folder, "mlflow.db"))
        with closing(connect(Path(folder, "mlflow.db"))) as db:
            db.execute("PRAGMA journal_mode = WAL")
        client = MlflowClient(uri)
        first = _tune(trials, stock, client, client.create_experiment("tune", folder), folder)
        seconds = time.time() - first
        _check_points(Path(folder), "_", trials * FITS_A_TRIAL)
    return seconds / (trials * FITS_A_TRIAL - 1)


def _tune(trials: int, stock: bool, client: Any, experiment: str, folder: str) -> float:
    """Run the study. Returns when its first fit ended."""
    from mlflow.entities import Metric, Param
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback
    from ray.tune.search import Repeater
    from ray.tune.search.optuna import OptunaSearch

    ends: list[float] = []
    points: dict[str, list[Metric]] = {}
    steps, traces = STEPS, TRACES

    def trainable(config: dict[str, float]) -> None:
        for step in range(1, steps + 1):
            tune.report(dict.fromkeys(traces, config["a"] / step))

    class Batching(tune.Callback):
        def on_trial_result(self, iteration: int, trials: list, trial: Any, result: dict, **info: Any) -> None:
            now, step = int(time.time() * 1000), result["training_iteration"]
            points.setdefault(trial.trial_id, []).extend(Metric(name, result[name], now, step) for name in TRACES)

        def on_trial_complete(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
            ends.append(time.time())
            if not stock:
                run = client.create_run(experiment).info.run_id
                client.log_batch(run, points[trial.trial_id], [Param(k, str(v)) for k, v in trial.config.items()])
                client.set_terminated(run)

    callbacks = [Batching(), *([MLflowLoggerCallback(client.tracking_uri, experiment_name="tune")] if stock else [])]
    search = Repeater(OptunaSearch(metric="w", mode="max"), FITS_A_TRIAL)
    tune.Tuner(
        trainable,
        param_space={name: tune.uniform(0, 1) for name in PARAMETERS},
        tune_config=tune.TuneConfig(
            search_alg=search, num_samples=trials * FITS_A_TRIAL, reuse_actors=True, metric="w", mode="max"
        ),
        run_config=tune.RunConfig(storage_path=folder, callbacks=callbacks, verbose=0),
    ).fit()
    return ends[0]


def _check_points(folder: Path, pattern: str, fits: int) -> None:
    with closing(sqlite3.connect(folder / "mlflow.db")) as db:
        (count,) = db.execute("SELECT count(*) FROM metrics WHERE key LIKE ?", (pattern,)).fetchone()
    if count < fits * STEPS * len(TRACES):
        raise RuntimeError(f"MLflow has only {count} points of {fits} fits")
