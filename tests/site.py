"""The web site on loopback, in this process. A thread stands in for Prefect's worker."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from uuid import uuid4

import httpx

from fupan.app.web.site import running
from fupan.flows import retrospective
from fupan.review.accounts import add_user
from fupan.tasks.serving.processes import address_of
from fupan.tasks.serving.service import Service
from fupan.workspace import Addresses, Workspace

PASSWORD = "correct horse"


class Worker:
    def __init__(self, root, threads):
        self.root, self.threads, self.ids, self.runs = root, threads, {}, {}

    def start(self, key, parameters, once=None):
        if (flow_run := self.ids.setdefault(once or uuid4(), uuid4())) not in self.runs:
            self.runs[flow_run] = self.threads.submit(retrospective, **parameters, workspace=self.root)
        return flow_run

    def progress(self, key, flow_run):
        if not (run := self.runs.get(flow_run)):
            return None
        found = dict.fromkeys(["message", "summary", "report"])
        if not run.done():
            return found | {"state": "running"}
        if error := run.exception():
            said = f"Flow run encountered an exception: {type(error).__name__}: {error}"
            return found | {"state": "failed", "message": said}
        return found | {"state": "completed", "report": f"https://fupan.example/reports/{run.result().report.name}"}


class Visitor(httpx.Client):
    csrf = ""

    def open(self, path):
        page = self.get(path)
        self.csrf = re.search(r'name="csrf" value="(.*?)"', page.text)[1]
        return page

    def send_form(self, path, **fields):
        return self.post(path, data={"csrf": self.csrf, **fields})

    def sign_in(self, name, password=PASSWORD, path="/sign-in"):
        self.open("/sign-in")
        answer = self.send_form(path, name=name, password=password)
        self.open("/account" if answer.is_redirect else "/sign-in")
        return answer


@dataclass
class Site:
    service: Service
    setup: str | None

    @property
    def url(self):
        return self.service.addresses.site

    @contextmanager
    def visitor(self, name=None):
        transport = httpx.HTTPTransport(verify=False)  # Loading the certificates takes longer than most tests.
        with Visitor(base_url=self.url, headers={"Accept": "text/html"}, timeout=60, transport=transport) as visitor:
            assert not name or visitor.sign_in(name).is_redirect
            yield visitor

    def add(self, name, role):
        add_user(self.service.workspace, name, role, PASSWORD)
        return name

    def reload(self):
        self.service.workspace = Workspace.open(self.service.workspace.root)


@contextmanager
def site_of(path, password=None):
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as threads:
        addresses = Addresses(path.name, "pool", "", "", address_of(listener))
        worker = Worker(path, threads)
        service = Service(Workspace.open(path), addresses, listener, password, worker, None, None, None, b"")
        with running(service) as setup:
            yield Site(service, setup)
