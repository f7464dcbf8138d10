"""`fupan init` on real warehouses."""

import json
import re
import shlex

import pandas as pd
import pyarrow as pa
import pytest

from fupan.app.cli import run
from fupan.onboarding.origins import sort_origins
from tests import engines
from tests.newcomer import STORES, drafted, make_orders, notes, save

pytestmark = pytest.mark.usefixtures("in_utc")


@pytest.mark.parametrize(
    "url", ["postgresql://me:s3c@ret@db/dwh", "sc://db:15002/;token=s3c@ret", "x://db?password=s3c@ret"]
)
def test_a_password_is_kept_out_of_the_draft(url):
    origins = sort_origins([url, "dws.orders"])
    assert origins.url == url.replace("s3c@ret", "${DWH_PASSWORD}")
    assert (origins.secrets, origins.tables) == ({"DWH_PASSWORD": "s3c@ret"}, ["dws.orders"])


@pytest.mark.conformance
@pytest.mark.parametrize("engine", [engines.postgresql, engines.mariadb, engines.chdb])
def test_a_warehouse_gives_the_draft_that_files_give(folder, new_folder, monkeypatch, engine):
    shop = new_folder()
    shop.path /= "new"
    shop.json("init", *save(shop, stores=STORES, orders=make_orders()))
    orders = make_orders().rename(columns={"Unit Price ($)": "price"})
    orders["dt"] = orders.created_at.dt.strftime("%Y%m%d").astype(int)
    with engine() as running:
        for name, table in {"orders": orders, "stores": STORES}.items():
            running.load(name, pa.Table.from_pandas(table))
        outcome = folder.json("init", running.url, "dws.stores", "dws.orders")
        monkeypatch.setenv("DWH_PASSWORD", engines.IN_URL)
        assert folder.rows("amount", "--by", "zone") == shop.rows("amount", "--by", "zone")
        assert run(shlex.split(outcome["next"])[1:]) == 0
    for name, table in drafted(folder)["tables"].items():
        assert table | {"source": None} == drafted(shop)["tables"][name] | {"source": None}
    assert drafted(folder)["tables"]["orders"]["source"]["partition"] == "dt"
    written = b"".join(file.read_bytes() for file in folder.path.rglob("*") if file.is_file())
    assert engines.IN_URL.encode() not in written + json.dumps(outcome).encode()


@pytest.mark.conformance
@pytest.mark.parametrize("engine", [engines.postgresql, engines.mariadb, engines.chdb, engines.clickhouse])
def test_init_and_check_read_only_the_last_partitions(folder, monkeypatch, engine):
    recent = make_orders()[["order_id", "created_at", "region", "city", "store_id", "amount"]]
    # The old rows break the key and the hierarchy, so reading them would show.
    orders = pd.concat([recent, recent.assign(created_at=recent.created_at - pd.Timedelta(days=400), region="Old")])
    loads = recent.assign(loaded=recent.created_at.dt.date + pd.Timedelta(days=5))
    ran = []
    monkeypatch.setattr("fupan.warehouse.door.log_query", lambda _, run, sql, *__, **___: ran.append(sql))
    with engine() as running:
        running.load(
            "orders",
            pa.Table.from_pandas(orders.assign(booked=orders.created_at.dt.date), preserve_index=False),
            "booked",
        )
        running.load(
            "stamped",
            pa.Table.from_pandas(orders.drop(columns=["store_id", "order_id"]), preserve_index=False),
            "created_at",
        )
        running.load("loads", pa.Table.from_pandas(loads.drop(columns="order_id")), "loaded")
        running.load("stores", pa.Table.from_pandas(STORES))
        monkeypatch.setenv("DWH_URL", running.url)
        outcome = folder.json("init", "${DWH_URL}", "dws.orders", "dws.stamped", "dws.loads", "dws.stores")
        folder.json("check")
        queries = list(ran)
        assert folder.rows("orders", "stamped") == [{"orders": 1800, "stamped": 1800}]
    tables = drafted(folder)["tables"]
    assert {name: (each["source"].get("partition"), each.get("time")) for name, each in tables.items()} == {
        "orders": ("booked", "created_at"),
        "stamped": ("created_at", "created_at"),
        "loads": ("loaded", "loaded"),
        "stores": (None, None),
    }
    assert (tables["orders"]["key"], tables["stamped"]["hierarchy"]) == ("order_id", ["region", "city"])
    assert "partitioned by loaded, which is not the day of created_at" in notes(outcome)
    for name in ("orders", "stamped", "loads"):
        column = tables[name]["source"]["partition"]
        scans = [sql for sql in queries if re.search(rf"dws\W+{name}\W", sql) and re.search("city|amount|_id", sql)]
        assert len(scans) > 3 and [sql for sql in scans if not re.search(rf"{column}\W* >= ", sql)] == []
