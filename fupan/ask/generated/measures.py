"""Whether the question asks for what a typed query measures.

A typed query is trusted more than SQL, so here a doubt counts against it. The question then goes on to SQL.
"""

from fupan.ask.generated import words
from fupan.ask.generated.briefing import Briefing
from fupan.ask.generated.typed import Aggregate, Plan
from fupan.onboarding.names import is_identifier

_CUES = {
    "count": ("counted", "extreme"),
    "distinct": ("counted", "extreme"),
    "avg": ("average", "share", "derived"),
    "median": ("median",),
    "min": ("extreme",),
    "max": ("extreme",),
}


def measures_are_asked_for(briefing: Briefing, plan: Plan) -> bool:
    return all(_is_asked_for(briefing, each) for each in plan.measures if each.take != "metric")


def _is_asked_for(briefing: Briefing, aggregate: Aggregate) -> bool:
    said = briefing.said
    if aggregate.take in _CUES and not any(words.cue(kind, said) for kind in _CUES[aggregate.take]):
        return False
    if aggregate.take in ("count", "distinct"):
        return True
    name = briefing.schema.field(aggregate.of).name
    # A name in another script than the question's cannot be looked for in it.
    called = [each for each in (name, briefing.settings.labels.get(name)) if each and each.isascii() == said.isascii()]
    return not is_identifier(name) and bool(not called or words.named_by(words.topics(said), called))
