"""Opening a workspace's store, and bringing it up to date."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from os.path import relpath
from pathlib import Path
from threading import Lock
from time import sleep

from filelock import FileLock, Timeout
from sqlalchemy import Connection, func, inspect, select

from fupan.errors import StoreError
from fupan.store.engines import Pools, keeping_open, open_connection
from fupan.store.schema import REVISION
from fupan.workspace import Workspace

_migrating = Lock()
"""Alembic keeps its connection in a global, so threads take turns even for different stores."""
_LASTING = """SELECT set_config(name, CASE name WHEN 'tcp_keepalives_idle' THEN '60' ELSE '0' END, false)
FROM pg_settings WHERE name IN ('tcp_keepalives_idle', 'idle_session_timeout')"""
"""A turn lasts as long as its session: for hours after a power cut, but for probes. Older servers lack the timeout."""
POLL_SECONDS = 0.05


@contextmanager
def connect(workspace: Workspace) -> Iterator[Connection]:
    with open_connection(workspace) as connection:
        if "caller" not in connection.info:  # One from the pool has been through this.
            _prepare(workspace, connection)
        connection.info.update(caller=workspace.caller, root=workspace.root)
        yield connection


@contextmanager
def taking_turns(workspace: Workspace, name: str, *, wait: bool = True, once: bool = False) -> Iterator[bool]:
    """One process at a time, of all that share the store. A process that dies gives up its turn.

    Without `wait`, this says whether the turn was free. A name that is used `once` leaves no file behind.
    """
    if not workspace.settings.store:
        workspace.state.mkdir(exist_ok=True)
        with ExitStack() as turn:
            try:
                turn.enter_context(FileLock(file := workspace.state / f"{name}.lock", blocking=wait))
                free = True
            except Timeout:
                free = False
            if free and once:
                turn.callback(file.unlink, missing_ok=True)
            yield free
        return
    key = int.from_bytes(sha256(f"fupan {name}".encode()).digest()[:8], signed=True)
    with keeping_open(workspace) as pools, ExitStack() as turn:
        # All of a process's turns share one session, which a lock that blocks would hold up.
        while not (free := _take(pools, key)) and wait:
            sleep(POLL_SECONDS)
        if free:
            turn.callback(_give_up, pools, key)
        yield free


def without_root(store: Connection, report: str) -> str:
    """The store holds no absolute path, since a workspace may be moved, or lie elsewhere on another machine."""
    return Path(relpath(report, store.info["root"])).as_posix()


def with_root(store: Connection, report: str) -> str:
    return str(store.info["root"] / report)


def _take(pools: Pools, key: int) -> bool:
    with pools.connect(pools.turns) as session:
        session.exec_driver_sql(_LASTING)
        session.commit()
        if free := key not in pools.taken and bool(session.scalar(select(func.pg_try_advisory_lock(key)))):
            pools.taken.add(key)
    return free


def _give_up(pools: Pools, key: int) -> None:
    with suppress(StoreError), pools.connect(pools.turns) as session:  # A session that was lost took its locks along.
        session.execute(select(func.pg_advisory_unlock(key)))
    pools.taken.remove(key)


def _prepare(workspace: Workspace, connection: Connection) -> None:
    if not _is_ready(connection):
        with taking_turns(workspace, "store"), _migrating:
            _make_ready(connection)
    if connection.dialect.name == "sqlite":
        # In WAL mode this survives a killed process, and saves a disk flush for every query that is logged.
        connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
        connection.exec_driver_sql("PRAGMA foreign_keys = ON")
        connection.commit()


def _is_ready(connection: Connection) -> bool:
    with connection.begin():
        if not inspect(connection).has_table("alembic_version"):
            return False
        found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
        if found > REVISION:
            raise StoreError("this workspace's store was written by a newer fupan. Upgrade fupan to open it.")
        # A copy that was made with VACUUM INTO, or from a dump, is no longer in WAL mode.
        sqlite = connection.dialect.name == "sqlite"
        return found == REVISION and (not sqlite or connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal")


def _make_ready(connection: Connection) -> None:
    if _is_ready(connection):  # Another process had its turn first.
        return

    # Alembic takes a tenth of a second to import, and is needed once per release.
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        # Python's driver opens no transaction for DDL, so a killed migration would leave half of the tables.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "fupan.store:migrations")
    command.upgrade(config, "head")
    connection.commit()
