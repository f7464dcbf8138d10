"""Watching jobs: the rules on plain records, and the survey on a real Prefect server."""

import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from prefect.settings import temporary_settings

from fupan.inspection.job_reader import JobReader
from fupan.inspection.job_records import KnownJob, LogRecord, Run
from fupan.inspection.jobs import Finding, find_fault, foresee
from fupan.inspection.masking import mask
from fupan.inspection.remedies import REMEDIES, explain
from fupan.report.jobs import describe_job, describe_risks
from fupan.settings.jobs import Job
from fupan.tasks.jobs import survey_jobs
from fupan.wording import phrases
from fupan.workspace import Workspace
from tests.chat_services import Webhook
from tests.servers import free_port

pytestmark = pytest.mark.xdist_group("flights")

NOW = datetime.now(UTC).replace(microsecond=0)
JOB = KnownJob("1", "etl", "load")


def ago(**length):
    return NOW - timedelta(**length)


def daily(*minutes):
    """A run a day, oldest first. None is a failure."""
    starts = [ago(days=len(minutes) - day) for day in range(len(minutes))]
    return [
        Run(
            "",
            "succeeded" if length else "failed",
            "",
            start,
            start,
            start + timedelta(minutes=length or 1),
            60 * (length or 1),
        )
        for start, length in zip(starts, minutes, strict=True)
    ]


def running(**length):
    return [Run("", None, "Running", ago(**length), ago(**length))]


@pytest.mark.parametrize(
    ("runs", "limits", "fault"),
    [
        ([], {}, None),
        (daily(10, None), {}, "failed"),
        (daily(None, 10), {}, None),
        (daily(10, None) + running(minutes=1), {}, "failed"),
        (daily(10, 11, 9, 10, 35), {}, "slow"),
        (daily(10, 11, 9, 10, 35), {"slow_factor": 4}, None),
        (daily(10, 300, 9, 10, 11, 35), {}, "slow"),
        (daily(10, 11, 9, 10, 35, 36, 34), {}, "slow"),
        (daily(*[10] * 8, *[35] * 12), {}, None),
        (daily(*[10, 10, 10, 10, 10, 10, 60] * 3), {}, None),
        (daily(0.1, 0.1, 0.1, 0.1, 0.5), {}, None),
        (daily(10, 35), {}, None),
        (daily(35), {"slow_after": "30m"}, "slow"),
        (daily(10, 11, 9, 10) + running(minutes=20), {}, None),
        (daily(10, 11, 9, 10) + running(hours=1), {}, "stuck"),
        (daily(10, 11, 9, 10) + running(hours=1), {"stuck_after": "2h"}, None),
        (daily(480, 500, 470, 490) + running(hours=9), {}, None),
        (running(hours=1), {}, None),
        (running(hours=7), {}, "stuck"),
        ([Run("", None, "Late", ago(minutes=10))], {}, None),
        ([Run("", None, "Late", ago(minutes=10))], {"late_after": "5m"}, "late"),
    ],
)
def test_faults(runs, limits, fault):
    finding = find_fault(runs, Job(**limits), NOW)
    assert (finding and finding.fault) == fault


@pytest.mark.parametrize(
    ("minutes", "risks"),
    [
        (range(10, 22), ["creeping"]),
        ([10] * 11 + [40], []),
        ([10, None, 10, None, 10, 10, None, 10], ["flaky"]),
        ([10, None, None, None, None, 10], []),
    ],
)
def test_risks(minutes, risks):
    assert foresee(JOB, [], daily(*minutes), True, NOW).risks == risks


def test_ordinary_noise_is_seldom_a_fault_or_a_risk_and_five_times_as_long_is_slow():
    draw = random.Random(0)
    histories = [[10 * draw.lognormvariate(0, 0.25) for _ in range(20)] for _ in range(1000)]
    assert sum(bool(find_fault(daily(*minutes), Job(), NOW)) for minutes in histories) <= 5
    assert sum(bool(foresee(JOB, [], daily(*minutes), True, NOW).risks) for minutes in histories) <= 5
    assert all(find_fault(daily(*minutes, 50), Job(), NOW).fault == "slow" for minutes in histories)


def failure(message, *logs, job=JOB):
    finding = Finding("failed", Run("", "failed", "Failed", NOW, message=message), NOW, 1, None)
    return explain(job, finding, [LogRecord(40, text) for text in logs], [])


@pytest.mark.parametrize(
    ("message", "remedy"),
    [
        ("Flow run process exited with status code: -9. This indicates a SIGKILL signal", "memory"),
        ("OutOfMemoryException: Out of Memory Error: failed to allocate 2 GB", "memory"),
        ("OSError: [Errno 28] No space left on device", "disk"),
        ('OperationalError: connection to server at "db" failed: password authentication failed', "permission"),
        ("OperationalError: connection timed out", "connection"),
        ("Flow run exceeded timeout of 60 second(s)", "timeout"),
        ('UndefinedColumn: column "fare" of relation "orders" does not exist', "column"),
        ("ProgrammingError: (1146, \"Table 'dw.orders' doesn't exist\")", "table"),
        ("FileNotFoundError: [Errno 2] No such file or directory: '/data/connections.csv'", "file"),
        ("ModuleNotFoundError: No module named 'mysql.connector'", "code"),
        ("RuntimeError: 数据库连接失败", "connection"),
        ("AssertionError: the totals differ", "unknown"),
    ],
)
def test_remedies(message, remedy):
    assert failure(message).remedy == remedy


def test_a_cause_ignores_what_differs_between_runs_and_nothing_else():
    def cause(text, job=JOB):
        return failure(f"Flow run encountered an exception: {text}", job=job).cause

    other = KnownJob("2", "etl", "load-users")
    refused = cause("ConnectionError: load: 10.0.0.1 refused after 3 tries at 0x7f3a")
    assert refused == cause("ConnectionError: load_users: 10.0.0.1 refused after 12 tries at 0x9b01", other)
    assert refused != cause("ConnectionError: load: 10.0.0.2 refused after 3 tries at 0x7f3a")
    assert cause("no such table: orders") != cause("no such table: users")
    assert failure("1/3 states failed.").cause is failure("Process exited with status code: 1.").cause is None


@pytest.mark.parametrize(
    "line",
    [
        "postgresql://etl:hunter2xyz@db:5432/dw",
        "mysql://etl:p@hunter2xyz@db/dw",
        "host=db password=hunter2xyz port=5432",
        "{'user': 'etl', 'password': 'my hunter2xyz'}",
        "AWS_SECRET_ACCESS_KEY=hunter2xyz",
        "Authorization: Bearer hunter2xyz",
        "POST https://chat.example/send?key=hunter2xyz failed",
        "https://chat.example/bot/v2/hook/hunter2xyz-0123",
        "mysql --password hunter2xyz",
        "invalid key sk-hunter2xyz0123456",
    ],
)
def test_credentials_are_masked(line):
    assert "hunter2" not in mask(line)
    assert mask(line)[:4] == line[:4]


def test_lines_are_bounded():
    log = failure("x" * 1_000_000, *(f"ValueError: {letter * 5000}" for letter in "abcdefgh")).log
    assert [len(line) for line in log] == [300] * 4


def test_every_remedy_is_worded():
    assert {f"job_remedy.{name}" for name in REMEDIES} <= phrases("en").keys() & phrases("zh").keys()


@pytest.fixture
def survey(prefect_server, folder):
    def survey(jobs, at=NOW, api=prefect_server.api):
        with temporary_settings({"api.url": api}):
            return survey_jobs(Workspace.open(folder.write(f"tables: {{}}\njobs: {jobs}").path), at)

    return survey


def by_name(found):
    return {job.job: job for job in found.jobs}


FAILING_FLOWS = """
from prefect import flow, get_run_logger, task

@task
def fetch():
    get_run_logger().info("reading the orders")
    raise ConnectionRefusedError(111, "postgresql://etl:hunter2xyz@dwh:5432 refused the connection")

flow(lambda: fetch(), name="real-orders")(return_state=True)
flow(lambda: fetch.submit(), name="real-users")(return_state=True)
"""


def test_flows_that_really_fail_give_their_exception_once_and_share_a_cause(prefect_server, survey, tmp_path):
    (tmp_path / "etl.py").write_text(FAILING_FLOWS)
    subprocess.run(
        [sys.executable, tmp_path / "etl.py"], env=prefect_server.environment, check=True, capture_output=True
    )
    orders, users = survey("{real_orders: , real-users: {}}", datetime.now(UTC)).jobs
    line = "ConnectionRefusedError: [Errno 111] postgresql://etl:***@dwh:5432 refused the connection"
    assert (orders.fault, orders.log, orders.remedy) == ("failed", [line], "connection")
    assert (users.log, users.cause) == ([line], orders.cause)
    headline, details = describe_job(orders, "zh")
    assert headline == "任务 real-orders 运行失败"
    assert line in details[0] and "无法连接" in details[1]


def test_each_fault_now_and_as_it_was(prefect_server, survey):
    server = prefect_server
    jobs = {name: server.deployment(f"faults/{name}") for name in ("crashed", "late", "mended", "slow", "stuck")}
    for name in ("slow", "stuck"):
        for day in range(1, 5):
            server.run(jobs[name], ago(days=day), 10)
    server.run(jobs["crashed"], ago(hours=9), 1, "FAILED")
    server.run(jobs["crashed"], ago(hours=8), 1, "CRASHED", "Process exited with status code: -9.")
    server.run(jobs["crashed"], ago(hours=7), 1, "CANCELLED")
    server.run(jobs["late"], None, due=ago(hours=1))
    server.run(jobs["mended"], ago(hours=2), 1, "FAILED")
    server.run(jobs["mended"], ago(hours=1), 1, due=ago(hours=5))
    server.run(jobs["slow"], ago(hours=5), 180)
    server.run(jobs["stuck"], ago(hours=2), logs=[(20, "Beginning flow run 'x'"), (20, "merging partition 7")])

    found = by_name(survey("{all: {flow: faults}}"))
    faults = {"crashed": "failed", "late": "late", "mended": None, "slow": "slow", "stuck": "stuck"}
    assert {name: job.fault for name, job in found.items()} == {
        f"faults/{name}": fault for name, fault in faults.items()
    }
    crashed, stuck = found["faults/crashed"], found["faults/stuck"]
    assert (crashed.since, crashed.remedy) == (ago(hours=9, minutes=-1), "memory")
    assert describe_job(crashed, "en")[0] == "Job faults/crashed crashed (2 runs in a row)"
    assert describe_job(stuck, "en")[0].endswith("running for 2 h, against the usual 10 min")
    assert stuck.log == ["merging partition 7"]
    assert found["faults/late"].remedy == "no_worker"

    earlier = survey("{all: {flow: faults}}", ago(hours=3)).jobs
    assert [job.fault for job in earlier] == ["failed", None, "late", "stuck", None]
    patient = by_name(survey("{all: {flow: faults, late_after: 1m}, late: {deployment: faults/late, late_after: 2h}}"))
    assert (patient["faults/late"].fault, patient["faults/late"].entries) == (None, ["late", "all"])


def test_entries_match_by_name_pattern_and_tag_and_see_risks(prefect_server, survey):
    server, hourly = prefect_server, {"schedule": {"interval": 3600}}
    server.deployment("sales/load-sales", tags=["sales", "core"], paused=True, schedules=[hourly])
    ended = {"schedule": {"rrule": "DTSTART:20200101T000000\nRRULE:FREQ=DAILY;COUNT=1"}}
    server.deployment("sales/clean-sales", tags=["sales"], schedules=[ended])
    server.run(server.deployment("sales/rank", schedules=[hourly]), None, due=ago(minutes=-50))
    server.run(server.flow("sales-by-hand"), ago(hours=1), 1, tags=["sales"])
    found = survey(
        "{load_sales: , core: {tags: [sales, core]}, tagged: {tags: sales}, glob: {deployment: 'sales/*'}, "
        "typo: {deployment: sales/lod-sales}}",
        datetime.now(UTC) + timedelta(minutes=10),
    )
    assert {job.job: (sorted(job.entries), job.risks) for job in found.jobs} == {
        "sales-by-hand": (["tagged"], []),
        "sales/clean-sales": (["glob", "tagged"], ["unscheduled"]),
        "sales/load-sales": (["core", "glob", "load_sales", "tagged"], ["paused"]),
        "sales/rank": (["glob"], []),
    }
    assert found.broken == {"typo": 'nothing in Prefect matches "sales/lod-sales". Did you mean "sales/load-sales"?'}
    assert "已暂停" in describe_risks(found.jobs[2], "zh")[0]


def test_a_frequent_job_crowds_out_no_other_across_pages(prefect_server, survey, monkeypatch):
    server, pages, read = prefect_server, [], JobReader._page
    frequent, rare = server.deployment("paged/frequent"), server.deployment("paged/rare")
    server.run(rare, ago(days=40), 1, "FAILED")
    for minute in range(60):
        server.run(frequent, ago(minutes=1 + minute // 9), 0.1)

    def small_page(reader, kind, **body):
        pages.append(page := read(reader, kind, **body, limit=4))
        return page

    monkeypatch.setattr(JobReader, "_page", small_page)
    frequent, rare = survey("{paged: }").jobs
    assert (frequent.runs, frequent.fault, rare.fault) == (20, None, "failed")
    assert sum("state_type" in record for page in pages for record in page) == 21


def test_a_server_that_is_absent_or_wrong_breaks_the_entries_and_no_jobs_ask_nothing(survey):
    assert "Set PREFECT_API_URL" in survey("{a: }", api="").broken["a"]
    assert "does not answer" in survey("{a: }", api=f"http://127.0.0.1:{free_port()}/api").broken["a"]
    with Webhook() as impostor:
        assert survey("{}", api=impostor.url).broken == {}
        assert not impostor.requests
        impostor.refuse()
        assert "PREFECT_API_AUTH_STRING" in survey("{a: }", api=impostor.url).broken["a"]
        impostor.html()
        assert "PREFECT_API_URL" in survey("{a: }", api=impostor.url).broken["a"]
