"""A model's triage and summary of an inspection. It can hold back only what is not severe."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from fupan.grounding.facts import Fact, Ground, numbered, segment_names, words_for
from fupan.incidents import Incident, Triage, gravity
from fupan.judge.prompts import Prompts, one_of, several, shape
from fupan.judge.triage import is_severe
from fupan.llm.context import View
from fupan.llm.door import Rejected, consult
from fupan.prose import Prose
from fupan.voice import Voice
from fupan.workspace import Workspace

MOST_TRIAGED = 6


def ask_on_call(
    workspace: Workspace, incidents: Sequence[Incident], now: datetime
) -> tuple[dict[str, Triage], Prose | None]:
    """Each incident is put to the model once, so a quiet hour costs no call. Also gives its summary of them."""
    settings = workspace.settings
    fresh = [
        each for each in incidents if each.live and not (each.triage or each.part_of or each.handling or each.told)
    ]
    if not (settings.model and fresh):
        return {}, None
    prompts = Prompts(Voice(settings, now.astimezone(settings.zone).year))
    offered = {f"i{number}": each for number, each in enumerate(sorted(fresh, key=gravity)[:MOST_TRIAGED], 1)}
    facts = {key: _facts(incident) for key, incident in offered.items()}
    ground = _ground(prompts.voice, list(offered.values()), [fact for own in facts.values() for fact in own])
    entry = shape("Incident", incident=one_of(offered), decision=one_of(["now", "digest"]), note=str)
    triage = shape("Triage", incidents=several(entry, len(offered), len(offered)), summary=str)

    def accept(reply: Any) -> tuple[dict[str, Triage], Prose]:
        if len({each.incident for each in reply.incidents}) < len(offered):
            raise Rejected("Name each incident once.")
        decided = {
            offered[each.incident].id: Triage(
                author="model",
                now=each.decision == "now",
                note=prompts.bind(each.note, ground.only(facts[each.incident]), describes=False),
            )
            for each in reply.incidents
        }
        return decided, prompts.bind(reply.summary, ground)

    lines = []
    for key, incident in offered.items():
        lines += [f"{key}: {prompts.say('incident', incident, is_severe(incident, settings))}"]
        lines += [prompts.say("facts", ground, facts[key])]
    view = View.of(prompts.say("language"), [], "\n".join(lines))
    answer = consult(workspace, "triage", prompts.say("triage"), view, triage, accept)
    return answer.value or ({each.id: Triage(author=answer.author) for each in offered.values()}, None)


def _facts(incident: Incident) -> list[Fact]:
    sides = {"actual": incident.drill.actual, "expected": incident.drill.expected} if incident.drill else {}
    return [Fact(f"{incident.id}.{side}", claim, side) for side, claim in sides.items()]


def _ground(voice: Voice, incidents: list[Incident], facts: list[Fact]) -> Ground:
    moves: dict[str, set[int]] = {}
    for strand in (strand for incident in incidents for strand in incident.strands if strand.metric):
        for word in words_for(voice.settings, strand.metric):
            moves.setdefault(word, set()).add(strand.direction)
    names = [name for each in incidents for name in (*each.subjects, *segment_names(voice, each.segment))]
    return Ground(facts, [*names, *moves], moves=moves, ids=numbered(facts))
