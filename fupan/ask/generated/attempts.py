"""One model's attempts at a question, in one strategy: what it is asked for, and how often."""

from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from fupan.ask.generated.briefing import Briefing, say
from fupan.ask.generated.candidates import Failed, Hand, Outcome
from fupan.ask.generated.repairs import Repairs
from fupan.ask.generated.typed import Plan
from fupan.llm.door import consult
from fupan.llm.tracing import span
from fupan.settings.model import Model
from fupan.settings.questions import Strategy

SQL_REPAIRS = 3
TYPED_REPAIRS = 1
"""A typed query that fails twice is better left to SQL."""


class Planned(BaseModel):
    query: Plan | None = None
    missing: str | None = None


class Written(BaseModel):
    sql: str | None = None
    missing: str | None = None


class Reasoned(BaseModel):
    steps: str = ""
    sql: str | None = None
    missing: str | None = None


def attempt(briefing: Briefing, model: Model, strategy: Strategy, hand: Hand) -> Outcome | None:
    """None where the question does not fit a typed query."""
    workspace, typed = briefing.warehouse.workspace, strategy == "typed"
    model = model.model_copy(update={"attempts": 1 + (TYPED_REPAIRS if typed else SQL_REPAIRS)})
    workspace = replace(workspace, settings=workspace.settings.model_copy(update={"model": model}))
    shape = Planned if typed else Written if strategy == "direct" else Reasoned
    instructions = "\n".join(say(f"instructions.{each}") for each in [*["sql"] * (not typed), "always", strategy])
    repairs = Repairs(briefing, typed)

    def accept(reply: BaseModel) -> Outcome | None:
        assert isinstance(reply, Planned | Written | Reasoned)
        query = reply.query if isinstance(reply, Planned) else (reply.sql or "").strip()
        return hand(partial(repairs.take, query, reply.missing))

    with span(f"write_{strategy}"):
        answer = consult(workspace, f"query_{strategy}", instructions, briefing.view(), shape, accept)
    if answer.author == "model":
        return answer.value
    if answer.author == "invalid" or repairs.empty:
        return repairs.last_word()
    return Failed("service", (f"model_{answer.author}", {}))
