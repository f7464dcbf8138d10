"""Clients of a running `fupan serve`: one for its deployments, and people on its web site."""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from uuid import UUID

import httpx
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowFilter
from timing import PATIENCE, until
from worlds import CONCLUSION, PASSWORD


class Served:
    def __init__(self, api: str, site: str, **_: str) -> None:
        self.prefect, self.site = SyncPrefectClient(api), site

    def run(self, flow: str, parameters: dict) -> None:
        """From the request until Prefect shows the run as completed."""
        [deployment] = self.prefect.read_deployments(flow_filter=_named(flow))
        self.complete(self.prefect.create_flow_run_from_deployment(deployment.id, parameters=parameters).id)

    def started(self, flow: str) -> UUID:
        """The run that `fupan serve` starts by itself."""
        return until(lambda: self.prefect.read_flow_runs(flow_filter=_named(flow)))[0].id

    def complete(self, run: UUID) -> None:
        state = until(lambda: (state := self.prefect.read_flow_run(run).state).is_final() and state)
        assert state.is_completed(), state

    def order(self, **fields) -> None:
        """A retrospective through the site's HTTP API."""
        self.complete(httpx.post(f"{self.site}/api/retrospectives", json=fields, timeout=PATIENCE).json()["flow_run"])


def _named(flow: str) -> FlowFilter:
    return FlowFilter(name={"any_": [flow.replace("_", "-")]})


class Visitor:
    def __init__(self, site: str, name: str) -> None:
        self.browser = httpx.Client(
            base_url=site, headers={"Accept": "text/html"}, timeout=PATIENCE, follow_redirects=True
        )
        self.hidden: dict[str, str] = {}
        self.open("/sign-in")
        self.send("/sign-in", name=name, password=PASSWORD)

    def open(self, path: str) -> httpx.Response:
        return self._read(self.browser.get(path))

    def send(self, path: str, **fields) -> httpx.Response:
        return self._read(self.browser.post(path, data=self.hidden | fields))

    def ask(self, question: str) -> None:
        self.send("/ask/new")
        self.send("/ask", question=question)
        self.browser.get("/ask/progress")  # The stream ends with the answer.
        assert "/thumb" in self.open("/ask").text

    def request(self, **fields) -> None:
        self.open("/requests")
        waiting = self.send("/requests", **fields).url.path
        page = until(lambda: 'http-equiv="refresh"' not in (page := self.open(waiting)).text and page)
        assert page.url.path.startswith("/reports/"), page.text

    def edit(self, run: str) -> None:
        self.open(f"/runs/{run}/review")
        assert CONCLUSION in self.send(f"/runs/{run}/review", **{"text.conclusion": CONCLUSION}).text

    def approve(self, run: str) -> None:
        self.open(f"/runs/{run}/review")
        signed = self.send(f"/runs/{run}/sign", outcome="approved", reason="for the benchmark")
        assert signed.url.path == f"/cases/{run}"

    def reject(self, run: str) -> None:
        self.open(f"/runs/{run}/review")
        self.send(f"/runs/{run}/sign", outcome="rejected")

    def _read(self, page: httpx.Response) -> httpx.Response:
        self.hidden |= dict(re.findall(r'name="(csrf|once|version)" value="(.*?)"', page.raise_for_status().text))
        return page


def twenty_at_once(visitors: list[Visitor], pages: list[str], question: str) -> str:
    """Each opens every page and asks a question, from a start of their own and with no pause. Seconds, as JSON."""

    def visit(number: int) -> list[tuple[str, float]]:
        deeds = [("page", partial(visitors[number].open, path)) for path in pages]
        deeds.append(("question", partial(visitors[number].ask, question)))
        waits = []
        for kind, deed in deeds[number % len(deeds) :] + deeds[: number % len(deeds)]:
            started = time.perf_counter()
            deed()
            waits.append((kind, time.perf_counter() - started))
        return waits

    with ThreadPoolExecutor(len(visitors)) as threads:
        waits = [wait for visited in threads.map(visit, range(len(visitors))) for wait in visited]
    return json.dumps(
        {
            f"{name} {kind}": pick(seconds for own, seconds in waits if own == kind)
            for kind in ("page", "question")
            for name, pick in (("median", median), ("slowest", max))
        }
    )
