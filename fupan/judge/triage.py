"""Which incidents are worth a message now, and what there is to say. The rest is kept for the digest."""

from collections.abc import Sequence
from datetime import datetime

from fupan.incidents import Event, Incident, Signal
from fupan.periods import HOUR
from fupan.settings import Settings

STRONG, LONG, LARGE = 2, 3, 0.02
"""An anomaly can wait if it is under twice the threshold, three buckets and 2% of the volume."""
WORSE, WORSE_AGAIN_AFTER = 2, 3 * HOUR


def is_urgent(incident: Incident, absorbed: Sequence[Incident], settings: Settings) -> bool:
    return any(_is_urgent(strand, settings) for each in (incident, *absorbed) for strand in each.strands)


def _is_urgent(strand: Signal, settings: Settings) -> bool:
    if strand.kind != "anomaly":
        return not (strand.job and strand.job.fault == "slow")
    if (monitor := settings.monitors.get(strand.subject)) is None:
        return False
    if monitor.urgency or monitor.fixed:
        return monitor.urgency != "digest"
    return strand.strength >= STRONG or strand.share >= LARGE or strand.end - strand.start >= LONG * strand.step


def what_is_new(incident: Incident, now: datetime) -> Event | None:
    last = incident.told[-1] if incident.told else None
    going_on = last is not None and last.event not in ("recovered", "missed")
    held = incident.held(now)
    muted = held is not None and held.state == "muted"
    if incident.part_of or not incident.urgent:
        return None
    if not incident.live:
        if muted or incident.ending == "unwatched":
            return None
        return "recovered" if going_on else "missed" if last is None and incident.closed_at == now else None
    if last is None or not going_on:
        return None if muted else "opened" if last is None else "relapsed"
    worse = any(incident.impacts.get(subject, 0) >= WORSE * impact for subject, impact in last.impacts.items())
    if not worse or (last.event == "worsened" and now - last.at < WORSE_AGAIN_AFTER):
        return None
    return "worsened" if held is None or incident.outgrew(held) else None
