"""The coordinator's two judgements: what an unclear question is about, and who should look closer at what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fupan.evidence import Clue, Post
from fupan.judge.prompts import one_of, several, shape
from fupan.llm.door import Answer, consult
from fupan.llm.tokens import cut
from fupan.llm.views import View
from fupan.team import prompts
from fupan.team.inquiry import Inquiry
from fupan.team.prompts import label, say
from fupan.team.specialists import Specialist

MOST_CHOSEN, MOST_OFFERED, ABOUT_TOKENS = 3, 40, 40


@dataclass(frozen=True)
class Order:
    specialist: str
    clue: Clue
    ask: str


def choose_subjects(inquiry: Inquiry, known: Sequence[Clue]) -> Answer[list[Clue]]:
    settings, options = inquiry.workspace.settings, {label(clue): clue for clue in known[:MOST_OFFERED]}
    about = {f"metric:{name}": each.description or each.label or "" for name, each in settings.metrics.items()}
    about |= {f"table:{name}": each.description for name, each in settings.tables.items()}
    lines = [f"{name} {cut(about.get(name, ''), ABOUT_TOKENS)}" for name in options]
    reply = shape("Subjects", subjects=several(one_of(options), 0, MOST_CHOSEN))

    def accept(reply: Any) -> list[Clue]:
        return [options[name] for name in dict.fromkeys(reply.subjects)]

    view = View.of(prompts.brief(inquiry, inquiry.window), [], "\n".join(lines))
    return consult(inquiry.workspace, "subjects", say("subjects"), view, reply, accept)


def plan_tasks(
    inquiry: Inquiry, specialists: Mapping[str, Specialist], clues: Sequence[Clue], posts: Sequence[Post]
) -> Answer[list[Order]]:
    """At most one for each specialist. None at all means that the evidence is enough."""
    options = {label(clue): clue for clue in clues[:MOST_OFFERED]}
    task = shape("Task", specialist=one_of(specialists), subject=one_of(options), ask=str)
    lines = [say("member", name=name, remit=cut(each.remit, 2 * ABOUT_TOKENS)) for name, each in specialists.items()]
    lines += [say("board"), *prompts.evidence_lines(posts)]

    def accept(reply: Any) -> list[Order]:
        orders = (Order(each.specialist, options[each.subject], each.ask) for each in reversed(reply.tasks))
        return list({order.specialist: order for order in orders}.values())[::-1]

    view = View.of(prompts.brief(inquiry, inquiry.window), prompts.remarks(posts), "\n".join(lines))
    reply = shape("Plan", tasks=several(task, 0, MOST_CHOSEN))
    return consult(inquiry.workspace, "coordinator", say("coordinator"), view, reply, accept)
