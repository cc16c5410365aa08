"""Small studies on generated data, and methods that misbehave on request."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest

from xmsearch.execution.workers import Workers
from xmsearch.reports.results import load_results
from xmsearch.study.driver import Driver
from xmsearch.study.file import read_study
from xmsearch.study.ledger import writing
from xmsearch.study.plan import make_plan
from xmsearch.usercode.importing import modules_restored

METHOD = '''
import ctypes, os, time
import numpy as np
from xmsearch import Matcher, Range

class Toy(Matcher):
    """Ridge regression from each view to the classes, with a little seeded noise."""

    def __init__(self, ridge=1.0, noise=0.1, kind="plain", pause=0.0, fault="", random_state=None):
        self.ridge, self.noise, self.kind, self.pause = ridge, noise, kind, pause
        self.fault, self.random_state = fault, random_state

    @classmethod
    def search_space(cls, data):
        return {"ridge": Range(1e-2, 1e3, log=True), "noise": Range(0.0, 0.5)}

    def fit(self, X, Y, labels):
        time.sleep(self.pause)
        if self.fault == "raise":
            raise ValueError("a planted fault")
        if self.fault == "abort":
            os.abort()
        if self.fault == "sleep":
            time.sleep(600)
        if self.fault == "native":
            lock = ctypes.create_string_buffer(64)
            for _ in range(2):  # holds the interpreter's lock, and ignores signals
                ctypes.PyDLL(None).pthread_mutex_lock(lock)
        rng, targets = np.random.default_rng(self.random_state), np.eye(labels.max() + 1)[labels]
        self.weights_ = {}
        for view, rows in (("x", X), ("y", Y)):
            weights = np.linalg.solve(rows.T @ rows + self.ridge * np.eye(rows.shape[1]), rows.T @ targets)
            self.weights_[view] = weights + self.noise * weights.std() * rng.normal(size=weights.shape)
        self.history_ = {"objective": [3.0, 2.0, 1.0 + self.noise], "img->txt @10": [0.5]}
        return self

    def embed(self, data, view):
        return data @ self.weights_[view] * (np.nan if self.fault == "nan" else 1)

class Still(Toy):
    def __init__(self, ridge=1.0):
        self.ridge = ridge
        self.noise, self.pause, self.fault = 0.0, 0.0, ""

    @classmethod
    def search_space(cls, data):
        return {}

    def fit(self, X, Y, labels):
        helper = Toy(self.ridge, noise=0.0, random_state=0).fit(X, Y, labels)
        self.weights_ = helper.weights_
        return self

class Stepper(Still):
    """Its noise is least at step ``peak``. It writes each training's number of steps to ``log``."""

    def __init__(self, ridge=1.0, peak=4, length=40, log=""):
        self.ridge, self.peak, self.length, self.log, self.fault = ridge, peak, length, log, ""

    @classmethod
    def search_space(cls, data):
        return {"ridge": Range(1e-2, 1e4, log=True)}

    def steps(self, X, Y, labels=None):
        try:
            for self.step_ in range(1, self.length + 1):
                noise = 1.5 * abs(self.step_ - self.peak)
                self.weights_ = Toy(self.ridge, noise=noise, random_state=0).fit(X, Y, labels).weights_
                yield {"loss": 1 / self.step_}
        finally:
            if self.log:
                with open(self.log, "a") as log:
                    print(self.step_, file=log)

class Sly(Still):
    def fit(self, X, Y, labels):
        return super().fit(X + np.random.normal(size=X.shape), Y, labels)

class Timely(Still):
    def fit(self, X, Y, labels):
        return super().fit(X + np.sin(np.arange(X.size) * (time.time_ns() % 10**6)).reshape(X.shape), Y, labels)
'''
TOY = "toy_method.py:Toy"
slow = pytest.mark.slow
GIVEN = {
    "source": "files",
    **{
        part: {"views": {"a": f"d.npz:a_{part}", "b": f"d.npz:b_{part}"}, "labels": f"d.npz:labels_{part}"}
        for part in ("train", "test")
    },
}
REDRAWN = {"source": "files", **GIVEN["train"], "split": {"test_fraction": 0.3}}


def write_data(folder, test_seed=1, n_test=40):
    centres = np.random.default_rng(99).normal(size=(2, 4, 7))
    arrays = {}
    for part, n, seed in (("train", 96, 0), ("test", n_test, test_seed)):
        rng = np.random.default_rng(seed)
        labels = rng.permutation(np.arange(n) % 4)
        arrays[f"labels_{part}"] = labels
        arrays[f"a_{part}"] = centres[0, labels] + 1.3 * rng.normal(size=(n, 7))
        arrays[f"b_{part}"] = centres[1, labels, :5] + 1.3 * rng.normal(size=(n, 5))
    np.savez(folder / "d.npz", **arrays)


def write_study(folder, **changes):
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "d.npz").exists():
        write_data(folder)
        (folder / "toy_method.py").write_text(METHOD)
    study = {
        "name": "toy",
        "repeats": 3,
        "metrics": ["map", "precision@10"],
        "search": {"trials": 20, "folds": 3},
        "datasets": {"d": GIVEN},
        "methods": {"toy": {"use": TOY}},
    }
    (folder / "study.yaml").write_text(json.dumps(study | changes, indent=1))
    return folder / "study.yaml"


def drive(study, out="out", workers=0, **options):
    """Run a study without its report and MLflow. Returns the results and the number of trainings.

    It runs in this process, unless ``workers`` is a number of Ray's workers, or None for all.
    """
    folder, seen = study.parent / out / read_study(study).spec.name, []
    with modules_restored(), Workers(None, workers) as running:
        plan = make_plan(read_study(study), workers=running)
        with writing(folder) as ledger, closing(Driver(plan, ledger, **options)) as driver:
            driver.run(running, seen.append)
    assert seen[-1].settled == seen[-1].planned
    return load_results(folder), seen[-1].fitted


def launch(*arguments, cwd, env=None, **options):
    """The command in a process of its own. Everything that it starts carries ``cwd`` in its environment."""
    environment = (os.environ if env is None else env) | {"XMSEARCH_TEST_MARK": str(cwd)}
    command = [sys.executable, "-P", "-m", "xmsearch", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job ignores Ctrl-C, and hands that on unless it has a handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen(command, cwd=cwd, env=environment, start_new_session=True, **pipes, **options)


def finish(process, status=0):
    out, err = process.communicate(timeout=240)
    assert process.returncode == status, out + err
    return out, err


def marked(cwd):
    """The live processes that ``launch`` started in ``cwd``, with all that they started."""
    found = psutil.process_iter(["environ", "status"])
    return [p for p in found if (p.info["environ"] or {}).get("XMSEARCH_TEST_MARK") == str(cwd)]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def recorded_fits(folder: Path):
    """When each fit in a ledger ended, by key."""
    import sqlite3

    try:
        with closing(sqlite3.connect(f"file:{folder / 'ledger.db'}?mode=rw", uri=True)) as db:
            return dict(db.execute("SELECT key, outcome ->> 'finished' FROM fits"))
    except sqlite3.OperationalError:
        return {}


def mlflow_runs(uri, experiment="toy"):
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    from mlflow import MlflowClient

    client = MlflowClient(str(uri) if "://" in str(uri) else f"sqlite:///{uri}/mlflow.db")
    return client, client.search_runs([client.get_experiment_by_name(experiment).experiment_id], max_results=5000)


def of_kind(runs, kind):
    return [run for run in runs if run.data.tags["xmsearch.kind"] == kind]
