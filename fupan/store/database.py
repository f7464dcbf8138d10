"""Opening a workspace's store, and bringing it up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, inspect
from sqlalchemy.exc import DBAPIError

from fupan.errors import ServiceError
from fupan.store.schema import REVISION
from fupan.workspace import Workspace

WAIT_SECONDS = 60


@contextmanager
def connect(workspace: Workspace) -> Iterator[Connection]:
    path = workspace.state / "store.sqlite"
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args={"timeout": WAIT_SECONDS})
    try:
        workspace.state.mkdir(exist_ok=True)
        with FileLock(workspace.state / "store.lock"):
            _upgrade(engine, path)
        with engine.connect() as connection:
            # In WAL mode this survives a killed process, and saves a disk flush for every query that is logged.
            connection.exec_driver_sql("PRAGMA synchronous = NORMAL")
            connection.commit()
            yield connection
    except DBAPIError as error:
        raise ServiceError(f"the store {path} failed: {error.orig}. Check the disk and the file.") from None
    finally:
        engine.dispose()


@contextmanager
def taking_turns(workspace: Workspace, name: str) -> Iterator[None]:
    """One process at a time, of all that share the store. A process that dies gives up its turn."""
    workspace.state.mkdir(exist_ok=True)
    with FileLock(workspace.state / f"{name}.lock"):
        yield


def _upgrade(engine: Engine, path: Path) -> None:
    with engine.connect() as connection:
        known = inspect(connection).has_table("alembic_version")
        found = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() if known else None
        if found == REVISION:
            return
        if found and found > REVISION:
            raise ServiceError(f"the store {path} was written by a newer fupan. Upgrade fupan to open it.")

        # Alembic takes a tenth of a second to import, and is needed once per release.
        from alembic import command
        from alembic.config import Config

        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        # Python's driver opens no transaction for DDL, so a killed migration would leave half of the tables.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "fupan.store:migrations")
        command.upgrade(config, "head")
        connection.commit()
