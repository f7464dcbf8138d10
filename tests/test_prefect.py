"""The flow on a real Prefect server."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest

from tests.conftest import Report

BIN = Path(sys.executable).parent
STEPS = (
    "confirm_metrics fetch_cube check_data find_trends decompose drill_down cross_validate judge_findings write_report"
)

pytestmark = pytest.mark.xdist_group("flights")


def eventually(find, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    port, home = free_port(), tmp_path_factory.mktemp("prefect")
    api = f"http://127.0.0.1:{port}/api"
    quiet = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false", "PREFECT_SERVER_UI_ENABLED": "false"}
    environment = os.environ | quiet | {"PREFECT_HOME": str(home), "PREFECT_API_URL": api}

    def healthy():
        try:
            return httpx.get(f"{api}/health").is_success
        except httpx.TransportError:
            assert process.poll() is None, (home / "log").read_text()

    command = [BIN / "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with (home / "log").open("w") as log, subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process:
        try:
            eventually(healthy)
            yield api, environment
        finally:
            process.terminate()


def fupan(environment, folder, *arguments):
    command = [BIN / "fupan", *arguments, "--json", "--workspace", folder.path]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_both_routes_give_the_same_findings(server, flights):
    (api, environment), (folder, in_process) = server, flights
    ran = fupan(environment, folder, "demo")
    assert ran.returncode == 0, ran.stderr
    on_server = Report(json.loads(ran.stdout))
    assert on_server["metrics"] == in_process["metrics"]
    assert {**on_server.findings, "brief": None} == {**in_process.findings, "brief": None}

    def records(kind):
        return httpx.post(f"{api}/{kind}/filter", json={}).json()

    def finished_steps():
        names = {run["name"].rpartition("-")[0] for run in records("task_runs") if run["state_type"] == "COMPLETED"}
        return names >= set(STEPS.split())

    assert "COMPLETED" in [run["state_type"] for run in records("flow_runs")]
    eventually(finished_steps)
    assert "15.22%" in records("artifacts")[0]["data"]


def test_bad_input_is_one_message_there_too(server, flights):
    ran = fupan(server[1], flights[0], "retro", "nothing", "--period", "2013-02-04")
    assert (ran.returncode, ran.stderr) == (2, "")
    assert "is not defined" in json.loads(ran.stdout)["error"]


def test_a_server_that_is_down_is_a_failed_service(flights):
    environment = os.environ | {"PREFECT_API_URL": f"http://127.0.0.1:{free_port()}/api"}
    ran = fupan(environment, flights[0], "retro", "flights", "--period", "2013-02-04")
    assert (ran.returncode, ran.stderr) == (3, "")
    assert "unset PREFECT_API_URL" in json.loads(ran.stdout)["error"]
