"""A model's choice of what else to look at, turn by turn, among the looks that code offers."""

from collections.abc import Callable, Sequence
from typing import Any

from fupan.findings import Findings, Further
from fupan.judge.prompts import Prompts, one_of, shape
from fupan.judge.ranking import candidates
from fupan.judgement import Author
from fupan.llm.context import Context, Table
from fupan.llm.door import Rejected, consult

MOST_LOOKS, MOST_OFFERED = 3, 12
STOP = "stop"


def look_further(
    findings: Findings, offered: Sequence[Further], take: Callable[[Further], Further]
) -> tuple[list[Further], Author]:
    """At most one of the looks is a drill-down."""
    brief, prompts = findings.brief, Prompts.of(findings.brief)
    context = Context(brief.workspace, prompts.say("brief", brief), brief.constraints)
    causes = [prompts.say("cause", findings, metric, index) for metric, index, _ in candidates(findings)[:3]]
    left, taken = list(offered), list[Further]()
    while left and len(taken) < MOST_LOOKS:
        drills = [look for look in left if look.kind == "drill"][: MOST_OFFERED // 3]
        shown = [look for look in left if look.kind == "evidence"][: MOST_OFFERED - len(drills)] + drills
        options = {f"o{number}": look for number, look in enumerate(shown, 1)}
        reply = shape("Look", option=one_of([*options, STOP]), serves_brief=bool)
        task = [*causes, *(f"{key}: {prompts.say('option', findings, look)}" for key, look in options.items())]
        answer = consult(
            brief.workspace, "further", prompts.say("further"), context.view("\n".join(task)), reply, _accept
        )
        if answer.value in (None, STOP):
            return taken, "model" if taken else answer.author
        chosen = options[answer.value]
        left = [look for look in left if look != chosen and not look.kind == chosen.kind == "drill"]
        taken.append(result := take(chosen))
        _remember(context, prompts.say("option", findings, chosen), result, len(taken))
    return taken, "model"


def _accept(reply: Any) -> str:
    if reply.option != STOP and not reply.serves_brief:
        raise Rejected(f'Choose an option that serves the brief, or "{STOP}".')
    return str(reply.option)


def _remember(context: Context, title: str, look: Further, turn: int) -> None:
    ruled_out = look.evidence is not None and look.evidence.stance == "unrelated"
    (context.ruled_out if ruled_out else context.done).append(title)
    if evidence := look.evidence:
        sides = [{"when": "during", "value": evidence.during.value}, {"when": "usual", "value": evidence.usual.value}]
        context.add(Table(f"r{turn}", title, sides, ["when"], "value", finding=evidence.stance, additive=False))
    elif look.level:
        rows = [
            {look.name: row.value, "contribution": row.contribution.value, "share_of_volume": row.share_of_volume.value}
            for row in look.level.rows
        ]
        context.add(Table(f"r{turn}", title, rows, [look.name], "contribution"))
