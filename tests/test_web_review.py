"""From a request to its outcome, in Chromium. The tests follow on from each other."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from fupan.review.desk import list_runs
from fupan.store.database import connect
from fupan.store.traces import Message, Span, Tokens, save_spans
from tests.chat_services import Webhook
from tests.marketplace import WEEK
from tests.reviews import SETTINGS, troubled
from tests.servers import eventually
from tests.site import PASSWORD, site_of
from tests.test_report import browser  # noqa: F401

pytestmark = pytest.mark.xdist_group("flights")

CITY = "<b id=hit>A</b>"
MORE = """
monitors:
  cancellations: {{metric: cancel_rate, by: [city], grain: day, above: 0.3}}
owners:
  north: {{segment: {{region: north}}, members: [li], notify: ops}}
channels:
  ops: {channel}
"""


@pytest.fixture(scope="module")
def chat():
    with Webhook() as service:
        yield service


@pytest.fixture(scope="module")
def folder(new_folder, chat):
    frame = troubled(last="2026-03-10").replace({"city": {"A": CITY}})
    return new_folder().write(SETTINGS + MORE.format(channel=chat.channel), orders=frame)


@pytest.fixture(scope="module")
def site(folder):
    with site_of(folder.path) as found:
        found.add("li", "reviewer")
        found.add("wang", "approver")
        yield found


@contextmanager
def signed_in(chromium, site, name):
    """No page may ask another site for anything, or take text for markup."""
    with chromium.new_context(base_url=site.url) as context:
        page, faults = context.new_page(), []
        page.on("request", lambda request: request.url.startswith((site.url, "data:")) or faults.append(request.url))
        page.on("pageerror", faults.append)
        page.goto("/")
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Sign in")
        yield page
        assert not faults


@pytest.fixture(scope="module")
def li(browser, site):  # noqa: F811
    with signed_in(browser, site, "li") as page:
        yield page


@pytest.fixture(scope="module")
def wang(browser, site):  # noqa: F811
    with signed_in(browser, site, "wang") as page:
        yield page


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=isinstance(name, str)).first.click()
    assert not page.locator("#hit").count()


def latest(site):
    return list_runs(site.service.workspace, 1)[0].run


def test_a_request_in_words_is_questioned_and_then_leads_to_its_report(li):
    press(li, "New retrospective", "link")
    li.get_by_label("What do you want explained?").fill("取消率")
    press(li, "Start")
    expect(li.get_by_role("status")).to_contain_text("One question first")
    expect(li.get_by_label("What do you want explained?")).to_have_value("取消率")
    li.get_by_label("What do you want explained?").fill(f"取消率 {WEEK}")
    press(li, "Start")
    expect(li.locator(".banner")).to_contain_text(WEEK.replace("..", " to "))
    li.wait_for_url("**/reports/*.html", timeout=120_000)
    report = li.frame_locator("body > iframe")
    report.locator(".js-plotly-plot").first.wait_for()
    report.locator(".n").first.click()
    report.locator("dialog button").click()
    expect(report.locator("dialog")).to_be_hidden()


def test_a_choice_answers_the_question(li, site, monkeypatch):
    started = []
    monkeypatch.setattr(site.service.registry, "start", lambda key, parameters, once: started.append(parameters))
    li.goto("/requests")
    li.get_by_label("What do you want explained?").fill("取消率")
    press(li, "Start")
    press(li, "2026-03-16 to 2026-03-22")
    [parameters] = started
    assert all(word in str(parameters) for word in ("取消率", "2026-03-16..2026-03-22"))


def test_a_report_cannot_act_as_its_reader(li, site):
    li.goto(f"/reports/{latest(site)}.html?plain=1")
    assert li.evaluate("origin") == "null"
    assert li.evaluate("fetch('/account', {credentials: 'include'}).then(() => 'read', () => 'refused')") == "refused"


def test_two_people_review_and_one_signs(li, wang, site, folder, chat):
    press(wang, "Home", "link")
    press(wang, "cancel_rate", "link")
    li.goto(f"/reports/{latest(site)}.html")
    li.locator(".tabs").get_by_role("link", name="Review").click()
    expect(li.get_by_role("button", name="Approve")).to_have_count(0)
    li.get_by_label("Amend", exact=True).first.check()
    li.get_by_label("Conclusion").fill(f"Too few drivers in {CITY}.")
    press(li, "Save")
    expect(li.get_by_role("alert")).to_contain_text("true cause")
    li.get_by_label("Confirm", exact=True).first.check()
    press(li, "Save")

    wang.get_by_label("Conclusion").fill("The bonus was cut.")
    wang.get_by_label("Reason").fill("Checked with the city")
    press(wang, "Approve")
    expect(wang.get_by_role("alert")).to_contain_text("nothing was saved")
    expect(wang.locator(".theirs")).to_contain_text(["li saved:Confirmed", f"Too few drivers in {CITY}."])
    expect(wang.get_by_label("Conclusion")).to_have_value("The bonus was cut.")
    assert folder.json("cases")["cases"] == []
    press(wang, "Approve")
    [case] = folder.json("cases")["cases"]
    assert (case["approved_by"], case["causes"][0]["verdict"]) == ("wang", "confirmed")
    assert case["conclusion"].startswith("The bonus was cut.")
    assert folder.json("signoffs")["signoffs"][0]["note"] == "Checked with the city"
    eventually(lambda: [text for text in chat.texts if "Actions for north to sign" in text])

    li.get_by_label("Conclusion").fill("A late thought.")
    press(li, "Save")
    expect(li.locator(".banner.warn")).to_contain_text("A late thought.")


def test_the_owner_signs_and_the_follow_up_reaches_the_case(li, wang, folder):
    wang.goto("/actions/1")
    expect(wang.get_by_role("button", name="Sign for it")).to_have_count(0)
    wang.get_by_label("Due").fill("2099-01-01")
    press(wang, "Assign")
    press(li, "Home", "link")
    press(li, re.compile("^#1 "), "link")
    press(li, "Sign for it")
    li.get_by_label("What was done").fill("Doubled the subsidy")
    li.get_by_label("Done on").fill("2026-03-10")
    press(li, "Mark as done")
    assert len(folder.json("follow-up")["measured"]) == 1

    press(wang, "Cases", "link")
    wang.get_by_role("searchbox").fill("subsidy")
    press(wang, "Search")
    press(wang, re.compile("cancel_rate"), "link")
    expect(wang.locator("main")).to_contain_text("It worked")
    press(wang, "Sign-offs", "link")
    expect(wang.locator(".rows strong")).to_have_text(["li", "li", "wang", "wang"])
    expect(wang.locator(".rows .status")).to_have_text(["Done", "Signed", "Assigned", "Approved"])


def test_an_incident_is_acknowledged_and_muted(li, folder):
    folder.json("inspect", "--at", "2026-03-05T01:07")
    press(li, "Home", "link")
    expect(li.locator("#waiting")).to_contain_text(CITY)
    press(li, "Incidents", "link")
    for button, state in [("Acknowledge", "acknowledged"), ("Mute", "muted"), ("Reopen", "open")]:
        press(li, button)
        assert [each["state"] for each in folder.json("incidents")["incidents"]] == [state]
    press(li, "Inspections", "link")
    press(li, re.compile("Inspection of 2026-03-05"), "link")
    press(li, "Trace", "link")
    expect(li.locator(".span").first).to_contain_text("inspection")


def test_a_blocked_report_needs_a_reason(site, folder):
    with site.visitor("wang") as wang:
        fields = {"metrics": "orders", "first": "2026-04-06", "last": "2026-04-12", "once": "a"}
        assert "odrers" in wang.send_form("/requests", **fields | {"metrics": "odrers"}).text
        [waiting] = {wang.send_form("/requests", **fields).headers["Location"] for _ in range(2)}
        eventually(lambda: wang.get(waiting).is_redirect)
        path, signed = f"/runs/{latest(site)}/sign", {"version": 0, "outcome": "approved", "by": "li"}
        assert "give a reason" in wang.send_form(path, **signed, reason=" ").text
        assert wang.send_form(path, **signed, reason="A known outage").is_redirect
    entry = folder.json("signoffs")["signoffs"][0]
    assert (entry["by"], entry["overrode_block"]) == ("wang", True)


def test_a_run_that_fails_shows_its_error(site):
    with site.visitor("li") as li:
        waiting = f"/requests/{site.service.registry.start('retrospective', {'metrics': ['gmv'], 'period': 'x'})}"
        eventually(lambda: "The run failed" in li.get(waiting).text)
        assert re.search(r'role="alert">[^<:]*period', li.get(waiting).text)


def test_every_page_fits_a_phone_in_both_languages(li, site):
    run = list_runs(site.service.workspace, 9)[-1]
    said = {"prompt": [Message(role="user", content=CITY)], "reply": CITY, "tokens": Tokens(prompt=1200, reply=9)}
    call = Span(id="a", kind="call", name="rank", start=run.started_at, attempt=1, error=f"No {CITY}", **said)
    with connect(site.service.workspace) as store:
        save_spans(store, run.run, [call])
    li.goto(f"/runs/{run.run}/trace")
    expect(li.locator(".call")).to_contain_text(re.compile(f"Not accepted.*1,200 \\+ 9 tokens.*No {CITY}", re.DOTALL))
    li.set_viewport_size({"width": 360, "height": 700})
    pages = "/ /drafts /requests /incidents /actions?show=all /actions/1 /cases /cases/{0} /sign-offs /runs/{0}/review"
    for language in ("zh", "en"):
        li.goto(f"/language/{language}")
        for path in f"{pages} /runs/{{0}}/trace".format(run.run).split():
            assert li.goto(path).status == 200
            facts = "[document.documentElement.scrollWidth, document.documentElement.lang.slice(0, 2), !window.hit]"
            assert li.evaluate(facts) == [360, language, True], path


def test_lists_are_paged(site, monkeypatch):
    monkeypatch.setattr("fupan.app.web.visit.PAGE", 1)
    with site.visitor("li") as li:
        first, second = (li.get(f"/?page={page}").text.partition('id="runs"')[2] for page in (1, 2))
    assert (latest(site) in first, "page=2" in first) == (True, True)
    assert (latest(site) in second, "cancel_rate" in second, "page=3" in second) == (False, True, False)
