"""Each chain's health, and the risks that are coming."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from fupan.errors import InputError
from fupan.incidents import Incident
from fupan.inspection.calendar import occasions_between
from fupan.inspection.chains import places
from fupan.inspection.rounds import Progress
from fupan.jobs import JobHealth
from fupan.outlook import Risk, Step, Watched
from fupan.periods import DAY
from fupan.semantic.dictionary import Dictionary

FORESEEN = 3 * DAY


def watched_metrics(dictionary: Dictionary) -> dict[str, str]:
    """Each monitor's metric by its own name. A monitor that names none has an incident of its own."""
    found = {}
    for name, monitor in dictionary.workspace.settings.monitors.items():
        with suppress(InputError):
            found[name] = dictionary.find(monitor.metric)
    return found


def list_watched(dictionary: Dictionary, progress: Mapping[str, Progress]) -> list[Watched]:
    settings = dictionary.workspace.settings
    names = [f"table:{name}" for name in settings.tables if f"table:{name}" in progress]
    return [
        Watched(name, progress[name].through, progress[name].series) if name in progress else Watched(name, None)
        for name in [*names, *(f"monitor:{name}" for name in settings.monitors)]
    ]


def chain_health(
    dictionary: Dictionary, chains: Mapping[str, list[str]], incidents: Sequence[Incident]
) -> dict[str, list[Step]]:
    monitored = watched_metrics(dictionary)
    blind = {strand.subject for each in incidents if each.live and each.kind == "broken" for strand in each.strands}
    metrics = {f"metric:{metric}" for name, metric in monitored.items() if f"monitor:{name}" not in blind}
    faulty, recovered = (
        {place for each in incidents if each.live == live and each.ending != "merged" for place in places(each)}
        for live in (True, False)
    )

    def step(place: str) -> Step:
        if place in blind or (place.startswith("metric:") and place not in metrics):
            return Step(place, "unwatched")
        return Step(place, "faulty" if place in faulty else "recovered" if place in recovered else "fine")

    return {name: list(map(step, steps)) for name, steps in chains.items()}


def coming_risks(
    dictionary: Dictionary, progress: Mapping[str, Progress], jobs: Sequence[JobHealth], now: datetime
) -> Iterator[Risk]:
    settings = dictionary.workspace.settings
    for job in jobs:
        if job.risks:
            notify = tuple(channel for name in job.entries for channel in settings.jobs[name].notify)
            yield Risk("job", notify, tuple(f"job:{name}" for name in job.entries), job=job)
    for name, metric in watched_metrics(dictionary).items():
        known, notify = progress.get(f"monitor:{name}"), tuple(settings.monitors[name].notify)
        for segment, direction in known.leaning if known else []:
            yield Risk("leaning", notify, (f"metric:{metric}",), metric=metric, segment=segment, direction=direction)
    with suppress(InputError):  # A wrong country has broken the monitors, and is reported there.
        for occasion in occasions_between(dictionary.workspace, now, now + FORESEEN):
            if occasion.period.first > now.astimezone(settings.zone).date():
                yield Risk("occasion", occasion=occasion)
