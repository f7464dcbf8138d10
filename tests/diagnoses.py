"""A workspace for diagnoses: hourly orders, and a loader that a specialist of the workspace's own reads."""

from contextlib import contextmanager
from functools import cache

from fupan.flows import diagnosis
from fupan.store.database import connect
from fupan.store.diagnoses import read_posts
from fupan.workspace import Workspace
from tests import hours
from tests.services import api

LOADER = """
remit: The loader, which fills the tables.
service: loader
operations:
  - id: state
    description: A job's latest run.
    parameters: {job: {}}
    get: /jobs/{job}
  - id: log
    description: One page of the log.
    parameters: {page: {type: integer, least: 0}}
    get: /log/{page}
  - id: queues
    description: The depth of every queue.
    rare: true
    get: /queues
checks:
  - takes: job
    findings:
      - kind: failed
        read: {operation: state, name: run, given: {job: clue}, where: run.error}
        statement: "Job {{ clue }} failed: {{ run.error }}"
        next_step: Run it again.
        at: run.at
"""
CHAIN = """
jobs: {load_orders: , send_mail: }
chains: {main: {steps: [load_orders, "table:orders", "metric:orders"]}}
"""
FINE, FAILED = {"error": None}, {"error": "disk full after 3 attempts", "at": hours.stamp(-4)}


@cache
def usual():
    return hours.orders(cities="AB", usual=40, days=22)


def late():
    return usual()[usual()["at"] < hours.hour(-4)]


@contextmanager
def loaded(folder, frame, more="", **jobs):
    (home := folder.path / "specialists/loader").mkdir(parents=True)
    (home / "specialist.yaml").write_text(LOADER)
    (home / "notes").mkdir()
    (home / "notes/codes.md").write_text("Code E7 means that the disk is full.")
    with api() as loader:
        loader.replies |= {f"/jobs/{name}": jobs.get(name, FINE) for name in ("load_orders", "send_mail")}
        hours.watch(folder, frame, more=f"{CHAIN}services: {{loader: '{loader.url}'}}\n{more}")
        yield loader


def diagnose(folder, question=None, **options):
    return diagnosis(question, **{"at": hours.stamp(0), "workspace": folder.path} | options)


def store_of(folder, role=None):
    return connect(Workspace.open(folder.path).acting(role))


def posts_of(folder, run, kind=None):
    with store_of(folder) as store:
        return [post for post in read_posts(store, run) if kind in (None, post.kind)]


def cause_of(found):
    cause = found.root_cause
    return cause and (cause.subject.kind, cause.subject.name, cause.kind)
