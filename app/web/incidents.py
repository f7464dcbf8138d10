"""Incidents: the list, and acknowledging or muting one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from fupan.app.web.visit import Paged, Reviewer, Run, Viewer, Visit
from fupan.errors import InputError
from fupan.incidents import Incident
from fupan.inspection.handling import Action, handle, list_incidents
from fupan.report.notices import Notices
from fupan.report.summaries import families

router = APIRouter(prefix="/incidents")

MOST_ENDED = 1000


@dataclass(frozen=True)
class Worded:
    incident: Incident
    state: str
    headline: str
    details: list[str]
    handled: str


def worded(visit: Visit, incidents: Sequence[Incident]) -> list[Worded]:
    words = Notices(visit.voice.settings, datetime.now(UTC), "text")
    # Plain text comes marked as safe, and `str` takes the mark off so that the page escapes it.
    return [
        Worded(
            incident,
            incident.state(words.now),
            str(words.headline(incident)),
            [*map(str, words.details(incident, absorbed)), *([] if incident.live else [str(words.ending(incident))])],
            str(words.handled(incident)),
        )
        for incident, absorbed in families(incidents)
    ]


@router.get("")
def incidents(visit: Viewer, paging: Paged, ended: bool = False) -> Response:
    found = worded(visit, list_incidents(visit.workspace, ended=MOST_ENDED * ended))
    if ended:
        found = sorted((each for each in found if not each.incident.live), key=lambda each: each.incident.end)[::-1]
    return visit.page("incidents", ended=ended, **paging.shown(found[paging.skip :]))


@router.post("/{name}")
def handle_incident(
    visit: Reviewer,
    name: Run,
    action: Annotated[Action, Form()],
    lasting: Annotated[Literal["1h", "24h", "7d"] | None, Form()] = None,
) -> Response:
    try:
        handle(visit.workspace, name, action, visit.user.name, lasting if action == "muted" else None)
    except InputError:
        return visit.page("error", 409, here="/incidents", problem=visit.say("incidents.gone"))
    return visit.redirect(visit["next"] or "/incidents", "saved")
