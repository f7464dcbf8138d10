"""What `fupan serve` does while it runs."""

import logging
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from threading import Event, Thread
from uuid import UUID

from fupan.ask.requests import understand
from fupan.brief import Request, Understood
from fupan.errors import InputError, PrefectError, ServiceError
from fupan.files import write_whole
from fupan.inspection.masking import reason_for
from fupan.investigation.calendar import require_schedules
from fupan.investigation.confirm import confirm
from fupan.notify.delivery import deliver
from fupan.semantic.dictionary import Dictionary
from fupan.store.database import connect
from fupan.store.tickets import file_ticket
from fupan.tasks.orchestration import LIVES
from fupan.tasks.runs import close_abandoned
from fupan.tasks.serving.deployments import Deployment, Registry
from fupan.tasks.serving.dispatch import Dispatcher
from fupan.tasks.serving.processes import Child
from fupan.warehouse.door import open_warehouse
from fupan.workspace import (
    ACCEPTED,
    FILE,
    Addresses,
    Workspace,
    read_settings,
)

Catalogue = Callable[[Workspace], Sequence[Deployment]]
Chore = tuple[float, Callable[[], object]]

log = logging.getLogger("fupan.serve")


@dataclass
class Service:
    workspace: Workspace
    """With the last good settings."""
    addresses: Addresses
    listener: socket.socket
    """The web site's."""
    password: str | None = field(repr=False)
    registry: Registry
    catalogue: Catalogue
    server: Child | None
    worker: Child | None
    text: bytes = field(repr=False)
    """Of the settings that were last looked at, good or not."""
    _latest: bytes = field(default=b"", repr=False)

    def request_retrospective(self, request: Request, once: str | None = None) -> tuple[UUID, Understood]:
        """Bad input is refused now, and not in a run that the caller may never look at."""
        with open_warehouse(self.workspace.acting(request.role, request.user)) as warehouse:
            confirm(warehouse, read := understand(warehouse, request))
        parameters = request.model_dump(exclude_defaults=True)
        # Words are read only once. And Prefect has no users, so where there are data roles it gets only an id.
        if read.words or self.workspace.settings.roles:
            with connect(self.workspace) as store:
                parameters = {"ticket": file_ticket(store, read)}
        return self.registry.start("retrospective", parameters, once=once), read

    def progress(self, flow_run: UUID) -> dict[str, str | None] | None:
        return self.registry.progress("retrospective", flow_run)

    def run(self) -> None:
        """Until it is interrupted, or the Prefect server stops."""
        dispatcher, stop = Dispatcher(self.registry), Event()
        # Each has its own thread, so that a slow query or channel holds up nothing else.
        chores: list[list[Chore]] = [
            [(1, self._reload), (60, self._register), (10, self._revive_worker), (10, self._close_killed)],
            [(5, lambda: dispatcher.dispatch(self.workspace, datetime.now(UTC)))],
            [(60, self._deliver), (60, lambda: close_abandoned(self.workspace))],
        ]
        threads = [Thread(target=self._repeat, args=(stop, each), daemon=True) for each in chores]
        try:
            for thread in threads:
                thread.start()
            while self.server is None or self.server.alive:
                time.sleep(0.5)
            raise PrefectError(f"the Prefect server stopped. See {self.server.log}.")
        finally:
            stop.set()
            for thread in filter(Thread.is_alive, threads):
                thread.join(2)

    def _reload(self) -> None:
        root = self.workspace.root
        try:
            # An editor may be halfway through writing the file, so it must read the same twice.
            before, self._latest = self._latest, read_settings(root / FILE)
            if self._latest != before or self._latest == self.text:
                return
            self.text = self._latest
            workspace = checked(root, self.text, self.catalogue)
        except InputError as error:
            raise InputError(f"{error} The last good settings stay in use.") from None
        write_privately(root / ACCEPTED, self.text)
        self.workspace = workspace
        self._register()
        log.info("Picked up the changes in %s.", FILE)

    def _register(self) -> None:
        self.registry.register(self.catalogue(self.workspace))

    def _close_killed(self) -> None:
        self.registry.close_killed(self.workspace.root / LIVES)

    def _revive_worker(self) -> None:
        """A worker gives up when its server is away for long."""
        if self.worker and not self.worker.alive:
            self.worker.stop()
            self.registry.close_abandoned()
            self.worker.start()
            raise ServiceError(f"the worker stopped, and was started again. See {self.worker.log}.")

    def _deliver(self) -> None:
        if problems := deliver(self.workspace).problems:
            raise ServiceError(" ".join(problems))

    def _repeat(self, stop: Event, chores: list[Chore]) -> None:
        """Do each chore every so many seconds. A failure that lasts is told once."""
        due, told = [0.0] * len(chores), [""] * len(chores)
        while not stop.wait(0.25):
            for index, (seconds, chore) in enumerate(chores):
                if time.monotonic() < due[index] or stop.is_set():
                    continue
                problem = ""
                try:
                    chore()
                except Exception as error:  # noqa: BLE001 - The service must outlast any one failure.
                    problem = reason_for(error, self.workspace)
                if problem not in ("", told[index]):
                    log.warning(problem)
                due[index], told[index] = time.monotonic() + seconds, problem


def checked(root: Path, text: bytes, catalogue: Catalogue) -> Workspace:
    workspace = Workspace.of(root, text)
    require_schedules(Dictionary(workspace))
    catalogue(workspace)
    return workspace


def write_privately(path: Path, content: bytes) -> None:
    """Settings may hold a secret that someone typed in."""
    write_whole(path.parent, {path.name: content}, mode=0o600)
