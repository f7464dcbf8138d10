"""E-mail, against a loopback server."""

import pytest

from fupan.errors import InputError
from fupan.messages import Item
from fupan.notify import delivery
from fupan.notify.delivery import Delivery, deliver, require_channel
from tests.mail_server import MailServer, self_signed
from tests.test_delivery import LINK, opened, post, states

PASSWORD = "s3same-77"


def mailing(folder, server, options=""):
    url = f"mailto://fupan:{PASSWORD}@127.0.0.1:{server.server_address[1]}?from=fupan@example.com&to=ops@example.com"
    workspace = opened(folder, ops=f"{{kind: email, url: '{url}{options}'}}")
    post(workspace, "巡检\r\nBcc: x", items=[Item(headline="杭州 cancel_rate")], link=LINK)
    return workspace


def test_a_mail_is_plain_text_and_goes_once_to_everyone(folder):
    with MailServer() as server:
        server.replies["QUIT"] = "421 gone"
        assert deliver(mailing(folder, server, ",li@example.com&cc=cc@example.com&bcc=bcc@example.com")) == Delivery(
            sent=1
        )
    [(recipients, mail)] = server.mails
    assert sorted(recipients) == [f"{name}@example.com" for name in ("bcc", "cc", "li", "ops")]
    assert (mail["Subject"], mail["Bcc"], mail.get_content_type()) == ("巡检 Bcc: x", None, "text/plain")
    assert "杭州 cancel_rate" in mail.get_content() and LINK in mail.get_content()


def test_one_refused_recipient_is_named_and_makes_no_one_else_hear_it_twice(folder):
    with MailServer() as server:
        server.replies["gone@"] = "550 no such user"
        first, second = deliver(workspace := mailing(folder, server, ",gone@example.com")), deliver(workspace)
    assert (first.sent, second, [to for to, _ in server.mails]) == (1, Delivery(), [["ops@example.com"]])
    [(state, reason)] = states(workspace).values()
    assert state == "sent" and "gone@example.com (550)" in reason and reason in first.problems[0]


@pytest.mark.parametrize(
    ("step", "reply", "said", "attempts"),
    [
        ("MAIL", "451 try later", "busy (SMTP 451, try later)", 3),
        ("RCPT", "450 greylisted", "busy (SMTP 450", 3),
        ("AUTH", f"535 {PASSWORD} is wrong", "Check the login", 1),
        ("RCPT", "550 no such user", "Check the recipients", 1),
        ("END", "554 spam", "content (SMTP 554, spam)", 1),
        ("END", "", "no answer", 1),
    ],
)
def test_only_temporary_trouble_is_tried_again_at_once_and_no_mail_is_lost(
    folder, monkeypatch, step, reply, said, attempts
):
    monkeypatch.setattr(delivery, "RETRY_SECONDS", 0)
    monkeypatch.setattr(delivery.Pace, "wait", lambda _: 0)
    with MailServer() as server:
        server.replies[step] = reply
        [problem] = deliver(workspace := mailing(folder, server, "" if reply else "&cto=1")).problems
        assert said in problem and PASSWORD not in problem and server.commands.count("EHLO") == attempts
        server.replies.clear()
        assert deliver(workspace) == Delivery(sent=1)


@pytest.mark.parametrize("mode", ["starttls", "ssl"])
def test_the_password_goes_only_to_a_trusted_server(folder, tmp_path, monkeypatch, mode):
    monkeypatch.setattr(delivery.Pace, "wait", lambda _: 0)
    with MailServer() as plain, MailServer(certificate := self_signed(tmp_path / "mail.pem"), mode) as server:
        assert "Check port and mode" in deliver(mailing(folder, plain, f"&mode={mode}")).problems[0]
        assert "not trusted" in deliver(workspace := mailing(folder, server, f"&mode={mode}")).problems[0]
        assert "AUTH" not in plain.commands + server.commands
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert deliver(workspace) == Delivery(sent=1)


@pytest.mark.parametrize(("options", "said"), [("to=a@example.com,b", "not an e-mail"), ("pgp=encrypt", "PGP")])
def test_an_option_that_would_be_ignored_is_refused(folder, options, said):
    workspace = opened(folder, ops=f"{{kind: email, url: 'mailto://127.0.0.1?from=a@example.com&{options}'}}")
    with pytest.raises(InputError, match=said):
        require_channel(workspace, "ops")
