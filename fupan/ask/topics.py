"""The report or incident that a question is asked beside. To a follow-up it is the turn before."""

from dataclasses import dataclass
from datetime import timedelta

from fupan.errors import InputError
from fupan.inspection.disclosure import disclosed
from fupan.lookups import Lookup
from fupan.periods import Period
from fupan.replies import Reply, Turn
from fupan.review.desk import find_run
from fupan.store.database import connect
from fupan.store.incidents import find_incident
from fupan.workspace import Workspace


@dataclass(frozen=True)
class Topic:
    id: str
    lookup: Lookup | None
    is_incident: bool = False

    @property
    def turn(self) -> Turn | None:
        if not self.lookup:
            return None
        question = f"{', '.join(self.lookup.metrics)} {self.lookup.period}"
        return Turn(question=question, reply=Reply(tier="metric", sentence="", lookup=self.lookup))


def find_topic(workspace: Workspace, id: str) -> Topic:
    if run := find_run(workspace, id):
        return Topic(id, Lookup(metrics=run.metrics, period=str(run.period), scope=run.scope))
    missing = InputError(f'there is no retrospective or incident "{id}". `fupan runs` and `fupan incidents` list them.')
    try:
        with connect(workspace) as store, store.begin():
            found = find_incident(store, id)
    except InputError:
        raise missing from None
    if not (seen := disclosed(workspace, workspace.caller, [found])):
        raise missing
    incident, zone = seen[0], workspace.settings.zone
    if not incident.lead.metric:
        return Topic(incident.id, None, is_incident=True)
    days = Period(incident.start.astimezone(zone).date(), (incident.end - timedelta(seconds=1)).astimezone(zone).date())
    lookup = Lookup(metrics=[incident.lead.metric], period=str(days), scope=incident.lead.segment)
    return Topic(incident.id, lookup, is_incident=True)
