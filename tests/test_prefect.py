"""The flow on a real Prefect server."""

import json
import os
import subprocess

import pytest

from tests.conftest import Report
from tests.servers import BIN, eventually, free_port

STEPS = (
    "confirm_metrics fetch_cube check_data find_trends decompose drill_down cross_validate judge_findings write_report"
)

pytestmark = pytest.mark.xdist_group("flights")


def fupan(environment, folder, *arguments):
    command = [BIN / "fupan", *arguments, "--json", "--workspace", folder.path]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_both_routes_give_the_same_findings(prefect_server, flights):
    folder, in_process = flights
    ran = fupan(prefect_server.environment, folder, "demo")
    assert ran.returncode == 0, ran.stderr
    on_server = Report(json.loads(ran.stdout))
    assert on_server["metrics"] == in_process["metrics"]
    assert {**on_server.findings, "brief": None} == {**in_process.findings, "brief": None}

    def records(kind):
        return prefect_server.post(f"/{kind}/filter", {"flows": {"name": {"any_": ["retrospective"]}}})

    def finished_steps():
        names = {run["name"].rpartition("-")[0] for run in records("task_runs") if run["state_type"] == "COMPLETED"}
        return names >= set(STEPS.split())

    assert "COMPLETED" in [run["state_type"] for run in records("flow_runs")]
    eventually(finished_steps)
    assert any("15.22%" in artifact["data"] for artifact in records("artifacts"))


def test_bad_input_is_one_message_there_too(prefect_server, flights):
    ran = fupan(prefect_server.environment, flights[0], "retro", "nothing", "--period", "2013-02-04")
    assert (ran.returncode, ran.stderr) == (2, "")
    assert "is not defined" in json.loads(ran.stdout)["error"]


def test_a_server_that_is_down_is_a_failed_service(flights):
    environment = os.environ | {"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api"}
    ran = fupan(environment, flights[0], "retro", "flights", "--period", "2013-02-04")
    assert (ran.returncode, ran.stderr) == (3, "")
    assert "unset PREFECT_API_URL" in json.loads(ran.stdout)["error"]
