"""What the team shares: the posts, the stored outputs that they rest on, and the budget."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from threading import Lock, RLock
from typing import Any

from fupan.evidence import Post, PostKind
from fupan.llm.tables import Table
from fupan.store import diagnoses
from fupan.store.database import connect
from fupan.store.results import read_result, save_result
from fupan.team.inquiry import Inquiry

COORDINATOR = "coordinator"
NEAR = 0.8

told = logging.getLogger("fupan.blackboard")


class Blackboard:
    def __init__(self, inquiry: Inquiry) -> None:
        self.inquiry, self.workspace, self.run = inquiry, inquiry.workspace, inquiry.run
        self._posts: list[Post] = []
        self._handles: Iterator[int] = count(1)
        self._lock = Lock()

    def post(self, author: str, kind: PostKind, text: str, **fields: Any) -> Post:
        with connect(self.workspace) as store:
            post = diagnoses.add_post(store, self.run, author, kind, text, **fields)
        told.info(post.text, extra={"post": post, "run": self.run})
        return post

    def read(self) -> list[Post]:
        """From the store, where a user's remarks arrive."""
        with self._lock, connect(self.workspace) as store:
            self._posts += diagnoses.read_posts(store, self.run, len(self._posts))
            return list(self._posts)

    def close(self, remarks_read: int | None) -> bool:
        with connect(self.workspace) as store:
            said = self.inquiry.voice.say("diagnosis_post.closed")
            return diagnoses.close_board(store, self.run, COORDINATOR, said, remarks_read)

    def keep(self, title: str, rows: list[dict[str, Any]]) -> Table:
        """Store an output whole, under a new handle."""
        with self._lock:
            output = Table(f"r{next(self._handles)}", title, rows)
        with connect(self.workspace) as store:
            save_result(store, self.run, output.id, output.to_arrow())
        return output

    def output(self, handle: str) -> list[dict[str, Any]]:
        with connect(self.workspace) as store:
            rows: list[dict[str, Any]] = read_result(store, self.run, handle).to_pylist()
        return rows


class Allowance:
    """The tool calls and the time that the whole team has. It warns once when little is left, and stops at none."""

    def __init__(self, board: Blackboard) -> None:
        self.board, self.limits = board, board.workspace.settings.diagnosis
        self.calls, self.refused, self.near, self.stopped = 0, 0, False, False
        self._lock = RLock()

    @property
    def left(self) -> int:
        return self.limits.calls - self.calls

    def take(self) -> bool:
        with self._lock:
            if not self.allows():
                return False
            self.calls += 1
            if self._spent() >= NEAR and not self.near:
                self.near = True
                self._warn("warning")
            return True

    def allows(self) -> bool:
        """For whoever has more to do."""
        with self._lock:
            if self._spent() >= 1 and not self.stopped:
                self.stopped = True
                self._warn("stopped")
            return not self.stopped

    def refuse(self) -> None:
        with self._lock:
            self.refused += 1

    def _spent(self) -> float:
        seconds = (datetime.now(UTC) - self.board.inquiry.began).total_seconds()
        return max(self.calls / self.limits.calls, seconds / self.limits.seconds)

    def _warn(self, kind: PostKind) -> None:
        limits = {"calls": self.limits.calls, "seconds": f"{self.limits.seconds:g}"}
        self.board.post(COORDINATOR, kind, self.board.inquiry.voice.say(f"diagnosis_post.{kind}", **limits))
