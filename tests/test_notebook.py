"""The docs' notebook, in a real kernel."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient


@pytest.mark.slow
def test_the_notebook_shows_a_table_and_gives_the_same_trials_on_ray(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[1] / "docs" / "notebook.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output["data"] for cell in notebook.cells for output in cell.get("outputs", []) if "data" in output]
    assert "<table" in shown[0]["text/html"] and "mine" in shown[0]["text/html"] and "±" in shown[0]["text/html"]
    assert shown[-1]["text/plain"] == "True"
    assert (tmp_path / "xmsearch-runs/notebook/models/made-up/mine/model.json").exists()
