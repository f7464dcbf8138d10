"""Delivery, against loopback servers that enforce each service's contract."""

import base64
import logging
import re
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fupan.errors import InputError
from fupan.messages import Item, Message
from fupan.notify import delivery, direct, pace
from fupan.notify.contracts import CONTRACTS
from fupan.notify.delivery import deliver, require_channel
from fupan.notify.layout import Style, fit, inert
from fupan.store import outbox
from fupan.store.database import connect
from fupan.workspace import Workspace
from tests import chat_services
from tests.chat_services import SECRET, TOKEN, AppriseJson, DingTalk, Feishu, Slack, Webhook, WeCom
from tests.servers import eventually, free_port

SERVICES = [Feishu, DingTalk, WeCom, Slack, Webhook, AppriseJson]
LINK = "https://fupan.example/reports/r_1.html?a=1"
DELIVER = "import sys, fupan.notify.delivery as d; d.deliver(d.Workspace.open(sys.argv[1]))"


class Clock:
    """Sleeping moves it on, for the sender and the servers alike."""

    skipped = 0

    def sleep(self, seconds):
        self.skipped += seconds

    def time(self):
        return time.time() + self.skipped

    def monotonic(self):
        return time.monotonic() + self.skipped


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in (delivery, pace, chat_services):
        monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda service: stack.enter_context(service())


def opened(folder, **channels):
    entries = ", ".join(f"{name}: {getattr(entry, 'channel', entry)}" for name, entry in channels.items())
    return Workspace.open(folder.write(f"tables: {{}}\nchannels: {{{entries}}}").path)


def post(workspace, *titles, channel="ops", **fields):
    with connect(workspace) as store, store.begin():
        for title in titles:
            outbox.post(store, title, channel, Message(title=title, **{"items": [], **fields}))


def states(workspace):
    with connect(workspace) as store, store.begin():
        return {row["title"]: (row["state"], row["reason"]) for row in outbox.recent_messages(store, 100)}


def titles(service):
    return [re.search(r"m\d+", text)[0] for text in service.texts]


@pytest.mark.parametrize("kind", SERVICES)
def test_300_chinese_findings_or_one_huge_one_are_one_message_that_fits(folder, serve, clock, kind):
    workspace = opened(folder, ops=(service := serve(kind)))
    items = [Item(headline=f"杭州{n} cancel_rate 升至 15.2%", details=['司机"接单"减少 & ' * 45]) for n in range(300)]
    post(workspace, "巡检", items=items, link=LINK, language="zh")
    post(workspace, "巡检二", items=[Item(headline="雨🌧" * 100_000)], link=LINK, language="zh")
    assert deliver(workspace) == delivery.Delivery(sent=2)
    many, huge = service.texts
    shown = many.count("cancel_rate 升至 15.2%")
    assert shown > 0 and f"另有 {300 - shown} 项" in many
    assert LINK in many and LINK in huge and re.search("(雨🌧){300}雨?…", huge)
    assert service.violations == []


@pytest.mark.parametrize("kind", SERVICES)
def test_data_cannot_mention_link_or_mark_up(folder, serve, kind):
    workspace = opened(folder, ops=(service := serve(kind)))
    value = '@all <at user_id="all"></at> <!channel> <@U1> @13800138000 [x](http://a.com/b) www.b.cn **y** `z`\n# h'
    post(workspace, value, items=[Item(headline=value, details=[value, "&lt;@U1&gt;"])])
    deliver(workspace)
    assert not re.search(r"[@<`]|\]\(|://|a\.com|www\.|\*y|\n# h|&(amp;)?lt;", service.texts[0])


def test_ordinary_names_stay_as_they_are():
    for text in (
        "cancel_rate 杭州_西湖 15.2%",
        "-3.5% (1,200 → 900)",
        "etl/load-orders: [Errno 2] dws.orders",
        "R&D 08:00",
    ):
        assert inert(text) == text


@settings(max_examples=40)
@given(st.lists(st.text(max_size=60), max_size=12), st.text(min_size=1, max_size=200), st.integers(40, 600))
def test_any_message_fits_any_budget_and_counts_what_is_left_out(lines, title, budget):
    def fits(page):
        return len(page.text(Style()).encode()) <= budget

    page = fit(Message(title=title, items=[Item(headline=line) for line in lines], link=LINK), fits, budget)
    assert fits(page) or len(page.message.title) <= 1
    assert len(page.message.items) + page.left_out == len(lines)


def test_a_webhook_gets_the_data(folder, serve):
    workspace = opened(folder, ops=(hook := serve(Webhook)))
    post(workspace, "m1", items=[Item(headline="a", data={"city": "<杭州>", "rate": float("nan")})], link=LINK)
    deliver(workspace)
    [body] = hook.accepted
    assert (body["title"], body["link"], body["items"][0]["data"]) == ("m1", LINK, {"city": "<杭州>", "rate": None})


@pytest.mark.parametrize("kind", SERVICES)
def test_trouble_is_never_taken_for_success_and_tells_no_secret(folder, serve, clock, caplog, monkeypatch, kind):
    caplog.set_level(logging.DEBUG)
    service = serve(kind)
    monkeypatch.setenv("OPS_WEBHOOK", service.url)
    monkeypatch.setenv("OPS_SECRET", SECRET)
    workspace = opened(folder, ops=f'{{kind: {kind.kind}, url: "${{OPS_WEBHOOK}}", secret: "${{OPS_SECRET}}"}}')
    post(workspace, "m1", "m2")
    said = []
    for trouble in ["refuse", "throttle", "crash", "refuse"] + ([] if kind in (Webhook, AppriseJson) else ["html"]):
        getattr(service, trouble)()
        done = deliver(workspace)
        assert (done.sent, done.waiting, len(done.problems)) == (0, 2, 1), trouble
        said += done.problems
    service.recover()
    assert deliver(workspace).sent == 2
    post(workspace, "m1")
    assert deliver(workspace).sent == 0
    assert titles(service) == ["m1", "m2"]
    stored = b"".join(file.read_bytes() for file in workspace.state.iterdir()).decode(errors="ignore")
    assert not re.search(f"{TOKEN}|{SECRET}", f"{said}{caplog.text}{stored}")


@pytest.mark.parametrize(
    ("kind", "reply", "said"),
    [
        (Feishu, (400, {"code": 9499, "msg": "too many request"}), "busy"),
        (Feishu, (400, {"code": 9499, "msg": "Bad Request"}), "content"),
        (Feishu, (200, {"code": 11246, "msg": "parse card json err"}), "content"),
        (DingTalk, (200, {"errcode": 660026, "errmsg": "sending too many messages per minute"}), "fewer messages"),
        (DingTalk, (200, {"errcode": 460101, "errmsg": "message too long, exceed 20000 bytes"}), "content"),
        (WeCom, (200, {"errcode": 45033, "errmsg": "api concurrent out of limit"}), "busy"),
        (Slack, (400, "no_text"), "content"),
        (Slack, (500, "rollup_error"), "busy"),
        (Slack, (410, "channel_is_archived"), "refused (HTTP 410, channel_is_archived)"),
    ],
)
def test_a_services_code_is_not_taken_for_a_wrong_secret(folder, serve, clock, kind, reply, said):
    workspace = opened(folder, ops=(service := serve(kind)))
    service.misbehave(reply)
    post(workspace, "m1")
    assert said in deliver(workspace).problems[0]


def test_a_standard_webhooks_secret_is_the_base64_of_its_key(folder, serve):
    hook = serve(Webhook)
    secret = "whsec_" + base64.b64encode(SECRET.encode() + b"!").decode().rstrip("=")
    workspace, hook.secret = opened(folder, ops=hook.channel.replace(SECRET, secret)), f"{SECRET}!"
    post(workspace, "m1")
    assert deliver(workspace).sent == 1


def test_a_blip_is_retried_within_the_call_and_a_pause_is_kept_across_calls(folder, serve, clock):
    workspace = opened(folder, ops=(slack := serve(Slack)))
    post(workspace, "m1")
    slack.crash(2)
    assert deliver(workspace) == delivery.Delivery(sent=1)
    post(workspace, "m2")
    slack.throttle(1, retry_after=120)
    assert deliver(workspace).waiting == deliver(workspace).waiting == 1
    assert len(slack.requests) == 4
    clock.sleep(120)
    assert deliver(workspace).sent == 1


@pytest.mark.parametrize(("kind", "first"), [(DingTalk, 20), (WeCom, 20), (Feishu, 24), (Slack, 24)])
def test_pacing_holds_across_calls_and_channels_that_share_an_address(folder, serve, clock, kind, first):
    workspace = opened(folder, ops=(service := serve(kind)), twin=service)
    post(workspace, *(f"m{n}" for n in range(18)))
    deliver(workspace)
    post(workspace, *(f"m{n}" for n in range(18, 24)), channel="twin")
    assert deliver(workspace) == delivery.Delivery(sent=first - 18, waiting=24 - first)
    clock.sleep(60)
    deliver(workspace)
    assert (titles(service), service.violations) == ([f"m{n}" for n in range(24)], [])


@pytest.mark.parametrize(("kind", "calls"), [(DingTalk, 1), (AppriseJson, 3)])
def test_a_message_that_is_always_refused_is_set_aside_and_can_be_retried(folder, serve, clock, kind, calls):
    workspace = opened(folder, ops=(service := serve(kind)))
    service.forbidden = "m1"
    post(workspace, "m1", "m2", "m3")
    done = [deliver(workspace) for _ in range(calls)][-1]
    assert titles(service) == ["m2", "m3"] and 'gave up on "m1"' in done.problems[0]
    assert states(workspace)["m1"][0] == "failed"
    service.forbidden = None
    assert folder.json("outbox", "--retry", "ops")["sent"] == 1


def test_dead_channels_hold_up_no_other_and_keep_their_messages(folder, serve, clock, monkeypatch):
    monkeypatch.setattr(direct, "TIMEOUT_SECONDS", 1)
    hung, well = serve(DingTalk), serve(WeCom)
    hung.hang()
    down = f"{{kind: lark, url: 'http://127.0.0.1:{free_port()}/{TOKEN}'}}"
    workspace = opened(folder, a=hung, down=down, unset="{kind: wecom, url: '${NO_SUCH_HOOK}'}", well=well)
    for name in ("a", "down", "gone", "unset", "well"):
        post(workspace, f"to {name}", channel=name)
    done = deliver(workspace)
    assert (done.sent, done.waiting, len(done.problems), len(hung.requests)) == (1, 4, 4, 1)
    reasons = {"a": "no answer", "down": "no connection", "gone": "not in fupan.yaml", "unset": "NO_SUCH_HOOK"}
    assert all(reason in states(workspace)[f"to {name}"][1] for name, reason in reasons.items())
    listed = folder.json("outbox", "--drop", "gone")["messages"]
    assert [message["state"] for message in listed] == ["pending"] * 3 + ["failed", "sent"]


def test_a_message_is_stored_with_its_callers_transaction_or_not_at_all(folder):
    with connect(workspace := opened(folder)) as store, store.begin() as transaction:
        outbox.post(store, "k", "ops", Message(title="m1", items=[]))
        transaction.rollback()
    assert states(workspace) == {}


def test_a_kill_in_mid_send_loses_nothing_and_two_processes_repeat_nothing(folder, serve):
    workspace = opened(folder, ops=(service := serve(DingTalk)))
    post(workspace, *(f"m{n}" for n in range(12)))
    service.hang(1, accept=True)
    command = [sys.executable, "-c", DELIVER, folder.path]
    with subprocess.Popen(command) as killed:
        eventually(lambda: service.requests)
        killed.kill()
    assert [process.wait() for process in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    assert (titles(service), len(service.requests)) == ([f"m{n}" for n in range(12)], 13)


def test_settings_that_cannot_work_are_refused_without_being_repeated(folder):
    for kind in (*CONTRACTS, "email", "apprise"):
        require_channel(opened(folder, ops=f"{{kind: {kind}, url: '${{NO_SUCH_HOOK}}'}}"), "ops")
        with pytest.raises(InputError, match=r"fupan\.yaml:2: channel ops") as refused:
            require_channel(opened(folder, ops=f"{{kind: {kind}, url: {TOKEN}}}"), "ops")
        assert TOKEN not in str(refused.value)
    with pytest.raises(InputError, match='Did you mean "feishu"'):
        opened(folder, ops="{kind: feishuu, url: x}")


def test_the_test_message_says_whether_a_channel_works_and_is_not_kept_if_not(folder, serve):
    workspace = opened(folder, ops=(feishu := serve(Feishu)))
    feishu.secret = "another"
    assert "19021" in folder.json("outbox", "--test", "ops", status=3)["error"]
    assert states(workspace) == {}
    feishu.secret = SECRET
    assert folder.run("outbox", "--test", "ops").out == "1 sent, 0 waiting.\n"
    assert "The channel ops works." in feishu.texts[0]
