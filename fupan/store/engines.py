"""Reaching SQLite or PostgreSQL, and saying what went wrong with it."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from importlib.util import find_spec
from threading import Lock, get_ident

from sqlalchemy import URL, Connection, Engine, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as NoneFree

from fupan.errors import StoreError
from fupan.workspace import Workspace

WAIT_SECONDS = 60
MOST_CONNECTIONS = 10
"""To PostgreSQL, whose default is 100 for all its clients. So many threads of a process are in the store at once."""
# Left to the system's defaults, a client waits for hours on a server that has lost its power or its network.
PATIENCE = {"connect_timeout": "10", "keepalives_idle": "60", "keepalives_interval": "10", "tcp_user_timeout": "120000"}

_RESTORE = "Restore it from a backup."
_PERMIT = "Let this user write to the file and to its folder."
_REMEDIES = {
    "FULL": "What was stored before is whole. Make room on the disk, and try again.",
    "IOERR": "What was stored before is whole. Check that the disk works and has room, and try again.",
    "BUSY": f"Another program has been writing to it for {WAIT_SECONDS} s. Let that end, and try again.",
    "CORRUPT": _RESTORE,
    "NOTADB": _RESTORE,
    "READONLY": _PERMIT,
    "CANTOPEN": _PERMIT,
}
"""By SQLite's primary result code."""


class Pools:
    """One process's connections to one store.

    They close with their last user, so that an idle process holds nothing of a store that is moved or restored.
    """

    def __init__(self, url: URL) -> None:
        if url.drivername == "sqlite":
            self.first = self.nested = self.turns = create_engine(
                url, pool_size=MOST_CONNECTIONS, max_overflow=-1, connect_args={"timeout": WAIT_SECONDS}
            )
        else:
            # Threads that each hold a connection and wait for a second would wait for ever, so those have no limit.
            self.first, self.nested, self.turns = (
                create_engine(url, pool_size=size, max_overflow=more, pool_timeout=WAIT_SECONDS, pool_pre_ping=True)
                for size, more in ((MOST_CONNECTIONS, 0), (1, -1), (1, 0))
            )
        self.taken: set[int] = set()
        """The advisory locks of the one session of `turns`, to which the server would grant them again."""
        self._url, self._users, self._lock = url, 0, Lock()
        self._threads: list[int] = []

    @contextmanager
    def in_use(self) -> Iterator["Pools"]:
        with self._lock:
            self._users += 1
        try:
            yield self
        finally:
            with self._lock:
                self._users -= 1
                for engine in () if self._users else {self.first, self.nested, self.turns}:
                    engine.dispose()

    @contextmanager
    def connect(self, engine: Engine | None = None) -> Iterator[Connection]:
        engine = engine or (self.nested if get_ident() in self._threads else self.first)
        self._threads.append(thread := get_ident())
        try:
            with engine.connect() as connection:
                yield connection
        except NoneFree:
            raise StoreError(f"the PostgreSQL store has been busy for {WAIT_SECONDS} s. Check the server.") from None
        except DBAPIError as error:
            # Later lines, and SQLAlchemy's own message, quote the statement and its values.
            reason = str(error.orig).partition("\n")[0]
            if self._url.drivername != "sqlite":
                raise StoreError(f"the PostgreSQL store failed: {reason}. Check the server, and `store`.") from None
            code = getattr(error.orig, "sqlite_errorname", "").removeprefix("SQLITE_").partition("_")[0]
            remedy = _REMEDIES.get(code, "Check the file.")
            raise StoreError(f"the store {self._url.database} failed: {reason}. {remedy}") from None
        finally:
            self._threads.remove(thread)


def keeping_open(workspace: Workspace) -> AbstractContextManager[Pools]:
    """Around work that connects again and again. It opens no connection by itself."""
    workspace.state.mkdir(exist_ok=True)
    file, shared = workspace.state / "store.sqlite", workspace.settings.store
    url = _postgresql(workspace, shared) if shared else URL.create("sqlite", database=str(file))
    return _pools(url, os.getpid()).in_use()


@contextmanager
def open_connection(workspace: Workspace) -> Iterator[Connection]:
    with keeping_open(workspace) as pools, pools.connect() as connection:
        yield connection


@lru_cache(8)
def _pools(url: URL, process: int) -> Pools:
    """A forked process must not use its parent's connections."""
    return Pools(url)


def _postgresql(workspace: Workspace, setting: str) -> URL:
    place = ("store",)
    text = workspace.expand(setting, place)
    # The URL holds a password, so no message repeats it. With a bare @ in it, its tail would pass for the host.
    wrong = "store must be postgresql://USER:PASSWORD@HOST/DATABASE. Write @ in a password as %40."
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise workspace.error(place, wrong) from None
    if url.get_backend_name() not in ("postgresql", "postgres") or "@" in f"{url.host}{url.database}":
        raise workspace.error(place, wrong)
    if not find_spec("psycopg"):
        raise workspace.error(place, "a PostgreSQL store needs a driver. Install fupan[postgresql].")
    return url.set(drivername="postgresql+psycopg", query={**PATIENCE, **url.query})
