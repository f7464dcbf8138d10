"""What can be checked of connections without a server. test_conformance.py runs the real ones."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

from fupan.errors import InputError
from fupan.warehouse.remote import clickhouse, mysql, postgresql, spark
from fupan.warehouse.remote.lowering import lower
from fupan.warehouse.remote.server import Field, Relation
from fupan.warehouse.remote.translation import Translator
from tests.servers import free_port

GRAMMARS = [postgresql.GRAMMAR, mysql.GRAMMAR, mysql.STARROCKS, mysql.DORIS, clickhouse.GRAMMAR, spark.GRAMMAR]
every_grammar = pytest.mark.parametrize("grammar", GRAMMARS, ids=lambda grammar: grammar.title)
YAML = """
connections: {dwh: "${DWH_URL}"}
tables: {orders: {source: {connection: dwh, table: dws.orders}, time: at}}
metrics: {orders: {table: orders, sql: count(*)}}
"""


@pytest.fixture(scope="module")
def translate():
    shadow = duckdb.connect().execute("CREATE TABLE t (city VARCHAR, x DOUBLE, ts TIMESTAMPTZ)")
    fields = [Field("city", "VARCHAR"), Field("x", "DOUBLE"), Field("ts", "TIMESTAMPTZ")]
    tables = {"t": Relation(None, exp.table_("orders", "dws"), fields)}
    return lambda grammar, sql: Translator(grammar, shadow, tables, "Europe/Berlin").sql(
        sqlglot.parse_one(sql, "duckdb")
    )


@every_grammar
def test_a_retrospectives_query_is_one_select_in_each_dialect(translate, grammar):
    sql = """SELECT ts::date AS day, date_trunc('hour', ts) AS hour, city, fsum(x) AS s, median(x) FILTER (x > 0) AS m
        FROM t WHERE ts >= '2026-03-02 00:00:00+01:00' GROUP BY ALL ORDER BY 1, 3"""
    [tree] = sqlglot.parse(translated := translate(grammar, sql), grammar.dialect)
    assert tree.named_selects == ["day", "hour", "city", "s", "m"] and not tree.find(exp.Filter)
    assert tree.find(exp.Table).sql().startswith("dws.orders")
    assert "'2026-03-01 23:00:00'" in translated


@every_grammar
@settings(max_examples=15)
@given(st.text(st.sampled_from("a'\"`\\%;-/*$ \n{}州")))
def test_a_value_stays_one_literal(translate, grammar, text):
    sql = translate(grammar, f"SELECT x FROM t WHERE city = {exp.convert(text).sql('duckdb')}")
    assert sqlglot.parse_one(sql, grammar.dialect).find(exp.EQ).right == exp.convert(text)


@pytest.mark.parametrize("sql", ["md5(city)", "city LIKE 'a' ESCAPE '!'", "strftime(ts, '%A')", "substr(city, -2)"])
def test_what_is_not_known_to_agree_is_refused(translate, sql):
    with pytest.raises(InputError, match="no translation for PostgreSQL"):
        translate(postgresql.GRAMMAR, f"SELECT {sql} FROM t")


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["a", None]), st.none() | st.integers(-9, 9))), st.integers(0, 20))
def test_ranking_rows_gives_the_exact_quantiles(rows, step):
    table = pa.table({"g": pa.array([g for g, _ in rows], pa.string()), "x": pa.array([x for _, x in rows], "double")})
    sql = f"""SELECT g, quantile_cont(x, {step / 20}), quantile_disc(x, {step / 20}) FILTER (x <> 0), count(*)
        FROM t GROUP BY 1 ORDER BY 1"""
    ranked = lower(sqlglot.parse_one(sql, "duckdb"), ranked=True).sql("duckdb")
    engine = duckdb.connect().register("t", table)
    assert "QUANTILE" not in ranked
    assert engine.sql(ranked).fetchall() == [pytest.approx(row) for row in engine.sql(sql).fetchall()]


@pytest.mark.parametrize("zone", ["America/New_York", "Australia/Lord_Howe", "Asia/Shanghai"])
def test_mysql_is_told_the_very_second_at_which_clocks_change(zone):
    changes, offsets = mysql._changes(zone)
    assert changes
    for second, before, after in zip(changes, offsets, offsets[1:], strict=False):
        around = [datetime.fromtimestamp(second + step, UTC).astimezone(ZoneInfo(zone)).utcoffset() for step in (-1, 0)]
        assert around == [timedelta(seconds=before), timedelta(seconds=after)] and before != after


@pytest.mark.parametrize(
    ("url", "status", "said"),
    [
        ("postgres://u:sesame@127.0.0.1:PORT/d", 3, "connection dwh (PostgreSQL)"),
        ("postgresql+psycopg://u:sesame@127.0.0.1:PORT/d", 3, "connection dwh (PostgreSQL)"),
        ("mariadb://u:sesame@127.0.0.1:PORT/d", 3, "connection dwh (MySQL)"),
        ("starrocks://u:sesame@127.0.0.1:PORT/d", 3, "connection dwh (StarRocks)"),
        ("doris://u:sesame@127.0.0.1:PORT/d", 3, "connection dwh (Doris)"),
        ("clickhouse://u:sesame@127.0.0.1:PORT/d", 3, "connection dwh (ClickHouse)"),
        ("mysql://u:sesame@127.0.0.1:PORT/d?ssl_caa=x", 2, 'Did you mean "ssl_ca"?'),
        ("postgresql://u:sesame@127.0.0.1:port/d", 2, "SCHEME://USER:PASSWORD@HOST"),
        ("oracle://u:sesame@127.0.0.1:PORT/d", 2, "must start with one of postgresql://"),
    ],
)
def test_a_bad_connection_gets_one_message_without_the_password(folder, monkeypatch, url, status, said):
    monkeypatch.setenv("DWH_URL", url.replace("PORT", str(free_port())))
    ran = folder.write(YAML).run("query", "orders")
    assert ran.status == status and said in ran.err and "sesame" not in ran.out + ran.err


@pytest.mark.parametrize(
    ("url", "module", "extra"), [("mysql://127.0.0.1:PORT", "pymysql", "mysql"), ("chdb://db", "chdb", "chdb")]
)
def test_a_missing_driver_names_its_extra(folder, monkeypatch, url, module, extra):
    monkeypatch.setenv("DWH_URL", url.replace("PORT", str(free_port())))
    monkeypatch.setitem(sys.modules, module, None)
    assert f"pip install 'fupan[{extra}]'" in folder.write(YAML).json("query", "orders", status=2)["error"]


def test_an_unknown_connection_is_named_at_its_line(folder):
    error = folder.write(YAML.replace("connection: dwh", "connection: dwhh")).json("query", "orders", status=2)["error"]
    assert error.startswith("fupan.yaml:2:") and 'Did you mean "dwh"?' in error


def test_files_alone_import_nothing_of_warehouses(folder):
    folder.write("tables: {t: {source: t.csv}}\nmetrics: {n: {table: t, sql: count(*)}}", t="a\n1\n")
    script = f"""import sys; from fupan.app.cli import run
assert run(['query', 'n', '--workspace', {str(folder.path)!r}]) == 0 and 'fupan.warehouse.remote' not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
