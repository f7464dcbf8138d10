"""Starting `fupan serve`, and taking it down again in the reverse order."""

import json
import os
import re
import shlex
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from prefect.context import get_settings_context
from prefect.settings import get_current_settings, temporary_settings

from fupan.errors import InputError, PrefectError, ServiceError
from fupan.store.database import connect
from fupan.tasks import QUIET
from fupan.tasks.orchestration import require_server, server_problem, without_login
from fupan.tasks.serving import processes
from fupan.tasks.serving.deployments import Registry
from fupan.tasks.serving.guard import is_loopback
from fupan.tasks.serving.processes import Child, address_of, listen
from fupan.tasks.serving.service import Catalogue, Service, checked, write_privately
from fupan.workspace import (
    ACCEPTED,
    DEPLOYED,
    FILE,
    SERVE_LOCK,
    SERVE_RECORD,
    Addresses,
    Workspace,
    read_settings,
    serving,
)


@dataclass(frozen=True)
class Options:
    host: str = "127.0.0.1"
    port: int | None = None
    site_port: int | None = None
    pool: str | None = None
    name: str | None = None


@contextmanager
def open_service(folder: Path, options: Options, catalogue: Catalogue) -> Iterator[Service]:
    password = _password(options.host)
    root = folder.expanduser().resolve()
    workspace = checked(root, text := read_settings(root / FILE), catalogue)
    name = _name(root, options)
    with ExitStack() as stack:
        with connect(workspace):  # A store that cannot be reached shows now.
            (state := root / SERVE_LOCK.parent).mkdir(exist_ok=True)
        _claim(stack, root)
        processes.await_leftovers(state)

        if get_current_settings().api.url:
            server, site = None, _join_server(stack, options)
        else:
            server, site = _start_server(stack, workspace, options, password)
        # Either may have a password in it, and these are printed.
        api = without_login(str(get_current_settings().api.url))
        ui = api.removesuffix("/api") if server else without_login(get_current_settings().ui_url or api)
        addresses = Addresses(name, options.pool or f"fupan-{name}", api, ui, address_of(site))
        registry = Registry(name, addresses.pool, _job_variables(root, options), get_settings_context())
        write_privately(root / ACCEPTED, text)
        os.environ[DEPLOYED] = str(root)  # The site answers questions in this process.
        stack.callback(os.environ.pop, DEPLOYED, None)
        write_privately(root / SERVE_RECORD, json.dumps(asdict(addresses)).encode())
        registry.register(catalogue(workspace))
        registry.drop_overdue()
        worker = None
        if options.pool is None:
            registry.close_abandoned()
            stack.callback(_tidy_up, registry)
            worker = stack.enter_context(processes.prefect_worker(state, addresses.pool))
        yield Service(workspace, addresses, site, password, registry, catalogue, server, worker, text)


def _join_server(stack: ExitStack, options: Options) -> socket.socket:
    """The site's socket. It can have the port that the server would have had."""
    require_server()
    chosen = options.port if options.site_port is None else options.site_port
    return stack.enter_context(listen(options.host, chosen, get_current_settings().server.api.port + 1, "--site-port"))


def _start_server(
    stack: ExitStack, workspace: Workspace, options: Options, password: str | None
) -> tuple[Child, socket.socket]:
    """The server, once it answers, and the site's socket. From here on Prefect's settings name that server."""
    with listen(options.host, options.port, get_current_settings().server.api.port, "--port") as listener:
        beside = listener.getsockname()[1] + 1
        site = stack.enter_context(listen(options.host, options.site_port, beside, "--site-port"))
        api, logs = f"{address_of(listener)}/api", workspace.root / SERVE_LOCK.parent
        home, days = workspace.state / "prefect", processes.days_of_runs(workspace.settings)
        server = stack.enter_context(processes.prefect_server(logs, home, listener, password, days))
    processes.bypass_proxy(api)
    stack.enter_context(temporary_settings({"api.url": api, "api.auth_string": password}))
    while server_problem():
        if not server.alive:
            raise PrefectError(f"the Prefect server did not start. See {server.log}.")
        time.sleep(0.2)
    return server, site


def _password(host: str) -> str | None:
    settings = get_current_settings()
    secret = settings.api.auth_string or settings.server.api.auth_string
    password = secret.get_secret_value() if secret else None
    if password is not None and not re.fullmatch(r"[!-9;-~]+:[ -~]+", password):
        raise InputError("PREFECT_API_AUTH_STRING is not USER:PASSWORD. Give both, in ASCII.")
    if not (password or is_loopback(host)):
        raise InputError(
            f"--host {host} would let other machines in without authentication. "
            "Set PREFECT_API_AUTH_STRING=USER:PASSWORD, or leave --host out."
        )
    return password


def _name(root: Path, options: Options) -> str:
    for option, name in (("--name", options.name), ("--pool", options.pool)):
        if name is not None and (not re.fullmatch(r"[\w.-]{1,80}", name) or name.lower().startswith("prefect")):
            raise InputError(
                f'{option} "{name}" will not do. Use letters, digits and -, and do not start with prefect.'
            )
    return (
        options.name
        or f"{re.sub(r'[^0-9A-Za-z_-]', '', root.name) or 'workspace'}-{sha256(bytes(root)).hexdigest()[:6]}"
    )


def _claim(stack: ExitStack, root: Path) -> None:
    try:
        # Commands hold the lock for an instant, to see whether it is free.
        stack.enter_context(FileLock(root / SERVE_LOCK, timeout=1))
    except Timeout:
        where = f" at {served.ui}" if (served := serving(root)) else ""
        raise InputError(f"`fupan serve` is already running for {root}{where}. Use that one, or stop it.") from None
    (root / SERVE_RECORD).unlink(missing_ok=True)
    stack.callback((root / SERVE_RECORD).unlink, missing_ok=True)


def _tidy_up(registry: Registry) -> None:
    with suppress(ServiceError):  # The next start does it too.
        registry.close_abandoned()


def _job_variables(root: Path, options: Options) -> dict[str, Any]:
    """Runs start in the workspace, so no form has to ask for it."""
    environment = {name: os.environ[name] for name in QUIET} | {DEPLOYED: str(root), "PYTHONSAFEPATH": "1"}
    environment["PREFECT_RESULTS_LOCAL_STORAGE_PATH"] = str(root / ".fupan/prefect/storage")  # Where errors are kept.
    # Without a command, a worker starts two more processes a run, to look for code that is already installed.
    own = {} if options.pool else {"command": shlex.join([*processes.PYTHON, "fupan.tasks.serving.engine"])}
    return {"working_dir": str(root), "env": environment, **own}
