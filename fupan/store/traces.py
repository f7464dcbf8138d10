"""What each run did: its steps, its calls to a model, and the compactions of its context."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection, select

from fupan.claims import Frozen
from fupan.store.schema import traces
from fupan.store.visibility import visible


class Message(Frozen):
    role: Literal["system", "user", "assistant"]
    content: str


class Tokens(Frozen):
    prompt: int
    reply: int
    estimated: bool = False
    """The provider did not say."""


class Span(Frozen):
    id: str
    parent: str | None = None
    """The id of the span around it."""
    kind: Literal["step", "call", "compaction"]
    name: str
    start: datetime
    seconds: float = 0
    error: str | None = None
    """What a step raised, or why a call's reply was not accepted."""

    model: str | None = None
    attempt: int | None = None
    """None for a call that was never sent."""
    output: str | None = None
    prompt: list[Message] = []
    reply: str | None = None
    tokens: Tokens | None = None
    accepted: bool | None = None

    tokens_before: int | None = None
    tokens_after: int | None = None


def save_spans(store: Connection, run: str, spans: Sequence[Span]) -> None:
    with store.begin():
        store.execute(
            traces.insert(),
            [{"run": run, "at": s.start, "body": s.model_dump(mode="json", exclude_defaults=True)} for s in spans],
        )


def read_trace(store: Connection, run: str) -> list[Span]:
    """In the order in which they began. A killed run lacks those that were still open, so a parent may be missing."""
    wanted = select(traces.c.body).where(traces.c.run == run).order_by(traces.c.at, traces.c.id.desc())
    with store.begin():
        return [Span.model_validate(body) for body in store.scalars(wanted.where(visible(store, traces.c.run)))]
