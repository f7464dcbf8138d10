"""A prompt is a temporary view: made for one call, to the size that the call has room for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

from fupan.llm.tokens import cut, estimate
from fupan.llm.tracing import record
from fupan.llm.wording import block, inert
from fupan.settings.model import PROMPT_TOKENS

if TYPE_CHECKING:
    from fupan.llm.history import History

TASK_SHARE = 0.4
"""Of the room after the brief, what a long task keeps even if findings must be shortened for it."""


@dataclass(frozen=True)
class View:
    brief: str
    constraints: Sequence[str]
    task: str
    history: "History | None" = None
    most_tokens: int | None = None
    """For the whole prompt. The door takes its own words and the reply's shape out of it."""
    question: str = ""
    """It is never cut, and ends the prompt, so that a provider's cache can hold all that two questions share."""

    @classmethod
    def of(cls, brief: str, constraints: Sequence[str], task: str) -> Self:
        """For a single judgement with no history."""
        return cls(brief, tuple(constraints), task)

    @cached_property
    def text(self) -> str:
        return self.fit(self.most_tokens or PROMPT_TOKENS)

    @property
    def tokens(self) -> int:
        return estimate(self.text)

    def fit(self, room: int) -> str:
        """It passes `room` only if the brief and the constraints do, for they are never cut."""
        head = block("brief", self.brief) + block("constraints", "\n".join(f"- {each}" for each in self.constraints))
        whole = head + (self.history.in_full() if self.history else "") + block("task", self.task)
        if (before := estimate(whole)) <= room:
            return whole
        room -= estimate(head)
        for_task = max(room - self.history.least(), int(room * TASK_SHARE)) if self.history else room
        task = self.task and block("task", cut(inert(self.task), for_task - estimate(block("task", "."))))
        text = head + (self.history.compacted(room - estimate(task)) if self.history else "") + task
        record(kind="compaction", name="compaction", tokens_before=before, tokens_after=estimate(text))
        return text
