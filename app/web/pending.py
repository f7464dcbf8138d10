"""The questions that the site is answering, each with its progress so far. One user has one at a time."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Lock

MOST_AT_ONCE = 8

_lines: ContextVar[list[str] | None] = ContextVar("lines", default=None)


class _Listener(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if (lines := _lines.get()) is not None:
            lines.append(record.getMessage())


_LISTENER = _Listener()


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
        for logger in map(logging.getLogger, ("fupan.progress", "fupan.blackboard")):
            logger.addHandler(_LISTENER)
            logger.setLevel(logging.INFO)
            logger.propagate = False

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
