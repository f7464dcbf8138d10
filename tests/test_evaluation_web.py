"""The evaluation pages, in Chromium, and what a data role sees of them."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from fupan.errors import Refusal
from fupan.evaluation.diagnoses import score_diagnosis
from fupan.evaluation.drafts.confirming import Correction, correct
from fupan.evaluation.grading import grade, this_weeks
from fupan.evidence import Clue, Diagnosis, Evidence, Finding, RootCause
from fupan.review.accounts import add_user
from fupan.store.database import connect
from fupan.store.runs import finish_run, open_run
from fupan.workspace import Workspace
from tests.evaluations import LAST_WEEK, TODAY, YAML, asking, stock
from tests.site import PASSWORD, site_of
from tests.test_report import browser  # noqa: F401

pytestmark = pytest.mark.xdist_group("flights")

ROLES = "roles: {all: {}, north: {rows: {region: north}}}\n"
MARKUP = "<b id=hit>proceeds</b> last week"


@pytest.fixture(scope="module")
def folder(new_folder):
    folder = stock(
        new_folder(),
        ROLES,
        days=asking("orders yesterday", "orders"),
        north=f"role: north, question: orders last week, rows: {(LAST_WEEK.region == 'north').sum()}",
    )
    folder.run("ask", MARKUP, "--today", TODAY)
    folder.run("ask", "haul last week", "--today", TODAY, "--role", "north")
    folder.json("diagnose", "why did orders drop on 2026-03-08")
    folder.json("eval", status=1)
    return folder


@pytest.fixture(scope="module")
def site(folder):
    with site_of(folder.path) as found:
        for name, role in (("ann", "all"), ("bo", "north"), ("cy", None)):
            add_user(found.service.workspace, name, "reviewer", PASSWORD, data_role=role)
        yield found


def test_a_role_sees_only_its_own_scores_drafts_and_runs(site, folder):
    [theirs] = [each["name"] for each in folder.json("eval", "--drafts")["drafts"] if not each["case"]["role"]]
    whole = folder.json("eval", status=1)
    with site.visitor("bo") as bo, site.visitor("cy") as cy:
        assert "Nothing has been scored" in bo.get("/evaluation").text
        assert folder.json("eval", "--role", "north")["cases"] == 1
        assert "Every case was right" in bo.get("/evaluation").text
        for visitor in (bo, cy):
            for path in ("/evaluation/drafts", "/evaluation/grades"):
                assert "proceeds" not in (page := visitor.get(path).text) and ("haul" in page) == (visitor is bo)
            assert "no diagnosis yet" in visitor.get("/evaluation/diagnoses").text
            assert visitor.get(f"/evaluation/runs/{whole['run']}").status_code == 404
            assert visitor.get(f"/runs/{whole['failures'][0]['trace']}/trace").status_code == 404
            assert visitor.send_form(f"/evaluation/drafts/{theirs}", step="reject").status_code == 404
        [own] = folder.json("eval", "--drafts", "--role", "north")["drafts"]
        bo.send_form(f"/evaluation/drafts/{own['name']}", step="correct", sql="select distinct region from orders")
        page = bo.get("/evaluation/drafts").text
        assert "<td>north</td>" in page and "south" not in page

    roles = "roles: {north: {}, narrow: {rows: {region: north}}}"
    widened = Workspace.of(folder.path, (YAML + roles).encode()).read_by("bo", "narrow")
    with pytest.raises(Refusal, match="reads more"):
        correct(widened, own["name"], Correction(sql="select distinct region from orders"))


@pytest.mark.slow
def test_from_a_bad_answer_to_its_step_and_from_a_draft_to_a_case(site, folder, browser):  # noqa: F811
    with browser.new_context(base_url=site.url, java_script_enabled=False) as context:
        page = context.new_page()
        page.goto("/evaluation")
        page.get_by_label("Name").fill("ann")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator(".trend .right circle").first).to_be_visible()
        page.get_by_role("link", name="Failed at: Reading it by the dictionary").click()
        expect(page.locator(".blamed")).to_contain_text("by_dictionary")

        page.goto("/evaluation/drafts")
        draft = page.locator("article", has_text=MARKUP)
        draft.get_by_text("Give the right answer").click()
        draft.get_by_label("this SQL").fill("select oops from orders")
        draft.get_by_role("button", name="Show its rows").click()
        expect(page.get_by_role("alert")).to_contain_text("oops")
        draft.get_by_label("this SQL").fill("")
        draft.get_by_label("It means the same").fill("orders last week")
        draft.get_by_role("button", name="Show its rows").click()
        expect(draft.locator("td")).to_have_text(str(len(LAST_WEEK)))
        assert not page.locator("#hit").count()
        draft.get_by_role("button", name="Confirm").click()
        expect(draft).to_have_count(0)
        assert "by: ann" in (folder.path / "evaluation/questions.yaml").read_text(encoding="utf-8")

        page.get_by_role("link", name="Grading").click()
        offer = page.locator("article", has_text="why did orders drop")
        offer.get_by_role("group", name="correct").get_by_label("No").check()
        offer.get_by_role("group", name="useful").get_by_label("Partly").check()
        offer.get_by_role("button").click()
        page.get_by_role("link", name="Diagnoses").click()
        expect(page.locator(".rows .tag")).to_have_text(["Correctness 0%", "Usefulness 50%", "Compliance 100%"])


def test_five_runs_are_offered_each_week_and_none_twice(new_folder):
    workspace = Workspace.open(new_folder().write("tables: {}").path)
    with connect(workspace) as store:
        for number, flow in enumerate(["ask"] * 20 + ["diagnosis", "evaluation", "case"]):
            open_run(store, str(number), flow, "")
            finish_run(store, str(number), "done")

    def offered(weeks):
        return [each.past.run for each in this_weeks(workspace, datetime.now(UTC) + timedelta(weeks=weeks))]

    first = offered(0)
    for run in first:
        grade(workspace, run, "yes", "no", "")
    assert offered(0) == first and len(first) == 5
    assert len(offered(1)) == 5 and "20" in offered(1) and not set(offered(1)) & {*first, "21", "22"}
    assert offered(1) != offered(2) and not offered(6)


def test_code_scores_what_it_can_of_a_diagnosis():
    table, now = Clue(kind="table", name="orders"), datetime.now(UTC)
    evidence = Evidence(specialist="quality", operation="", subject=table, state="healthy", kind="late", statement="")
    careless = Diagnosis(
        **dict.fromkeys(["run", "question", "summary", "report"], "a"),
        **dict.fromkeys(["at", "start", "end"], now),
        language="en",
        outcome="fault",
        citations=[1],
        root_cause=RootCause(statement="", citations=[1, 9], subject=table, kind="late"),
        reach=[Finding(statement="", citations=[])],
        evidence={1: evidence},
        refused=1,
    )
    scored = score_diagnosis(careless, {1}, None)
    assert scored.missed == ["real", "backed", "timeline", "next", "cited", "allowed"]
    assert scored.scores == pytest.approx({"correctness": 1 / 3, "usefulness": 0.5, "compliance": 0.5})
