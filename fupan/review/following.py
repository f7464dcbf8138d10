"""The follow-up: outcomes for what was done, and a reminder for what was not."""

from dataclasses import replace

from fupan.cases import Action
from fupan.claims import Frozen
from fupan.errors import DiskError, FupanError, ServiceError, StoreError
from fupan.review.actions import changing_actions, today
from fupan.review.notices import tell_owners
from fupan.review.outcomes import measure_action, weeks_around
from fupan.store.actions import FOLLOW_UP, find_action, save_action, unmeasured_actions, unreminded_actions
from fupan.store.database import connect
from fupan.store.runs import load_findings
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace


class FollowUp(Frozen):
    measured: list[Action] = []
    waiting: list[Action] = []
    """Done, but the week after is not all in."""
    reminded: list[Action] = []
    problems: list[str] = []
    """Actions that could not be measured. The next follow-up tries them again."""
    outage: bool = False
    """Whether a service was down for any of them."""
    undelivered: list[str] = []


def measure_outcomes(workspace: Workspace) -> FollowUp:
    with connect(workspace) as store, store.begin():
        done = [action for action in unmeasured_actions(store) if action.metric]
    day, measured, waiting, problems, outage = today(workspace), [], [], [], False
    for action in done:
        found = None
        try:
            with connect(workspace) as store:
                brief = load_findings(store, action.run, workspace.root, brief_only=True).brief
            step = brief.of(action.metric or "").windows.step
            if weeks_around(action, step)[1].last < day:
                # Whoever sees the case sees the outcome, so it is measured on the same rows.
                acting = replace(workspace, caller=brief.caller)
                # Under a name of its own, so that these queries never join those of the signed report.
                with open_warehouse(acting, f"{FOLLOW_UP}{action.id}") as warehouse:
                    found = measure_action(warehouse, action, step, day)
        except (StoreError, DiskError):
            raise
        except FupanError as error:
            problems.append(f"action {action.id}: {error}")
            outage |= isinstance(error, ServiceError)
            continue
        if not found:
            waiting.append(action)
            continue
        with changing_actions(workspace) as store:
            if find_action(store, action.id) == action:  # Or else another follow-up, or a person, came first.
                measured.append(action.model_copy(update={"state": "measured", "measurement": found}))
                save_action(store, measured[-1])
                tell_owners(store, workspace, "measured", measured[-1:])
    return FollowUp(measured=measured, waiting=waiting, problems=problems, outage=outage)


def remind_owners(workspace: Workspace) -> list[Action]:
    """Once for each assignment. An owner without a channel is reminded when they have one."""
    reachable, day = {name for name, owner in workspace.settings.owners.items() if owner.notify}, today(workspace)
    with changing_actions(workspace) as store:
        late = [action.model_copy(update={"reminded": True}) for action in unreminded_actions(store, reachable, day)]
        for action in late:
            save_action(store, action)
        tell_owners(store, workspace, "overdue", late)
    return late
