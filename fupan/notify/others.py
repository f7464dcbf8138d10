"""Every other service, through apprise."""

import logging

from apprise import Apprise, NotifyBase, NotifyFormat, NotifyType
from apprise.conversion import convert_between

from fupan.logs import withholding_logs
from fupan.notify.attempt import Address, Failure
from fupan.notify.layout import Page, Style, fit
from fupan.store.outbox import Letter

TIMEOUT_SECONDS = 15
TONES = {"alert": NotifyType.WARNING, "recovery": NotifyType.SUCCESS, "info": NotifyType.INFO}


def flaw(address: Address) -> str | None:
    if service_at(address):
        return None
    example = "mailtos://user:password@example.com?to=ops@example.com"
    return f"apprise does not understand the url. Write one such as {example}, with special characters %-encoded."


def send(address: Address, letter: Letter) -> None:
    service = service_at(address)
    assert service
    target = service.resolve_format(NotifyFormat.TEXT)

    def fits(page: Page) -> bool:
        # apprise counts characters, some services count bytes, and some put the title in the body.
        text = convert_between(NotifyFormat.TEXT, target, page.text(Style()))  # type: ignore[no-untyped-call]
        return len(text.encode()) <= service.body_maxlen

    page = fit(letter.message, fits, service.body_maxlen)
    with withholding_logs() as records:
        result = Apprise(service).notify(
            body_of(page), page.message.title, TONES[page.message.tone], NotifyFormat.TEXT, timeout=TIMEOUT_SECONDS
        )
    if result.timeout_count:
        raise Failure("silent", f"no answer in {TIMEOUT_SECONDS} s.")
    if not result:
        said = next((record.getMessage() for record in records if record.levelno >= logging.WARNING), "no reason given")
        raise Failure("refused", f"apprise could not send ({address.quote(said)}). Check the url and the service.")


def body_of(page: Page) -> str:
    return page.text(Style(title="")) or page.message.title


def service_at(address: Address) -> NotifyBase | None:
    with withholding_logs():
        return Apprise.instantiate(address.url)
