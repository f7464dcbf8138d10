"""One real `fupan serve`, from its start to its death and back. The tests follow on from each other."""

import json
import re
import signal
import socket
import sqlite3
import subprocess
from contextlib import ExitStack, closing
from datetime import datetime, timedelta

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from fupan.store.database import taking_turns
from fupan.tasks.orchestration import LIVES
from fupan.workspace import Workspace
from tests.chat_services import Webhook
from tests.evaluations import with_cases, write_cases
from tests.servers import BIN, eventually, free_port
from tests.serving import ZONE, days, orders, serve, settings
from tests.site import PASSWORD, Visitor
from tests.test_report import browser  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("serve")]


@pytest.fixture(scope="module")
def chat():
    with Webhook() as service:
        yield service


@pytest.fixture(scope="module")
def served(new_folder, chat):
    folder = new_folder().write(settings(chat), orders=orders())
    (folder.path / "csv.py").write_text("raise SystemExit('a workspace is not on the import path')")
    with socket.create_server(("127.0.0.1", 0)) as taken, ExitStack() as stack:
        default = {"PREFECT_SERVER_API_PORT": str(taken.getsockname()[1]), "PREFECT_HOME": str(new_folder().path)}
        yield stack.enter_context(serve(folder, **default))


@pytest.fixture(scope="module")
def admin(served):
    """Made by the link that `fupan serve` printed."""
    with Visitor(base_url=served.addresses["site"], timeout=120) as visitor:
        visitor.open(link := served.addresses["setup"])
        assert visitor.send_form(link, name="ann", password=PASSWORD, again=PASSWORD).is_redirect
        yield visitor


def link_in(artifacts):
    return re.search(r"\]\((.*)\)", artifacts["link"])[1]


def test_it_registers_the_deployments_on_loopback(served):
    deployments = served.deployments()
    assert set(deployments) == {
        "retrospective",
        "inspection",
        "digest",
        "diagnosis",
        "checkpoint",
        "review",
        "follow-up",
        "prune",
        "evaluation",
    }
    [hourly] = deployments["inspection"]["schedules"]
    assert (hourly["schedule"]["cron"], hourly["schedule"]["timezone"]) == ("7 * * * *", "Asia/Shanghai")
    ui = httpx.URL(served.addresses["ui"])
    assert ui.host == "127.0.0.1"
    assert ui.port != int(served.environment["PREFECT_SERVER_API_PORT"])
    assert (served.folder.path / ".fupan/prefect/prefect.db").exists()


def test_the_scheduled_evaluation_scores_the_cases(served):
    case = f"{{metric: orders, period: {days(9, 3)}, verdict: blocked}}"
    write_cases(served.folder, f"retrospectives: {{wrong: {case}}}")
    with_cases(served.folder, "more", right="question: the salary of the boss, refuse: true")
    deployment = served.deployments()["evaluation"]
    assert deployment["schedules"][0]["schedule"]["cron"] == "23 5 * * *"
    served.request("POST", "api", f"/deployments/{deployment['id']}/create_flow_run", json={}).raise_for_status()
    summary = served.artifacts(served.completed("evaluation"))["summary"]
    assert "Questions: Right 100" in summary and "Retrospectives: Right 0" in summary


def test_changed_settings_are_picked_up_and_wrong_ones_are_not(served, chat):
    soon = datetime.now(ZONE) + timedelta(seconds=80)
    cron = f'"{soon.minute} {soon.hour} * * *"'
    daily = f"{{metrics: [gmv], period: yesterday, where: {{city: [A, B]}}, cron: {cron}, notify: [ops]}}"
    good = settings(chat, f"serve: {{inspection: {cron}}}\nreports:\n  daily: {daily}")
    served.folder.write(good)
    eventually(lambda: "scheduled-report" in served.deployments())
    served.folder.write(good.replace("[gmv]", "[gvm]") + "\ntitel: x")
    eventually(lambda: "The last good settings stay in use" in served.log.read_text())
    assert 'no setting "titel"' in served.folder.json("runs", status=2)["error"]
    assert (served.folder.path / ".fupan/serve/fupan.yaml").stat().st_mode & 0o077 == 0


def test_a_campaign_that_is_over_is_reviewed_by_itself(served, chat, admin):
    run = served.completed("checkpoint")
    assert run["parameters"] == {"campaign": "spring", "checkpoint": "end"}
    link = link_in(artifacts := served.artifacts(run))
    assert "Campaign spring" in artifacts["summary"]
    assert "Campaign spring" in admin.get(link).text
    assert [text for text in chat.texts if "Campaign spring" in text and link in text]


def test_an_event_an_http_call_and_the_site_start_retrospectives(served, admin):
    admin.open("/requests")
    waiting = admin.send_form("/requests", words=f"gmv {days(8, 2)}").headers["Location"]
    emit = [BIN / "prefect", "event", "emit", "fupan.retrospective.requested"]
    payload = json.dumps({"metrics": ["cancelled"], "period": days(8, 2)})
    options = ["--resource-id", f"fupan.{served.addresses['name']}", "--payload", payload]
    subprocess.run(emit + options, env=served.environment | {"PREFECT_API_URL": served.addresses["api"]}, check=True)

    def call(**body):
        return served.request("POST", "site", "/api/retrospectives", json=body, headers={"Idempotency-Key": "a"})

    started, again = (call(metrics=["orders"], period=days(8, 2), where=["city=C"]) for _ in range(2))
    assert (started.status_code, again.json()) == (202, started.json())
    for body, cause in [({"metrics": ["odrers"]}, 'Did you mean "orders"'), ({"were": ["city=C"]}, "were")]:
        refused = call(period=days(8, 2), **body)
        assert (refused.status_code, cause in refused.json()["error"]) == (400, True)

    served.completed("retrospective", lambda run: run["id"] == started.json()["flow_run"])
    progress = served.request("GET", "site", started.headers["Location"]).json()
    assert progress["state"] == "completed"
    assert admin.get(progress["report"].replace(".html", ".json")).json()["findings"]["brief"]["scope"] == {
        "city": ["C"]
    }
    triggered = served.completed("retrospective", lambda run: run["parameters"].get("metrics") == ["cancelled"])
    assert "cancelled" in served.artifacts(triggered)["summary"]
    asked = served.completed("retrospective", lambda run: waiting.endswith(run["id"]))
    assert link_in(served.artifacts(asked)).endswith(admin.get(waiting).headers["Location"])


def test_an_analyst_starts_a_retrospective_from_the_form(served, admin, browser):  # noqa: F811
    page, requests = browser.new_page(), []
    page.set_default_timeout(90_000)
    page.on("request", lambda request: requests.append(request.url))

    def is_ours(run):
        return run["parameters"].get("metrics") == ["cancel_rate"] and run["parameters"].get("period")

    def submit():
        page.goto(f"{served.addresses['ui']}/deployments/deployment/{served.deployments()['retrospective']['id']}")
        page.get_by_role("button", name="Run", exact=True).click()
        page.get_by_role("menuitem", name="Custom run").click()
        page.get_by_role("button", name="Select Metrics").click()
        page.get_by_role("option", name="cancel_rate").click()
        page.keyboard.press("Escape")
        page.get_by_role("textbox", name="Period").fill(days(8, 2))
        assert "workspace" not in page.get_by_role("tabpanel", name="Form").inner_text().lower()
        page.wait_for_timeout(1500)  # The form takes its values over after a pause, and is still validating them.
        page.get_by_role("button", name="Submit").click()
        page.wait_for_timeout(3000)
        return list(filter(is_ours, served.runs("retrospective")))

    eventually(submit)
    run = served.completed("retrospective", is_ours)
    page.goto(f"{served.addresses['ui']}/runs/flow-run/{run['id']}?tab=Artifacts")
    expect(page.get_by_text("retrospective-report").first).to_be_visible(timeout=90_000)
    page.goto(link := link_in(served.artifacts(run)))
    page.get_by_label("Name").fill("ann")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(link)
    page.frame_locator("body > iframe").locator(".js-plotly-plot").first.wait_for()
    assert {httpx.URL(url).host for url in requests if url.startswith("http")} == {"127.0.0.1"}
    page.close()


def test_scheduled_runs_go_on_with_the_last_good_settings(served, chat, admin):
    inspection = served.completed("inspection", lambda run: run["auto_scheduled"])
    assert f"{served.addresses['site']}/reports/inspections/" in "".join(served.artifacts(inspection).values())
    report = served.completed("scheduled-report", lambda run: run["auto_scheduled"])
    found = admin.get(link_in(served.artifacts(report)).replace(".html", ".json")).json()
    day = datetime.fromisoformat(report["expected_start_time"]).astimezone(ZONE).date() - timedelta(1)
    assert (found["period"], found["findings"]["brief"]["scope"]) == (str(day), {"city": ["A", "B"]})
    assert len([text for text in chat.texts if "daily" in text]) == 1
    assert served.log.read_text().count("titel") == 1

    served.folder.write(settings(chat))
    eventually(lambda: "scheduled-report" not in served.deployments())
    assert served.deployments()["inspection"]["schedules"][0]["schedule"]["cron"] == "7 * * * *"


def test_commands_run_on_it_and_a_second_one_is_refused(served):
    command = [BIN / "fupan", "digest", "--workspace", served.folder.path]
    subprocess.run(command, env=served.environment, check=True, capture_output=True)
    assert served.runs("digest", deployment_id=None, state_type="COMPLETED")
    assert f"already running for {served.folder.path}" in served.folder.json("serve", status=2)["error"]


def test_a_killed_command_is_shown_as_crashed_and_a_waiting_one_is_not(served):
    def states():
        return sorted(run["state_type"] for run in served.runs("inspection", deployment_id=None))

    command, lives = [BIN / "fupan", "inspect", "--workspace", served.folder.path], served.folder.path / LIVES
    with taking_turns(Workspace.open(served.folder.path), "inspection"):
        killed, waiting = (subprocess.Popen(command, env=served.environment) for _ in range(2))
        eventually(
            lambda: sum((lives / run["id"]).exists() for run in served.runs("inspection", deployment_id=None)) == 2
        )
        killed.kill()
        eventually(lambda: states() == ["CRASHED", "RUNNING"])
    assert (killed.wait(), waiting.wait(), states()) == (-signal.SIGKILL, 0, ["COMPLETED", "CRASHED"])


def test_the_site_serves_reports_and_nothing_else(served, admin):
    reports = served.folder.path / "reports"
    (reports / "linked.md").symlink_to(served.folder.path / "fupan.yaml")
    (reports / "notes.txt").write_text("private")
    for name in ["linked.md", "notes.txt", "%2e%2e/fupan.yaml", "..%2f.fupan/serve/addresses.json", "a%00.html", ""]:
        assert admin.get(f"/reports/{name}").status_code == 404, name
    assert admin.get(f"/reports/inspections/{next(reports.glob('*/*.html')).name}").is_success
    assert served.request("POST", "site", "/api/retrospectives", content=b" " * 70_000).status_code == 413


def test_pages_of_other_sites_are_kept_out(served):
    for base, path in [("api", "/hello"), ("site", "/sign-in")]:
        assert served.request("GET", base, path).status_code == 200
        for header in [{"Origin": "https://other.example"}, {"Origin": "null"}, {"Host": "other.example"}]:
            assert served.request("GET", base, path, headers=header).status_code == 403
    with (
        pytest.raises(InvalidStatus),
        connect(f"ws{served.addresses['api'][4:]}/events/in", origin="https://a.example"),
    ):
        pass


def test_it_is_killed_and_comes_back_with_a_password(served, chat):
    folder, before = served.folder, served.deployments()
    eventually(lambda: len(served.runs("digest", state_type="SCHEDULED")) > 1)
    assert len(served.processes()) > 2
    served.process.kill()
    eventually(lambda: not served.processes(), 30)
    assert Workspace.open(folder.path).link(folder.path / "reports/a.html") is None
    assert folder.run("digest").status == 0

    with closing(sqlite3.connect(folder.path / ".fupan/prefect/prefect.db")) as database, database:
        aged = database.execute(
            "UPDATE flow_run SET end_time = datetime(end_time, '-91 days') || '.000000' "
            "WHERE deployment_id = ? AND state_type = 'COMPLETED' RETURNING id",
            [before["retrospective"]["id"]],
        ).fetchall()
        assert aged
        past = "datetime(expected_start_time, '-9 days') || '.000000'"
        missed = database.execute(
            f"UPDATE flow_run SET expected_start_time = {past}, next_scheduled_start_time = {past} "
            "WHERE deployment_id = ? AND state_type = 'SCHEDULED' RETURNING id",
            [before["digest"]["id"]],
        ).fetchall()
    dead_proxy = f"http://127.0.0.1:{free_port()}"
    with serve(folder, "--port", "0", PREFECT_API_AUTH_STRING="ann:sesame", http_proxy=dead_proxy) as again:
        assert {flow: each["id"] for flow, each in again.deployments().items()} == {
            flow: each["id"] for flow, each in before.items()
        }
        assert len([run for run in again.runs("digest") if (run["id"],) in missed]) == 1
        for base, path in [("api", "/hello"), ("site", "/")]:
            statuses = [again.request("GET", base, path, auth=auth).status_code for auth in (None, ("ann", "no"))]
            assert [*statuses, again.request("GET", base, path).status_code] == [401, 401, 200]
        assert again.request("POST", "site", "/api/retrospectives", json={}, auth=None).status_code == 401
        eventually(lambda: not [run for run in again.runs("retrospective") if (run["id"],) in aged])
        again.completed("digest", lambda run: (run["id"],) in missed)
        assert len(again.runs("checkpoint")) == len([text for text in chat.texts if "Campaign spring" in text]) == 1

        again.process.send_signal(signal.SIGINT)
        assert again.process.wait(60) == 0
        assert (again.processes(), again.process.stdout.read()) == ([], b"")
    assert not [path for path in folder.path.rglob("*") if path.is_file() and b"ann:sesame" in path.read_bytes()]
