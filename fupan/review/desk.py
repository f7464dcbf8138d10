"""What waits for a person, and the runs that there have been."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from fupan.cases import Action
from fupan.review.actions import list_actions
from fupan.review.people import may_sign
from fupan.store.database import connect
from fupan.store.diagnoses import read_status
from fupan.store.listing import Listed, read_listed
from fupan.store.traces import Span, read_trace
from fupan.workspace import Workspace


def list_runs(workspace: Workspace, most: int, skip: int = 0, *, unsigned: bool = False) -> list[Listed]:
    with connect(workspace) as store, store.begin():
        return read_listed(store, most, skip, ("draft", "blocked") if unsigned else ())


def find_run(workspace: Workspace, run: str) -> Listed | None:
    with connect(workspace) as store, store.begin():
        return next(iter(read_listed(store, 1, run=run)), None)


def may_open(workspace: Workspace, name: str) -> bool:
    """For a file under `reports/`. An inspection's was made from all the data."""
    if workspace.caller.sees_all or find_run(workspace, run := name.rpartition(".")[0]):
        return True
    with connect(workspace) as store:
        return read_status(store, run) is not None


def trace_of(workspace: Workspace, run: str) -> list[Span]:
    with connect(workspace) as store:
        return read_trace(store, run)


def actions_of(workspace: Workspace, name: str, most: int) -> list[Action]:
    """Those that are still to be done by this person or their team, among the latest `most`."""
    pending = list_actions(workspace, most=most)
    return [action for action in pending if action.owner and may_sign(workspace.settings, action.owner, name)]


@dataclass(frozen=True)
class Written:
    run: str
    at: datetime

    @property
    def digest(self) -> bool:
        return self.run.startswith("digest-")

    @property
    def about(self) -> str:
        """Its day, or its local hour."""
        return re.sub(r"^(\d{4})(\d\d)(\d\d)-(\d\d).*", r"\1-\2-\3 \4:00", self.run).removeprefix("digest-")


def list_inspections(workspace: Workspace) -> list[Written]:
    """The reports of inspections and digests, the latest first. Only their files record them."""
    if not workspace.caller.sees_all:
        return []
    return sorted(map(_written, workspace.root.glob("reports/inspections/*.html")), key=lambda each: each.at)[::-1]


def _written(file: Path) -> Written:
    return Written(file.stem, datetime.fromtimestamp(file.lstat().st_mtime, UTC))
