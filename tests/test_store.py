"""The store itself: migrations, paging, several writers, and faults."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, date, datetime, timedelta, timezone
from importlib.resources import files
from random import Random

import pytest
from alembic import command, op
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import select, text

from fupan.cases import Action
from fupan.errors import Refusal, StoreError
from fupan.incidents import Incident, Signal
from fupan.review.actions import list_actions
from fupan.store import engines, runs, schema
from fupan.store.actions import add_action
from fupan.store.chat_messages import claim_message
from fupan.store.database import connect
from fupan.store.incidents import ended_incidents, ended_with, incidents_between, live_incidents, save_incidents
from fupan.store.marks import read_marks, set_mark
from fupan.store.queries import log_query, recent_queries
from fupan.store.visibility import visible
from fupan.workspace import Workspace
from tests.reviews import SETTINGS
from tests.servers import free_port
from tests.stores import STORE

pytestmark = pytest.mark.xdist_group("store")

DAY = date(2026, 3, 2)


@pytest.fixture
def workspace(either):
    return Workspace.open(either.path)


@pytest.fixture
def file(folder):
    """A SQLite store with one entry in its log."""
    with connect(opened := Workspace.open(folder.write(SETTINGS).path)) as store:
        log_query(store, None, "SELECT 1", 0)
    return opened.state / "store.sqlite"


def action(**fields):
    facts = {"run": "r", "text": "", "metric": None, "segment": {}, "period": str(DAY), "owner": None, "due": DAY}
    return Action(**facts | fields)


def differences(workspace):
    with connect(workspace) as store:
        return compare_metadata(MigrationContext.configure(store), schema.metadata)


def test_migrations_give_the_schema_even_when_started_together(workspace, new_folder):
    others = [Workspace.open(new_folder().write(SETTINGS).path) for _ in range(2)]
    with ThreadPoolExecutor(5) as threads:
        assert list(threads.map(differences, [workspace] * 3 + others)) == [[]] * 5
    assert ScriptDirectory(str(files("fupan.store") / "migrations")).get_current_head() == schema.REVISION


def test_a_migration_keeps_the_rows_and_happens_whole_or_not_at_all(workspace, monkeypatch):
    with engines.open_connection(workspace) as store:
        (config := Config(attributes={"connection": store})).set_main_option(
            "script_location", "fupan.store:migrations"
        )
        command.upgrade(config, "0002")
        insert = text("INSERT INTO actions (run, state, body) VALUES ('r', 'open', :body)")
        store.execute(insert, {"body": action().model_dump_json(exclude={"id"})})
        store.commit()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(op, "create_table", lambda *_: 1 / 0)
        differences(workspace)
    assert (differences(workspace), list_actions(workspace)) == ([], [action(id=1)])


def test_a_store_from_a_newer_release_is_refused_and_untouched(folder, file):
    with closing(sqlite3.connect(file)) as store, store:
        store.execute("UPDATE alembic_version SET version_num = '9999'")
    before = file.read_bytes()
    for arguments in (["runs"], ["prune"], ["actions"], ["users"]):
        assert "newer fupan. Upgrade fupan" in folder.json(*arguments, status=3)["error"]
    assert file.read_bytes() == before


def test_a_backup_is_whole_while_another_writes_and_goes_back_to_wal(folder, file, new_folder):
    (restored := new_folder().write(SETTINGS).path / ".fupan").mkdir()
    with connect(Workspace.open(folder.path)) as writer, closing(sqlite3.connect(file)) as reader:
        log_query(writer, None, "SELECT 2", 0)
        set_mark(writer, "uncommitted", 1)
        reader.execute("VACUUM INTO ?", [str(restored / file.name)])
    with connect(Workspace.open(restored.parent)) as store:
        assert [entry["sql"] for entry in recent_queries(store, 9)] == ["SELECT 2", "SELECT 1"]
        assert (read_marks(store, ""), store.exec_driver_sql("PRAGMA journal_mode").scalar()) == ({}, "wal")


def test_writers_of_one_key_do_not_collide(workspace):
    def write(number):
        with connect(workspace) as store:
            for _ in range(10):
                runs.save_section(store, "r", "trends", number)
                with store.begin():
                    set_mark(store, "progress", number)
            return claim_message(store, "om_1")

    with connect(workspace) as store:
        runs.open_run(store, "r", "ask", "")
    with ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(write, range(4))) == [False, False, False, True]


def test_a_signed_run_is_neither_failed_nor_started_again(workspace):
    with connect(workspace) as store:
        runs.open_run(store, "r", "retrospective", "")
        runs.finish_run(store, "r", "approved")
        runs.finish_run(store, "r", "failed", "Prefect went away.")
        with pytest.raises(Refusal, match="is signed"):
            runs.open_run(store, "r", "ask", "")
        assert store.scalar(select(schema.runs.c.status)) == "approved"


def test_both_stores_take_any_text_and_tell_cases_apart(workspace):
    with connect(workspace) as store:
        log_query(store, None, "SELECT '\0\udcff杭州'", 0)
        assert recent_queries(store, 1)[0]["sql"] == "SELECT '??杭州'"
        for name in ("table:a", "Table:b", "table_c"):
            set_mark(store, name, name)
        assert read_marks(store, "table:") == {"a": "table:a"}


def test_a_data_role_reads_only_the_runs_that_it_covers(either):
    with (either.path / "fupan.yaml").open("a") as file:
        file.write("roles: {a: {rows: {city: A}}, b: {rows: {city: B}}, both: {rows: {city: [A, B]}}}")
    workspace, seen = Workspace.open(either.path), {}
    for role in ("a", "b", "both", None):
        with connect(workspace.acting(role)) as store:
            runs.open_run(store, str(role), "retrospective", "")
            log_query(store, str(role), "", 0)
            log_query(store, None, "", 0)
    for role in ("a", "both", "unknown"):
        with connect(workspace.read_by("li", role)) as store:
            seen[role] = [entry["run"] for entry in recent_queries(store, 9)]
            assert [entry["run"] for entry in runs.recent_runs(store, 9)] == seen[role]
            touch = schema.queries.update().where(visible(store, schema.queries.c.run)).values(cut=True)
            assert store.execute(touch).rowcount == len(seen[role])
    assert seen == {"a": ["a"], "both": ["both", "b", "a"], "unknown": []}


def test_pages_of_actions_join_up(workspace):
    random = Random(0)
    states, owners = ["open", "signed", "done", "cancelled"], ["li", "wang", None]
    with connect(workspace) as store, store.begin():
        made = [
            action(state=random.choice(states), owner=random.choice(owners), due=DAY + timedelta(random.randrange(5)))
            for _ in range(30)
        ]
        made = sorted((add_action(store, each) for each in made), key=lambda each: (each.due, each.id))
    for wanted, size in (([], 7), (["li"], 2)):
        own = [each for each in made if not wanted or each.owner in wanted]
        pending, closed = [each for each in own if each.pending], [each for each in own if not each.pending]
        pages = [list_actions(workspace, size, skip, owners=wanted, closed=True) for skip in range(0, 35, size)]
        assert [each for page in pages for each in page] == pending + closed[::-1]
        assert list_actions(workspace, owners=wanted) == pending


def test_incidents_are_ordered_by_the_instant_whatever_its_zone(workspace):
    def incident(name, hour=None, offset=0, ending="back"):
        at = datetime(2026, 3, 2, hour or 0, tzinfo=timezone(timedelta(hours=offset)))
        return Incident(id=name, strands=[Signal("stale", "t", at, at)], closed_at=hour and at, ending=hour and ending)

    with connect(workspace) as store:
        save_incidents(store, [incident("early", 12, 8), incident("late", 6), incident("live")])
        save_incidents(store, [incident("merged", 7, ending="merged")])
        found = live_incidents(store), ended_incidents(store, 9), ended_incidents(store, 9, 1)
        assert [[each.id for each in page] for page in found] == [["live"], ["late", "early"], ["early"]]
        assert ended_with(store, lambda strand: strand.start.hour == 12, 9) == found[2]
        five, six, seven = (datetime(2026, 3, 2, hour, tzinfo=UTC) for hour in (5, 6, 7))
        assert [each.id for each in incidents_between(store, five, seven)] == ["live", "late", "merged"]
        assert [each.id for each in incidents_between(store, five, six)] == ["live", "late"]


def test_a_locked_store_says_so_and_can_still_be_read(folder, file, monkeypatch):
    monkeypatch.setattr(engines, "WAIT_SECONDS", 0.01)
    engines._pools.cache_clear()
    with closing(sqlite3.connect(file)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert len(folder.json("log")["queries"]) == 1
        with pytest.raises(StoreError, match="Another program"), connect(Workspace.open(folder.path)) as store:
            log_query(store, None, "SELECT 2", 0)


@pytest.mark.parametrize("kept", [0, 4096])
def test_a_damaged_store_says_so_and_is_left_for_repair(folder, file, kept):
    file.write_bytes(damaged := file.read_bytes()[:kept].ljust(file.stat().st_size, b"x"))
    assert "Restore it from a backup" in folder.json("log", status=3)["error"]
    assert file.read_bytes() == damaged


def test_an_absent_postgresql_is_named_without_its_password(folder, monkeypatch):
    monkeypatch.setenv("FUPAN_STORE", f"postgresql://fupan:sesame@127.0.0.1:{free_port()}/fupan")
    error = folder.write(SETTINGS + STORE).json("runs", status=3)["error"]
    assert "the PostgreSQL store failed" in error and "sesame" not in error


@pytest.mark.slow
def test_postgresql_going_away_in_a_transaction_leaves_none_of_it(shared):
    workspace = Workspace.open(shared.path)
    with pytest.raises(StoreError, match="PostgreSQL store failed"), connect(workspace) as store, store.begin():
        set_mark(store, "first", 1)
        store.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")
    with connect(workspace) as store:
        assert read_marks(store, "") == {}
