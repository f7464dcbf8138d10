"""The attempts at one judgement: when to ask again, how, and when to leave it to rules."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from time import monotonic, sleep
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ValidationError

from fupan.errors import InputError
from fupan.judgement import Fallback
from fupan.llm.budget import Habits
from fupan.llm.endpoint import Endpoint, Failure
from fupan.llm.replies import Rejected, Reply, explain, parse, schema_of
from fupan.llm.tokens import MESSAGE, cut, estimate
from fupan.llm.tracing import current, record
from fupan.llm.views import View
from fupan.llm.wording import block, encodable, inert, say
from fupan.settings.model import Model
from fupan.store.traces import Message, Tokens
from fupan.workspace import Workspace

T = TypeVar("T", bound=BaseModel)
R = TypeVar("R")

RETRY_SHARE = 0.1
"""Of a prompt, kept free for a rejected reply and its problem, so that a retry has the same prefix and still fits."""
PAUSES = (0.5, 1.5)
LONGEST_PAUSE = 30
MOST_TRACED_CHARACTERS = 20_000
_BAD_REQUEST = (400, 413, 415, 422, 501)
_ABOUT_FORMAT = re.compile(r"response.format|json.schema|json.object|grammar", re.I)
_TOO_LONG = re.compile(r"context.(length|size|window)|too (long|large)|status 413", re.I)


class _GivenUp(Exception):
    def __init__(self, why: Fallback) -> None:
        self.why = why


def converse(
    workspace: Workspace,
    model: Model,
    step: str,
    instructions: str,
    view: View,
    shape: type[T],
    accept: Callable[[T], R],
) -> tuple[R | None, Literal["model"] | Fallback, str | None]:
    try:
        endpoint = Endpoint(workspace, model)
    except InputError as error:
        record(kind="call", name=step, accepted=False, error=str(error))
        return None, "absent", None
    try:
        return _Conversation(endpoint, step, shape, accept).hold(instructions, view), "model", endpoint.name
    except _GivenUp as end:
        return None, end.why, endpoint.name


class _Conversation(Generic[T, R]):
    def __init__(self, endpoint: Endpoint, step: str, shape: type[T], accept: Callable[[T], R]) -> None:
        self.endpoint, self.model, self.step, self.shape, self.accept = endpoint, endpoint.model, step, shape, accept
        self.schema, self.sent = schema_of(shape), 0
        trace = current()
        self.spending = trace.spending
        first = Habits("schema" if self.model.output == "auto" else self.model.output)
        self.habits = trace.habits.setdefault((endpoint.url, endpoint.name), first)

    def hold(self, instructions: str, view: View) -> R:
        if self.habits.down:
            raise self._unsent("down", f"it failed earlier in this run: {self.habits.down}")
        most = min(view.most_tokens or self.model.prompt_tokens, self.model.prompt_tokens)
        messages = opening = self._opening(instructions, view, most)
        for _ in range(self.model.attempts):
            reply, call = self._obtain(messages)
            try:
                value = self.accept(parse(reply, self.shape))
            except (Rejected, ValidationError) as error:
                problem = encodable(explain(error) if isinstance(error, ValidationError) else str(error))
                self._record(**call, accepted=False, error=problem[:MOST_TRACED_CHARACTERS])
                messages = [*opening, *_correction(reply.text, problem, most - _size(opening))]
            else:
                self._record(**call, accepted=True)
                return value
        raise _GivenUp("invalid")

    def _opening(self, instructions: str, view: View, most: int) -> list[Message]:
        system = Message(role="system", content=f"{say('system')}\n\n{instructions.strip()}")
        # The schema is spelt out because JSON mode has none, and llama.cpp enforces one without showing it. Its
        # options come from the data, so it goes last and not in the system message.
        schema = json.dumps(self.schema, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        fields = ", ".join(json.dumps(name, ensure_ascii=False) for name in self.schema.get("properties", ()))
        shape, question = block("shape", schema) + say("ending", fields=inert(fields)), block("question", view.question)
        room = int(most * (1 - RETRY_SHARE)) - _size([system]) - estimate(shape + question) - MESSAGE
        if estimate(text := view.fit(room)) > room:
            raise self._unsent("budget", f"the brief and options pass {most:,} tokens. Raise model.prompt_tokens")
        return [system, Message(role="user", content=f"{shape}\n{text}{question}" if question else text + shape)]

    def _obtain(self, messages: list[Message]) -> tuple[Reply, dict[str, Any]]:
        """A reply with its span's fields, through whatever pauses and changes of dialect the endpoint asks for."""
        pauses = list(PAUSES)
        while True:
            try:
                return self._call(messages)
            except Failure as failure:
                if failure.late and self.spending.seconds >= self.model.budget.seconds:
                    raise _GivenUp("budget") from None
                if self._adapt(failure):
                    continue
                if failure.passing and pauses:
                    pause = max(pauses.pop(0), failure.retry_after or 0)
                    if pause <= min(LONGEST_PAUSE, self.model.budget.seconds - self.spending.seconds):
                        sleep(pause)
                        self.spending.add(seconds=pause)
                        continue
                # If this prompt was too long, the next step's may not be.
                if not (failure.status in _BAD_REQUEST and _TOO_LONG.search(failure.reason)):
                    self.habits.down = failure.reason
                raise _GivenUp("down") from None

    def _call(self, messages: list[Message]) -> tuple[Reply, dict[str, Any]]:
        size = _size(messages)
        if spent := self.spending.reserve(self.model.budget, reserved := size + self.model.reply_tokens):
            raise self._unsent("budget", spent)
        self.sent += 1
        call: dict[str, Any] = {"attempt": self.sent, "output": self.habits.output, "prompt": messages}
        seconds = min(self.model.seconds, self.model.budget.seconds - self.spending.seconds)
        call["start"], began = datetime.now(UTC), monotonic()
        try:
            reply = self.endpoint.send(messages, self.schema, self.habits, seconds)
        except Failure as failure:
            self.spending.add(tokens=-reserved, seconds=(took := monotonic() - began))
            self._record(**call, seconds=took, accepted=False, error=encodable(failure.reason))
            raise
        sent, received = reply.usage or (size, estimate(reply.reasoning + reply.text))
        self.spending.add(tokens=sent + received - reserved, seconds=(took := monotonic() - began))
        tokens = Tokens(prompt=sent, reply=received, estimated=not reply.usage)
        return reply, call | {"seconds": took, "tokens": tokens, "reply": reply.text[:MOST_TRACED_CHARACTERS]}

    def _adapt(self, failure: Failure) -> bool:
        """Leave out what the provider objects to, if anything is left. Providers share no code for saying what."""
        habits, reason = self.habits, failure.reason
        objected = failure.status in _BAD_REQUEST or (failure.status == 500 and _ABOUT_FORMAT.search(reason))
        if not objected or _TOO_LONG.search(reason):
            return False
        if habits.limit_field == "max_tokens" and "max_completion_tokens" in reason:
            habits.limit_field = "max_completion_tokens"
        elif habits.temperature and "temperature" in reason and not _ABOUT_FORMAT.search(reason):
            habits.temperature = False
        elif self.model.output == "auto" and habits.output != "text":
            habits.output = "json" if habits.output == "schema" else "text"
        else:
            return False
        return True

    def _unsent(self, why: Fallback, reason: str) -> _GivenUp:
        self._record(accepted=False, error=f"not asked: {reason}")
        return _GivenUp(why)

    def _record(self, **fields: Any) -> None:
        record(kind="call", name=self.step, model=self.endpoint.name, **fields)


def _size(messages: list[Message]) -> int:
    return sum(estimate(message.content) + MESSAGE for message in messages)


def _correction(reply: str, problem: str, room: int) -> list[Message]:
    """Only the latest failure is carried, and the problem has the first call on the room."""
    frame = estimate(say("retry", problem=block("problem", "."))) + 2 * MESSAGE + estimate(say("cut"))
    request = Message(role="user", content=say("retry", problem=block("problem", cut(inert(problem), room - frame))))
    # Some providers refuse an empty message.
    echo = cut(inert(reply.strip()) or "…", room - _size([request]) - MESSAGE)
    return [Message(role="assistant", content=echo), request]
