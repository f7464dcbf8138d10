"""A real `fupan serve`, and a workspace whose data reaches the present."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from uuid import uuid4
from zoneinfo import ZoneInfo

import httpx

from tests import marketplace
from tests.conftest import Folder
from tests.servers import BIN, eventually, stop

ZONE = ZoneInfo("Asia/Shanghai")
TODAY = datetime.now(ZONE).date()


def days(first, last):
    """The period from so many days ago to so many days ago."""
    return f"{TODAY - timedelta(first)}..{TODAY - timedelta(last)}"


def orders(until=-1):
    return marketplace.orders(weeks=7, daily=150, last=str(TODAY - timedelta(until)))


def settings(chat, more=""):
    return f"""{marketplace.YAML}
channels:
  ops: {chat.channel}
monitors:
  volume: {{metric: orders, by: [city]}}
campaigns:
  spring: {{period: {days(9, 3)}, treated: {{city: [A]}}, metrics: [orders], notify: [ops]}}
{more}"""


@dataclass
class Served:
    folder: Folder
    process: subprocess.Popen
    environment: dict
    log: Path
    addresses: dict

    def request(self, method, base, path, **options):
        password = self.environment.get("PREFECT_API_AUTH_STRING")
        options = {"auth": password and tuple(password.split(":")), "timeout": 120} | options
        return httpx.request(method, self.addresses[base] + path, **options)

    def records(self, kind, **filters):
        def answer():  # 503 says that Prefect's SQLite file is locked.
            reply = self.request("POST", "api", f"/{kind}/filter", json=filters)
            return reply.status_code != 503 and reply

        return eventually(answer).raise_for_status().json()

    def deployments(self):
        """This workspace's, by the name of their flow."""
        found = self.records("deployments", deployments={"tags": {"all_": [f"fupan:{self.addresses['name']}"]}})
        flows = {flow["id"]: flow["name"] for flow in self.records("flows")}
        assert len({each["flow_id"] for each in found}) == len(found)
        return {flows[each["flow_id"]]: each for each in found}

    def runs(self, flow, **wanted):
        found = self.records("flow_runs", flows={"name": {"any_": [flow]}})
        return [run for run in found if all(run[key] == value for key, value in wanted.items())]

    def completed(self, flow, which=lambda run: True):
        def find():
            ended = [run for run in self.runs(flow) if which(run) and run["end_time"]]
            assert all(run["state_type"] == "COMPLETED" for run in ended), [run["state"] for run in ended]
            return ended

        return eventually(find, 240)[0]

    def artifacts(self, run):
        found = self.records("artifacts", artifacts={"flow_run_id": {"any_": [run["id"]]}})
        return {"link" if each["key"].endswith("-report") else "summary": each["data"] for each in found}

    def processes(self):
        """Every process that inherited this one's environment."""
        mark, found = self.environment["FUPAN_TEST_MARK"].encode(), []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                found += [int(path.parent.name)] * (mark in path.read_bytes())
        return found


@contextmanager
def serve(folder, *options, **variables):
    environment = os.environ | variables | {"FUPAN_TEST_MARK": uuid4().hex}
    command, log = [BIN / "fupan", "serve", "--json", "--workspace", folder.path, *options], folder.path / "serve.log"
    with (
        log.open("w") as errors,
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        try:
            addresses = json.loads(process.stdout.readline() or "{}")
            assert "api" in addresses, (addresses, log.read_text())
            yield Served(folder, process, environment, log, addresses)
        finally:
            stop(process)
