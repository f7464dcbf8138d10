"""What the site, the queue and the worker do past their limits, each lowered for the test."""

import time
from contextlib import ExitStack
from uuid import uuid4

import pytest
from prefect.context import get_settings_context
from prefect.settings import temporary_settings

from fupan import flows
from fupan.app import http
from fupan.errors import Busy
from fupan.tasks.serving import deployments, processes
from fupan.tasks.serving.deployments import Deployment, Registry
from tests.marketplace import YAML
from tests.servers import eventually
from tests.site import site_of

pytestmark = pytest.mark.xdist_group("flights")


def test_a_connection_past_the_limit_is_refused_until_another_closes(folder, monkeypatch):
    monkeypatch.setattr(http, "MOST_CONNECTIONS", 3)
    with site_of(folder.write(YAML).path) as site, ExitStack() as stack:
        visitors = [stack.enter_context(site.visitor()) for _ in range(4)]
        assert [each.get("/sign-in").status_code for each in visitors] == [200, 200, 200, 503]
        visitors[0].close()
        eventually(lambda: visitors[3].get("/sign-in").status_code == 200)


@pytest.fixture
def registry(prefect_server):
    """Its runs only sleep, and so stay pending."""
    with temporary_settings({"api.url": prefect_server.api}):
        registry = Registry(name := uuid4().hex, name, {"command": "sleep 600"}, get_settings_context())
        registry.register([Deployment(flows.prune, "", {})])
        yield registry
        registry.register([])


def test_a_full_queue_refuses_a_new_request_but_not_a_repeated_one(registry, monkeypatch):
    monkeypatch.setattr(deployments, "MOST_WAITING", 2)
    first, _ = (registry.start("prune", {}, once=once) for once in "ab")
    for once in ("c", None):
        with pytest.raises(Busy, match="2 retrospectives are waiting"):
            registry.start("prune", {}, once=once)
    assert registry.start("prune", {}, once="a") == first


@pytest.mark.slow
def test_runs_past_the_workers_limit_wait(registry, tmp_path, monkeypatch):
    def waiting():
        return [registry.progress("prune", run)["state"] for run in runs].count("scheduled")

    monkeypatch.setattr(processes, "MOST_RUNS", 2)
    runs = [registry.start("prune", {}) for _ in range(3)]
    with processes.prefect_worker(tmp_path, registry.pool):
        eventually(lambda: waiting() <= 1)
        time.sleep(5)  # The worker looks for runs twice in this time.
        assert waiting() == 1


def test_a_checkpoint_waits_until_its_deployment_is_registered(registry):
    assert [registry.is_busy(key) for key in ("prune", "checkpoint")] == [False, True]
