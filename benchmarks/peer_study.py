"""The RL-PLS search as a script on Optuna, ikpls and MLflow, with a process for each core."""

import os
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from ikpls.numpy import PLS
from sklearn.metrics.pairwise import additive_chi2_kernel, euclidean_distances
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import KernelCenterer

from benchmarks.kernels import peer_labels
from xmsearch.metrics import mean_average_precision

KERNELS, WIDTHS, COMPONENTS, FOLDS = ["rbf", "chi2", "hellinger"], (0.1, 2.0), (10, 80), 3


def search(folder: str, trials: int, precompute: bool, seed: int) -> dict[str, Any]:
    """The best parameters. With ``precompute``, each process keeps the distance matrices and labels of every fold."""
    workers = os.cpu_count() or 1
    with ProcessPoolExecutor(workers, get_context("fork")) as pool:
        pool.submit(int).result()  # fork before MLflow and the threads are there
        os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
        import optuna
        from mlflow import MlflowClient
        from mlflow.entities import Metric, Param

        client = MlflowClient(f"sqlite:///{folder}/peer.db")
        experiment = client.create_experiment("peer", folder)

        def objective(trial: optuna.Trial) -> float:
            params: dict[str, Any] = {}
            for view in "xy":
                params[f"kernel_{view}"] = trial.suggest_categorical(f"kernel_{view}", KERNELS)
                params[f"width_{view}"] = trial.suggest_float(f"width_{view}", *WIDTHS, log=True)
                params[f"n_components_{view}"] = trial.suggest_int(f"n_components_{view}", *COMPONENTS, log=True)
            scores: list[float] = []
            while len(scores) < FOLDS and not trial.should_prune():
                scores.append(pool.submit(score, folder, len(scores), params, precompute).result())
                trial.report(float(np.mean(scores)), len(scores))
            run = client.create_run(experiment).info.run_id
            points = [Metric("map", value, 0, fold) for fold, value in enumerate(scores)]
            client.log_batch(run, points, [Param(name, str(value)) for name, value in params.items()])
            client.set_terminated(run)
            if len(scores) < FOLDS:
                raise optuna.TrialPruned
            return float(np.mean(scores))

        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
        study.optimize(objective, trials, n_jobs=workers + 1)
        pool.submit(score, folder, None, study.best_params, False).result()
    return study.best_params


def score(folder: str, fold: int | None, params: dict[str, Any], precompute: bool) -> float:
    """Average MAP on a validation fold, or with ``None`` on the test set."""
    views, labels, (_, new) = _data(folder, fold)
    distances, targets = (_kept_distances, _kept_targets) if precompute else (_distances, _targets)
    embeddings, wanted = [], targets(folder, fold)
    for view in views:
        among, to = distances(folder, fold, view, params[f"kernel_{view}"])
        gamma = np.float32(1 / (params[f"width_{view}"] * among.mean()))
        kernel, new_kernel = np.exp(-gamma * among), np.exp(-gamma * to)
        centring, count = KernelCenterer().fit(kernel), params[f"n_components_{view}"]
        model = PLS(
            algorithm=1,
            dtype=np.float32,
            **dict.fromkeys(("center_X", "center_Y", "scale_X", "scale_Y", "copy"), False),
        )
        model.fit(centring.transform(kernel, copy=False), wanted, count)
        embeddings.append(model.predict(centring.transform(new_kernel, copy=False), n_components=count))
    scores = np.nan_to_num(embeddings[0] @ embeddings[1].T)
    return float(np.mean([mean_average_precision(each, labels[new], labels[new]) for each in (scores, scores.T)]))


@cache
def _data(folder: str, fold: int | None) -> tuple[dict[str, np.ndarray], np.ndarray, tuple[np.ndarray, np.ndarray]]:
    data = np.load(Path(folder, "wiki.npz"))
    labels, train = data["labels"], data["train"]
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(train, labels[train]))
    rows = (train, data["test"]) if fold is None else (train[folds[fold][0]], train[folds[fold][1]])
    return {view: data[view].astype(np.float32) for view in "xy"}, labels, rows


def _distances(folder: str, fold: int | None, view: str, kind: str) -> list[np.ndarray]:
    views, _, (old, new) = _data(folder, fold)
    rows = np.sqrt(views[view]) if kind == "hellinger" else views[view]
    if kind == "chi2":
        return [-additive_chi2_kernel(rows[part], rows[old]) for part in (old, new)]
    return [euclidean_distances(rows[part], rows[old], squared=True) for part in (old, new)]


def _targets(folder: str, fold: int | None) -> np.ndarray:
    views, labels, (old, _) = _data(folder, fold)
    targets = peer_labels(views["y"][old].astype(float), labels[old]).astype(np.float32)
    return targets - targets.mean(axis=0)


_kept_distances, _kept_targets = cache(_distances), cache(_targets)
