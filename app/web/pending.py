"""The questions that the site is answering, each with its progress so far. One user has one at a time."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Lock

from fupan.app.hearing import hearing

MOST_AT_ONCE = 8

_lines: ContextVar[list[str] | None] = ContextVar("lines", default=None)


def _note(record: logging.LogRecord) -> None:
    if (lines := _lines.get()) is not None:
        lines.append(record.getMessage())


@contextmanager
def noting_progress() -> Iterator[None]:
    with hearing("progress", _note), hearing("blackboard", _note):
        yield


@dataclass(frozen=True)
class Pending:
    question: str
    conversation: str
    done: Future[object]
    lines: list[str] = field(default_factory=list)


class Desk:
    def __init__(self) -> None:
        self._threads, self._lock = ThreadPoolExecutor(MOST_AT_ONCE, "ask"), Lock()
        self._latest: dict[str, Pending] = {}

    def latest(self, user: str) -> Pending | None:
        return self._latest.get(user)

    def start(self, user: str, question: str, conversation: str, work: Callable[[], object]) -> Pending | None:
        """None while the user's last question is still being answered."""
        lines: list[str] = []

        def listened() -> object:
            _lines.set(lines)
            return work()

        with self._lock:
            if (last := self.latest(user)) and not last.done.done():
                return None
            started = self._latest[user] = Pending(question, conversation, self._threads.submit(listened), lines)
        return started

    def forget(self, user: str) -> None:
        with self._lock:
            if (last := self.latest(user)) and last.done.done():
                del self._latest[user]
