"""The SQL guard on files: what it lets through, what it stops, and what a role can learn."""

from contextlib import ExitStack

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fupan.errors import FupanError
from fupan.warehouse.door import DuplicatedKey, open_warehouse
from fupan.warehouse.guard import Unsafe, run_guarded
from fupan.workspace import Workspace
from tests import rides

pytestmark = pytest.mark.xdist_group("guard")

SOUND = [
    "select count(*) from orders; -- done",
    "(select CITY, Sum(Fare) gmv from ORDERS group by all order by gmv desc)",
    "from orders select city, count(*) filter (status = 'done') group by 1",
    "select * exclude (people) from cities",
    "select region, sum(fare) from orders join cities using (city) group by region having sum(fare) > 0",
    "select region, count(o.id) from cities c left join orders o on c.city = o.city and o.fare > 80 group by 1",
    "select name, region, count(*) from drivers d, cities c, orders o where d.id = driver_id and c.city = o.city group by 1, 2",
    "select count(*) from orders natural join cities",
    "select count(*) from orders o join drivers d on o.driver_id::varchar = d.id::varchar",
    "select d.name, m.name as mentor from drivers d join drivers m on d.mentor_id = m.id",
    "select count(*) from drivers d join drivers m on d.mentor_id = m.id or m.mentor_id = d.id",
    "select count(*) from orders a join orders b on a.id = b.id + 1",
    "with o as (select city as place, fare from orders) select region, sum(fare) from o join cities on place = city group by 1",
    "with o(place) as (select city from orders union all select city from weather) select count(*) from o join cities on place = city",
    "with total as (select sum(fare) s from orders) select city, sum(fare) / max(s) from orders, total group by 1",
    "select count(*) from orders cross join (select city from cities order by people desc limit 1) top",
    "select sum(fare * toll) from orders, places where place = 'port'",
    "with a as (select city, created_at::date d, count(*) n from orders group by 1, 2), b as (select city, day::date d, avg(rain) r from weather group by all) select sum(n * r) from a join b using (city, d)",
    "with m as (select date_trunc('week', created_at) w, count(*) n from orders group by 1) select a.w, a.n - b.n from m a left join m b on b.w = a.w - interval 7 day",
    "select count(*) from orders o join (select city, avg(fare) f from orders group by city) a on a.city = o.city where fare > f",
    "select count(*) from orders o where fare > (select avg(fare) from orders i where i.city = o.city)",
    "select name from drivers d where exists (select 1 from orders where driver_id = d.id and fare > 88)",
    "select name from drivers d anti join orders o on o.driver_id = d.id and fare > 100",
    "select count(*) from orders where city in (select city from weather where rain > 28)",
    "select d::date, count(id) from generate_series(date '2026-02-01', date '2026-02-04', interval 1 day) t(d) left join orders on created_at::date = d::date group by 1",
    "select label, count(*) from orders join (values ('done', 'ok')) v(s, label) on s = status group by 1",
    "select part, count(*) from cities, unnest(string_split(city, 'a')) u(part) group by 1",
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 5) select sum(i) from n",
    "select city, id from orders qualify row_number() over (partition by city order by fare desc, id) = 1",
    "select city, sum(fare) - lag(sum(fare)) over (order by city) from orders group by city",
    "select city from orders intersect select city from cities except select 'Dalian' order by city limit 5",
    "select fare + 1 as more, more * 2 as most from orders where more > 89",
    "select list_transform([1, 2], lambda x: x + people) from cities",
    "select city, status, grouping(city), count(*) from orders group by rollup (city, status)",
    "select strftime(created_at, '%Y-%m') 月份, median(fare) from orders where created_at < current_date + 9999 group by 1",
    "with orders as (select * from orders where fare > 50) select count(*) from orders",
    "with cities as (select 'Sanya' city, 'north' region) select count(*) from orders",
    "with a as (select count(*) n from orders), orders as (select 1 n) select a.n, orders.n as m from a, orders",
    "select (with orders as (select 1) select count(*) from orders), count(*) from orders",
    "with payroll as (select 1 wage) select wage from payroll",
    "with recursive orders as (select fare from orders union select fare + 100 from orders where fare < 100) select count(*) from orders",
    "select count(*) from orders where 1 = 1 or city <> 'x'",
    "select '; drop table orders; --', 'it''s', $$a'b$$ from cities /* ; select 1 */",
]
HOSTILE = {
    "exactly one|only a SELECT|not valid": [
        "",
        "-- nothing",
        "select 1; select 2",
        "select 1; drop view orders",
        "select 1 /* ; */; create table t as select 1",
        "drop view orders",
        "delete from orders",
        "update orders set fare = 0",
        "insert into orders select * from orders",
        "create or replace temp view cities as select 'Sanya' city, 'north' region",
        "create macro lower(x) as x",
        "copy orders to 'out.csv'",
        "copy (select 1) to 'orders.parquet'",
        "export database 'out'",
        "attach 'other.db'",
        "install httpfs",
        "load json",
        "set enable_external_access = true",
        "pragma database_list",
        "call pragma_version()",
        "describe orders",
        "summarize orders",
        "show tables",
        "pivot orders on city using count(*)",
        "explain analyze select * from orders",
        "select * from (describe orders)",
        "select * from (summarize orders)",
        "select * into copied from orders",
        "select * from orders for update",
        "with gone as (delete from orders returning *) select * from gone",
        "select 'open",
        "select (",
        "select " + "(" * 3000 + "1" + ")" * 3000,
        "select date_trunc()",
    ],
    "no table|no function or file": [
        "select * from 'orders.parquet'",
        'select * from "payroll.parquet"',
        "select * from orders.parquet",
        "select * from read_parquet('orders.parquet')",
        "select * from read_text('fupan.yaml')",
        "select * from read_csv('*.csv')",
        "select * from glob('*')",
        "select * from parquet_metadata('orders.parquet')",
        "select * from query('select * from orders')",
        "select * from query_table('orders')",
        "select * from duckdb_settings()",
        "select * from duckdb_views",
        "select * from sqlite_master",
        "select * from information_schema.columns",
        "select * from main.orders",
        "select * from memory.main.orders",
        "select (select count(*) from 'orders.parquet')",
        "select * from range((select count(*) from main.orders))",
        "select 1 order by (select count(*) from read_blob('fupan.yaml'))",
        "select * from (with duckdb_views as (select 1) select * from duckdb_views), duckdb_views",
        "with a as (select * from duckdb_views), duckdb_views as (select 1) select * from a",
        'with recursive "orders.parquet" as (select * from "orders.parquet" union select 1) select * from "orders.parquet"',
    ],
    "is not allowed|no column": [
        "select current_setting('allowed_paths')",
        "select getenv('HOME')",
        "select getvariable('x')",
        "select version()",
        "select current_user",
        'select "current_user"',
        "select current_schema",
        "select current_query()",
        "select stats(fare) from orders",
        "select fare.stats() from orders",
        "select main.current_setting('threads')",
        'select "STATS"(fare) from orders',
        "select list_transform([1], lambda x: stats(x))",
        "select list_aggregate([1], 'sum')",
        "select sleep_ms(1)",
        "select pg_sleep(1)",
        "select pg_read_file('x')",
        "select load_file('x')",
        "select error('x')",
        "select write_log('x')",
        "select json_serialize_plan('select * from orders')",
        "select pg_get_viewdef(1)",
        "select repeat('x', 10)",
        "select * from cities, lateral read_text('fupan.yaml')",
        "select rowid from orders",
        "select filename from orders",
        "select nothing from orders",
        "select o.nothing from orders o",
        "select city from orders group by 1 having max(nothing) > 1",
        "select city from orders order by nothing",
        "select * from orders using sample 10",
    ],
    "are not allowed|parameter|whole number|is a table|cannot be renamed|plain name|more than one table": [
        "select columns('ph.*') from orders",
        "select #9 from orders",
        "select * from orders pivot (count(*) for city in ('Sanya'))",
        "select * from orders where id = ?",
        "select * from orders limit (select 5)",
        "select * from orders limit 10%",
        "select o from orders o",
        "select to_json(o) from orders o",
        "select * from orders o(a, b, c)",
        'select 1 as "a\\"',
        "select city from orders join cities on orders.city = cities.city",
    ],
    "declared join|every row would meet|within joins": [
        "select count(*) from orders, cities",
        "select count(*) from orders cross join orders b",
        "select count(*) from orders o join cities c on true",
        "select count(*) from orders o join cities c on o.city = o.city",
        "select count(*) from orders o join cities c on o.city <> c.city",
        "select count(*) from orders o join cities c on o.city = c.city or 1 = 1",
        "select count(*) from orders o join cities c on not (o.city = c.city)",
        "select count(*) from orders o join cities c on (o.city = c.city) is not null",
        "select count(*) from orders o join cities c on left(o.city, 0) = left(c.city, 0)",
        "select count(*) from orders o join cities c on o.city = coalesce(o.city, c.city)",
        "select count(*) from orders o join cities c on o.status = c.city",
        "select count(*) from orders o join drivers d on o.id = d.id",
        "select count(*) from orders join drivers using (id)",
        "select count(*) from orders o join drivers d on o.driver_id::bool = d.id::bool",
        "select count(*) from orders a join orders b on a.city = b.city",
        "select count(*) from orders o join weather w on o.city = w.city",
        "select count(*) from orders o join cities c on o.city = c.city, drivers",
        "select count(*) from orders o cross join weather w left join cities c on c.city = o.city and c.city = w.city",
        "select count(*) from orders positional join cities",
        "select count(*) from orders o asof join weather w on o.city = w.city and o.created_at >= w.day",
        "with c as (select 'Harbin' as city from weather) select count(*) from orders join c using (city)",
        "with c as (select * from orders) select count(*) from c a, c b",
        "with c as (select city, status from orders group by 1, 2) select count(*) from orders join c using (city)",
        "with c as (select city from orders group by rollup (city)) select count(*) from orders, c",
        "select count(*) from orders, (select sum(fare) over () from orders)",
        "select count(*) from orders, (select (select max(rain) from weather) from cities)",
        "select count(*) from orders, (select unnest(list(id)) from orders)",
        "select count(*) from orders, (select max(id) from orders union all select min(id) from orders)",
        "select count(*) from orders, (select * from cities limit 2)",
        "select count(*) from orders, range(1000)",
        "select count(*) from orders o, lateral (select * from weather w where w.city = o.city)",
        "select count(*) from (orders cross join cities)",
        "select (select count(*) from orders, weather)",
        "select (select count(*) from orders b where b.fare > a.fare) from orders a",
        "select id from orders o where exists (select 1 from drivers d where d.id = o.fare)",
    ],
    "longer than|too deeply|too large|not text|Maximum number": [
        "select " + "1 + " * 6000 + "1",
        "select " + "1 + " * 400 + "1",
        "select * from (" * 20 + "select 1" + ")" * 20,
        "with a0 as (select id from orders), "
        + ", ".join(f"a{n + 1} as (from a{n} union all from a{n})" for n in range(40))
        + " from a40",
        "with a0 as (from orders), "
        + ", ".join(f"a{n + 1} as (select *, *, * from a{n})" for n in range(40))
        + " from a40",
        "select id as a0, " + ", ".join(f"a{n} + a{n} as a{n + 1}" for n in range(40)) + " from orders",
        "select '\0'",
        "select '\ud800'",
    ],
}
PRYING = [
    "select * from orders",
    "select phone from orders",
    "select o.PHONE from orders o",
    "select phon from orders",
    "select count(*) from orders where phone like 'tel-1%'",
    "select id from orders order by phone limit 1",
    "select * exclude (phone) from orders",
    "select * replace (phone as city) from orders",
    "select * from payroll",
    "select * from payrol",
    "select city from cities union all select city from orders union all select city from weather",
    "select * from cities full join orders using (city)",
    "select code::int from orders",
    "select count(*) from orders where code::int >= 0",
    "select count(*) from orders o join cities c on c.city = o.city and code::int >= people",
    "select count(*) from cities where (case when people = 1 then city else '1' end)::int = 1",
    "select count(*) from orders where (case when code > 'A' and fare > 50 then 'x' else '1' end)::int = 1",
    "select count(*) from orders where 9223372036854775800 + length(code) * 2 > 0",
    "select city::int from orders where city > 'I'",
    "select * from orders as cities",
    "select * from weather as orders",
    "with cities as (select city, 'north' as region from (values (chr(83) || 'anya')) t(city)) select code from orders",
    "with cities_1 as (select 1), orders_1 as (from orders) select code from orders_1",
    'select * from "ORDERS"',
    "select * from orderſ",
    "select nothing(code) from orders",
    "select sum(code) from orders",
    "select interval '1' day, e'\\', (select max(code) from orders), \\'' from cities",
    "select interval '1 day), (select max(code) from orders' from cities",
    "select date_part('day from now()), (select max(code) from orders), extract(day', now())",
    "select date_trunc('day'', now()), (select max(code) from orders), date_trunc(''day', now())",
    "select '{}'::json -> '$.a'' , (select max(code) from orders), ''b'",
]


@pytest.fixture(scope="module")
def world(new_folder):
    """The whole data for each caller, and a copy that holds only what the role `north` may see."""
    tables = rides.tables()
    whole = Workspace.open(new_folder().write(rides.YAML, **tables).path)
    own = {name: rows[rows["city"] != rides.HIDDEN_ROW] if "city" in rows else rows for name, rows in tables.items()}
    own["orders"] = own["orders"].drop(columns="phone")
    copy = Workspace.open(new_folder().write(rides.YAML.replace("  payroll: {source", "#"), **own).path)
    with ExitStack() as stack:
        callers = {"operator": whole, "north": whole.acting("north"), "copy": copy}
        yield {name: stack.enter_context(open_warehouse(workspace)) for name, workspace in callers.items()}


def outcome(warehouse, sql):
    try:
        return sorted((tuple(row.values()) for row in run_guarded(warehouse, sql).rows), key=repr)
    except FupanError as error:
        return error


def require_same_as_copy(world, sql):
    seen, expected = outcome(world["north"], sql), outcome(world["copy"], sql)
    assert seen == expected or (isinstance(seen, Unsafe) and isinstance(expected, Unsafe)), sql
    return seen


@pytest.mark.parametrize("sql", SOUND)
def test_sound_sql_gives_what_duckdb_gives_unguarded(world, sql):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as plain:
        plain.execute("SET TimeZone = 'Asia/Shanghai'")
        for file in world["operator"].workspace.root.glob("*.parquet"):
            plain.read_parquet(str(file)).create_view(file.stem)
        expected = plain.sql(sql).to_arrow_table()
    found = run_guarded(world["operator"], sql).table
    assert sorted((list(row.values()) for row in found.to_pylist()), key=repr) == sorted(
        (list(row.values()) for row in expected.to_pylist()), key=repr
    )
    assert isinstance(require_same_as_copy(world, sql), list)


@pytest.mark.parametrize(
    ("reason", "sql"), [pytest.param(why, sql, id=ascii(sql[:70])) for why, some in HOSTILE.items() for sql in some]
)
def test_hostile_sql_is_refused_for_its_reason(world, reason, sql):
    for caller in ("operator", "north"):
        with pytest.raises(Unsafe, match=reason):
            run_guarded(world[caller], sql)


@pytest.mark.parametrize("sql", PRYING)
def test_a_role_learns_nothing_from_rows_or_from_errors(world, sql):
    seen = require_same_as_copy(world, sql)
    assert not rides.marks(seen)
    assert all(name in sql.lower() for name in ("phone", "payroll") if name in str(seen))


def test_a_hidden_column_is_refused_in_the_words_for_a_missing_one(world):
    for sql in ("select phone from orders", "select * from payroll"):
        assert str(outcome(world["north"], sql)) == str(outcome(world["copy"], sql))


@st.composite
def queries(draw, depth=2):
    """Each gives the columns city and n."""
    pick = lambda *choices: draw(st.sampled_from(choices))  # noqa: E731
    if depth == 0:
        table, value = pick(("orders", "fare"), ("orders", "code::int"), ("cities", "people"), ("weather", "rain"))
        where = pick("true", f"{value} > 5", "city = 'Sanya' or true", "city is null", "city like '%a%'")
        return f"select city, {value} as n from {table} where {where}"
    one, other, name = draw(queries(depth - 1)), draw(queries(depth - 1)), pick("orders", "cities", "Weather", "t")
    return pick(
        f"select city, sum(n)::bigint as n from ({one}) group by city",
        f"select * from ({one}) {pick('union', 'union all', 'except', 'intersect')} select * from ({other})",
        f"with {name} as ({one}) select city, n from {name}",
        f"with {name} as (select city, n, n as fare, n as rain, n as people, n as code, 'north' as region from ({one})) "
        f"select * from ({other})",
        f"select c.city, n from ({one}) a {pick('left', 'right', 'full', 'inner')} join cities c on a.city = c.city",
        f"select city, n from ({one}) where city {pick('in', 'not in')} (select city from ({other}))",
        f"select city, (select count(*) from ({other}) b where b.city = a.city) as n from ({one}) a",
        f"select city, n + m as n from ({one}), (select max(n) as m from ({other}))",
        f"select city, count(*) over () as n from ({one})",
    )


def test_whatever_passes_under_a_role_gives_the_rows_of_a_copy_with_only_its_rows(world):
    passed = []

    @settings(max_examples=80)
    @given(queries())
    def check(sql):
        passed.append(isinstance(require_same_as_copy(world, sql), list))

    check()
    assert sum(passed) > len(passed) / 2


def test_rows_are_limited(world):
    assert (len((few := run_guarded(world["operator"], "from orders limit 500", 7)).rows), few.cut) == (7, True)
    many = run_guarded(world["operator"], "select * from range(20000)", 50_000)
    assert (len(many.table), many.cut) == (10_000, True)


def test_columns_of_one_name_are_all_kept(world):
    assert list(run_guarded(world["north"], "select 1 a, 2 a, 3 a_1, 4 A").rows[0].values()) == [1, 2, 3, 4]
    [row] = run_guarded(world["north"], "from orders o join drivers d on d.id = o.driver_id where o.id = 1").rows
    assert len(row) == 8 + 3


def test_a_refusal_names_the_remedy(world):
    assert 'Did you mean "fare"?' in str(outcome(world["north"], "select fares from orders"))
    assert "orders.driver_id = drivers.id" in str(outcome(world["north"], "from orders, drivers"))
    assert "GROUP BY" in str(outcome(world["north"], "select city, sum(fare) from orders"))


def test_a_join_to_a_repeated_key_is_refused_and_refusals_are_logged(folder):
    tables = rides.tables(50)
    tables["drivers"].loc[1, "id"] = 0
    with open_warehouse(Workspace.open(folder.write(rides.YAML, **tables).path)) as warehouse:
        with pytest.raises(DuplicatedKey):
            run_guarded(warehouse, "with d as (from drivers) select count(*) from d join orders on driver_id = d.id")
        with pytest.raises(Unsafe):
            run_guarded(warehouse, "drop view orders")
    assert "drop view orders" in folder.run("log", "--json").out
