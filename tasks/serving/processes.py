"""The Prefect server and the worker of `fupan serve`, as processes that cannot outlive it."""

import os
import socket
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from filelock import FileLock
from prefect.settings import get_current_settings

from fupan.errors import InputError
from fupan.settings import Settings

MOST_RUNS = 4
PORTS_TRIED = 100
DAYS_OF_RUNS = 90
# -P keeps the current folder off the import path, where a workspace's csv.py would stand in for Python's.
PYTHON = [sys.executable, "-P", "-m"]
_LOGGING = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING"}


@dataclass
class Child:
    folder: Path
    name: str
    command: list[str]
    environment: dict[str, str] = field(repr=False)
    descriptors: tuple[int, ...] = ()
    _keeper: subprocess.Popen[bytes] = field(init=False)

    @property
    def log(self) -> Path:
        return self.folder / f"{self.name}.log"

    @property
    def alive(self) -> bool:
        return self._keeper.poll() is None

    def start(self) -> None:
        self._keeper = subprocess.Popen(
            [*PYTHON, "fupan.tasks.serving.keeper", self.log.with_suffix(".lock"), self.log, *self.command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | _LOGGING | self.environment,
            pass_fds=self.descriptors,
            start_new_session=True,  # Ctrl-C is for `fupan serve`, which stops the worker before the server.
        )

    def stop(self) -> None:
        self._keeper.communicate()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def await_leftovers(folder: Path) -> None:
    """The children of a `fupan serve` that was killed take some seconds to let go of the port and the database."""
    for name in ("worker", "server"):
        with FileLock(folder / f"{name}.lock"):
            pass


def days_of_runs(settings: Settings) -> int:
    """A monthly job that failed would seem to have recovered once Prefect forgot its run."""
    days = settings.retention.days or DAYS_OF_RUNS
    return max(days, DAYS_OF_RUNS) if settings.jobs else days


def prefect_server(folder: Path, home: Path, listener: socket.socket, password: str | None, days: int) -> Child:
    """It forgets the runs that ended so many days ago, unless Prefect's own variables say otherwise."""
    home.mkdir(mode=0o700, exist_ok=True)
    vacuum = {
        "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
        "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": f"P{days}D",
    }
    environment = {
        **{name: os.environ.get(name, value) for name, value in vacuum.items()},
        "PREFECT_HOME": str(home),
        "PREFECT_SERVER_UI_API_URL": "/api",
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        **({"PREFECT_SERVER_API_AUTH_STRING": password, "PREFECT_API_AUTH_STRING": password} if password else {}),
    }
    command = [*PYTHON, "fupan.tasks.serving.server", str(listener.fileno())]
    return Child(folder, "server", command, environment, (listener.fileno(),))


def prefect_worker(folder: Path, pool: str) -> Child:
    options = ["--pool", pool, "--type", "process", "--name", pool, "--limit", str(MOST_RUNS)]
    environment = {"PREFECT_WORKER_QUERY_SECONDS": "1"}
    environment |= get_current_settings().to_environment_variables(exclude_unset=True) | _LOGGING
    return Child(folder, "worker", [*PYTHON, "prefect", "worker", "start", *options], environment)


def listen(host: str, chosen: int | None, default: int, option: str) -> socket.socket:
    """A port that the user chose must be free. A default gives way to the next."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    reason = None
    for port in range(default, min(default + PORTS_TRIED, 65536)) if chosen is None else [chosen]:
        try:
            listener = socket.create_server((host, port), family=family)
            # asyncio sets this only on sockets of its own making. Without it, a page's body waits 40 ms for an ACK.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
        except OSError as error:
            reason = str(error.strerror).partition(" (")[0]
    port = default if chosen is None else chosen
    raise InputError(f"cannot listen on {host}, port {port}: {reason}. Choose another {option} or --host.")


def bypass_proxy(url: str) -> None:
    """The proxy that a shell names for the outside cannot reach this machine's own address."""
    listed = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if listed != "*":
        os.environ["no_proxy"] = ",".join(filter(None, [listed, urlsplit(url).hostname]))


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = "127.0.0.1" if host == "0.0.0.0" else "::1"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
