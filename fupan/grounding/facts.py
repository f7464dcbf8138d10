"""The claims that a text may use, each under a name that stays the same from run to run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from pydantic import BaseModel

from fupan.claims import Claim
from fupan.findings import Findings, Further
from fupan.findings.causes import Cause
from fupan.findings.checks import Check
from fupan.periods import DAY
from fupan.settings import Settings
from fupan.settings.fields import Segment
from fupan.voice import Voice

_SECTIONS = ("trends", "effects", "attributions", "factors", "checks", "further")
_JUDGEMENTS = ("verdict", "stance", "outcome")


@dataclass(frozen=True)
class Fact:
    name: str
    claim: Claim
    about: str = ""
    """Names its description in the prompts. One without is not offered, but still binds a number."""


@dataclass(frozen=True)
class Ground:
    """What one text may say."""

    facts: Sequence[Fact]
    names: Sequence[str] = ()
    """From the brief and the data. A numeral in one is no quantity."""
    strangers: Sequence[str] = ()
    """Values in the data that the findings do not name."""
    moves: dict[str, set[int]] = field(default_factory=dict)
    """By a metric's words, the directions in which it was found to move. The empty word is the text's own metric."""
    better: dict[str, int] = field(default_factory=dict)

    steady: Sequence[str] = ()
    """The facts that no word of movement may lead to: the totals of metrics that did not move."""
    days: Sequence[date] = ()
    """The days that the findings speak of. Without any, dates are not checked."""
    ids: dict[str, str] = field(default_factory=dict)
    """What a prompt calls each fact, by its name."""

    def id(self, fact: Fact) -> str:
        return self.ids[fact.name]

    def only(self, facts: Sequence[Fact]) -> "Ground":
        """For one of several texts in a reply, which may not borrow another's numbers."""
        return replace(self, facts=[fact for fact in self.facts if fact in facts])


def claims_in(findings: Findings) -> Iterator[tuple[str, Claim | str]]:
    """Every number and judgement, under a name that says what it is about."""
    for section in _SECTIONS:
        yield from _walk(section, getattr(findings, section))


def metric_facts(findings: Findings, metric: str) -> Iterator[Fact]:
    if (trend := (findings.trends or {}).get(metric)) is None:
        return
    path = f"trends.{metric}"
    yield Fact(f"{path}.current", trend.current, "current")
    yield Fact(f"{path}.baseline", trend.baseline, "baseline")
    yield Fact(f"{path}.change", trend.change, "change")
    yield Fact(f"{path}.growth", trend.growth)
    if other := trend.alternative:
        yield Fact(f"{path}.alternative.baseline", other.baseline, "ordinary" * trend.distorted)
        yield Fact(f"{path}.alternative.change", other.change, "ordinary_change" * trend.distorted)
    if effect := findings.effect_on(metric):
        for key in ("lift", "low", "high", "detectable", "extra", "cost_per_extra"):
            if claim := getattr(effect, key):
                yield Fact(f"effects.metrics.{metric}.{key}", claim, key if key in ("lift", "low", "high") else "")
    windows = findings.brief.of(metric).windows
    yield _count(f"{path}.days", len(windows.calendar(windows.days)))


def cause_facts(metric: str, cause: Cause) -> Iterator[Fact]:
    path = f"attributions.{metric}.causes[{_label(cause, 0)}]"
    yield Fact(f"{path}.current", cause.current, "there")
    yield Fact(f"{path}.baseline", cause.baseline, "usual")
    yield Fact(f"{path}.share_of_change", cause.share_of_change, "share")
    yield from (Fact(f"{path}.{key}", getattr(cause, key)) for key in ("contribution", "amplification"))
    yield _count(f"{path}.days", -(-(cause.end - cause.start) // DAY))
    yield from (_count(f"{path}.{name}.values", len(values)) for name, values in cause.segment.items())


def every_fact(findings: Findings) -> Iterator[Fact]:
    for metric in findings.brief.metrics:
        yield from metric_facts(findings, metric)
        for cause in findings.causes_of(metric):
            yield from cause_facts(metric, cause)


def words_for(settings: Settings, metric: str) -> list[str]:
    known = settings.metrics.get(metric)
    return [metric, metric.replace("_", " "), *([known.label or metric, *known.synonyms] if known else [])]


def segment_names(voice: Voice, segment: Segment) -> Iterator[str]:
    """A value that is only a number is a name only beside its dimension."""
    for dimension, values in segment.items():
        yield from (label := voice.dimension(dimension), voice.segment({dimension: values}))
        for text in voice.values(values):
            numeric = not any(map(str.isalpha, text))
            yield from [f"{label} {text}", f"{label}{text}", voice.segment({dimension: [text]})] if numeric else [text]


def ground_of(findings: Findings, voice: Voice, facts: Sequence[Fact], metric: str | None) -> Ground:
    brief, settings = findings.brief, findings.brief.settings
    causes = [(name, cause) for name in brief.metrics for cause in findings.causes_of(name)]
    segments = [brief.scope, *([brief.campaign.treated] if brief.campaign else [])]
    segments += [each for _, cause in causes for each in (cause.segment, *(level.within for level in cause.path))]
    segments += [
        {level.dimension: [row.value for row in level.rows if not row.others]}
        for level in (each.level for each in findings.further or [])
        if level and level.dimension
    ]
    named = {name for segment in segments for name in segment_names(voice, segment)}
    levels = [level for found in (findings.attributions or {}).values() for level in found.overview]
    levels += [level for _, cause in causes for level in cause.path]
    shown = {row.value for level in levels for row in level.rows if isinstance(row.value, str)}

    moves: dict[str, set[int]] = {name: set() for name in brief.metrics}
    for name, trend in (findings.trends or {}).items():
        effect = findings.effect_on(name)
        moves[name] |= {_sign(trend.direction)} if trend.verdict != "steady" else set()
        moves[name] |= {_sign(float(effect.lift))} if effect and effect.conclusive else set()
    for name, cause in causes:
        moves[name].add(_sign(float(cause.current) - float(cause.baseline)))
    signals = [each for _, cause in causes for each in cause.evidence]
    for signal in [*signals, *(each.evidence for each in findings.further or [] if each.evidence)]:
        moved = {_sign(float(signal.during) - float(signal.usual))} if signal.reason != "did_not_move" else set()
        moves[signal.metric] = moves.get(signal.metric, set()) | moved

    words = {word: name for name in settings.metrics for word in words_for(settings, name)}
    words |= {"": metric} if metric else {}
    occasions = [occasion.name for occasion in brief.occasions]
    years = {str(day.year) for day in (*brief.windows.days, *brief.windows.baseline_days)}
    good = {"higher": 1, "lower": -1}
    return Ground(
        facts=[fact for fact in facts if fact.claim.value is not None],
        ids=numbered(facts),
        days=[
            brief.windows.period.first,
            brief.windows.period.last,
            *(day for _, cause in causes for day in cause.days.days),
        ],
        steady=[
            f"trends.{name}.{key}"
            for name, trend in (findings.trends or {}).items()
            for key in ("current", "change", "growth")
            if trend.verdict == "steady"
        ],
        names=[*named, *words, *occasions, brief.campaign_name or "", *(f"in {year}" for year in years)],
        strangers=[value for value in shown - named if len(value) > 1 and any(map(str.isalpha, value))],
        moves={word: moves[name] for word, name in words.items() if name in moves},
        better={word: good[way] for word, name in words.items() if (way := settings.metrics[name].better)},
    )


def numbered(facts: Sequence[Fact]) -> dict[str, str]:
    offered = (fact for fact in facts if fact.about and fact.claim.value is not None)
    return {fact.name: f"c{number}" for number, fact in enumerate(offered, 1)}


def _count(name: str, count: int) -> Fact:
    return Fact(name, Claim(value=count, style="number", method="count"))


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)


def _walk(path: str, node: Any) -> Iterator[tuple[str, Claim | str]]:
    if isinstance(node, Claim) or (path.endswith(_JUDGEMENTS) and isinstance(node, str)):
        yield path, node
    elif isinstance(node, BaseModel | dict):
        for name, child in dict(node).items():
            yield from _walk(f"{path}.{name}", child)
    elif isinstance(node, list):
        for index, child in enumerate(node):
            yield from _walk(f"{path}[{_label(child, index)}]", child)


def _label(node: Any, index: int) -> str:
    if isinstance(node, Cause):
        segment = " ".join(f"{name}={','.join(map(str, values))}" for name, values in node.segment.items())
        return f"{segment or 'everywhere'} from {node.start:%Y-%m-%d %H:%M}"
    if isinstance(node, Further):
        return f"{node.metric} by {node.name}, cause {node.cause + 1}"
    if isinstance(node, Check):
        return f"{node.kind} {node.subject}"
    fields = dict(node) if isinstance(node, BaseModel) and not isinstance(node, Claim) else {}
    if fields.get("others"):
        return "others"
    if "day" in fields:
        return f"{fields['day']} {fields.get('part', '')}".strip()
    if "value" in fields:
        return repr(fields["value"])
    return str(next((fields[key] for key in ("name", "metric", "dimension") if key in fields), index))
