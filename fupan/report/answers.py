"""An answer as a table, as text and as a chart."""

import re
from dataclasses import dataclass
from datetime import datetime

from fupan.claims import Claim
from fupan.lookups import TIME, WEEKDAY, Figure
from fupan.replies import Reply, Source
from fupan.report.page import escape_markdown
from fupan.settings import Settings
from fupan.settings.fields import Value
from fupan.voice import Voice
from fupan.wording import printable

MOST_TEXT_ROWS = 20
_MOMENT = re.compile(r"(?P<day>\d{4}-\d\d-\d\d)T(?P<time>\d\d:\d\d:\d\d)([+-]\d\d:\d\d)?")
_DAY_CHARACTERS = {"month": 7, "quarter": 7, "year": 4}


@dataclass(frozen=True)
class Sheet:
    """A reply's rows as a reader sees them."""

    heads: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    more: int


def voice_of(reply: Reply, settings: Settings) -> Voice:
    return Voice(settings.speaking(reply.language), datetime.now(settings.zone).year)


def sheet(reply: Reply, voice: Voice, most: int) -> Sheet | None:
    """One cell makes no table, since the sentence says it."""
    if len(reply.rows) * len(reply.columns) < 2:
        return None
    rows, measures = reply.rows[:most], measures_of(reply)
    return Sheet(
        [printable(reply.labels.get(name, name)) for name in reply.columns],
        [[printable(cell(reply, name, row[name], voice)) for name in reply.columns] for row in rows],
        [name in measures for name in reply.columns],
        len(reply.rows) - len(rows),
    )


def measures_of(reply: Reply) -> list[str]:
    def numeric(name: str) -> bool:
        values = [row[name] for row in reply.rows if row[name] is not None]
        return bool(values) and all(type(value) in (int, float) for value in values)

    return [name for name in reply.columns if name not in reply.splits and numeric(name)]


def figures_of(reply: Reply) -> dict[str, Figure]:
    """What each of a metric's columns holds."""
    if not (lookup := reply.lookup):
        return {}
    return {lookup.column(metric, figure): figure for metric in lookup.metrics for figure in lookup.figures}


def untold(reply: Reply) -> list[Source]:
    """The sources that the sentence does not already quote, with their place."""
    return [each for each in reply.sources if each.place not in reply.sentence]


def route(reply: Reply, voice: Voice) -> str:
    """How it was answered, and so how far it can be trusted."""
    special = {
        "choice": reply.lack == "choice",
        "retrospective": reply.why,
        "source": reply.sources and not reply.sql,
        "verified": reply.tier == "sql" and reply.verified,
    }
    kind = next((name for name, holds in special.items() if holds), reply.tier)
    voted = reply.confidence is not None and reply.tier != "rejected"
    agreed = [voice.say("answer.agreement", share=f"{reply.confidence:.0%}")] if voted else []
    return " · ".join([voice.say(f"route.{kind}"), *agreed])


def as_text(reply: Reply, settings: Settings) -> str:
    """For a chat."""
    voice = voice_of(reply, settings)
    return "\n\n".join(filter(None, [reply.sentence, "\n".join(_table(reply, voice)), *afterword(reply, voice)]))


def as_markdown(reply: Reply, settings: Settings) -> str:
    return "  \n".join(map(escape_markdown, as_text(reply, settings).splitlines()))


def afterword(reply: Reply, voice: Voice) -> list[str]:
    """The paragraphs that follow the table."""
    choices = [f"{number}. {choice}" for number, choice in enumerate(reply.choices, 1)]
    sources = [f"{each.text}\n{voice.say('answer.source', place=each.place)}" for each in untold(reply)]
    basis = [] if reply.tier == "rejected" else [voice.say("answer.basis", route=route(reply, voice))]
    return [each for each in ("\n".join(choices), *sources, "\n".join([*reply.notes, *basis])) if each]


def _table(reply: Reply, voice: Voice) -> list[str]:
    if not (shown := sheet(reply, voice, MOST_TEXT_ROWS)):
        return []
    more = [voice.say("answer.more_rows", count=shown.more)] if shown.more else []
    return [*(" | ".join(row) for row in (shown.heads, *shown.rows)), *more]


def cell(reply: Reply, name: str, value: Value, voice: Voice) -> str:
    if isinstance(value, str) and (moment := _MOMENT.fullmatch(value)):
        grain = reply.lookup.grain if reply.lookup and name == TIME else None
        exact = grain == "hour" or moment["time"] != "00:00:00"
        day = moment["day"][: _DAY_CHARACTERS.get(grain or "")]
        return f"{day} {moment['time'].removesuffix(':00')}" if exact else day
    if name == WEEKDAY and reply.lookup and isinstance(value, int):
        return voice.say("answer.weekday", name=voice.phrase("date.weekdays").split()[value - 1])
    if name in reply.splits or isinstance(value, str | bool):
        return voice.value(value)
    figure = figures_of(reply).get(name, "value")
    style = "value" if figure == "baseline" else figure
    return voice.number(Claim(value=value, style=style, unit=reply.units.get(name), method="rows"))
