"""Whom a program that the operator started acts for, and the record of its calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from fupan.errors import FupanError, InputError, Refusal
from fupan.review.accounts import list_users
from fupan.semantic.expressions import LONGEST
from fupan.semantic.restriction import restricted
from fupan.store.database import connect
from fupan.store.queries import log_query
from fupan.workspace import Workspace


@dataclass(frozen=True)
class Admitted:
    workspace: Workspace
    may_start: bool
    """A retrospective or a diagnosis, which a viewer of the web site may not."""


def admit(folder: Path, role: str | None, name: str) -> Admitted:
    """A user of the web site has the rights that they have there, and a role can only narrow those."""
    opened = Workspace.open(folder)
    user = next((each for each in list_users(opened) if each.name.casefold() == name.casefold()), None)
    if user and user.disabled:
        raise Refusal(f"the user {user.name} is disabled. Ask an admin.")
    if opened.settings.roles and not (role or user):
        known = ", ".join(opened.settings.roles)
        raise InputError(f"this workspace has data roles. Give --role ({known}), or --user with a user of the site.")
    own = opened.read_by(user.name, user.data_role) if user else None
    acting = opened.acting(role, user.name if user else name) if role or not own else own
    restricted(acting)  # This refuses someone with no data role.
    if own and acting.caller.access and not own.caller.covers(acting.caller.access):
        raise Refusal(f"the role {role} sees more than the user {own.caller.name} may. Leave out --role.")
    return Admitted(acting, user is None or user.may("reviewer"))


@contextmanager
def audited(workspace: Workspace, call: str) -> Iterator[None]:
    """In the log of queries, after those that it ran."""
    started, error = perf_counter(), "it was interrupted, or failed unexpectedly"
    try:
        yield
        error = ""
    except FupanError as failure:
        error = str(failure)
        raise
    finally:
        with connect(workspace) as store:
            log_query(store, None, call[:LONGEST], perf_counter() - started, error=error or None)
