"""Many threads of one process on a PostgreSQL store. The `shared` fixture fails if a connection is left open."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import psycopg
import pytest

from fupan.ask import conversations
from fupan.flows.questions import ask
from fupan.replies import Reply
from fupan.store.database import connect, taking_turns
from fupan.store.engines import MOST_CONNECTIONS, keeping_open
from fupan.workspace import Workspace

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("store")]

OTHERS = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
LOCKS = "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory'"


@pytest.fixture
def workspace(shared):
    with connect(opened := Workspace.open(shared.path)):
        pass
    return opened


def seen(sql):
    with psycopg.connect(os.environ["FUPAN_STORE"]) as outside:
        return outside.execute(sql).fetchone()[0]


def locks():
    return seen(f"{LOCKS} AND d.datname = current_database()")


def session(workspace):
    with connect(workspace) as store:
        return store.exec_driver_sql("SELECT pg_backend_pid()").scalar()


def test_fifty_questions_at_once_share_a_few_connections(workspace, monkeypatch):
    counts = []
    everyone = Barrier(50, lambda: counts.extend([seen(f"SELECT count(*) {OTHERS}"), locks()]), timeout=60)

    def answer(warehouse, asked):
        everyone.wait()
        return Reply(tier="metric", sentence=asked.question)

    monkeypatch.setattr(conversations, "answer", answer)
    questions = [f"question {number}" for number in range(50)]
    with ThreadPoolExecutor(50) as threads:
        exchanges = threads.map(lambda question: ask.in_process(question, workspace=workspace.root), questions)
        assert [each.reply.sentence for each in exchanges] == questions
    assert counts[0] <= MOST_CONNECTIONS + 2 and counts[1] == 50
    assert seen("SELECT count(*) FROM runs WHERE status = 'done'") == 50


def test_those_who_hold_every_connection_still_get_a_second(workspace):
    everyone = Barrier(MOST_CONNECTIONS, timeout=30)

    def nest(_):
        with connect(workspace):
            everyone.wait()
            return session(workspace)

    with ThreadPoolExecutor(MOST_CONNECTIONS) as threads:
        assert all(threads.map(nest, range(MOST_CONNECTIONS)))


def test_a_turn_ends_though_its_session_goes_on(workspace):
    with taking_turns(workspace, "long"):
        with taking_turns(workspace, "short"), taking_turns(workspace, "short", wait=False) as again:
            assert (again, locks()) == (False, 2)
        assert locks() == 1


def test_a_connection_that_was_cut_while_idle_is_replaced(workspace):
    with keeping_open(workspace), taking_turns(workspace, "lost"):
        assert (before := session(workspace)) == session(workspace)
        assert seen(f"SELECT count(pg_terminate_backend(pid, 5000)) {OTHERS}") == 2
        with taking_turns(workspace, "next", wait=False) as free:
            assert free and session(workspace) != before


def test_a_forked_process_has_its_own_connections_and_turns(workspace):
    def child():
        with taking_turns(workspace, "held", wait=False) as free, taking_turns(workspace, "own"):
            assert not free and session(workspace) != own

    with taking_turns(workspace, "held"):
        own = session(workspace)
        (process := multiprocessing.get_context("fork").Process(target=child)).start()
        process.join(30)
        assert (process.exitcode, session(workspace), locks()) == (0, own, 1)
