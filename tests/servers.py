"""A real Prefect server on loopback, and a way to give it a past."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import httpx

BIN = Path(sys.executable).parent


def eventually(find, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@dataclass
class Prefect:
    api: str
    environment: dict
    """For a process that is to use the server."""
    client: httpx.Client

    def post(self, path, body=None):
        return self.client.post(path, json=body or {}).raise_for_status().json()

    def flow(self, name):
        return {"flow_id": self.post("/flows/", {"name": name})["id"]}

    def deployment(self, name, **settings):
        flow, _, name = name.partition("/")
        job = self.flow(flow)
        return job | {"deployment_id": self.post("/deployments/", {**job, "name": name, **settings})["id"]}

    def run(self, job, start, minutes=None, end="COMPLETED", message=None, logs=(), due=None, **settings):
        """A run that started then, and is still running unless it has `minutes`. With no start, it is only due."""

        def state(kind, at):
            return {"type": kind, "timestamp": at.isoformat(), "message": message if kind == end else None}

        def enter(kind, at):
            self.post(f"/flow_runs/{run}/set_state", {"state": state(kind, at), "force": True})

        if due:
            first = state("SCHEDULED", due) | {"state_details": {"scheduled_time": due.isoformat()}}
        run = self.post("/flow_runs/", {**job, **settings, "state": first if due else state("RUNNING", start)})["id"]
        if due and start:
            enter("RUNNING", start)
        if minutes is not None:
            enter(end, start + timedelta(minutes=minutes))
        records = [
            {"name": "job", "level": level, "message": text, "flow_run_id": run}
            | {"timestamp": (start + timedelta(milliseconds=index)).isoformat()}
            for index, (level, text) in enumerate(logs)
        ]
        if records:
            self.client.post("/logs/", json=records).raise_for_status()
        return run


@contextmanager
def prefect_running(home, **settings):
    port = free_port()
    api = f"http://127.0.0.1:{port}/api"
    quiet = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false", "PREFECT_SERVER_UI_ENABLED": "false"}
    environment = os.environ | quiet | {"PREFECT_HOME": str(home), "PREFECT_API_URL": api} | settings

    def healthy():
        try:
            return client.get("/health").is_success
        except httpx.TransportError:
            assert process.poll() is None, (home / "log").read_text()

    command = [BIN / "prefect", "server", "start", "--host", "127.0.0.1", "--port", str(port)]
    with (
        (home / "log").open("w") as log,
        httpx.Client(base_url=api, timeout=60) as client,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            eventually(healthy)
            yield Prefect(api, environment, client)
        finally:
            process.terminate()
