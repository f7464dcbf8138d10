"""The routes beyond the dictionary, from the most trusted down."""

from fupan.ask.generated.attempts import attempt
from fupan.ask.generated.briefing import Briefing
from fupan.ask.generated.candidates import Failed, Outcome, directly
from fupan.ask.generated.examples import verified_examples, word_for_word
from fupan.ask.generated.gate import Score, dictionary_score
from fupan.ask.generated.replying import Replier
from fupan.ask.generated.voting import vote
from fupan.ask.generated.written import parse_written, run_written
from fupan.errors import InputError, Refusal
from fupan.llm.tracing import span
from fupan.onboarding.scoring import WEIGHTS
from fupan.replies import Asked, Reply
from fupan.warehouse.door import Warehouse

MOST_REMEDIES = 3


def beyond_dictionary(warehouse: Warehouse, asked: Asked, refusal: Reply) -> Reply:
    settings = warehouse.workspace.settings
    replier, stale = Replier(settings, asked, refusal), []
    if example := word_for_word(warehouse, asked):
        try:
            with span("run_verified"):
                return replier.reply(run_written(warehouse, parse_written(example.sql), asked.today), verified=True)
        except (InputError, Refusal) as error:
            stale = [replier.say("stale", problem=error)]
    reply = _written(warehouse, asked, replier) if settings.model else refusal
    return reply.model_copy(update={"notes": [*reply.notes, *stale]})


def _written(warehouse: Warehouse, asked: Asked, replier: Replier) -> Reply:
    settings = warehouse.workspace.settings
    assert settings.model
    with span("check_score"):
        score = dictionary_score(warehouse.workspace)
    if score.total <= settings.ask.score:
        values = {"score": score.total, "least": settings.ask.score, "remedies": _remedies(score, replier)}
        return replier.reply(Failed("score", ("low_score", values)))
    with span("brief_model"):
        briefing = Briefing(warehouse, asked, verified_examples(warehouse))
    if settings.ask.voting:
        with span("vote"):
            return replier.reply(*vote(briefing, settings.ask.voting))
    outcome: Outcome | None = attempt(briefing, settings.model, "typed", directly)
    outcome = outcome or attempt(briefing, settings.model, "direct", directly)
    assert outcome
    return replier.reply(outcome)


def _remedies(score: Score, replier: Replier) -> str:
    """By the points that they would win. They name no table or metric, since a role may not see it."""
    lost = {part: round(WEIGHTS[part] - points) for part, points in score.parts.items() if part != "references"}
    parts = sorted((part for part in lost if lost[part]), key=lambda part: -lost[part])
    remedies = [replier.say("raise_references", count=score.faults)] if score.faults else []
    remedies += [replier.say(f"raise_{part}", points=lost[part]) for part in parts]
    return replier.voice.listed(remedies[:MOST_REMEDIES] or [replier.say("raise_nothing")])
