"""Every workspace under stored/, each written by a release, must open whole in another folder."""

import json
import re
import sqlite3
import tarfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from html import unescape
from pathlib import Path

import pytest

from fupan.evaluation.drafts.proposed import list_drafts
from fupan.evaluation.evaluating import find_evaluation
from fupan.evaluation.grading import recent_grades
from fupan.inspection.rounds import read_progress
from fupan.retention.pruning import prune
from fupan.store import (
    actions,
    cases,
    diagnoses,
    exchanges,
    incidents,
    outbox,
    queries,
    results,
    reviews,
    runs,
    tickets,
    traces,
    users,
)
from fupan.store.chat_messages import unanswered_messages
from fupan.store.database import connect
from fupan.workspace import Workspace
from tests.conftest import Folder
from tests.site import site_of

pytestmark = pytest.mark.xdist_group("stored")

ARCHIVES = sorted(Path(__file__).with_name("stored").glob("*.tar.xz"))
EVER, ALL = datetime(2000, 1, 1, tzinfo=UTC), 10_000


class Stored(Folder):
    def select(self, sql):
        with closing(sqlite3.connect(self.path / ".fupan/store.sqlite")) as store:
            return [row[0] if len(row) == 1 else row for row in store.execute(f"SELECT {sql}")]

    def runs(self, status):
        return self.select(f"id FROM runs WHERE flow = 'retrospective' AND status = '{status}' ORDER BY started_at")


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.partition(".")[0])
def stored(request, tmp_path):
    with tarfile.open(request.param) as archive:
        archive.extractall(folder := tmp_path / "另一个 folder", filter="data")
    return Stored(folder)


def test_every_row_is_read(stored):
    tables = stored.select("name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'")
    written = {table: stored.select(f"count(*) FROM {table}")[0] for table in tables}
    workspace, select = Workspace.open(stored.path), stored.select
    with connect(workspace) as store:
        assert {table: select(f"count(*) FROM {table}")[0] for table in tables} == written
        read = {
            "exchanges": exchanges.recent_exchanges(store, ALL),
            "posts": [post for run in select("id FROM runs") for post in diagnoses.read_posts(store, run)],
            "traces": [span for run in select("DISTINCT run FROM traces") for span in traces.read_trace(store, run)],
            "results": [results.read_result(store, *key) for key in select("run, id FROM results")],
            "queries": queries.recent_queries(store, ALL),
            "tickets": [tickets.read_ticket(store, name) for name in select("id FROM tickets")],
            "chat_messages": unanswered_messages(store),
            "evaluations": [find_evaluation(workspace, run) for run in select("run FROM evaluations")],
            "grades": recent_grades(workspace, EVER),
        }
        retrospectives = select("id FROM runs WHERE flow = 'retrospective'")
        findings = [runs.load_findings(store, run, stored.path) for run in retrospectives]
        assert all(queries.cited_queries(store, run) for run in retrospectives)
        diagnosed = diagnoses.recent_diagnoses(store, ALL)
        read |= {
            "sections": [
                *(name for each in findings for name in each.model_fields_set - {"status", "error"}),
                *diagnosed,
            ],
            "revisions": [each for run in retrospectives for each in reviews.read_revisions(store, run, ALL)],
            "signoffs": reviews.recent_signoffs(store, None, ALL, 0),
            "cases": cases.recent_cases(store, ALL),
            "actions": actions.read_actions(store, retrospectives),
            "incidents": incidents.incidents_between(store, EVER, EVER.replace(year=9000)),
            "outbox": outbox.recent_messages(store, ALL),
            "users": users.read_users(store),
            "sessions": [users.read_session(store, digest, EVER) for digest in select("token_hash FROM sessions")],
        }
        assert outbox.next_letter(store, "unset").message.items
    assert {table: sum(row is not None for row in rows) for table, rows in read.items()} == {
        t: written[t] for t in read
    }
    assert written.keys() - read.keys() == {"runs", "marks", "postings", "case_drafts"}
    assert len(list_drafts(workspace)) == len(select("name FROM case_drafts WHERE state = 'open'")) > 0
    assert "monitor:orders" in read_progress(workspace)[1]
    assert [case["run"] for case in stored.json("cases", "暴雨")["cases"]] == stored.runs("approved")
    reports = [diagnosed[0].report, *(each.reply.report for each in read["exchanges"] if each.reply.report)]
    assert {report.parent for report in reports} == {stored.path / "reports"} and len(reports) > 1


def test_the_work_goes_on_after_a_move(stored):
    waiting = stored.runs("draft")[0]
    before = json.loads((stored.path / f"reports/{waiting}.json").read_bytes())["metrics"]
    signed = stored.json("review", f"reports/{waiting}.html", "--approve", "--by", "li")
    assert (signed["metrics"], signed["version"], len(signed["actions"]) > 0) == (before, 1, True)
    stored.path = stored.path.rename(stored.path.with_name("moved"))
    known = stored.select("id FROM incidents")
    again = stored.run("inspect", "--at", "2026-03-18T12:00", "--json").json
    assert [each["state"] for each in again["incidents"]] == ["acknowledged"] and not again["messages"]
    assert stored.select("id FROM incidents") == known
    assert stored.json("ask", "and in 苏州?", "--conversation", "talk")["rows"]


def test_every_page_opens(stored):
    for run in stored.runs("approved"):
        stored.json("report", run[-6:])
    stored.write((stored.path / "fupan.yaml").read_text(encoding="utf-8").replace("public_url", "# public_url"))
    unwritten = tuple(f"/reports/{run}.html" for run in stored.runs("draft") + stored.runs("rejected"))
    waiting = ["/", "/incidents?ended=true", *(f"/ask?about={run}" for run in stored.runs("approved"))]
    seen, texts = set(waiting), ""
    with site_of(stored.path) as site, site.visitor("li") as li:
        while waiting:
            page = li.get(path := waiting.pop(), follow_redirects=True)
            assert page.status_code == 200, path
            texts += page.text
            links = {f"/{unescape(link)}" for link in re.findall(r'<a [^>]*href="(?:\./)?(\w[^":#]*)["#]', page.text)}
            waiting += (new := {link for link in links - seen if not link.startswith(("/language", *unwritten))})
            seen |= new
    listed = stored.select("id FROM runs WHERE flow IN ('retrospective', 'diagnosis', 'evaluation')")
    assert [name for name in listed + stored.select("id FROM incidents") if name not in texts] == []


def test_years_later_a_prune_leaves_the_case_its_evidence(stored):
    with (stored.path / "fupan.yaml").open("a", encoding="utf-8") as file:
        file.write("retention: {days: 30}\n")
    [approved], [rejected], drafts = map(stored.runs, ("approved", "rejected", "draft"))
    own = f"* FROM queries WHERE run = '{approved}' OR run LIKE 'action-%'", "* FROM outbox WHERE state != 'sent'"
    before = [stored.json("cases"), stored.json("incidents"), *map(stored.select, own)]
    pruned = prune(Workspace.open(stored.path), now=datetime.now(UTC) + timedelta(days=1000))
    assert all([pruned.runs, pruned.reports, pruned.queries, pruned.messages])
    assert [stored.json("cases"), stored.json("incidents"), *map(stored.select, own)] == before
    assert stored.runs("draft") == drafts and stored.select("run FROM exchanges WHERE verified_by = 'li'")
    assert {file.stem for file in stored.path.glob("reports/*.*")} >= {approved, *drafts}
    linked = set(re.findall(r"inspections/([\w-]+)", "".join(stored.select("message FROM outbox"))))
    assert {file.stem for file in stored.path.glob("reports/inspections/*")} == linked
    assert not stored.runs("rejected") and not list(stored.path.glob(f"reports/{rejected}.*"))
    assert stored.json("verify", approved)["ok"]
