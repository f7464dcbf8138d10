"""From a recommendation to its outcome."""

import pytest

from fupan.review.people import owner_of
from fupan.workspace import Workspace
from tests.chat_services import Webhook
from tests.marketplace import during
from tests.reviews import SETTINGS, copy, drafted, troubled

pytestmark = pytest.mark.xdist_group("actions")

OWNERS = """
owners:
  north: {segment: {region: north}, members: [li], notify: ops}
  south: {segment: {region: south}, notify: ops}
channels: {ops: {kind: webhook, url: '${HOOK}'}}
"""
DONE = ("actions", "1", "--done", "--by", "li", "--on")


def approved(folder, frame):
    folder.json("review", drafted(folder, frame, OWNERS)["run"], "--approve", "--by", "wang")
    return folder


@pytest.fixture(scope="module")
def original(new_folder):
    return approved(new_folder(), troubled(through="2026-03-08"))


@pytest.fixture
def case(original, folder):
    return copy(original, folder)


def titles(folder):
    return [message["title"] for message in reversed(folder.json("outbox")["messages"])]


def outcome(folder):
    [action] = folder.json("follow-up", status=3)["measured"]  # The owners' channel has no address.
    return action["measurement"]["outcome"], action["measurement"]["doubt"]


def test_the_narrowest_owner_wins(folder):
    more = "  city: {segment: {region: north, city: A}}\n  money: {metrics: gmv}\nchannels"
    settings = Workspace.open(folder.write(SETTINGS + OWNERS.replace("channels", more)).path).settings
    assert owner_of(settings, "gmv", {"region": ["north"], "city": ["A"]}) == "city"
    assert owner_of(settings, "gmv", {"region": ["north"], "city": ["B"]}) == "north"
    assert owner_of(settings, "gmv", {"region": ["north", "south"]}) == "money"
    assert owner_of(settings, "cancel_rate", {}) == "risk"
    assert owner_of(settings, "orders", {}) is None


def test_check_names_an_owner_who_could_match_nothing(case):
    case.write(SETTINGS + "owners: {north: {segment: {regoin: north}}}\n")
    assert 'Did you mean "region"?' in case.json("check", status=2)["error"]


def test_an_action_is_signed_done_measured_and_remembered(case, monkeypatch):
    with Webhook(secret=None) as chat:
        monkeypatch.setenv("HOOK", chat.url)
        first, second = case.json("actions")["actions"]
        assert (first["owner"], first["segment"]["city"]) == ("north", ["A"])
        assert first["due"] < second["due"]
        assert "north" in case.json("actions", "1", "--sign", "--by", "zhao", status=1)["error"]
        for _ in range(2):
            assert case.json("actions", "1", "--sign", "--by", "li")["actions"][0]["state"] == "signed"
        for _ in range(2):
            case.json(*DONE, "2026-03-10", "--note", "Doubled the bonus")
        case.write(orders=troubled(last="2026-03-10", through="2026-03-16"))
        assert [action["id"] for action in case.json("follow-up")["waiting"]] == [1]

        case.write(orders=(frame := troubled(last="2026-03-10")))
        [found] = [action["measurement"] for action in case.json("follow-up")["measured"]]
        assert case.json("follow-up")["measured"] == []
        city = frame[frame["city"] == "A"]
        assert found["outcome"] == "worked"
        for side, days in {"before": ("2026-03-03", "2026-03-09"), "after": ("2026-03-11", "2026-03-17")}.items():
            assert found[side]["value"] == pytest.approx(city["cancelled"][during(city, *days)].mean())
        assert titles(case) == ["Actions for north to sign", "The outcome of an action of north"]
        assert {message["state"] for message in case.json("outbox")["messages"]} == {"sent"}
    assert [entry["event"] for entry in case.json("signoffs")["signoffs"]] == ["done", "signed", "approved"]
    assert "It worked" in case.run("cases", "bonus").out
    assert case.run("actions", "1", "--cancel", "--by", "li").status == 1
    later = case.retro("cancel_rate", "--period", "2026-03-16..2026-03-22")
    remedy = later.findings["memory"]["last"]["remedies"][0]
    assert (remedy["text"], remedy["outcome"]) == ("Doubled the bonus", "worked")


@pytest.mark.parametrize(
    ("world", "day", "expected"),
    [
        ({"last": "2026-03-22"}, "2026-03-10", ("no_effect", None)),
        ({"last": "2026-03-10", "then": 0.7}, "2026-03-10", ("worse", None)),
        ({"last": "2026-03-09"}, "2026-03-14", ("unclear", "passed")),
        ({"last": "2026-03-08"}, "2026-03-06", ("unclear", "brief")),
    ],
)
def test_outcomes(case, world, day, expected):
    case.write(orders=troubled(**world)).json(*DONE, day)
    assert outcome(case) == expected


def test_a_spike_that_had_passed_earns_no_credit(folder):
    approved(folder, troubled("2026-03-04", "2026-03-05")).json(*DONE, "2026-03-09")
    assert outcome(folder) == ("unclear", "passed")


def test_an_action_that_cannot_be_measured_is_tried_again(case):
    (case.path / "orders.parquet").unlink()
    case.json(*DONE, "2026-03-10")
    assert "action 1" in case.json("follow-up", status=3)["problems"][0]
    frame = troubled(last="2026-03-10")
    case.write(orders=frame[~during(frame, "2026-03-13", "2026-03-13")])
    assert outcome(case) == ("unclear", "gaps")


def test_a_new_owner_signs_afresh_and_is_reminded_once(case):
    case.json("actions", "1", "--sign", "--by", "li")
    for _ in range(2):
        [action] = case.json("actions", "1", "--assign", "south", "--due", "2026-03-09", "--by", "wang")["actions"]
    assert (action["state"], action["signed_by"], action["overdue"]) == ("open", None, True)
    assert [len(case.json("follow-up", status=3)["reminded"]) for _ in range(2)] == [1, 0]
    assert titles(case)[1:] == ["Actions for south to sign", "Overdue actions of south"]
    case.json("actions", "2", "--cancel", "--by", "li")
    assert [len(case.json("actions", *o)["actions"]) for o in ([], ["--all"], ["--owner", "north"])] == [1, 2, 0]
    for wrong in (["9" * 30], ["--sign"], ["1", "--sign"], [*DONE[1:], "2200-01-01"], [*DONE[1:], "2020-01-01"]):
        assert case.run("actions", *wrong).status == 2
