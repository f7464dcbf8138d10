"""A round's result: its report, and the one transaction that stores its incidents with their messages."""

from collections.abc import Sequence
from datetime import datetime

from fupan.incidents import Incident, News
from fupan.inspection.disclosure import Disclosure
from fupan.inspection.handling import muted_incidents
from fupan.inspection.history import sweep
from fupan.inspection.observation import Observation
from fupan.inspection.overview import chain_health, coming_risks, list_watched
from fupan.inspection.rounds import Round, save_progress
from fupan.outlook import Outlook
from fupan.periods import DAY, HOUR
from fupan.prose import Prose
from fupan.report.inspection import Inspection, publish_inspection
from fupan.report.notices import news_message
from fupan.semantic.dictionary import Dictionary
from fupan.store.database import connect
from fupan.store.incidents import incidents_between, save_incidents
from fupan.store.outbox import post


def recall(round: Round, seen: Observation) -> list[Incident]:
    """The stored incidents that this round's signals could belong to, or whose mute could still hold."""
    if round.mode != "live":
        return []
    with connect(round.workspace) as store, store.begin():
        recent = incidents_between(store, min([round.at, *seen.judged_from.values()]) - 2 * DAY, round.at)
        return list({each.id: each for each in [*muted_incidents(store, round.at), *recent]}.values())


def record(
    round: Round,
    seen: Observation,
    stored: Sequence[Incident],
    incidents: Sequence[Incident],
    news: list[News],
    summary: Prose | None = None,
) -> Inspection:
    workspace, dictionary = round.workspace, Dictionary(round.workspace)
    start = round.opens - HOUR if round.mode == "replay" else round.hour
    shown = [each for each in incidents if _ended_since(each, start) and each.ending != "merged"]
    progress = round.progress | seen.progress
    outlook = Outlook(
        mode=round.mode,
        run=round.run,
        start=start,
        at=round.at,
        incidents=shown,
        news=news,
        watched=list_watched(dictionary, progress),
        jobs=len(seen.jobs),
        chains=chain_health(dictionary, seen.chains, shown),
        risks=[] if round.mode == "replay" else list(coming_risks(dictionary, seen.progress, seen.jobs, round.at)),
        summary=summary,
    )
    # The report comes first, so that no message links to a page that is not there.
    inspection = publish_inspection(workspace, outlook)
    if round.mode == "live":
        before = {incident.id: incident for incident in stored}
        with connect(workspace) as store, store.begin():
            save_incidents(store, (each for each in incidents if each != before.get(each.id)))
            for channel in dict.fromkeys(channel for each in news for channel in each.channels):
                disclosure = Disclosure(workspace, workspace.heard_by(channel))
                if told := disclosure.news(each for each in news if channel in each.channels):
                    key = f"inspection:{round.run}:{told[0].incident.id}:{len(told[0].incident.told)}"
                    post(store, key, channel, news_message(workspace, channel, told, disclosure.link(inspection.link)))
            save_progress(store, round, seen.progress)
        sweep(workspace.state)
    return inspection


def _ended_since(incident: Incident, start: datetime) -> bool:
    return incident.closed_at is None or incident.closed_at >= start
