"""Data roles against interfaces. Whatever comes out of one is searched for the marks of rows and columns."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from prefect import Flow
from prefect.settings import temporary_settings
from sqlglot import parse_one

from fupan.errors import FupanError
from fupan.flows import retrospective, review
from fupan.incidents import Handling, Incident, Signal
from fupan.inspection.disclosure import disclosed
from fupan.inspection.handling import list_ended
from fupan.semantic.restriction import restricted
from fupan.store.database import connect
from fupan.store.incidents import save_incidents
from fupan.tasks.serving.keeper import LOG_BYTES
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace
from tests import hours, marketplace
from tests.chat_services import Webhook
from tests.model_server import ModelServer
from tests.site import site_of

pytestmark = pytest.mark.xdist_group("flights")

NORTH, SOUTH, PHONE = "Harbin", "Sanya", "tel-"
YAML = """
timezone: Asia/Shanghai
tables:
  orders:
    source: orders.parquet
    time: at
    joins: {cities: city}
    dimensions: [city, phone]
    hierarchy: [city, phone]
    attributes: [{area: "left(phone, 4)"}]
    searched: [city, phone, region]
  cities: {source: cities.csv, key: city, dimensions: [region]}
  payroll: {source: orders.parquet, time: at}
  contacts:
    source: {sql: 'select "at", city, phone as tag from orders'}
    time: at
    dimensions: [city, tag]
    joins: {cities: city}
metrics:
  orders: {table: orders, sql: "count(*)", better: higher}
  cancel_rate: {table: orders, sql: "avg(cancelled::int)", unit: percent, better: lower, evidence: [wages]}
  gmv: {table: orders, sql: "sum(fare)"}
  ticket: {sql: gmv / orders}
  wages: {table: payroll, sql: "sum(wait)"}
  calls: {table: contacts, sql: "count(*)"}
roles:
  everything: {}
  north: {rows: {region: north}, hide: [orders.phone, orders.fare]}
  south: {rows: {region: south}}
  support: {hide: [orders.phone]}
monitors:
  north: {metric: cancel_rate, by: [city], where: {region: north}, notify: [everything, north, south, support, nobody]}
  south: {metric: cancel_rate, by: [city], where: {region: south}, notify: [everything, north, south, support, nobody]}
chains: {takings: {steps: ["table:orders", gmv], notify: [everything, north, nobody]}}
owners: {ops: {metrics: cancel_rate, notify: [everything, north, south, support, nobody]}}
"""
MAY_SEE = {
    "everything": {NORTH, SOUTH, PHONE},
    "north": {NORTH},
    "south": {SOUTH, PHONE},
    "support": {NORTH, SOUTH},
    "nobody": set(),
}
ROLES = [role for role in MAY_SEE if role != "nobody"]
RETRO = ["cancel_rate", "--period", marketplace.WEEK]


def marks(*texts):
    return {mark for mark in (NORTH, SOUTH, PHONE) if mark in " ".join(map(str, texts))}


@pytest.fixture(scope="module")
def world(new_folder):
    """Each role has an approved case, and each region an incident."""
    frame = marketplace.orders(weeks=5, daily=3000).drop(columns="region")
    frame["city"] = frame["city"].replace({"A": NORTH, "C": SOUTH})
    frame["phone"] = PHONE + (frame.index % 2).astype(str) + "x"
    frame.loc[marketplace.during(frame, "2026-03-08") & frame["city"].isin([NORTH, SOUTH]), "cancelled"] = True
    cities = f"city,region\n{NORTH},north\nB,north\n{SOUTH},south\nD,south\nE,west\nF,west\n"
    hooks = {role: Webhook().__enter__() for role in MAY_SEE}
    channels = {role: json.loads(hook.channel) | {"role": role} for role, hook in hooks.items()}
    yaml = f"{YAML}channels: {json.dumps(channels)}\n"
    folder = new_folder().write(yaml, orders=frame, cities=cities)
    runs = {role: folder.retro(*RETRO, "--role", role) for role in ROLES}
    for report in runs.values():
        folder.json("review", report["run"], "--approve", "--by", "Ann")
    folder.json("inspect", "--at", "2026-03-08T20:00")
    folder.json("digest", "--at", "2026-03-08T20:30")
    yield folder, yaml, frame, runs, hooks
    for hook in hooks.values():
        hook.__exit__()


@pytest.mark.parametrize("role", ROLES)
def test_queries(world, role):
    folder, _, frame, *_ = world
    asked = [("orders", "city"), ("orders", "phone"), ("orders", "area"), ("calls", "tag"), ("calls", "city")]
    ran = [folder.run("query", metric, "--by", by, "--role", role) for metric, by in asked]
    wrong = folder.run("query", "orders", "--where", "city=Sanyb,Harbim", "--role", role)
    assert marks(*ran, wrong) == MAY_SEE[role]
    cities = {"north": [NORTH, "B"], "south": [SOUTH, "D"]}.get(role, frame["city"])
    assert folder.rows("orders", "--role", role) == [{"orders": frame["city"].isin(cities).sum()}]


@pytest.mark.parametrize("metric", ["gmv", "ticket", "wages", "calls"])
def test_what_is_computed_from_hidden_or_unlimited_data_is_not_there(world, metric):
    assert "is not defined" in world[0].json("query", metric, "--role", "north", status=2)["error"]


@pytest.mark.parametrize(
    "sql",
    [
        "select * from orders",
        "select o.city from ORDERS o where 1 = 1 or true union all select city from cities",
        "select (select max(city) from orders), phone from orders",
        "select city from main.orders",
        "select city from payroll",
        "select city from 'orders.parquet'",
        "select city from read_parquet('orders.parquet')",
        "select city from orders, query('select city from orders')",
        "select list(distinct orders) from orders",
    ],
)
def test_the_door_holds_for_any_select(world, sql):
    with open_warehouse(Workspace.open(world[0].path).acting("north")) as warehouse:
        warehouse.table("orders")
        try:
            result = warehouse.run(parse_one(sql, dialect="duckdb")).table.to_pylist()
        except FupanError:
            assert not sql.startswith(("select *", "select o.", "select list"))
        else:
            assert marks(result) == {NORTH}


@pytest.mark.parametrize("role", ROLES)
def test_reports_and_their_replay(world, role):
    folder, *_, runs, _ = world
    assert marks(*(runs[role].text(suffix) for suffix in (".json", ".md"))) == MAY_SEE[role]
    assert folder.json("verify", runs[role]["run"])["ok"]


def test_prompts_and_remembered_cases(world):
    folder, yaml, *_ = world
    with ModelServer(lambda request: request.example()) as server:
        report = folder.write(yaml + server.settings).retro(*RETRO, "--role", "north")
    folder.write(yaml)
    assert report.findings["memory"]["last"]["run"] == world[3]["north"]["run"]
    assert marks(*(request.text for request in server.requests), report.text(".json")) == {NORTH}


@pytest.mark.parametrize("role", ROLES)
def test_questions_and_diagnoses(world, role):
    folder, yaml, *_ = world
    folder.json("ask", "orders by city and phone", "--conversation", "shared")
    questions = ["top 9", "orders by city", "orders by phone", "which cities are there?", "orders in Sanyb or Harbim"]
    with ModelServer(lambda request: request.example()) as server:
        folder.write(f"{yaml}ask: {{score: 0}}\n{server.settings}")
        ran = [folder.run("ask", each, "--conversation", "shared", "--role", role, "--json") for each in questions]
    folder.write(yaml)
    ran.append(folder.run("diagnose", "cancel_rate on 2026-03-08", "--at", "2026-03-09", "--role", role, "--json"))
    assert server.requests and marks(*ran, *(request.text for request in server.requests)) == MAY_SEE[role]


@pytest.mark.parametrize("role", MAY_SEE)
def test_channels(world, role):
    sent = marks(*(json.loads(body) for body in world[4][role].requests))
    assert MAY_SEE[role] - {PHONE} <= sent <= MAY_SEE[role]


@pytest.mark.parametrize("role", MAY_SEE)
def test_the_web_site(world, role):
    folder, *_, runs, _ = world
    with site_of(folder.path) as site:
        site.add(role, "admin")
        if role in ROLES:
            folder.json("users", "role", role, "--data-role", role)
        files = [
            f"/reports/{file.relative_to(folder.path / 'reports')}?plain=1"
            for file in folder.path.glob("reports/**/*.*")
        ]
        pages = [
            "/",
            "/drafts",
            "/inspections",
            "/incidents",
            "/actions?show=all",
            "/cases",
            "/cases?q=cancel_rate",
            "/sign-offs",
            "/evaluation",
            "/ask",
            *(f"/ask?about={each['run']}" for each in runs.values()),
        ]
        pages += [
            f"/{path}".format(each["run"])
            for each in runs.values()
            for path in ("runs/{}/review", "runs/{}/trace", "cases/{}")
        ]
        with site.visitor(role) as visitor:
            for question in ("orders by city", "and by phone?"):
                assert visitor.send_form("/ask", question=question).is_redirect == (role in ROLES)
                visitor.get("/ask/progress")
            texts = [
                visitor.get(path).text
                for path in [*pages, *(file for file in files if "/inspections/" in file or ".html" not in file)]
            ]
            assert marks(*texts) == MAY_SEE[role]
            opened = {
                owner for owner, report in runs.items() if visitor.get(f"/reports/{report['run']}.html").is_success
            }
            assert opened == {"everything": set(ROLES), "support": {"support", "north"}}.get(role, {role} & set(ROLES))

            asked = {"metrics": ["orders"], "period": "2026-03-08", "where": [f"city={SOUTH}"], "role": "everything"}
            answer = visitor.send_form("/requests", choice=json.dumps(asked), once="1")
            assert answer.is_redirect == (SOUTH in MAY_SEE[role])
    callers = {(each["caller"], each["role"]) for each in folder.json("log", "--last", "5")["queries"]}
    assert role == "nobody" or callers == {(role, role)}


@pytest.mark.slow
def test_prefect_keeps_only_ids_and_takes_no_review(folder, prefect_server):
    yaml = marketplace.YAML + "roles: {north: {rows: {region: north}}}\n"
    folder.write(yaml, orders=marketplace.orders(daily=60).replace({"city": {"A": NORTH}}))
    with temporary_settings({"api.url": prefect_server.api}):
        # A deployment calls the flow as Prefect's own class does.
        draft = Flow.__call__(retrospective, ["orders"], marketplace.WEEK, workspace=folder.path)
        (log := folder.path / ".fupan/errors.log").write_text("x" * (LOG_BYTES + 1))
        with pytest.raises(FupanError, match=r"errors\.log"):
            Flow.__call__(review, draft.run, "Ann", approve=True, workspace=folder.path)
        assert retrospective(["orders"], marketplace.WEEK, where=[f"city={NORTH}"], workspace=folder.path).run
    assert "Review on the web site" in log.read_text()[:200] and log.with_suffix(".log.1").exists()
    records = [prefect_server.post(f"/{kind}/filter") for kind in ("artifacts", "flow_runs", "task_runs", "logs")]
    assert draft.run in str(records[0]) and "did not move" in draft.summary
    assert not [word for word in (NORTH, "orders did not move", "Review on the web") if word in str(records)]


@pytest.mark.parametrize(
    ("role", "remedy"),
    [("{hide: [orders.fair]}", '"fare"'), ("{hide: [order.fare]}", '"orders"'), ("{rows: {cty: A}}", '"city"')],
)
def test_a_misspelt_role_opens_nothing(folder, role, remedy):
    hours.watch(folder, hours.orders(days=1), more=f"roles: {{r: {role}}}\n")
    assert f"Did you mean {remedy}?" in folder.run("query", "gmv", "--role", "r").err
    assert f"Did you mean {remedy}?" in folder.run("check", "--json").out.replace("\\", "")


JOINED = """
tables:
  orders:
    source: orders.csv
    time: day
    loaded_through: select max(day) from 'loads.csv'
    joins: {cities: city, vans: van}
    dimensions: [city, phone, {short: "left(area, 2)"}, {rich: "cities.budget > 5"}]
    attributes: [channel, {area: "left(phone, 4)"}]
  cities: {source: cities.csv, key: city, dimensions: [region]}
  vans: {source: vans.csv, key: van, joins: {cities: city}, dimensions: [plate]}
  buyers: {source: {sql: select distinct phone from orders}, dimensions: [phone]}
  weather: {source: weather.csv, time: day, joins: {cities: city}}
metrics:
  orders: {table: orders, sql: "count(*)"}
  gmv: {table: orders, sql: "sum(fare)"}
  rain: {table: weather, sql: "avg(mm)"}
events:
  here: {period: 2026-03-02, scope: {region: north}}
  there: {period: 2026-03-02, scope: {region: south}}
campaigns:
  here: {period: 2026-03-02, metrics: [orders], treated: {city: Harbin}}
  there: {period: 2026-03-02, metrics: [orders], treated: {region: south}}
roles:
  north: {rows: {region: north}}
  blind: {rows: {region: north}, hide: [cities.region]}
  discreet: {hide: [orders.phone, cities.budget]}
  app: {rows: {region: north, channel: app}, shared: [weather]}
"""


def seen_by(folder, role):
    return restricted(Workspace.open(folder.write(JOINED).path).acting(role)).settings


def test_no_table_opens_because_its_limit_cannot_be_told(folder):
    assert list(seen_by(folder, "north").tables) == ["orders", "cities", "vans", "weather"]
    assert list(seen_by(folder, "blind").tables) == []


def test_what_is_computed_from_a_hidden_column_at_any_remove_is_gone(folder):
    orders = seen_by(folder, "discreet").tables["orders"]
    assert (list(orders.dimensions), list(orders.attributes), orders.loaded_through) == (["city"], ["channel"], None)


def test_events_and_campaigns_of_other_rows_are_not_there(folder):
    settings = seen_by(folder, "north")
    assert (list(settings.events), list(settings.campaigns)) == (["here"], ["here"])


@pytest.mark.parametrize(
    ("role", "metric", "segment", "shown"),
    [
        ("app", "orders", {"region": ["north"], "channel": ["app"]}, True),
        ("app", "orders", {"region": ["north"]}, False),
        ("app", "rain", {"region": ["north"]}, True),
        ("app", "rain", {"region": ["south"]}, False),
        ("north", "orders", {"region": ["north"], "vans__plate": ["x"]}, True),
        ("discreet", "orders", {"area": [PHONE]}, False),
    ],
)
def test_incidents_by_attributes_and_in_shared_tables(folder, role, metric, segment, shown):
    workspace, at = Workspace.open(folder.write(JOINED).path).acting(role), datetime(2026, 3, 2, tzinfo=UTC)
    about = {"places": (f"metric:{metric}",), "tables": (workspace.settings.metrics[metric].table,)}
    strands = [Signal("anomaly", "m", at, at, segment=each, **about) for each in (segment, {"phone": [SOUTH]})]
    handling = Handling(state="muted", by="Ann", at=at, segment={"phone": [SOUTH]})
    found = disclosed(workspace, workspace.caller, [Incident(id="i", strands=strands, handling=handling)])
    assert [each.state(at) for each in found] == ["muted"] * shown and not marks(found)


def test_a_role_pages_through_its_ended_incidents_behind_any_number_of_others(folder):
    def ended(hour):
        at, region = datetime(2026, 3, 2, tzinfo=UTC) + timedelta(hours=hour), "north" if hour < 3 else "south"
        about = {"segment": {"region": [region]}, "places": ("metric:orders",), "tables": ("orders",)}
        return Incident(id=f"i{hour}", strands=[Signal("anomaly", "m", at, at, **about)], closed_at=at, ending="back")

    with connect(workspace := Workspace.open(folder.write(JOINED).path)) as store, store.begin():
        save_incidents(store, map(ended, range(2100)))
    pages = [list_ended(workspace.acting("north"), 2, skip) for skip in (0, 2)]
    assert [[each.id for each in page] for page in pages] == [["i2", "i1"], ["i0"]]


def test_a_digest_has_only_the_steps_of_a_chain_that_the_role_may_see(world):
    sent = {role: " ".join(str(json.loads(body)) for body in hook.requests) for role, hook in world[4].items()}
    told = {role: ("takings" in sent[role], "gmv" in sent[role]) for role in ("everything", "north", "nobody")}
    assert told == {"everything": (True, True), "north": (True, False), "nobody": (False, False)}


def test_an_error_quotes_no_row_to_a_limited_role(folder):
    orders = f"day,city,van,phone,channel,fare\n2026-03-02,{NORTH},1,a,b,$1\n2026-03-02,{NORTH},1,a,b,$2\n"
    folder.write(JOINED, orders=orders + f"2026-03-02,{SOUTH},1,a,b,owed by {SOUTH}\n")
    assert marks(folder.json("query", "gmv", status=2)) == {SOUTH}
    refused = folder.json("query", "gmv", "--role", "north", status=2)
    assert "fupan check" in refused["error"] and not marks(refused)
