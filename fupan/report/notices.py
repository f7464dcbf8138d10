"""Incidents, chains and risks in words: for a page, where numbers can be opened, and for a message."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from markupsafe import Markup

from fupan.claims import Claim
from fupan.incidents import Event, Incident, Located, News, Signal
from fupan.messages import Item, Message
from fupan.outlook import Outlook, Risk, Step
from fupan.report.jobs import describe_job, describe_risks
from fupan.report.page import Format, Page
from fupan.report.summaries import families, summarise
from fupan.settings import Settings
from fupan.settings.fields import Language
from fupan.voice import Voice
from fupan.workspace import Workspace

MOST_NAMED, MOST_IN_TITLE = 6, 3


class Notices(Page):
    def __init__(self, settings: Settings, now: datetime, form: Format, language: Language | None = None) -> None:
        spoken = settings.speaking(language or settings.language)
        super().__init__(Voice(spoken, now.astimezone(settings.zone).year), form)
        self.now = now

    def headline(self, incident: Incident) -> Markup:
        lead, voice = incident.lead, self.voice
        if lead.job:
            faulty = _faulty(incident)
            text = describe_job(faulty[0].job or lead.job, voice.settings.language)[0]
            return self.say("incident.jobs", text=text, count=len(faulty) - 1) if faulty[1:] else self.safe(text)
        if incident.kind == "broken":
            return self.say("incident.broken", names=voice.listed(map(self.place, incident.subjects), MOST_NAMED))
        if incident.kind == "stale":
            tables = voice.listed(incident.subjects, MOST_NAMED)
            key = "unreadable" if lead.error else "stale"
            return self.say(f"incident.{key}", tables=tables, since=voice.moment(incident.start))
        rule = "limit" if self._fixed(lead) else "learned"
        return self.say(
            f"incident.{rule}_{'high' if lead.direction > 0 else 'low'}",
            metric=voice.scoped(lead.metric, incident.segment),
            since=voice.moment(incident.start, lead.step),
        )

    def details(self, incident: Incident, absorbed: Sequence[Incident] = ()) -> list[Markup]:
        lead, voice = incident.lead, self.voice
        lines: list[Markup] = []
        if lead.job:
            faulty = _faulty(incident)
            lines += map(self.safe, describe_job(faulty[0].job or lead.job, voice.settings.language)[1])
            others = voice.listed((each.subject for each in faulty[1:]), MOST_NAMED)
            lines += [self.say("incident.same_cause", names=others)] if others else []
        elif incident.kind == "anomaly":
            lines += self._anomaly(incident)
        else:
            lines += [self.safe(lead.error)] if lead.error else []
            lines += [self.say("incident.waiting")] if incident.kind == "stale" and incident.live else []
        if incident.triage and (note := incident.triage.note) and incident.live:
            lines.append(self.say("incident.note", model=note.by, text=self.prose(note)))
        lines += [self.say("incident.downstream", text=self.headline(each)) for each in absorbed[:MOST_NAMED]]
        if len(absorbed) > MOST_NAMED:
            lines.append(self.say("incident.more_downstream", count=len(absorbed) - MOST_NAMED))
        return lines

    def label(self, incident: Incident, event: Event | None = None) -> str:
        """A loss that has only become usual must not be headed as over."""
        if incident.ending == "new_normal":
            return self.voice.say("event.settled")
        return self.voice.say(f"event.{event}" if event else f"state.{incident.state(self.now)}")

    def ending(self, incident: Incident) -> Markup:
        kind = incident.kind if incident.ending == "back" else incident.ending
        return self.say(f"ending.{kind}", until=self.voice.moment(incident.lasted))

    def handled(self, incident: Incident) -> Markup:
        if not (held := incident.held(self.now)):
            return Markup()
        until = self.say("incident.until", time=self.voice.moment(held.until)) if held.until else ""
        return self.say(f"incident.{held.state}", by=held.by, until=until)

    def item(self, incident: Incident, label: str, absorbed: Sequence[Incident], event: Event | None = None) -> Item:
        details = [] if event == "recovered" else self.details(incident, absorbed)
        details += [self.handled(incident)] if incident.live else [self.ending(incident)]
        details += [self.say("incident.id", id=incident.id)] if incident.live else []
        data = summarise(incident, absorbed, self.now, self.voice.settings).model_dump(mode="json") | {"event": event}
        headline = self.say("incident.labelled", label=label, text=self.headline(incident))
        link = incident.lead.job.link if incident.lead.job else None
        return Item(headline=str(headline), details=[str(line) for line in details if line], link=link, data=data)

    def name(self, incident: Incident) -> str:
        lead = incident.lead
        if incident.kind == "broken":
            return self.place(lead.subject)
        return self.voice.metric(lead.metric) if lead.metric else lead.subject

    def place(self, place: str) -> str:
        kind, _, name = place.partition(":")
        return self.voice.say(f"place.{kind}", name=self.voice.metric(name) if kind == "metric" else name)

    def chain(self, name: str, steps: Sequence[Step]) -> Item:
        by_state = {
            state: self.voice.listed(self.place(step.place) for step in steps if step.state == state)
            for state in ("faulty", "recovered", "unwatched")
        }
        lines = [self.voice.say(f"chain.{state}", steps=text) for state, text in by_state.items() if text]
        headline = self.voice.say("chain.sick" if by_state["faulty"] else "chain.healthy", name=name)
        return Item(headline=headline, details=lines, data={"chain": name, "steps": {s.place: s.state for s in steps}})

    def risk(self, risk: Risk) -> list[str]:
        voice = self.voice
        if risk.job:
            return describe_risks(risk.job, voice.settings.language)
        if risk.occasion:
            name = risk.occasion.name or voice.say("foresight.workday")
            return [voice.say("foresight.occasion", name=name, days=voice.period(risk.occasion.period))]
        if risk.kind == "idle":
            return [
                voice.say("foresight.idle", since=voice.moment(risk.since))
                if risk.since
                else voice.say("foresight.never")
            ]
        key = "foresight.high" if risk.direction > 0 else "foresight.low"
        return [voice.say(key, metric=voice.scoped(risk.metric, risk.segment))]

    def figure(self, strand: Signal, value: float | None) -> str:
        metric = self.voice.settings.metrics.get(strand.metric)
        return self.voice.number(Claim(value=value, style="value", unit=metric.unit if metric else None, method=""))

    def title(self, text: str) -> str:
        return self.voice.phrase("value.between_facts").join(filter(None, [self.voice.settings.title, text]))

    def _anomaly(self, incident: Incident) -> Iterator[Markup]:
        lead, drill, voice = incident.lead, incident.drill, self.voice
        current = drill is not None and drill.actual.value == lead.actual
        yield self._worst(lead, incident, (drill.actual, drill.expected) if drill and current else None)
        if drill:
            yield from (self._located(cause) for cause in drill.causes)
            if drill.searched and not drill.causes:
                yield self.say("incident.broad", dimensions=voice.dimensions(drill.searched))
            if drill.occasions:
                yield self.say("incident.occasions", names=voice.listed(drill.occasions))
        for subject in incident.subjects[1:]:
            other = max(incident.strands_of(subject), key=lambda strand: strand.impact)
            yield self.say("incident.also", metric=voice.metric(other.metric), text=self._worst(other, incident, None))

    def _worst(self, strand: Signal, incident: Incident, claims: tuple[Claim, Claim] | None) -> Markup:
        plain = (self.figure(strand, value) for value in (strand.actual, strand.expected))
        actual, expected = map(self.number, claims) if claims else plain
        when = self.voice.moment(strand.worst or strand.start, strand.step)
        if strand.segment != incident.segment:
            when = self.voice.say("incident.when_in", when=when, segment=self.voice.segment(strand.segment))
        key = "incident.against_limit" if self._fixed(strand) else "incident.against_expected"
        return self.say(key, when=when, actual=actual, expected=expected)

    def _located(self, cause: Located) -> Markup:
        figures = {"current": self.number(cause.current), "baseline": self.number(cause.baseline)}
        key = cause.kind if cause.kind in ("mix", "new", "gone") else "segment"
        return self.say(f"located.{key}", segment=self.voice.segment(cause.segment), **figures)

    def _fixed(self, strand: Signal) -> bool:
        monitor = self.voice.settings.monitors.get(strand.subject)
        return monitor is not None and monitor.fixed


def _faulty(incident: Incident) -> list[Signal]:
    return [each for each in incident.strands if not each.over_at] or incident.strands


def news_message(workspace: Workspace, channel: str | None, news: Sequence[News], link: str | None) -> Message:
    """All that one round has for one channel."""
    settings = workspace.settings
    words = Notices(settings, news[0].at, "text", settings.channels[channel].language if channel else None)
    events = ["settled" if each.incident.ending == "new_normal" else each.event for each in news]
    counts = (words.voice.say(f"count.{event}", count=events.count(event)) for event in dict.fromkeys(events))
    # A phone's notification shows only the title.
    names = words.voice.listed(dict.fromkeys(words.name(each.incident) for each in news), MOST_IN_TITLE)
    return Message(
        title=words.title(words.voice.say("inspection.message", counts=words.voice.listed(counts), names=names)),
        items=[
            words.item(each.incident, words.label(each.incident, each.event), each.absorbed, each.event)
            for each in news
        ],
        link=link,
        tone="alert" if any(each.incident.live for each in news) else "info" if "settled" in events else "recovery",
        language=words.voice.settings.language,
    )


def digest_message(workspace: Workspace, channel: str, outlook: Outlook, link: str | None) -> Message:
    words = Notices(workspace.settings, outlook.at, "text", workspace.settings.channels[channel].language)
    items = [words.chain(name, steps) for name, steps in outlook.chains.items()]
    for incident, absorbed in families(outlook.incidents):
        # What was told when it happened needs only its line.
        event: Event | None = "recovered" if incident.told and not incident.live else None
        items.append(words.item(incident, words.label(incident), absorbed, event))
    if risks := [line for risk in outlook.risks for line in words.risk(risk)]:
        items.append(Item(headline=words.voice.say("inspection.risks"), details=risks))
    day = words.voice.day(outlook.at.astimezone(workspace.settings.zone).date())
    title = words.title(words.voice.say("inspection.digest", time=day))
    return Message(title=title, items=items, link=link, language=words.voice.settings.language)
