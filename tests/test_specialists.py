"""A specialist's folder, and what code does and refuses to do for it, against a stand-in service."""

import json
import socket
import time
from base64 import b64encode
from datetime import UTC, datetime
from textwrap import dedent
from urllib.parse import parse_qs, unquote, urlsplit

import duckdb
import pytest
import sqlglot
from hypothesis import example, given
from hypothesis import strategies as st
from sqlglot import exp

from fupan.errors import InputError, Refusal, ServiceError
from fupan.evidence import Clue
from fupan.team.specialists import Operation, find_specialists, perform, requests
from fupan.warehouse import activity
from fupan.workspace import Workspace
from tests.services import api, check, verdicts

TABLES = "timezone: Asia/Shanghai\ntables: {orders: {source: orders.csv, time: at, dimensions: [city]}}\n"
QUEUES = """
remit: Queues.
service: queues
operations:
  - id: queue
    description: One queue.
    parameters:
      name: {}
      since: {type: time, optional: true, format: milliseconds}
      states: {type: list, optional: true, choices: [ready, dead]}
      depth: {type: integer, default: 2, least: 1, most: 9}
    get: /queues/{name}
    query: {since: "{since}", state: "{states}", depth: "{depth}"}
  - {id: by_offset, description: All., post: /all, paging: {parameter: offset}, most_rows: 7}
  - {id: by_token, description: All., get: /all, rows: reply.items, paging: {parameter: after, next: reply.next}}
  - {id: lag, description: Lag., get: /lag, again_while: reply.pending}
checks:
  - takes: queue
    findings:
      - kind: stalled
        read: {operation: queue, given: {name: clue}, where: row.consumers == 0}
        statement: {en: "Nobody reads {{ clue }}: {{ row.note }}", zh: "{{ clue }} 无人消费：{{ row.note }}"}
        at: row.idle
        upstream: {job: row.writers}
"""


def add(folder, text, name="queues"):
    (home := folder.path / "specialists" / name).mkdir(parents=True, exist_ok=True)
    (home / "specialist.yaml").write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return home


def opened(folder):
    return Workspace.open(folder.path)


def ask(folder, operation="queue", **parameters):
    return perform(opened(folder), "queues", operation, parameters)


@pytest.fixture
def service(folder, monkeypatch):
    with api() as stub:
        monkeypatch.setenv("QUEUES_LOGIN", "s3same")
        stub.yaml = f"{TABLES}services: {{queues: {{url: '{stub.url.replace('//', '//me:${QUEUES_LOGIN}@')}'}}}}\n"
        add(folder.write(stub.yaml), QUEUES)
        yield stub


def test_only_what_is_configured_joins_and_only_for_unlimited_roles(folder):
    outside = {"scheduler", "batch", "streaming", "warehouse"}
    assert not outside & find_specialists(opened(folder.write(TABLES))).keys()
    more = """
        services: {prefect: "${A}", spark: "${B}", one: {kind: flink, url: "${C}", feeds: {orders: ingest}}}
        connections: {dwh: "postgresql://${PATH}/dwh", other: "clickhouse://${PATH}", unset: "${D}"}
        roles: {all: {}, east: {rows: {city: A}}}
    """
    workspace = opened(folder.write(TABLES + dedent(more)))
    found = find_specialists(workspace.acting("all"))
    assert all(found[name].skills and found[name].notes for name in outside)
    assert found["streaming"].takes == ["flink_job", "table"]
    assert found["warehouse"].operations["locks"].parameters["connection"].choices == ["dwh"]
    assert "routine_loads" not in found["warehouse"].operations
    for limited in (workspace.acting("east"), workspace.read_by("stranger", None)):
        assert not outside & find_specialists(limited).keys()
        with pytest.raises(Refusal):
            perform(limited, found["batch"], "applications", {})
    for finding in (each for name in outside for own in found[name].checks for each in own.findings):
        assert finding.statement.keys() == {"en", "zh"}


def test_parameters_are_typed_and_each_request_is_logged(folder, service):
    service.replies["*"] = {"size": 3}
    assert ask(folder, name="订单 a?b", since="2026-03-02 08:00", states="ready, dead") == [{"size": 3}]
    [sent] = service.requests
    since = int(datetime(2026, 3, 2, tzinfo=UTC).timestamp() * 1000)
    assert unquote(urlsplit(sent.path).path) == "/queues/订单 a?b"
    assert parse_qs(urlsplit(sent.path).query) == {"since": [str(since)], "state": ["ready", "dead"], "depth": ["2"]}
    assert sent.headers["Authorization"] == f"Basic {b64encode(b'me:s3same').decode()}"
    assert f"GET queues:{sent.path}" in json.dumps(folder.json("log"))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({}, 'needs the parameter "name"'),
        ({"nme": "a"}, 'Did you mean "name"'),
        ({"name": "a", "depth": "deep"}, "whole number"),
        ({"name": "a", "depth": 10}, "at most 9"),
        ({"name": "a", "states": ["gone"]}, "Choose from: ready, dead"),
        ({"name": "a", "since": "yesterday"}, "must be a time"),
        ({"name": "a", "service": "elsewhere"}, 'cannot be "elsewhere"'),
        ({"name": ".."}, "goes into a path"),
        ({"name": "a/purge"}, "goes into a path"),
        ({"name": "a\r\nb"}, "one line"),
        ({"name": "\ud800"}, "one line"),
        ({"name": "a" * 1001}, "at most 1,000"),
    ],
)
def test_bad_parameters_send_nothing(folder, service, parameters, message):
    with pytest.raises(InputError, match=message):
        ask(folder, **parameters)
    assert not service.requests


@given(st.text(min_size=1))
@example("{other}")
@example("a?b=c#d")
def test_a_value_stays_one_segment_and_one_query_value(value):
    operation = Operation(id="a", description="", parameters={"x": {}}, get="/a/{x}/b", query={"q": "is {x}"})
    try:
        request = requests.build_request(operation, {"x": value})
    except InputError:
        assert not value.strip(". ") or set(value) & set("/\\%;")
    else:
        assert [unquote(part) for part in urlsplit(request.path).path.split("/")] == ["", "a", value, "b"]
        assert request.query == {"q": f"is {value}"}


@given(st.text(st.sampled_from("a'\"\\;-/*:%$ 订")), st.sampled_from(["postgresql", "starrocks"]))
def test_a_value_stays_one_literal(value, kind):
    sql = activity.statement("SELECT a FROM t WHERE b = :x AND c IN (:y)", kind, {"x": value, "y": [value, "z"]}, 5)
    [tree] = sqlglot.parse(sql, activity.DIALECTS[kind])
    assert [each.this for each in tree.find_all(exp.Literal, bfs=False) if each.is_string] == [value, value, "z"]


def test_pages_are_followed_to_the_end_or_to_the_limit(folder, service):
    rows = [{"n": n} for n in range(20)]
    for size, read in [(0, 0), (5, 5), (6, 6), (20, 7)]:
        service.replies["/all"] = lambda sent, size=size: rows[:size][sent.body.get("offset", 0) :][:3]
        assert ask(folder, "by_offset") == rows[:read] + [{"note": "Only the first 7 rows were read."}] * (size > 7)
    pages = {"/all": {"items": [1], "next": "x"}, "/all?after=x": {"items": [], "next": "y"}}
    service.replies["/all"] = lambda sent: pages.get(sent.path, {"items": [2]})
    assert ask(folder, "by_token") == [{"value": 1}, {"value": 2}]
    service.replies["/all"] = {"of": "another shape"}
    with pytest.raises(ServiceError, match=r"has no `reply\.items`"):
        ask(folder, "by_token")


def test_a_reply_that_is_not_ready_is_asked_for_again(folder, service):
    service.replies["/lag"] = lambda _: {"lag": 4} if len(service.requests) > 1 else {"pending": True}
    assert ask(folder, "lag") == [{"lag": 4}]


def test_a_busy_service_is_asked_again_if_there_is_time(folder, service):
    service.replies["*"] = lambda sent: {"size": 1} if len(service.requests) > 1 else sent.answer(503)
    assert ask(folder, name="a") == [{"size": 1}]
    service.replies["*"] = lambda sent: sent.answer(429, **{"Retry-After": "3600"})
    with pytest.raises(ServiceError, match="HTTP 429"):
        ask(folder, name="a")
    assert len(service.requests) == 3


def test_the_present_state_is_no_evidence_of_the_past(folder, service):
    add(folder, QUEUES.replace("takes: queue", "takes: queue\n    live: true"))
    service.replies["*"] = {"consumers": 0}
    assert verdicts(check(folder, "queues", "queue", "a")) == [("fault", "stalled")]
    assert verdicts(check(folder, "queues", "queue", "a", hours_ago=2)) == [("unknown", "past")]


def test_a_redirect_or_a_proxy_is_not_followed(folder, service, monkeypatch):
    with api() as other:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        service.replies["*"] = lambda sent: sent.answer(302, Location=other.url)
        with pytest.raises(ServiceError, match="Redirects are not followed"):
            ask(folder, name="a")
    assert not other.requests


def test_time_and_size_are_limited(folder, service, monkeypatch):
    monkeypatch.setattr(requests, "MOST_BYTES", 1000)
    service.replies["*"] = ["x"] * 1000
    with pytest.raises(ServiceError, match="more than 1,000 bytes"):
        ask(folder, name="a")
    folder.write(service.yaml.replace("{url:", "{seconds: 0.2, url:"))
    service.replies["*"] = lambda _: time.sleep(0.4)
    with pytest.raises(ServiceError, match=r"more than 0\.2 seconds"):
        ask(folder, name="a")
    service.replies["*"] = {"items": [], "next": "forever"}
    with pytest.raises(ServiceError, match=r"more than 0\.2 seconds"):
        ask(folder, "by_token")


def test_no_secret_comes_back(folder, service):
    def echo(sent):
        login = sent.headers["Authorization"]
        return {"seen": login, "log": ["as s3same", "ok\njdbc://etl:hunter2@db"], "conf": {"db.password": "hunter2"}}

    service.replies["*"] = echo
    shown = json.dumps(ask(folder, name="a"))
    service.replies["*"] = lambda sent: sent.answer(401, json.dumps(echo(sent)).encode())
    shown += check(folder, "queues", "queue", "a")[0].statement + json.dumps(folder.json("log"))
    assert "Check its credentials" in shown
    assert not [secret for secret in ("s3same", "hunter2", b64encode(b"me:s3same").decode()) if secret in shown]


def test_a_check_words_its_finding_and_hands_on_clues(folder, service):
    service.replies["/queues/a"] = {"consumers": 0, "note": "{{ 7 * 7 }}\x1b", "idle": 1772409600, "writers": ["load"]}
    service.replies["/queues/b"] = {"consumers": 2}
    [fault] = check(folder, "queues", "queue", "a")
    assert (fault.statement, fault.at) == ("Nobody reads a: {{ 7 * 7 }}", datetime(2026, 3, 2, tzinfo=UTC))
    assert fault.upstream == [Clue(kind="job", name="load")]
    assert verdicts(check(folder, "queues", "queue", "b")) == [("healthy", "healthy")]
    assert check(folder.write(f"{service.yaml}language: zh"), "queues", "queue", "a")[0].statement.startswith(
        "a 无人消费"
    )


def test_a_service_that_is_down_is_unknown_and_another_is_still_asked(folder):
    job = {"jid": "a" * 32, "name": "ingest", "state": "CANCELED", "start-time": 1, "end-time": 2}
    with socket.socket() as held, api() as second:
        held.bind(("127.0.0.1", 0))
        down = f"flink: 'http://127.0.0.1:{held.getsockname()[1]}'"
        [unknown] = check(folder.write(f"{TABLES}services: {{{down}}}"), "streaming", "flink_job", "ingest")
        assert unknown.state == "unknown"
        assert "service flink does not answer" in unknown.statement
        second.replies["/jobs/overview"] = {"jobs": [job]}
        folder.write(f"{TABLES}services: {{{down}, second: {{kind: flink, url: '{second.url}'}}}}")
        assert verdicts(check(folder, "streaming", "flink_job", "ingest")) == [("fault", "stopped")]


@pytest.mark.parametrize(("kind", "verdict"), [("STREAMING", ("fault", "stopped")), ("BATCH", ("healthy", "healthy"))])
def test_a_finished_flink_job_is_judged_by_its_plan(folder, kind, verdict):
    job = {"jid": "a" * 32, "name": "ingest", "state": "FINISHED", "start-time": 1, "end-time": 2}
    with api() as flink:
        flink.replies = {
            "/jobs/overview": {"jobs": [job]},
            f"/jobs/{job['jid']}/plan": {"plan": {"type": kind}},
            "*": {"exceptionHistory": {"entries": []}},
        }
        folder.write(f"{TABLES}services: {{flink: '{flink.url}'}}")
        assert verdicts(check(folder, "streaming", "flink_job", "ingest")) == [verdict]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("remit:", "remitt:", r'queues/specialist.yaml:1: .* Did you mean "remit"'),
        ("/queues/{name}", "/queues/{nam}", r'yaml:4: .*"nam" is no parameter'),
        ("/queues/{name}", "http://elsewhere/{name}", "yaml:11: "),
        ("get: /lag", "delete: /lag", 'no setting "delete"'),
        ("get: /lag", "sql: {postgresql: DELETE FROM t}", "is not a SELECT"),
        ("get: /lag", "sql: {starrocks: 'SHOW LOAD; DROP TABLE t'}", "operations.3"),
        ("operation: queue,", "operation: queu,", 'Did you mean "queue"'),
        ("row.consumers == 0", "rows.consumers == 0", 'Did you mean "row"'),
        ("{{ row.note }}", "{{ row.note | gits }}", "cannot be read"),
        ("service: queues", "service: queue", r'fupan.yaml:3: no specialist reads .* Did you mean "queue"'),
    ],
)
def test_a_mistake_in_a_folder_names_its_place(folder, service, old, new, message):
    add(folder, QUEUES.replace(old, new))
    with pytest.raises(InputError, match=message):
        find_specialists(opened(folder))


@pytest.mark.parametrize(
    ("name", "header"), [("AUTH_STRING", f"Basic {b64encode(b'me:s3same').decode()}"), ("KEY", "Bearer me:s3same")]
)
def test_the_scheduler_signs_in_as_prefects_own_client_does(folder, monkeypatch, name, header):
    with api() as prefect:
        prefect.replies["/api/work_pools/filter"] = []
        monkeypatch.setenv("PREFECT_API_URL", f"{prefect.url}/api")
        monkeypatch.setenv(f"PREFECT_API_{name}", "me:s3same")
        assert perform(opened(folder.write(f"{TABLES}jobs: {{load: }}")), "scheduler", "work_pools", {}) == []
    assert prefect.requests[0].headers["Authorization"] == header


def test_feeds_must_name_a_table_or_job(folder, service):
    folder.write(service.yaml.replace("{url:", "{feeds: {order: a}, url:"))
    with pytest.raises(InputError, match=r'fupan.yaml:3: "order" is no table or job. Did you mean "orders"'):
        find_specialists(opened(folder))


def test_spark_is_asked_about_its_last_attempt_and_harmless_failures_are_no_fault(folder):
    """As YARN's cluster mode and adaptive execution make them, which a local Spark does not."""
    with api() as spark:
        last = {"attemptId": "2", "completed": True, "startTimeEpoch": 1772409600000}
        cancelled = "Job 1 cancelled: Adaptive query execution has replanned the query and cancelled unused stages"
        stages = [{"stageId": 1, "failureReason": cancelled}, {"stageId": 2, "failureReason": "FetchFailedException"}]
        spark.replies = {
            "/api/v1/applications": [{"id": "app_1", "name": "etl", "attempts": [last, last | {"attemptId": "1"}]}],
            "/api/v1/applications/app_1/2/jobs": [{"jobId": 1, "stageIds": [1]}],
            "/api/v1/applications/app_1/2/stages": stages,
            "/api/v1/applications/app_1/2/sql": [],
            "/api/v1/applications/app_1/2/allexecutors": [{"removeReason": "Container killed. Exit code: 137"}, {}],
        }
        found = check(folder.write(f"{TABLES}services: {{spark: '{spark.url}'}}"), "batch", "spark_application", "etl")
    assert verdicts(found) == [("fact", "lost_executors"), ("healthy", "healthy")]


def test_starrocks_sql_on_tables_with_its_documented_columns(folder, monkeypatch):
    database = duckdb.connect()
    database.execute("""
        CREATE SCHEMA sys; CREATE SCHEMA info;
        CREATE TABLE sys.fe_locks (lock_object TEXT, lock_mode TEXT, hold_time_ms BIGINT, thread_info TEXT, waiter_list TEXT);
        INSERT INTO sys.fe_locks VALUES ('7', 'WRITE', 90000, 'thread', ''), ('8', 'READ', 90000, 'thread', '');
        ALTER TABLE sys.fe_locks ADD start_time TIMESTAMP DEFAULT '2026-03-02';
        CREATE TABLE info.tables_config AS FROM (VALUES ('dws', 'a', 7), ('dws', 'd', 8)) t(TABLE_SCHEMA, TABLE_NAME, TABLE_ID);
        CREATE TABLE info.routine_load_jobs AS
          FROM (VALUES ('kafka', 'dws', 'b', 'PAUSED', TIMESTAMP '2026-03-02', 'too many filtered rows'))
          t(NAME, DB_NAME, TABLE_NAME, STATE, PAUSE_TIME, REASONS_OF_STATE_CHANGED);
        CREATE TABLE info.loads AS SELECT *, 'dws' DB_NAME, 'label' LABEL, 0 SINK_ROWS, 0 FILTERED_ROWS, 'timeout' ERROR_MSG
          FROM (VALUES ('c', 'CANCELLED', TIMESTAMP '2026-03-02'), ('d', 'CANCELLED', '2026-03-02'), ('d', 'FINISHED', '2026-03-03'))
          t(TABLE_NAME, STATE, CREATE_TIME);
        CREATE TABLE processes AS FROM (VALUES (1, 'Query', '700', 'INSERT INTO e SELECT * FROM d'), (2, 'Sleep', '900', 'DELETE FROM d'))
          t(Id, Command, Time, Info)""")  # noqa: E501

    def fetch(_, sql):
        sql = sql.replace("SHOW FULL PROCESSLIST", "SELECT * FROM processes").replace("information_schema", "info")
        return database.sql(sqlglot.transpile(sql, "starrocks", "duckdb")[0]).to_arrow_table()

    for method, stand_in in {"open": lambda _: None, "close": lambda _: None, "fetch": fetch}.items():
        monkeypatch.setattr(f"fupan.warehouse.remote.mysql.StarRocks.{method}", stand_in)
    tables = ", ".join(f"{name}: {{source: {{connection: sr, table: dws.{name}}}, time: at}}" for name in "abcde")
    folder.write(f"connections: {{sr: 'starrocks://never-opened/dws'}}\ntables: {{{tables}}}")
    found = {
        each.kind: [table.name for table in each.affects] for each in check(folder, "warehouse", "connection", "sr")
    }
    assert found == {"locked": ["a"], "load_paused": ["b"], "load_failed": ["c"], "slow_query": ["e"]}
