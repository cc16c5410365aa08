import pytest

from tests.tracking.server import free_port, mlflow_server

# On loopback, but not a name that MLflow trusts by itself.
HOST = "127.0.0.2"


@pytest.fixture(autouse=True)
def _no_store_of_the_users(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """The address of one real tracking server for all these tests."""
    port = free_port(HOST)
    with mlflow_server(tmp_path_factory.mktemp("server"), port, HOST):
        yield f"http://{HOST}:{port}"


@pytest.fixture
def on_server(server, monkeypatch, _no_store_of_the_users):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    return server


@pytest.fixture(params=["file", pytest.param("server", marks=pytest.mark.slow)])
def either_store(request):
    if request.param == "server":
        request.getfixturevalue("on_server")
    return request.param


@pytest.fixture
def place(tmp_path_factory):
    """A folder whose name no other test's study has."""
    return tmp_path_factory.mktemp("study")
