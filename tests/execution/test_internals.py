"""Run this first after an upgrade of Ray or NumPy."""

import re
from pathlib import Path

import numpy as np
import pytest

import xmsearch
from xmsearch.execution import internals
from xmsearch.fitting import generators

NAMES = sorted(set(re.findall(r'"(ray\.[\w.]+:[\w.]+)"', Path(internals.__file__).read_text())))


@pytest.mark.parametrize("name", NAMES)
def test_ray_still_has(name):
    assert internals.private(name) is not None


@pytest.mark.parametrize(
    ("module", "word"),
    [
        ("_private/services.py", "--dashboard_agent_command"),
        ("_private/services.py", "--runtime_env_agent_command"),
        ("_private/services.py", "--runtime_env_agent_port"),
        ("_private/services.py", "--metrics-agent-port"),
        ("_private/services.py", "--metrics_export_port"),
        ("dashboard/dashboard.py", "--modules-to-load"),
        ("dashboard/consts.py", "DASHBOARD_METRIC_PORT"),
        ("dashboard/modules/dashboard_sdk.py", "_server_ray_version"),
    ],
)
def test_ray_still_knows(module, word):
    assert word in (Path(internals.private("ray:__file__")).parent / module).read_text()


def test_numpy_still_takes_its_entropy_where_we_seed_it():
    def draw(seed):
        with generators.seeded(seed):
            return np.random.default_rng().random()

    assert draw(1) == draw(1) != draw(2)


def test_no_other_module_reaches_into_ray_or_mocks():
    files = Path(xmsearch.__file__).parent.rglob("*.py")
    found = {file.name for file in files if re.search(r"\bray\._[a-z]|ray\.core\.|unittest", file.read_text("utf-8"))}
    assert found == {"internals.py"} and len(NAMES) > 20
