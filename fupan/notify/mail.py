"""E-mail over SMTP. apprise reads the url, and knows the providers' servers.

It does not send. It hides the server's reasons, and fails the whole message if one recipient is refused, so that all
the others would get it again at every attempt.
"""

import smtplib
import ssl
from collections.abc import Iterable
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formataddr, formatdate
from typing import Any

from apprise.plugins.email import NotifyEmail

from fupan.notify import others
from fupan.notify.attempt import Address, Failure
from fupan.notify.layout import fit
from fupan.store.outbox import Letter

TOO_LARGE = 552


def flaw(address: Address) -> str | None:
    if not isinstance(service := others.service_at(address), NotifyEmail):
        return others.flaw(address)
    if service.invalid_targets:
        return "a recipient in the url is not an e-mail address. Correct it, with special characters %-encoded."
    return "mail with PGP is sent by apprise. Write `kind: apprise`." if service.pgp_mode != "no" else None


def send(address: Address, letter: Letter) -> None:
    service = others.service_at(address)
    try:
        refused = _submit(service, _mail(service, letter))
    except UnicodeError:  # Its words would quote the password.
        raise Failure("refused", "the login or an address is not in ASCII. Correct the url.") from None
    except OSError as error:
        raise _failure(address, error) from None
    if refused:
        names = ", ".join(f"{name} ({code})" for name, (code, _) in refused.items())
        raise Failure("partly", f"the mail went to all but {names}. Check those mailboxes, or take them off the url.")


def _mail(service: Any, letter: Letter) -> EmailMessage:
    def written(addresses: Iterable[str]) -> str:
        return ", ".join(formataddr((service.names.get(each), each)) for each in sorted(addresses))

    most = service.body_maxlen
    page, mail = fit(letter.message, lambda page: len(others.body_of(page).encode()) <= most, most), EmailMessage()
    headers = {
        "Subject": page.message.title,
        "From": formataddr(service.from_addr),
        "To": ", ".join(map(formataddr, service.targets)),
        "Cc": written(service.cc),
        "Bcc": written(service.bcc),
        "Reply-To": written(service.reply_to),
        "Date": formatdate(localtime=True),
        "Message-ID": f"<{letter.uuid}@{service.from_addr[1].rpartition('@')[2]}>",  # Mailboxes drop repeats by it.
        "Auto-Submitted": "auto-generated",
    }
    for name, value in (service.headers | headers).items():
        if value:
            mail[name] = value
    mail.set_content(others.body_of(page), cte="quoted-printable")
    return mail


def _submit(service: Any, mail: EmailMessage) -> dict[str, tuple[int, bytes]]:
    """The recipients who were refused, where others were not."""
    context = ssl.create_default_context()  # smtplib's own checks no certificate.
    if not service.verify_certificate:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    host, port, seconds = service.smtp_host, service.port, service.socket_connect_timeout
    with closing(
        smtplib.SMTP_SSL(host, port, timeout=seconds, context=context)
        if service.secure_mode == "ssl"
        else smtplib.SMTP(host, port, timeout=seconds)
    ) as server:
        if service.secure_mode == "starttls":
            server.starttls(context=context)
        if service.user and service.password:
            server.login(service.user, service.password)
        refused = server.send_message(mail)
        with suppress(OSError):  # The mail has gone.
            server.quit()
    return refused


def _failure(address: Address, error: OSError) -> Failure:
    match error:
        case smtplib.SMTPRecipientsRefused():
            code, words = min(error.recipients.values())
            return _answered(address, code, words, "the recipients")
        case smtplib.SMTPResponseException():
            of_mail = isinstance(error, smtplib.SMTPDataError) or error.smtp_code == TOO_LARGE
            return _answered(address, error.smtp_code, error.smtp_error, None if of_mail else "the login and `from`")
        case smtplib.SMTPServerDisconnected() | TimeoutError():
            return Failure("silent", f"no answer ({address.quote(error)}). Port 465 needs mode=ssl in the url.")
        case ssl.SSLCertVerificationError():
            remedy = "Check its name, or set SSL_CERT_FILE to your own authority's."
            return Failure("refused", f"the certificate is not trusted ({address.quote(error)}). {remedy}")
        case smtplib.SMTPException() | ssl.SSLError():
            return Failure("refused", f"the server does not fit the url ({address.quote(error)}). Check port and mode.")
        case _:
            return Failure("unreachable", f"no connection ({address.quote(error)}). Check the url and the network.")


def _answered(address: Address, code: int, words: bytes | str, suspect: str | None) -> Failure:
    """By RFC 5321, 4.2.1, a code that begins with 4 is temporary, and one with 5 permanent."""
    said = f"SMTP {code}, {address.quote(words.decode(errors='replace') if isinstance(words, bytes) else words)}"
    if 400 <= code < 500:
        return Failure("busy", f"the mail server is busy ({said}).")
    if suspect:
        return Failure("refused", f"the mail server refused ({said}). Check {suspect} in the url.")
    return Failure("content", f"the mail server refused the message's content ({said}).")
