"""The step before a retrospective: reading what was asked for."""

import logging
from pathlib import Path

from fupan.ask.requests import describe, in_words, summarise, understand
from fupan.brief import Request, Understood
from fupan.semantic.dictionary import Dictionary
from fupan.store.database import connect
from fupan.store.tickets import read_ticket
from fupan.tasks.switch import step
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace

told = logging.getLogger("fupan.understood")


@step
def read_request(request: Request, workspace: Path, ticket: str | None = None) -> Request:
    opened = Workspace.open(workspace)
    if ticket:
        with connect(opened) as store:
            return read_ticket(store, ticket)
    return read_aloud(request, opened) if request.recipe or in_words(Dictionary(opened), request) else request


def read_aloud(request: Request, workspace: Workspace) -> Understood:
    """Whoever listens hears what was understood while the run is still young."""
    with open_warehouse(workspace.acting(request.role, request.user)) as warehouse:
        read = understand(warehouse, request)
    told.info(describe(read, workspace.settings), extra={"understood": summarise(read)})
    return read
