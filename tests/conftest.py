import gc
import io
import json
import os
import socket
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

from fupan.app.cli import run
from tests import clusters, engines
from tests.servers import prefect_running

pytest_plugins = ["tests.stores"]

# No test may reach the developer's own Prefect server.
os.environ.pop("PREFECT_API_URL", None)
os.environ["PREFECT_PROFILES_PATH"] = os.devnull

# As the command does: the libraries make a million lasting objects, which are not worth sweeping often.
gc.set_threshold(200_000, 20, 20)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@dataclass
class Folder:
    """A workspace, driven through the command line."""

    path: Path

    def write(self, yaml=None, **tables):
        """A frame becomes NAME.parquet, and text NAME.csv."""
        self.path.mkdir(exist_ok=True)
        if yaml is not None:
            (self.path / "fupan.yaml").write_text(dedent(yaml).lstrip("\n"), encoding="utf-8")
        for name, table in tables.items():
            if isinstance(table, pd.DataFrame):
                table.to_parquet(self.path / f"{name}.parquet", index=False)
            else:
                (self.path / f"{name}.csv").write_text(dedent(table).lstrip("\n"), encoding="utf-8")
        return self

    def run(self, *arguments):
        out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err):
            status = run([*arguments, "--workspace", str(self.path)])
        return Ran(status, out.buffer.getvalue().decode(), err.getvalue())

    def json(self, *arguments, status=0):
        ran = self.run(*arguments, "--json")
        assert ran.status == status, ran.out
        return ran.json

    def rows(self, *arguments):
        return self.json("query", *arguments)["rows"]

    def retro(self, *arguments, status=0):
        return Report(self.json("retro", *arguments, status=status))


class Report(dict):
    @property
    def metric(self):
        return self["metrics"][0]

    def text(self, suffix=".md"):
        return Path(self["report"]).with_suffix(suffix).read_text(encoding="utf-8")

    @property
    def findings(self):
        return json.loads(self.text(".json"))["findings"]

    def of(self, section, metric=None):
        return self.findings[section][metric or self.metric["metric"]]

    def level(self, dimension):
        """The drill-down's rows for a dimension, by value, with plain numbers."""
        found = self.of("attributions")
        levels = [found["days"], *found["overview"], *(level for cause in found["causes"] for level in cause["path"])]
        rows = next(level for level in levels if level["dimension"] == dimension)["rows"]
        return {row["value"]: {k: v["value"] if isinstance(v, dict) else v for k, v in row.items()} for row in rows}

    @property
    def problems(self):
        return {(problem["kind"], problem["outcome"]) for problem in self["problems"]}


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Whatever the developer's shell has set, no test can reach a real model, collector or proxy."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "OTEL_", "LLM_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    connect = socket.socket.connect

    def guarded(self, address):
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1", "localhost"):
            raise ConnectionRefusedError(f"a test tried to reach {address[0]}")
        return connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", guarded)


@pytest.fixture
def in_utc(monkeypatch):
    monkeypatch.setattr("fupan.onboarding.zones.get_localzone_name", lambda: "Etc/UTC")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "workspace")


@pytest.fixture(scope="session")
def new_folder(tmp_path_factory):
    return lambda: Folder(tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="session")
def flights(new_folder):
    """The flights demo's workspace and its report."""
    folder = new_folder()
    return folder, Report(folder.json("demo"))


@pytest.fixture(scope="session")
def prefect_server(tmp_path_factory):
    """The one real server. A module that uses it joins the xdist group "flights", and names its own flows."""
    with prefect_running(tmp_path_factory.mktemp("prefect")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with engines.postgresql() as server:
        yield server


@pytest.fixture(scope="session")
def flink_cluster(tmp_path_factory):
    with clusters.flink(tmp_path_factory.mktemp("flink")) as url:
        yield url


@pytest.fixture(scope="session")
def spark_runs(tmp_path_factory, prefect_server):
    """The url of a history server, after a real flow run has submitted Spark applications and failed with the last."""
    scratch = tmp_path_factory.mktemp("spark")
    clusters.run_spark_flow(scratch, prefect_server)
    with clusters.spark_history(scratch, applications=2) as url:
        yield url
