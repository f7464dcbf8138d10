"""The command on messages."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from fupan.app.options import common, last_option
from fupan.errors import InputError, ServiceError

if TYPE_CHECKING:
    from fupan.notify.delivery import Delivery

commands = click.Group()


@commands.command()
@click.option("--send", is_flag=True, help="Deliver what is pending now.")
@click.option("--test", metavar="CHANNEL", help="Send the channel a test message.")
@click.option("--retry", metavar="CHANNEL", help="Send the channel's failed messages again.")
@click.option("--drop", metavar="CHANNEL", help="Mark the channel's pending messages as failed.")
@last_option
@common
def outbox(
    send: bool, test: str | None, retry: str | None, drop: str | None, last: int, workspace: Path, as_json: bool
) -> None:
    """List the latest pending, failed and sent messages, with the reasons."""
    from fupan.app import display
    from fupan.notify import upkeep
    from fupan.notify.delivery import deliver
    from fupan.store.database import connect
    from fupan.store.outbox import recent_messages
    from fupan.workspace import Workspace

    if sum(map(bool, (send, test, retry, drop))) > 1:
        raise InputError("give only one of --send, --test, --retry and --drop.")
    opened = Workspace.open(workspace)
    if test:
        return _show(upkeep.send_test(opened, test), as_json)
    if send or retry:
        return _show(upkeep.retry_failed(opened, retry) if retry else deliver(opened), as_json)
    if drop:
        upkeep.drop_pending(opened, drop)
    with connect(opened) as store, store.begin():
        messages = recent_messages(store, last)
    return display.records("messages", messages, opened.settings.zone, as_json)


def _show(delivery: "Delivery", as_json: bool) -> None:
    summary = f"{delivery.sent} sent, {delivery.waiting} waiting."
    if delivery.problems:
        raise ServiceError(" ".join([summary, *delivery.problems]))
    click.echo(delivery.model_dump_json(indent=2) if as_json else summary)
