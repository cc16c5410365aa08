"""What pyproject.toml declares."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
BASE = list(map(Requirement, PROJECT["dependencies"]))
EXTRAS = {extra: list(map(Requirement, lines)) for extra, lines in PROJECT["optional-dependencies"].items()}


def names(requirements):
    return {canonicalize_name(requirement.name) for requirement in requirements}


def test_no_marker_makes_pip_read_the_kernels_name_as_a_version():
    assert not [each for each in BASE if "platform_release" in str(each.marker)]


@pytest.mark.parametrize(
    ("system", "processor", "version", "wanted"),
    [
        ("linux", "x86_64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.0-18", True),
        ("linux", "aarch64", "#1 SMP", False),
        ("darwin", "arm64", "Darwin Kernel Version 23.6.0: Mon Jul 29", False),
        ("darwin", "arm64", "Darwin Kernel Version 24.1.0: Thu Oct 10", True),
    ],
)
def test_spams_is_asked_for_only_where_it_has_wheels(system, processor, version, wanted):
    [spams] = [each for each in BASE if each.name == "spams-bin"]
    machine = {"sys_platform": system, "platform_machine": processor, "platform_version": version}
    assert spams.marker.evaluate(machine) == wanted


def test_every_imported_library_is_declared():
    nodes = [node for file in (ROOT / "xmsearch").rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))]
    modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level}
    libraries = {module.partition(".")[0] for module in modules} - {"xmsearch", *sys.stdlib_module_names}
    declared, installed = names(BASE + EXTRAS["deep"]), packages_distributions()
    providers = {library: set(map(canonicalize_name, installed[library])) for library in libraries & installed.keys()}
    assert [library for library, distributions in providers.items() if not distributions & declared] == []


def test_every_requirement_has_a_tested_version_that_it_admits():
    lines = [line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
    pins = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    for each in BASE + [requirement for extra in EXTRAS.values() for requirement in extra]:
        if each.name != "torch":  # its build depends on the machine
            assert pins[canonicalize_name(each.name)] in each.specifier
