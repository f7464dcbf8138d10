"""The daily digest: each chain's health, what could wait, and the risks that are coming."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from fupan.errors import InputError
from fupan.inspection.chains import audience, resolve_chain
from fupan.inspection.disclosure import Disclosure
from fupan.inspection.overview import chain_health, coming_risks, list_watched
from fupan.inspection.rounds import CAUGHT_UP, read_progress
from fupan.jobs import JobHealth
from fupan.outlook import Outlook, Risk
from fupan.periods import DAY, HOUR
from fupan.report.inspection import Inspection, publish_inspection
from fupan.report.notices import digest_message
from fupan.report.summaries import families
from fupan.semantic.dictionary import Dictionary
from fupan.store.database import connect
from fupan.store.incidents import incidents_between
from fupan.store.marks import read_mark, set_mark
from fupan.store.outbox import post
from fupan.workspace import Workspace

IDLE = 3 * HOUR
MARK = "digest:last"


def write_digest(workspace: Workspace, jobs: Sequence[JobHealth], now: datetime) -> Inspection:
    """It covers the time since the digest of an earlier day. Each channel gets one a day, and none if it is empty."""
    settings, dictionary = workspace.settings, Dictionary(workspace)
    day, (latest, progress) = f"{now.astimezone(settings.zone):%Y%m%d}", read_progress(workspace)
    chains = {}
    for name in settings.chains:
        with suppress(InputError):  # It has an incident of its own.
            chains[name] = resolve_chain(dictionary, name)
    with connect(workspace) as store, store.begin():
        last = read_mark(store, MARK)
        start = datetime.fromisoformat(last["start" if last["day"] == day else "at"]) if last else now - DAY
        start = start if now - CAUGHT_UP <= start < now else now - DAY
        found = incidents_between(store, start, now)
    incidents = [each for each in found if each.ending != "merged" and each.start <= now]
    risks = list(coming_risks(dictionary, progress, jobs, now))
    hearing = [each.notify for block in (settings.monitors, settings.jobs, settings.chains) for each in block.values()]
    if hearing and (latest is None or now - latest > IDLE):
        risks.insert(0, Risk("idle", tuple(name for notify in hearing for name in notify), since=latest))
    health, watched = chain_health(dictionary, chains, incidents), list_watched(dictionary, progress)
    outlook = Outlook("digest", f"digest-{day}", start, now, incidents, [], watched, len(jobs), health, risks)

    digest = publish_inspection(workspace, outlook)
    with connect(workspace) as store, store.begin():
        for channel in settings.channels:
            disclosure = Disclosure(workspace, workspace.heard_by(channel))
            own = _share_of(outlook, channel, disclosure, chains, dictionary)
            if own.chains or own.incidents or any(risk.kind != "occasion" for risk in own.risks):
                post(
                    store,
                    f"digest:{day}",
                    channel,
                    digest_message(workspace, channel, own, disclosure.link(digest.link)),
                )
        if not last or last["day"] != day:
            set_mark(store, MARK, {"day": day, "start": start, "at": now})
    return digest


def _share_of(
    outlook: Outlook, channel: str, disclosure: Disclosure, chains: dict[str, list[str]], dictionary: Dictionary
) -> Outlook:
    settings, sees_all = dictionary.workspace.settings, disclosure.reader.sees_all
    incidents = []
    for incident, absorbed in families(outlook.incidents):
        strands = [strand for each in (incident, *absorbed) for strand in each.strands]
        if incident.state(outlook.at) != "muted" and channel in audience(strands, chains, settings):
            incidents += [incident, *absorbed]
    risks = [risk for risk in outlook.risks if sees_all or risk.kind == "idle"]
    health = {name: steps for name, steps in outlook.chains.items() if channel in settings.chains[name].notify}
    if health and not sees_all:
        steps = {name: own for name in health if (own := disclosure.places(chains[name]))}
        health = chain_health(dictionary, steps, disclosure.incidents(outlook.incidents))
    return replace(
        outlook,
        incidents=disclosure.incidents(incidents),
        chains=health,
        risks=[risk for risk in risks if risk.occasion or channel in audience([risk], chains, settings)],
    )
