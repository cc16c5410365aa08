"""What MLflow holds after a real study."""

import json
import re
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest

import xmsearch
from tests.toy import TOY, launch, marked, mlflow_runs, of_kind, wait_for, write_study
from xmsearch.execution.session import connected
from xmsearch.tracking.location import redact, sqlite_uri
from xmsearch.tracking.names import safe

METHODS = {"toy": {"use": TOY, "sweep": {"noise": [0.0, 0.2]}}, "gcdl1": {"trials": 2}}


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    """A study that was run with other settings, then grown from 5 trials to 12, then run again."""
    folder = tmp_path_factory.mktemp("mirror")
    with connected(None, 2, 0):
        for seed, trials in ((1, 2), (0, 5), (0, 12), (0, 12)):
            results = xmsearch.run(
                write_study(folder, seed=seed, search={"trials": trials}, methods=METHODS), out=folder / "out"
            )
            assert not results.warnings
    client, runs = mlflow_runs(folder / "out")
    return results, client, [run for run in runs if run.data.tags["xmsearch.current"] == "true"], runs


def test_each_trial_is_one_run_under_its_parent(studied):
    results, client, runs, every = studied
    parents = {run.info.run_id: run.data.params["method"] for run in of_kind(runs, "summary")}
    trials = {
        (parents[run.data.tags["mlflow.parentRunId"]], int(run.data.tags["xmsearch.trial"])): run
        for run in of_kind(runs, "trial")
    }
    assert len(trials) == len(of_kind(runs, "trial")) == len(results.trials) == 14
    assert len(of_kind(every, "trial")) == 14 + 4
    assert {run.info.status for run in every} == {"FINISHED"}
    for row in results.trials.itertuples():
        data = trials[row.method, row.trial].data
        assert data.metrics["validation/map" if row.state == "complete" else "validation_pruned/map"] == row.value
        assert sum(name.startswith("validation_folds/map/") for name in data.metrics) == row.folds
        assert not any(name.startswith("test") for name in data.metrics)
        assert all(data.params[name] == str(value) for name, value in json.loads(row.params).items())
    first = trials["toy", 0].info.run_id
    assert [(point.step, point.value) for point in client.get_metric_history(first, "trace/objective")] == [
        (1, 3),
        (2, 2),
        (3, 1.1),
    ]
    assert len(json.loads(Path(client.download_artifacts(first, "trial.json")).read_text())["folds"]) == 3


def test_parents_repeats_sweeps_and_the_report(studied):
    results, client, runs, _ = studied
    parent = next(run for run in of_kind(runs, "summary") if run.data.params["method"] == "toy")
    repeats = [run.data.metrics for run in of_kind(runs, "repeat") if run.data.params["method"] == "toy"]
    scores = [metrics["test/precision_at_10/a_to_b"] for metrics in repeats]
    assert len(scores) == parent.data.metrics["runs/n"] == 3
    assert parent.data.metrics["test_mean/precision_at_10/a_to_b"] == pytest.approx(np.mean(scores))
    assert parent.data.metrics["test_std/precision_at_10/a_to_b"] == pytest.approx(np.std(scores, ddof=1))
    swept = results.stability.query("direction == 'average' and metric == 'map'")
    assert {
        float(run.data.params["noise"]): run.data.metrics["sweep_mean/map"] for run in of_kind(runs, "sweep")
    } == dict(zip(swept["setting"], swept["mean"], strict=True))
    [report] = of_kind(runs, "report")
    files = Path(client.download_artifacts(report.info.run_id, ""))
    assert {"study.yaml", "versions.json", "data_hashes.json", "report.html"} <= {file.name for file in files.iterdir()}
    assert (files / "trials.csv").read_text() == (results.folder / "trials.csv").read_text()


def test_the_winner_is_an_mlflow_model(studied):
    import mlflow

    results, client, runs, _ = studied
    parent = next(run for run in of_kind(runs, "summary") if run.data.params["method"] == "gcdl1")
    data = np.load(results.folder.parents[1] / "d.npz")
    logged = mlflow.pyfunc.load_model(client.download_artifacts(parent.info.run_id, "model"))
    expected = xmsearch.load_model(results.folder / "models" / "d" / "gcdl1").similarity(data["a_test"], data["b_test"])
    assert np.array_equal(logged.predict({"a": data["a_test"], "b": data["b_test"]}), expected)


def test_the_ui_compares_two_trials_and_shows_their_traces(studied, browser):
    results = studied[0]
    cwd = results.folder.parents[1]
    server = launch("ui", "toy", "--out", "out", "--port", 0, cwd=cwd)
    try:
        url = re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
        page, hosts = browser.new_page(viewport={"width": 1600, "height": 1000}), set()
        page.set_default_timeout(60_000)
        page.on(
            "request",
            lambda request: (
                hosts.add(request.url.split("/")[2].split(":")[0]) if request.url.startswith("http") else None
            ),
        )
        page.goto(url)
        page.get_by_text("toy · d", exact=True).wait_for()
        page.get_by_role("button", name="Test results first").click()
        page.get_by_text("Trials of toy").click()
        page.get_by_role("columnheader", name="ridge").first.wait_for()
        assert "Training runs" not in page.inner_text("body")  # the heading in the GenAI mode
        for row in (0, 1):
            page.locator(f".ag-row[row-index='{row}'] input[type=checkbox]").first.check()
        page.get_by_role("button", name="Compare", exact=True).click()
        page.get_by_text("Comparing 2 Runs").first.wait_for()
        page.get_by_role("link", name="trace/objective", exact=True).click()
        page.wait_for_function("document.querySelectorAll('.scatterlayer .trace').length == 4")  # each is also smoothed
        plotted = set(map(tuple, page.evaluate("document.querySelector('.js-plotly-plot').data.map(line => line.y)")))
        assert [line[:2] for line in plotted] == [(3, 2), (3, 2)]
        family = psutil.Process(server.pid).children(recursive=True)
        assert not any("huey" in " ".join(child.cmdline()) for child in family)
        assert hosts == {"127.0.0.1"}
    finally:
        server.send_signal(signal.SIGINT)
        server.communicate(timeout=60)
    wait_for(lambda: not marked(cwd), 30)


def test_names_are_made_safe_without_collisions():
    from mlflow.utils.validation import _validate_metric_name

    names = ["mAP@10", "mAP#10", "mAP_10", "img->txt", "img<-txt", "a//b", "..", "é" * 300, "map@10"]
    for name in names:
        _validate_metric_name(f"trace/{safe(name)}")
    assert len(set(map(safe, names))) == len(names)


def test_passwords_are_hidden():
    text = redact("cannot reach postgresql://ada:p@ss/w0rd@db:5432/x?password=other now")
    assert text == "cannot reach postgresql://ada:***@db:5432/x?password=*** now"


def test_an_odd_folder_name_reaches_sqlite_unchanged(tmp_path):
    from sqlalchemy import make_url

    file = tmp_path / "50%41 a?b é" / "mlflow.db"
    assert make_url(sqlite_uri(file)).database == str(file)
