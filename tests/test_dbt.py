import json
import random
import re
from datetime import date, timedelta

import duckdb
import pandas as pd
import pytest
from ruamel.yaml import YAML

from fupan.errors import InputError
from fupan.onboarding.dbt import import_manifest
from fupan.semantic.dictionary import Dictionary
from fupan.semantic.joins import Route, routes
from fupan.workspace import Workspace
from tests.conftest import Folder

PAID = "{{ Dimension('sale__paid') }}"
NORTH = "{{ Dimension('region__name', entity_path=['shop']) }} = 'north'"


def model(name, entities, dimensions=(), measures=(), **more):
    return {
        "name": name,
        "node_relation": {"alias": name, "schema_name": "mart", "database": None},
        "defaults": {"agg_time_dimension": "day"},
        "entities": [{"name": key, "type": kind, "expr": f"{key}_id"} for key, kind in entities.items()],
        "dimensions": [{"name": each, "type": "categorical"} if isinstance(each, str) else each for each in dimensions],
        "measures": list(measures),
        **more,
    }


def time(name, grain="day", **more):
    return {"name": name, "type": "time", "type_params": {"time_granularity": grain}, **more}


def measure(name, agg, expr, **more):
    return {"name": name, "agg": agg, "expr": expr, **more}


def where(*templates):
    return {"where_filters": [{"where_sql_template": template} for template in templates]}


def metric(name, kind, *filters, **parameters):
    return {"name": name, "type": kind, "type_params": parameters, "filter": where(*filters) if filters else None}


def simple(name, measured, *filters, **more):
    return metric(name, "simple", *filters, measure={"name": measured, **more})


def derived(name, expr, *inputs):
    return metric(name, "derived", expr=expr, metrics=[{"name": e} if isinstance(e, str) else e for e in inputs])


VALID = {"time_granularity": "day", "validity_params": {"is_start": True}}
MODELS = [
    model(
        "sales",
        {"shop": "foreign", "buyer": "foreign"},
        [{"name": "paid", "type": "categorical", "label": "Is paid"}, time("day", is_partition=True), time("sent")],
        [
            measure("sales", "count", "1", create_metric=True),
            measure("amount", "sum", None),
            measure("buyers", "count_distinct", "buyer_id"),
            measure("sent", "sum", "1", agg_time_dimension="sent"),
            measure("p90", "percentile", "amount", agg_params={"percentile": 0.9, "use_discrete_percentile": True}),
            measure("rough", "percentile", "amount", agg_params={"use_approximate_percentile": True}),
            measure("last", "sum", "amount", non_additive_dimension={"name": "day", "window_choice": "max"}),
        ],
        primary_entity="sale",
    ),
    model("visits", {"shop": "foreign", "buyer": "foreign"}, [time("day", expr="seen")], [measure("visits", "sum", 1)]),
    model("targets", {}, [time("day", "month")], [measure("target", "sum", "target")]),
    model("shops", {"shop": "primary", "region": "foreign"}, [{"name": "kind", "type": "categorical", "expr": "sort"}]),
    model("regions", {"region": "primary"}, ["name"]),
    model("tiers", {"buyer": "primary"}, ["tier", time("day", is_partition=True)]),
    model("owners", {"shop": "natural"}, ["owner", {"name": "since", "type": "time", "type_params": VALID}]),
]
METRICS = [
    simple("amount", "amount") | {"label": "Amount", "description": "Before tax."},
    simple("paid_amount", "amount", PAID),
    simple("north_buyers", "buyers", filter=where(NORTH)),
    simple("sent", "sent"),
    simple("p90", "p90"),
    simple("visits", "visits"),
    simple("target", "target"),
    simple("filled", "visits", fill_nulls_with=0),
    simple("daily", "visits", fill_nulls_with=0, join_to_timespine=True),
    simple("mondays", "sales", "{{ TimeDimension('metric_time').date_part('dow') }} = 1", "{{ Entity('shop') }} > 1"),
    metric("top", "simple", expr="amount", metric_aggregation_params={"semantic_model": "sales", "agg": "max"}),
    metric("rate", "ratio", numerator={"name": "sales", "filter": where(PAID)}, denominator={"name": "visits"}),
    derived("twice", "2 * f", {"name": "filled", "alias": "f"}),
    derived("each", "amount / sales", "amount", "sales"),
]
LEFT_OUT = {
    "cumulative": metric("running", "cumulative", measure={"name": "amount"}),
    "conversion": metric("converted", "conversion"),
    "offset": derived("lagged", "amount", {"name": "amount", "offset_window": {"count": 1, "granularity": "day"}}),
    "uses running": derived("built", "running + 1", "running"),
    "approximate": simple("rough", "rough"),
    "non-additive": simple("last", "last"),
    "another metric": simple("busy", "sales", "{{ Metric('visits', group_by=['shop']) }} > 2"),
    "shop__owner": simple("anns", "sales", "{{ Dimension('shop__owner') }} = 'ann'"),
    "Jinja other than": simple("computed", "sales", "{{ 6 * 7 }} = 42"),
    "never reaches": derived("circle", "circle", "circle"),
    "cuts the spine": simple("late", "visits", "{{ Dimension('metric_time') }} > '2026-03-03'", join_to_timespine=True),
}
ALL = [*METRICS, *LEFT_OUT.values()]
SPINE = {
    "node_relation": {"alias": "days", "schema_name": "mart"},
    "primary_column": {"name": "day", "time_granularity": "day"},
    "custom_granularities": [{"name": "season"}],
}
DAYS = [date(2026, 3, 1) + timedelta(days=offset) for offset in range(14)]


def tables(seed):
    pick = random.Random(seed).choice
    sales = [
        (pick(DAYS[:10]), pick(DAYS), pick([1, 2, 3, 9]), pick([1, 2]), pick([True, False]), pick([None, 0, 3, 7.5]))
        for _ in range(30)
    ]
    return {
        "sales": pd.DataFrame(sales, columns=["day", "sent", "shop_id", "buyer_id", "paid", "amount"]),
        "visits": pd.DataFrame(
            [(pick(DAYS[4:]), pick([1, 2, 9]), 1) for _ in range(9)], columns=["seen", "shop_id", "buyer_id"]
        ),
        "targets": pd.DataFrame({"day": [date(2026, 3, 1), date(2026, 4, 1)], "target": [5, 6]}),
        # The column `kind` is not the dimension of that name.
        "shops": pd.DataFrame({"shop_id": [1, 2, 3], "region_id": [1, 1, 2], "sort": list("aba"), "kind": list("xyz")}),
        "regions": pd.DataFrame({"region_id": [1, 2], "name": ["north", "south"]}),
        "tiers": pd.DataFrame(
            [(n, day, pick("gs")) for n in (1, 2) for day in DAYS], columns=["buyer_id", "day", "tier"]
        ),
        "days": pd.DataFrame({"day": DAYS, "season": ["early"] * 7 + ["late"] * 7}),
    }


def manifest(folder, models=MODELS, metrics=ALL):
    path = folder / "target" / "semantic_manifest.json"
    path.parent.mkdir(exist_ok=True)
    project = {"time_spines": [SPINE]}
    path.write_text(json.dumps({"semantic_models": models, "metrics": metrics, "project_configuration": project}))
    return path


def save(folder, imported):
    YAML(typ="safe").dump({"tables": imported.tables, "metrics": imported.metrics}, folder / "fupan.yaml")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("dbt")).write(**tables(0))
    ran = folder.run("init", str(manifest(folder.path)))
    assert ran.status == 0 and "running" in ran.out + ran.err
    return folder


def ask(folder, command):
    ran = folder.run("query", *command.split(), "--json")
    assert ran.status == 0, ran.out
    return _sorted(row.values() for row in ran.json["rows"])


def expect(sql, seed=0):
    with duckdb.connect() as database:
        for name, frame in tables(seed).items():
            database.register(name, frame)
        return _sorted(database.sql(sql).fetchall())


def _sorted(rows):
    def plain(value):
        if isinstance(value, date) or str(value).startswith("2026-"):
            return str(value)[:10]
        return round(float(value), 9) if type(value) in (int, float) else value

    return sorted((tuple(map(plain, row)) for row in rows), key=str)


SOLD = "sales left join shops using (shop_id) left join regions using (region_id)"


@pytest.mark.parametrize(
    ("command", "sql"),
    [
        ("paid_amount --grain day", "select day, sum(amount) from sales where paid group by all"),
        ("amount --by shop__region__name --by sale__paid", f"select name, paid, sum(amount) from {SOLD} group by all"),
        ("p90 top --by kind", f"select sort, quantile_disc(amount, 0.9), max(amount) from {SOLD} group by all"),
        ("sales --by shop --where shop__kind=a", f"select shop_id, count(*) from {SOLD} where sort = 'a' group by all"),
        (
            "north_buyers --by shop__region",
            f"select region_id, count(distinct buyer_id) from {SOLD} where name = 'north' group by all",
        ),
        ("north_buyers sales filled --period 2026-03-01 --where shop=9,3 --where shop__kind=b", "select 0, null, 0"),
        ("sent --grain week", "select date_trunc('week', sent), count(*) from sales group by all"),
        (
            "sales --by sale__sent__season",
            "select season, count(*) from sales join days on sent = days.day group by all",
        ),
        ("mondays", "select sum(1) from sales where isodow(day) = 1 and shop_id > 1"),
        ("sales --by buyer__tier", "select tier, count(*) from sales join tiers using (buyer_id, day) group by all"),
        ("target --grain quarter", "select date_trunc('quarter', day), sum(target) from targets group by all"),
        ("daily --grain day", "select day, count(seen) from days left join visits on day = seen group by all"),
        (
            "daily --grain day --by shop --period 2026-03-03..2026-03-09",
            "select day, shop_id, count(seen) from days left join visits on day = seen "
            "where day between '2026-03-03' and '2026-03-09' group by all",
        ),
        ("daily --by shop", "select shop_id, count(*) from visits group by all"),
    ],
)
def test_queries_give_the_rows_of_sql_written_by_hand(shop, command, sql):
    assert ask(shop, command) == expect(sql)


@pytest.mark.parametrize("seed", range(3))
def test_groups_that_one_input_lacks_are_null_as_in_an_outer_join(folder, seed):
    save(folder.write(**tables(seed)).path, import_manifest(manifest(folder.path), workspace=folder.path))
    sql = """
        select day, shop_id, paid / visits, coalesce(visits, 0), 2 * visits, amount
        from (select day, shop_id, count(*) paid, sum(amount) amount from sales where paid group by all)
        full join (select seen "day", shop_id, count(*) visits from visits group by all) using (day, shop_id)
    """
    assert ask(folder, "rate filled twice paid_amount --grain day --by shop") == expect(sql, seed)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("sales --by shop__owner", "no dimension"),
        ("visits --by buyer__tier", "no dimension"),
        ("sales --by sale__sent__hour", "no dimension"),
        ("sales --by metric_time", "--grain"),
        ("sales --grain hour", "kept by day"),
        ("target sales --grain week", "kept by month"),
        ("target --period 2026-03-01..2026-03-30", "whole months"),
        ("running", "not defined"),
    ],
)
def test_what_has_no_exact_answer_is_refused(shop, command, words):
    ran = shop.run("query", *command.split())
    assert ran.status and words in ran.err


def test_the_draft_has_short_lines_and_every_name_that_is_offered_works(shop):
    lines = (shop.path / "fupan.yaml").read_text().splitlines()
    assert [line for line in lines if re.match(r" +(joins|attributes|dimensions):.{100}", line)] == []
    metric = shop.json("metrics")["metrics"][0]
    paths = [name for name in metric["attributes"] if "__" in name]
    assert "sent" in metric["attributes"] and paths and not {*metric["attributes"]} & {*metric["dimensions"]}
    assert ask(shop, f"{metric['name']} --by " + " --by ".join(metric["attributes"]))


def test_what_is_left_out_is_listed_with_its_reason(tmp_path):
    imported = import_manifest(manifest(tmp_path), workspace=tmp_path)
    for words, each in LEFT_OUT.items():
        assert words in imported.left_out[each["name"]]
    assert "slowly changing" in imported.left_out["sales -> owners"]
    assert "partition" in imported.left_out["visits -> tiers"]
    assert set(imported.metrics) == {"sales", "rate_numerator", *(each["name"] for each in METRICS)}
    assert (imported.metrics["amount"]["label"], imported.labels) == ("Amount", {"paid": "Is paid"})
    assert imported.tables["sales"]["source"] == {
        "connection": imported.connection,
        "table": "mart.sales",
        "partition": "day",
    }


def test_a_model_without_a_file_takes_its_metrics_with_it(shop, tmp_path):
    imported = import_manifest(manifest(tmp_path), workspace=shop.path, data=[shop.path / "sales.parquet"])
    assert (imported.tables["sales"]["source"], imported.connection) == ("sales.parquet", None)
    assert "no data file is named visits" in imported.left_out["rate"]


def test_a_division_that_the_warehouse_may_truncate_is_left_out(tmp_path):
    path = manifest(tmp_path, metrics=[*METRICS, derived("exact", "amount::float / sales", "amount", "sales")])
    path.with_name("manifest.json").write_text('{"metadata": {"adapter_type": "postgres"}}')
    imported = import_manifest(path, workspace=tmp_path)
    assert "remainder" in imported.left_out["each"]
    assert imported.metrics["exact"]["sql"] == "amount / sales"


def test_many_models_of_one_entity_leave_a_small_search(tmp_path):
    many = [model(f"m{n}", {"shop": "primary"}, [f"d{n}_id", f"d{n}"]) for n in range(12)]
    save(tmp_path, import_manifest(manifest(tmp_path, [MODELS[0], *many], []), workspace=tmp_path))
    dictionary = Dictionary(workspace := Workspace.open(tmp_path))
    assert len(routes(workspace, Route("sales", "sales"))) < 20
    searched = dictionary.dimensions(sales := dictionary.measure("sales"))
    assert len(searched) == 8 and "paid" in searched and not any(name.endswith("_id") for name in searched)
    dictionary.require_dimension(sales, "d11_id")


@pytest.mark.parametrize("text", ["", "[]", '{"nodes": {}}', '{"semantic_models": [], "metrics": []}'])
def test_another_file_gets_one_clear_error(tmp_path, text):
    (path := tmp_path / "semantic_manifest.json").write_text(text)
    with pytest.raises(InputError, match=r"dbt parse|no metric"):
        import_manifest(path)
