"""Questions with their replies, and what people said of them."""

from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, select

from fupan.claims import Frozen
from fupan.replies import Reply
from fupan.store.database import in_utc
from fupan.store.schema import exchanges
from fupan.store.visibility import visible

Thumb = Literal["up", "down"]


class Exchange(Frozen):
    run: str
    conversation: str
    user: str
    at: datetime
    today: str
    question: str
    about: str | None = None
    """The run or incident beside which it was asked."""
    reply: Reply
    seconds: float
    started: str | None = None
    """The retrospective or diagnosis that it led to."""
    thumb: Thumb | None = None
    verified_by: str | None = None


def save_exchange(store: Connection, exchange: Exchange) -> None:
    row = exchange.model_dump() | {"at": exchange.at.astimezone(UTC), "reply": exchange.reply.model_dump(mode="json")}
    with store.begin():
        store.execute(exchanges.delete().where(exchanges.c.run == exchange.run))
        store.execute(exchanges.insert(), row)


def amend_exchange(store: Connection, run: str, **values: object) -> None:
    with store.begin():
        store.execute(exchanges.update().where(exchanges.c.run == run, visible(store, exchanges.c.run)).values(values))


def read_exchange(store: Connection, run: str) -> Exchange | None:
    return next(iter(_latest(store, 1, exchanges.c.run == run)), None)


def read_conversation(store: Connection, conversation: str, user: str, most: int) -> list[Exchange]:
    """Its end, oldest first. No user continues another's."""
    return _latest(store, most, exchanges.c.conversation == conversation, exchanges.c.user == user)[::-1]


def recent_exchanges(store: Connection, most: int, since: datetime | None = None) -> list[Exchange]:
    return _latest(store, most, *([exchanges.c.at >= since.astimezone(UTC)] if since else []))


def verified_exchanges(store: Connection, most: int) -> list[Exchange]:
    return _latest(store, most, exchanges.c.verified_by.is_not(None))


def _latest(store: Connection, most: int, *conditions: ColumnElement[Any]) -> list[Exchange]:
    with store.begin():
        wanted = select(exchanges).where(*conditions, visible(store, exchanges.c.run))
        found = store.execute(wanted.order_by(exchanges.c.at.desc()).limit(most)).mappings()
        return [Exchange.model_validate({**row, "at": in_utc(row["at"])}) for row in found]
