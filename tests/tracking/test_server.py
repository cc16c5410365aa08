"""What only a tracking server shows."""

import pytest
import requests

from tests.toy import of_kind
from tests.tracking.server import free_port
from tests.tracking.studies import COUNTS, kinds, log, read, run
from xmsearch.tracking.location import behind
from xmsearch.tracking.process import Tracker

pytestmark = pytest.mark.slow


def test_a_browser_may_search_at_the_recipes_address(server):
    def status(origin):
        url = f"{server}/ajax-api/2.0/mlflow/runs/search"
        return requests.post(url, json={"experiment_ids": ["0"]}, headers={"Origin": origin}, timeout=60).status_code

    assert status(server) == 200
    assert status("http://127.0.0.3:5000") == 403
    assert "xmsearch-results" in requests.get(server, timeout=60).text


def test_runs_are_read_in_short_pages(place, on_server, monkeypatch):
    from xmsearch.tracking import client

    assert client.PAGE <= 500
    folder = run(place).folder
    monkeypatch.setattr(client, "PAGE", 3)
    log(folder)
    assert kinds(read(folder)[1]) == COUNTS


def test_a_backlog_is_shared_among_processes(place, on_server, monkeypatch):
    from xmsearch.tracking import client

    pools = []
    make_pool = client.ProcessPoolExecutor
    monkeypatch.setattr(client, "ProcessPoolExecutor", lambda n, *a, **k: pools.append(n) or make_pool(n, *a, **k))
    monkeypatch.setattr(client, "usable_cores", lambda: 2)
    monkeypatch.setattr(client, "_RUNS_A_PROCESS", 5)
    results = run(place, search={"trials": 20, "folds": 2, "prune": False})
    logged = {int(each.data.metrics["trial"]): each for each in of_kind(read(results.folder)[1], "trial")}
    assert pools == [2]
    assert [logged[number].data.metrics["validation/map"] for number in results.trials.trial] == list(
        results.trials.value
    )


def test_a_server_that_is_down_is_named_without_its_login(place, monkeypatch):
    folder = run(place).folder
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://name@uni.edu:hunter2@127.0.0.1:{free_port()}")
    with Tracker(folder) as tracker:
        warning = behind(folder, tracker.finish())
    assert "refused" in warning and "hunter2" not in warning and "uni.edu" not in warning
