"""Every warehouse gives DuckDB's results. `make test-warehouses` and `make test-spark` run these."""

import json
import re
from dataclasses import dataclass
from datetime import date
from functools import partial

import pyarrow.parquet
import pytest
import sqlglot

from fupan.ask.certified import by_dictionary
from fupan.errors import FupanError
from fupan.replies import Asked
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace
from tests import engines, marketplace
from tests.conformance_data import AGGREGATES, DICTIONARY, EXPRESSIONS, TEXTS, tables
from tests.servers import free_port

pytestmark = pytest.mark.conformance

ENGINES = ["postgresql", "mariadb", "chdb", "clickhouse", "spark"]
ORDERS = (
    marketplace.YAML.replace("orders.parquet", "SOURCE(orders)")
    + "monitors: {m: {metric: gmv, by: [city], grain: day}}\n"
)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    for name, table in tables().items():
        pyarrow.parquet.write_table(table, folder / f"{name}.parquet")
    return folder


@pytest.fixture(scope="module", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in ENGINES])
def server(request):
    with getattr(engines, request.param)() as running, pytest.MonkeyPatch.context() as patch:
        for name, table in tables().items():
            running.load(name, table)
        patch.setenv("DWH_URL", running.url)
        yield running


@dataclass
class Pair:
    files: object
    warehouse: object

    def same(self, ask):
        expected = ask(self.files)
        assert ask(self.warehouse) == close_to(expected)
        return expected

    def query(self, *arguments):
        return self.same(lambda folder: folder.rows(*arguments))


@pytest.fixture
def pair(server, data, new_folder):
    def make(yaml=DICTIONARY, partition=None, in_files=()):
        def source(name, remote):
            if not remote or name in in_files:
                return f"{data}/{name}.parquet"
            column = f", partition: {partition}" * bool(partition and name in ("events", "orders"))
            return f"{{connection: dwh, table: dws.{name}{column}}}"

        local, remote = (re.sub(r"SOURCE\((\w+)\)", lambda m, on=on: source(m[1], on), yaml) for on in (False, True))
        return Pair(new_folder().write(local), new_folder().write(remote + 'connections: {dwh: "${DWH_URL}"}\n'))

    return make


def close_to(value):
    if isinstance(value, dict):
        return {key: close_to(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(close_to, value))
    return pytest.approx(value, rel=1e-9, abs=1e-9) if isinstance(value, float) else value


def select(folder, sql):
    with open_warehouse(Workspace.open(folder.path)) as warehouse:
        return warehouse.run(sqlglot.parse_one(sql, "duckdb")).table


def logged(folder):
    return [entry["sql"] for entry in folder.json("log", "--last", "1000")["queries"]]


@pytest.mark.parametrize("by", [[], ["text"], ["flag", "big"], ["family", "day"], ["price"]], ids=str)
def test_aggregates(pair, by):
    rows = pair().query(*AGGREGATES, *(f"--by={name}" for name in by))
    assert sum(row["rows"] for row in rows) == 600


@pytest.mark.parametrize("in_files", [(), ("kinds",)], ids=["joined there", "joined to a file"])
def test_a_data_role_holds(pair, in_files):
    [one, *others] = [row for row in pair().files.rows("rows", "--by", "family") if row["family"]]
    role = f"roles: {{r: {{rows: {{family: {json.dumps(one['family'])}}}, hide: [events.x]}}}}\n"
    both = pair(DICTIONARY + role, in_files=in_files)
    assert both.query("rows", "--by", "family", "--role", "r") == [one]
    assert others and not [row for row in others if f"'{row['family']}'" in " ".join(logged(both.warehouse))]
    assert both.warehouse.run("query", "total", "--role", "r").status == 2


def test_questions(pair):
    def rows(question, folder):
        with open_warehouse(Workspace.open(folder.path)) as warehouse:
            reply = by_dictionary(warehouse, Asked(question=question, today=date(2026, 1, 5), language="en"))
        assert reply.rows, reply.sentence
        return reply.rows

    both = pair()
    for question in (
        "the 2 busiest weeks by rows in each family on weekends in 2025",
        "zoned rows month over month in 2025",
        "rows by family, November 2025 vs March 2025",
        "proportion of rows by day of week",
        "avg rows per week in 2025 on weekdays vs weekends",
        "how many months had more than 5 rows",
    ):
        both.same(partial(rows, question))


def test_no_rows(pair):
    both = pair()
    [row] = both.query(*AGGREGATES, "--period", "2025-06-01")
    assert (row["rows"], row["total"], row["least"], row["middle"], row["step"]) == (0, 0, None, None, None)
    assert both.query("rows", "middle", "--by", "text", "--grain", "day", "--period", "2025-06-01") == []


def test_values_stay_text(pair):
    both = pair()
    for texts in (TEXTS[:1], TEXTS[2:5] + TEXTS[6:]):
        written = ",".join('"{}"'.format((text or "").replace('"', '""')) for text in texts)
        rows = both.query("rows", "--by", "text", "--where", f"text={written}", "--period", "2025-01-01..2025-12-31")
        assert {row["text"] for row in rows} == set(texts)
    assert both.query("rows", "--where", "day=2025-11-02", "--where", "big=true", "--where", "price=0.5,1,2")[0]["rows"]


@pytest.mark.parametrize("grain", ["hour", "day", "week", "month", "quarter", "year"])
def test_grains_on_every_clock(pair, grain):
    metrics = ["rows", "zoned_rows", "zoned_middle", "written_rows", *["day_rows"] * (grain != "hour")]
    rows = pair().query(*metrics, "--grain", grain, "--period", "2025-03-08..2026-01-01")
    if grain == "hour":
        assert {"2025-11-02T01:00:00-04:00", "2025-11-02T01:00:00-05:00"} <= {row["time"] for row in rows}


@pytest.mark.parametrize("topic", EXPRESSIONS)
def test_expressions(pair, topic):
    written = [each.strip() for each in re.split(r"[;\n]", EXPRESSIONS[topic]) if each.strip()]
    columns = ", ".join(f"{sql} AS c{index}" for index, sql in enumerate(written))
    both = pair()
    expected, found = (select(folder, f"SELECT {columns} FROM events ORDER BY id") for folder in vars(both).values())
    different = {
        sql: next((ours, theirs) for ours, theirs in zip(*sides, strict=True) if ours != close_to(theirs))
        for index, sql in enumerate(written)
        if (sides := [table[index].to_pylist() for table in (found, expected)])[0] != close_to(sides[1])
    }
    assert different == {}


def test_results_have_duckdbs_types(pair):
    sql = """SELECT day, "at", instant, text, n > 0 AS b, count(*) AS c, sum(n) AS s, sum(price) AS p, median(x) AS m
        FROM events WHERE id < {} GROUP BY ALL ORDER BY 2"""
    both = pair()
    for rows in (0, 5):
        assert select(both.warehouse, sql.format(rows)).equals(select(both.files, sql.format(rows)))


def test_tables_defined_by_sql(pair):
    derived = """with big as (select * from events where n > 0) select e.at, e.n * k.weight as load, k.family,
        row_number() over (order by e.id) as place from big e join kinds k on e.kind = k.kind"""
    yaml = DICTIONARY.replace(
        "metrics:", f'  loads: {{source: {{sql: "{derived}"}}, time: at, dimensions: [family]}}\nmetrics:'
    )
    both = pair(yaml + '  load: {table: loads, sql: "sum(load * place)"}\n')
    path = both.warehouse.path / "fupan.yaml"
    path.write_text(path.read_text().replace("table: dws.kinds", 'sql: "select * from dws.kinds -- all"'))
    assert len(both.query("load", "--by", "family")) == 3


@pytest.mark.parametrize("in_files", ["events", "kinds"])
def test_files_beside_a_warehouse(pair, data, in_files):
    yaml = DICTIONARY.replace("zoned: {source: SOURCE(events)", f"zoned: {{source: {data}/events.parquet")
    both = pair(yaml, in_files=[in_files])
    assert len(both.query("rows", "middle", "weighted", "--by", "family")) == 3
    assert len(both.query("rows", "zoned_rows", "zoned_middle", "day_rows", "--grain", "day")) > 9


@pytest.mark.parametrize("column", ["dt", "number", "day"])
def test_every_scan_filters_on_the_partition(pair, column):
    both = pair(partition=column)
    assert len(both.query("rows", "--by", "text", "--where", "text=a,A", "--period", "2025-11-02")) == 2
    assert both.query("rows")[0]["rows"] == 600
    scans = [sql for sql in logged(both.warehouse) if re.search(r"\.[`\"](at|text)[`\"]", sql)]
    assert len(scans) > 4 and all(re.search(rf"{column}[`\"]\)? >= ", sql) for sql in scans)


def test_the_same_retrospective(pair):
    both = pair(ORDERS, partition="dt")
    reports = {}

    def retro(folder):
        reports[folder.path] = folder.retro("gmv", "cancel_rate", "wait", "drivers", "--period", marketplace.WEEK)
        return reports[folder.path]["metrics"]

    metrics = both.same(retro)
    assert [metric["causes"][0]["segment"] for metric in metrics[:3]] == [{"city": ["C"]}] * 3
    report = reports[both.warehouse.path]
    assert both.warehouse.json("verify", report["run"])["failed"] == []
    written = b"".join(file.read_bytes() for file in both.warehouse.path.rglob("*") if file.is_file())
    assert b"dws" in written and engines.IN_URL.encode() not in written and engines.PASSWORD.encode() not in written


def test_the_same_search_where_the_cube_is_coarse(pair):
    both = pair(ORDERS.replace("channel]", "channel, {van: \"'van ' || driver % 30\"}]") + "limits: {cells: 3000}\n")
    [metric] = both.same(lambda folder: folder.retro("cancel_rate", "--period", marketplace.WEEK)["metrics"])
    assert metric["causes"][0]["segment"] == {"city": ["C"]}


@pytest.mark.parametrize(("step", "period"), [("week", "2026-02-25..2026-03-03"), ("month", "2026-02")])
def test_the_same_longer_steps(pair, step, period):
    both = pair(ORDERS.replace("time: at\n", f"time: date_trunc('{step}', \"at\")\n    grain: {step}\n"))
    [metric] = both.same(lambda folder: folder.retro("gmv", "--period", period)["metrics"])
    assert metric["current"] > 0 and metric["baseline"] > 0


def test_the_same_inspection(pair):
    def inspect(folder):
        incidents = folder.json("inspect", "--at", "2026-03-07T00:00")["incidents"]
        return [{key: each[key] for key in ("kind", "segment", "start", "actual", "expected")} for each in incidents]

    assert [each["segment"] for each in pair(ORDERS, partition="dt").same(inspect)] == [{"city": ["C"]}]


def test_tables_are_listed_and_a_misspelt_one_is_named(pair):
    folder = pair(DICTIONARY.replace("SOURCE(kinds)", "SOURCE(kindz)")).warehouse
    assert 'Did you mean "dws.kinds"?' in folder.json("query", "rows", "--by", "family", status=2)["error"]
    with open_warehouse(Workspace.open(folder.path)) as warehouse:
        assert warehouse.tables_in("dwh") == ["dws.events", "dws.kinds", "dws.orders", "dws.platform"]


def test_rows_are_bounded_in_the_warehouse(pair):
    answer = pair(DICTIONARY + "limits: {rows: 3}\n").warehouse.json("query", "rows", "--by", "text")
    assert (len(answer["rows"]), answer["row_count"]) == (3, len(TEXTS)) and answer["sql"].endswith("LIMIT 4")


def test_a_query_ends_at_the_time_limit(pair, server):
    yaml = f"""
tables: {{t: {{source: {{connection: dwh, sql: "{server.slow}"}}, time: at}}}}
metrics: {{rows: {{table: t, sql: count(*)}}}}
limits: {{seconds: 1}}
"""
    folder = pair(yaml).warehouse
    assert "past the limit of 1 seconds" in folder.json("query", "rows", status=1)["error"]


def test_the_session_cannot_write(pair, server):
    if server.url.startswith("sc:"):
        pytest.skip("Spark has no read-only session")
    with open_warehouse(Workspace.open(pair().warehouse.path)) as warehouse:
        session = warehouse.engine.connections.server("dwh")
        with pytest.raises(FupanError, match=r"(?i)read.?only"), session.plain_errors():
            session.fetch("INSERT INTO dws.kinds SELECT * FROM dws.kinds")


def test_a_failed_connection_is_a_failed_service(pair, server, monkeypatch):
    folder = pair().warehouse
    moved = re.sub(r"(?<=127.0.0.1:)\d+|(?<=/)data$", str(free_port()), server.url)
    for url in {moved, server.url.replace(engines.IN_URL, "wrong-sesame")} - {server.url}:
        monkeypatch.setenv("DWH_URL", url)
        ran = folder.run("query", "rows")
        assert ran.status == 3 and "connection dwh" in ran.err and not re.search("ses[a%@]", ran.out + ran.err)


@pytest.mark.parametrize("passed", [0, 1500])
def test_a_warehouse_that_drops_in_mid_query_is_a_failed_service(server, monkeypatch, folder, passed, caplog):
    if server.url.startswith(("chdb", "sc:")):
        pytest.skip("it has no socket, or retries through a new one")
    folder.write("""
        connections: {dwh: "${DWH_URL}"}
        tables: {t: {source: {connection: dwh, table: dws.orders}, dimensions: [fare]}}
        metrics: {dropped_here: {table: t, sql: count(*)}}
    """)
    with engines.dropping(server.url, b"dropped_here", passed) as url:
        monkeypatch.setenv("DWH_URL", url)
        ran = folder.run("query", "dropped_here", "--by", "fare")
    assert (ran.status, ran.err.count("\n"), caplog.text) == (3, 1, ""), ran.err
    told = ran.err + folder.run("log", "--json").out
    assert "connection dwh" in ran.err and engines.PASSWORD not in told and engines.IN_URL not in told


@pytest.mark.parametrize("in_files", [["platform"], ["orders"]], ids=["a file", "a table"])
def test_a_reference_may_be_elsewhere(pair, in_files):
    yaml = ORDERS.replace("better: higher}", "reference: {source: SOURCE(platform), time: day, value: orders}}")
    report = pair(yaml, in_files=in_files).warehouse.retro("orders", "--period", marketplace.WEEK)
    found = report.findings["checks"]["reconciliations"]["orders"]
    assert len(found["days"]) == 35 and not found["not_checked"] and all(day["matches"] for day in found["days"])


def test_a_join_that_would_move_events_is_refused(pair):
    yaml = DICTIONARY.replace("key: kind,", "key: kind, time: now(),")
    error = pair(yaml, in_files=["events"]).warehouse.json("query", "rows", "--by", "family", status=1)["error"]
    assert "would copy the rows of kinds" in error
