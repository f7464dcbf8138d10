"""Emptying the outbox: channels side by side, and each channel's messages in order."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from hashlib import sha256
from importlib import import_module
from typing import Protocol, cast

from sqlalchemy import Connection

from fupan.claims import Frozen
from fupan.errors import InputError, suggest
from fupan.notify.attempt import Address, Failure
from fupan.notify.contracts import CONTRACTS
from fupan.notify.pace import Pace
from fupan.store import outbox
from fupan.store.database import connect, taking_turns
from fupan.store.outbox import Letter
from fupan.wording import printable
from fupan.workspace import Workspace

ATTEMPTS = 3
RETRY_SECONDS = 1.05
LONGEST_WAIT_SECONDS = 10
LONGEST_ROUND_SECONDS = 60
REFUSALS_BEFORE_PASSING = 3
# Each holds one of the ten connections to a PostgreSQL store while it sends.
MOST_THREADS = 8


class Delivery(Frozen):
    sent: int = 0
    waiting: int = 0
    problems: list[str] = []
    """A line for each channel that failed in this call, without secrets."""


class Route(Protocol):
    def flaw(self, address: Address) -> str | None: ...
    def send(self, address: Address, letter: Letter) -> None: ...


def deliver(workspace: Workspace, only: str | None = None) -> Delivery:
    """Send what is pending, on every channel or on one. What a channel does not take stays for the next call."""

    def waiting() -> dict[str, int]:
        with connect(workspace) as store, store.begin():
            return {name: count for name, count in outbox.waiting(store).items() if only in (None, name)}

    if not (channels := waiting()):
        return Delivery()
    with ThreadPoolExecutor(MOST_THREADS) as threads:
        done = list(threads.map(lambda name: _deliver_channel(workspace, name), channels))
    problems = [
        printable(f"channel {name}: {problem}") for name, (_, problem) in zip(channels, done, strict=True) if problem
    ]
    return Delivery(sent=sum(sent for sent, _ in done), waiting=sum(waiting().values()), problems=problems)


def require_channel(workspace: Workspace, name: str) -> None:
    """Refuse settings that cannot work. Those that wait for an environment variable may yet."""
    if name not in workspace.settings.channels:
        raise InputError(f'channel "{name}" is not defined. {suggest(name, workspace.settings.channels)}')
    try:
        address = _address(workspace, name)
    except InputError:
        return
    if flaw := _route(address).flaw(address):
        raise workspace.error(("channels", name, "url"), f"channel {name}: {flaw}")


def channel_turn(workspace: Workspace, name: str) -> AbstractContextManager[bool]:
    return taking_turns(workspace, f"outbox-{_digest(name)}")


def _deliver_channel(workspace: Workspace, name: str) -> tuple[int, str]:
    with channel_turn(workspace, name), connect(workspace) as store:
        try:
            address = _address(workspace, name)
            if flaw := _route(address).flaw(address):
                raise workspace.error(("channels", name, "url"), flaw)
        except InputError as error:
            with store.begin():
                outbox.explain_wait(store, name, str(error))
            return 0, str(error)
        # Limits belong to the address, which two channels may share.
        with taking_turns(workspace, mark := f"pace-{_digest(address.url)}"):
            pace = Pace(store, mark, CONTRACTS[address.kind].rates if address.route == "direct" else {1: 1})
            sending = _Round(store, name, address, pace, time.monotonic() + LONGEST_ROUND_SECONDS)
            sending.run()
            return sending.sent, " ".join(sending.problems[-2:])


class _Later(Exception):
    """The next request would have to wait too long."""


@dataclass
class _Round:
    """One call's work on one channel."""

    store: Connection
    channel: str
    address: Address
    pace: Pace
    deadline: float
    sent: int = 0
    problems: list[str] = field(default_factory=list)

    def run(self) -> None:
        try:
            while letter := self._next():
                if (failure := self._send(letter)) and not self._pass(letter, failure):
                    self.problems.append(reason := str(failure))
                    break
            else:
                return
        except _Later:
            reason = "waiting for the service's rate limit."
        with self.store.begin():
            outbox.explain_wait(self.store, self.channel, reason)

    def _next(self, behind: Letter | None = None) -> Letter | None:
        with self.store.begin():
            return outbox.next_letter(self.store, self.channel, behind)

    def _pass(self, letter: Letter, failure: Failure) -> bool:
        """Get past a message that the channel refuses while it takes another.

        A code seldom says for sure whether the message or the channel is at fault, and giving up on a message
        because of a wrong secret would lose it.
        """
        suspect = failure.trouble == "content" or letter.refusals + 1 >= REFUSALS_BEFORE_PASSING
        if not (suspect and _is_refusal(failure) and (other := self._next(letter))) or self._send(other, attempts=1):
            return False
        # The channel may have come back just now.
        if (again := self._send(letter, attempts=1)) and _is_refusal(again):
            with self.store.begin():
                outbox.record(self.store, letter, "failed", str(again))
            self.problems.append(f'gave up on "{letter.message.title[:80]}", while others are accepted: {again}')
            return True
        return not again

    def _send(self, letter: Letter, attempts: int = ATTEMPTS) -> Failure | None:
        if not self._has_time():
            raise _Later
        failure = self._attempt(letter)
        for _ in range(attempts - 1):
            if not failure or not _worth_retrying(failure) or not self._has_time():
                break
            time.sleep(0 if failure.pause else RETRY_SECONDS)
            failure = self._attempt(letter)
        with self.store.begin():
            if failure and failure.trouble != "partly":
                outbox.record(self.store, letter, "pending", str(failure), _is_refusal(failure))
                return failure
            outbox.record(self.store, letter, "sent", str(failure) if failure else None)
        self.sent += 1
        if failure and str(failure) not in self.problems:
            self.problems.append(str(failure))
        return None

    def _has_time(self) -> bool:
        return self.pace.wait() <= min(LONGEST_WAIT_SECONDS, self.deadline - time.monotonic())

    def _attempt(self, letter: Letter) -> Failure | None:
        time.sleep(self.pace.wait())
        self.pace.begin()
        try:
            _route(self.address).send(self.address, letter)
        except Failure as failure:
            self.pace.end(counted=failure.trouble not in ("unreachable", "busy"), pause=failure.pause)
            return failure
        except Exception as error:  # noqa: BLE001  A traceback could hold the address, and would stop other channels.
            return Failure("refused", f"sending failed ({type(error).__name__}: {self.address.quote(error)}).")
        self.pace.end()
        return None


def _is_refusal(failure: Failure) -> bool:
    """Whether the service saw the message, and might take another."""
    return failure.trouble in ("busy", "refused", "content")


def _worth_retrying(failure: Failure) -> bool:
    return failure.trouble in ("unreachable", "busy") or failure.pause is not None


def _address(workspace: Workspace, name: str) -> Address:
    if not (channel := workspace.settings.channels.get(name)):
        raise InputError(
            "it is not in fupan.yaml. Put it back, or give up its messages with `fupan outbox --drop CHANNEL`."
        )
    url = workspace.expand(channel.url, ("channels", name, "url"))
    secret = workspace.expand(channel.secret or "", ("channels", name, "secret"))
    return Address(channel.kind, url.strip(), secret.strip())


def _route(address: Address) -> Route:
    """Imported on use, since most inspections have nothing to send."""
    return cast(Route, import_module(f"fupan.notify.{address.route}"))


def _digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:12]
