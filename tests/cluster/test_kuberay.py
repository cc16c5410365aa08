"""The manifest cannot run here, so its parts are checked against Kubernetes' schemas and the command line."""

from pathlib import Path

import pytest
import typer
from ruamel.yaml import YAML

from xmsearch.cli import app

CLUSTER, *OTHERS = YAML(typ="safe").load_all(Path(__file__).parents[2] / "cluster" / "kuberay.yaml")
PODS = [group["template"]["spec"] for group in (CLUSTER["spec"]["headGroupSpec"], *CLUSTER["spec"]["workerGroupSpecs"])]


def test_pods_volume_and_policy_follow_the_schemas():
    schemas = pytest.importorskip("kubernetes_validate", reason="needs xmsearch[test]")
    pods = [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "node"}, "spec": spec} for spec in PODS]
    for resource in (*pods, *OTHERS):
        schemas.validate(resource, "1.34", strict=True)
    with pytest.raises(schemas.ValidationError):
        schemas.validate(pods[0] | {"spec": PODS[0] | {"volume": []}}, "1.34", strict=True)


def test_the_pods_run_valid_commands_with_the_token_from_a_secret():
    node = typer.main.get_command(app).commands["node"]
    for pod, is_head in zip(PODS, (True, False, False), strict=True):
        (container,) = pod["containers"]
        assert container["command"][:2] == ["xmsearch", "node"]
        options = node.make_context("node", container["command"][2:]).params
        assert options["head"] == is_head
        assert (options["gpus"] or 0) == int(container["resources"]["limits"].get("nvidia.com/gpu", 0))
        assert "secretKeyRef" in {entry["name"]: entry for entry in container["env"]}["RAY_AUTH_TOKEN"]["valueFrom"]
