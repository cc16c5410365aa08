"""``xmsearch ui``, and MLflow's pages in a real browser."""

import re
import signal
import socket
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psutil
import pytest
from typer.testing import CliRunner

from tests.toy import TOY, launch, marked, wait_for
from tests.tracking.studies import run
from xmsearch.cli import app
from xmsearch.tracking.links import page_of
from xmsearch.tracking.location import tracking_uri
from xmsearch.tracking.ui import _free_port

TINY = 5.04234282e-05


@contextmanager
def ui(place, *arguments):
    process = launch("ui", "--out", place / "out", "--port", 0, *arguments, cwd=place)
    try:
        yield process, re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[0]
    finally:
        for each in marked(place):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.communicate()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Two studies, one of which has replaced runs, served from a folder that has moved since."""
    place = tmp_path_factory.mktemp("ui")
    methods = {"toy": {"use": TOY, "search": {"ridge": [TINY], "noise": [0.1, 0.2, 0.3]}}}
    run(place, out="before", name="first", methods={"replaced": {"use": TOY, "params": {"kind": "old"}}})
    run(place, out="before", name="first", methods=methods, search={"trials": 3, "folds": 2, "prune": False})
    run(place, out="before", name="second", metrics=["recall@5"])
    (place / "before").rename(place / "out")
    with ui(place, "first") as (process, url):
        yield place, process, url


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1900, "height": 1000}) as context:
        context.set_default_timeout(120_000)
        hosts = set()
        context.on(
            "request", lambda request: request.url.startswith("http") and hosts.add(urlsplit(request.url).hostname)
        )
        yield context.new_page()
        assert hosts == {"127.0.0.1"}


def column(page, name):
    """The texts of a column that is shown, once it has some."""
    cells = page.locator(f".ag-cell[col-id='{name}']")
    cells.filter(has_text=re.compile(r"\w")).first.wait_for()
    return cells.all_inner_texts()


@pytest.mark.browser
def test_columns_outlast_reload_and_back(served, page):
    page.goto(served[2])
    means = column(page, "metrics.`test_mean/map`")
    assert "Training runs" not in page.inner_text("body")  # the heading in the GenAI mode
    page.reload()
    assert column(page, "metrics.`test_mean/map`") == means

    page.get_by_role("button", name="Test results first").click()
    page.get_by_text("Trials of toy").click()
    assert set(column(page, "params.`ridge`")) == {"0.0000504234282"}
    assert set(column(page, "params.`dataset`")) == {"d"}
    page.get_by_role("link", name="★").click()
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("trial.json").first.wait_for()
    page.go_back()
    page.go_back()
    assert len(column(page, "params.`ridge`")) == 3

    for row in (0, 1):
        page.locator(f".ag-row[row-index='{row}'] input[type=checkbox]").first.check()
    page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_role("link", name="trace/objective", exact=True).click()
    page.wait_for_function("document.querySelectorAll('.scatterlayer .trace').length == 4")  # each is also smoothed
    plotted = set(map(tuple, page.evaluate("document.querySelector('.js-plotly-plot').data.map(line => line.y)")))
    assert [line[:2] for line in plotted] == [(3, 2), (3, 2)]


@pytest.mark.browser
def test_two_studies_are_compared_by_their_present_scores(served, page):
    place, _, url = served
    out, site = place / "out", url.partition("#")[0]

    def assert_compared():
        for metric in ("map", "recall_at_5"):
            assert len(column(page, f"metrics.`test_mean/{metric}`")) == 2
        assert column(page, "params.`method`") == ["toy", "toy"]

    page.goto(site + page_of(tracking_uri(out), [out / "first", out / "second"]))
    assert_compared()
    page.evaluate("localStorage.clear()")
    page.goto(site + "#/experiments?workflowType=machine_learning")
    for study in ("first", "second"):
        page.get_by_role("row").filter(has_text=study).get_by_role("checkbox").check()
    page.get_by_role("button", name="Compare").click()
    assert_compared()


@pytest.mark.slow
def test_the_command_fails_when_its_server_dies(served):
    """The last use of the shared server."""
    place, process, _ = served
    family = psutil.Process(process.pid).children(recursive=True)
    assert not any("huey" in " ".join(child.cmdline()) for child in family)
    next(child for child in family if "uvicorn" in child.cmdline()).kill()
    _, error = process.communicate(timeout=120)
    assert process.returncode == 1 and "server stopped" in error
    wait_for(lambda: not marked(place))


@pytest.mark.slow
def test_the_server_ends_with_the_terminal(place):
    run(place)
    with ui(place) as (process, _):
        process.send_signal(signal.SIGHUP)
        wait_for(lambda: not marked(place))


def test_a_quick_restart_keeps_its_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        assert _free_port(port) != port
        with socket.create_connection(("127.0.0.1", port)):
            server.accept()[0].close()  # the side that closes first holds the port for a minute
    assert _free_port(port) == port


@pytest.mark.slow
def test_a_servers_link_has_no_login(place, on_server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", on_server.replace("//", "//name@uni.edu:hunter2@"))
    folder = run(place).folder
    printed = CliRunner().invoke(app, ["ui", str(folder)]).output
    assert printed.startswith(f"MLflow is at {on_server}/#/experiments/")
