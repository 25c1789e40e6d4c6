import json

import pytest

from .stack import ROOT, wait_for

pytestmark = pytest.mark.docker


def test_a_file_of_variables_sets_the_source_and_the_sinks(stack):
    (variables := stack.folder / "car.env").write_text(
        "DRIVEPRINT_OBD=socket://127.0.0.1:35000\n"
        "DRIVEPRINT_NOTIFY=json://127.0.0.1:9/s3cret\nDRIVEPRINT_NOTIFY_ON=all\n"
    )
    car = (f"--file={ROOT / 'docker-compose.car.yml'}", f"--env-file={variables}")
    ingest = json.loads(stack.compose(*car, "config", "--format=json"))["services"]["ingest"]
    assert ingest["environment"]["DRIVEPRINT_OBD"] == "socket://127.0.0.1:35000"
    try:
        stack.compose(*car, "up", "--detach", "--wait", "--no-deps", "sinks")
        (status,) = wait_for(lambda: stack.status("sinks"))
        assert status["details"]["sinks"] == ["notify-1"]
        assert "s3cret" not in stack.compose(*car, "logs", "sinks") + json.dumps(status)
    finally:
        stack.compose(*car, "rm", "--stop", "--force", "sinks")
