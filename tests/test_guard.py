"""The SQL guard on files: what it lets through, what it stops, and what a role can learn."""

from contextlib import ExitStack

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fupan.errors import FupanError
from fupan.warehouse.door import DuplicatedKey, open_warehouse
from fupan.warehouse.guard import Unsafe, run_guarded
from fupan.workspace import Workspace
from tests import rides
from tests.guard_sql import HOSTILE, PRYING, SOUND

pytestmark = pytest.mark.xdist_group("guard")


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
        f"with {name} as (select city, n, n fare, n rain, n people, n code, 'north' region from ({one})) "
        f"select * from ({other})",
        f"select c.city, n from ({one}) a {pick('left', 'right', 'full', 'inner')} join cities c on a.city = c.city",
        f"select city, n from ({one}) where city {pick('in', 'not in')} (select city from ({other}))",
        f"select city, (select count(*) from ({other}) b where b.city = a.city) as n from ({one}) a",
        f"select city, n + m as n from ({one}), (select max(n) as m from ({other}))",
        f"select city, count(*) over () as n from ({one})",
    )


def test_whatever_passes_under_a_role_gives_the_rows_of_a_copy_with_only_its_rows(world):
    passed = []

    @settings(max_examples=50)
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


@pytest.mark.parametrize("values", [[1.5, 2.5], [1.5, float("nan"), 2.5]])
def test_nan_is_a_missing_value_and_is_never_made_up(folder, values):
    folder.write("tables: {t: {source: t.parquet}}")
    pq.write_table(pa.table({"w": values}), folder.path / "t.parquet")
    with open_warehouse(Workspace.open(folder.path)) as warehouse:
        assert outcome(warehouse, "select max(w) from t") == [(2.5,)]
        assert outcome(warehouse, "select sum(T.w), count(w) from T") == [(4.0, 2)]
