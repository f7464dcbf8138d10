"""What an operator does to the outbox by hand."""

from uuid import uuid4

from fupan.errors import InputError, suggest
from fupan.messages import Item, Message
from fupan.notify.delivery import Delivery, channel_turn, deliver, require_channel
from fupan.store import outbox
from fupan.store.database import connect
from fupan.wording import phrases
from fupan.workspace import Workspace


def send_test(workspace: Workspace, channel: str) -> Delivery:
    """Through the outbox, so that it is paced like any other message. If it fails, it is not tried later."""
    require_channel(workspace, channel)
    language = workspace.settings.channels[channel].language or workspace.settings.language
    words, key = phrases(language), f"test:{uuid4()}"
    item = Item(headline=words["delivery.test_item"].format(channel=channel))
    with connect(workspace) as store, store.begin():
        outbox.post(store, key, channel, Message(title=words["delivery.test_title"], items=[item], language=language))
    delivery = deliver(workspace, only=channel)
    with channel_turn(workspace, channel), connect(workspace) as store, store.begin():
        if not outbox.withdraw(store, key):
            return delivery
    problems = delivery.problems or [f"channel {channel}: it is at its rate limit. Try again in a minute."]
    return Delivery(sent=delivery.sent, waiting=delivery.waiting - 1, problems=problems)


def retry_failed(workspace: Workspace, channel: str) -> Delivery:
    require_channel(workspace, channel)
    with connect(workspace) as store, store.begin():
        outbox.move(store, channel, "failed", "pending")
    return deliver(workspace, only=channel)


def drop_pending(workspace: Workspace, channel: str) -> None:
    with channel_turn(workspace, channel), connect(workspace) as store, store.begin():
        if not outbox.move(store, channel, "pending", "failed", "given up with `fupan outbox --drop`."):
            others = outbox.waiting(store)
            raise InputError(
                f'channel "{channel}" has no pending message. {suggest(channel, others) if others else ""}'.strip()
            )
