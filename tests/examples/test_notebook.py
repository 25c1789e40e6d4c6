from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples" / "notebook.ipynb"


@pytest.mark.slow
def test_the_notebook_runs_from_top_to_bottom(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [
        output["data"]
        for cell in notebook.cells
        for output in cell.get("outputs", ())
        if "data" in output
    ]
    charts = [data["text/plain"] for data in shown if "<iframe" in data.get("text/html", "")]
    assert [text.partition(":")[0] for text in charts] == ["<Recording", "<Analysis", "<Evaluation"]
    assert "identity: Ben" in charts[1]
    assert "mine, shuffled windows (LEAKS)" in charts[2]
