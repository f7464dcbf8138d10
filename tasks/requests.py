"""The step before a retrospective: reading what was asked for."""

from pathlib import Path

from fupan.brief import Request
from fupan.investigation.cookbook import open_recipe
from fupan.investigation.recipes import fill_in
from fupan.tasks.switch import step
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace


@step
def read_request(request: Request, workspace: Path) -> Request:
    if not request.recipe:
        return request
    with open_warehouse(opened := Workspace.open(workspace)) as warehouse:
        return fill_in(warehouse, open_recipe(opened.root, request.recipe), request)
