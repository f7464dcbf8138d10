"""`fupan init` on files, as a newcomer uses it. Expected values come from pandas."""

import errno
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fupan.app.cli import run
from fupan.onboarding.profile import profile_table
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace
from tests.newcomer import STORES, drafted, make_orders, notes, save

pytestmark = pytest.mark.usefixtures("in_utc")


@pytest.fixture(scope="module")
def shop(new_folder):
    folder = new_folder()
    folder.path /= "new"
    return folder, folder.json("init", *save(folder, stores=STORES, orders=make_orders()))


def test_each_column_gets_its_role(shop):
    settings = drafted(shop[0])
    orders = settings["tables"]["orders"]
    assert (orders["time"], orders["key"], orders["joins"]) == ("created_at", "order_id", {"stores": "store_id"})
    assert orders["dimensions"] == ["zip", "model_year", "region", "city", "store_id", "status"]
    assert orders["hierarchy"] == ["zone", "stores_city", "store_id"]
    assert "time" not in settings["tables"]["stores"]
    assert set(settings["metrics"]) == {
        *("orders", "amount", "Unit Price ($)", "order", "wait_s", "is_cancelled", "is_cancelled_rate"),
        *("distinct_customerID", "stores", "stores_amount"),
    }


def test_the_draft_answers_as_pandas_does(shop):
    wanted = {"amount": "sum", "Unit Price ($)": "mean", "order": "sum", "wait_s": "mean", "is_cancelled": "sum"}
    groups = make_orders().merge(STORES[["id", "zone"]], left_on="store_id", right_on="id").groupby("zone")
    expected = groups.agg(wanted).assign(orders=groups.size(), is_cancelled_rate=groups["is_cancelled"].mean())
    found = pd.DataFrame(shop[0].rows(*expected, "--by", "zone")).set_index("zone")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_the_printed_command_works_and_the_file_is_not_parsed_again(shop):
    folder, outcome = shop
    parsed = {file: file.stat().st_mtime_ns for file in (folder.path / ".fupan/files").iterdir()}
    program, *arguments = shlex.split(outcome["next"])
    assert (program, arguments[0], run([*arguments, "--dry-run"])) == ("fupan", "retro", 0)
    assert parsed == {file: file.stat().st_mtime_ns for file in (folder.path / ".fupan/files").iterdir()}
    assert 30 < outcome["score"] == folder.json("check")["score"] < 60


def test_nothing_is_overwritten_and_a_failure_leaves_nothing(shop, folder):
    before = (shop[0].path / "fupan.yaml").read_bytes()
    [file] = save(folder, empty=make_orders()[:0])
    assert "stays as it is" in shop[0].json("init", file, status=2)["error"]
    assert (shop[0].path / "fupan.yaml").read_bytes() == before
    assert "no rows" in folder.json("init", file, status=2)["error"]
    assert 'Did you mean "empty.csv"' in folder.json("init", file.replace("empty.csv", "emty.csv"), status=2)["error"]
    assert [each.name for each in folder.path.parent.iterdir()] == ["empty.csv"]


TIMES = {
    "apart": lambda at: {"date": at.dt.date, "time": at.dt.strftime("%H:%M:%S")},
    "epoch": lambda at: {"ts": (at - pd.Timestamp(0)) // pd.Timedelta(milliseconds=1)},
    "digits": lambda at: {"dt": at.dt.strftime("%Y%m%d"), "birth_date": "1990-01-01"},
    "serial": lambda at: {"date": (at - pd.Timestamp("1899-12-30")).dt.days},
    "parts": lambda at: {"year": at.dt.year, "month": at.dt.month, "day": at.dt.day},
    "offset": lambda at: {"at": at.dt.strftime("%Y-%m-%dT%H:%M:%S+09:00")},
}


@pytest.mark.parametrize("spelling", TIMES)
def test_the_time_is_found_however_it_is_written(folder, spelling):
    orders = make_orders(200)
    outcome = folder.json("init", *save(folder, sales=orders[["amount"]].assign(**TIMES[spelling](orders.created_at))))
    assert outcome["metrics"] == ["sales", "amount"]
    assert outcome["timezone"] == ("Asia/Tokyo" if spelling == "offset" else "UTC")
    days = {row["time"][:10]: row["sales"] for row in folder.rows("sales", "--grain", "day")}
    assert days == orders.groupby(orders.created_at.dt.strftime("%Y-%m-%d")).size().to_dict()


def test_chinese_headers(folder):
    headers = {"order_id": "订单号", "created_at": "下单时间", "region": "大区", "city": "城市", "phone": "手机号"}
    headers |= {"amount": "金额(元)", "Unit Price ($)": "单价", "comment": "备注"}
    folder.write(订单=make_orders(200)[list(headers)].rename(columns=headers).to_csv(index=False))
    ran = folder.run("init", str(folder.path / "订单.csv"))
    assert ran.out.splitlines()[-1].startswith("fupan retro 订单 '金额(元)' 单价 --period 2026-03-")
    settings = drafted(folder)
    assert (settings["timezone"], settings["language"]) == ("Asia/Shanghai", "zh")
    table = {"source": "订单.csv", "time": "下单时间", "key": "订单号"}
    assert settings["tables"]["订单"] == table | {"dimensions": ["大区", "城市"], "hierarchy": ["大区", "城市"]}
    assert [each["sql"] for each in settings["metrics"].values()] == ["count(*)", 'sum("金额(元)")', "avg(单价)"]
    assert "得分：" in ran.out and "指标 单价 没有同义词。建议：[平均单价, price]" in folder.run("check").out
    assert "指标 单价，经由列 订单.单价" in folder.run("check", "--impact", "订单.单价").out
    assert "# 求和" in (folder.path / "fupan.yaml").read_text()


def test_what_only_the_first_rows_suggest_is_not_declared(folder, monkeypatch):
    monkeypatch.setattr("fupan.onboarding.profile.SAMPLE_ROWS", 50)
    monkeypatch.setattr("fupan.onboarding.profile.EXACT_ROWS", 50)
    orders = make_orders(200)[["order_id", "created_at", "region", "city", "store_id"]]
    orders.loc[199, ["order_id", "region", "city"]] = [5000, "East", "Lyon"]
    stores = pd.DataFrame({"store_id": [*range(1, 60), 1], "zone": "p"})
    folder.json("init", *save(folder, orders=orders, stores=stores), "--timezone", "Europe/Paris")
    assert not {"key", "hierarchy", "joins"} & set(drafted(folder)["tables"]["orders"])
    assert drafted(folder)["timezone"] == "Europe/Paris"


def test_order_lines_take_the_time_of_their_order(folder):
    orders = make_orders(200)[["order_id", "created_at"]]
    lines = pd.DataFrame({"order_id": orders.order_id.repeat(2), "line_no": [1, 2] * 200, "quantity": 3})
    folder.json("init", *save(folder, lines=lines, orders=orders))
    assert drafted(folder)["tables"]["lines"]["key"] == ["order_id", "line_no"]
    assert folder.rows("quantity", "--period", "2026-02") == [{"quantity": 6 * sum(orders.created_at.dt.month == 2)}]


def test_monthly_files_are_one_table(folder):
    orders = make_orders(200)[["created_at", "amount"]]
    months = {f"orders_2026-0{month}": rows for month, rows in orders.groupby(orders.created_at.dt.month)}
    assert folder.json("init", *save(folder, **months))["tables"] == ["orders"]
    assert folder.rows("orders") == [{"orders": 200}]


def test_the_days_on_which_stores_opened_are_no_history(folder):
    stores = STORES[["id", "zone"]].assign(opened=[f"{year}-05-02" for year in range(2001, 2025, 3)])
    folder.json("init", *save(folder, orders=make_orders(50)[["created_at", "store_id"]], stores=stores))
    assert "limits" not in drafted(folder) and "time" not in drafted(folder)["tables"]["stores"]


def test_large_identifiers_join_by_their_values_and_small_ones_do_not(folder):
    people = pd.DataFrame({"编号": range(70001, 70021), "区服": list("ab") * 10})
    events = make_orders(200)[["created_at", "store_id"]].assign(role_id=list(people["编号"]) * 10)
    items = pd.DataFrame({"item_no": range(1, 9), "kind": list("ab") * 4})
    folder.json("init", *save(folder, events=events, people=people, items=items))
    assert drafted(folder)["tables"]["events"]["joins"] == {"people": "role_id"}


def test_many_columns_fit_in_little_memory(folder):
    wide = pd.DataFrame(np.random.default_rng(0).random((20, 120))).add_prefix("v")
    folder.write("tables: {wide: {source: wide.parquet}}\nlimits: {memory: 256MB}", wide=wide)
    with open_warehouse(Workspace.open(folder.path)) as warehouse:
        assert [each.distinct for each in profile_table(warehouse, "wide").columns.values()] == [20] * 120


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_stop_at_the_last_step_leaves_no_settings_and_init_runs_again(folder, monkeypatch, stop):
    files, replace = save(folder, sales=make_orders(20)[["created_at", "amount"]]), Path.replace

    def stopping(file, target):
        if Path(target).name == "fupan.yaml":
            raise stop
        return replace(file, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stopping)
        assert folder.run("init", *files).status == (3 if isinstance(stop, OSError) else 130)
    assert [each.name for each in folder.path.iterdir()] == [".fupan"]
    assert folder.json("init", *files)["metrics"] == ["sales", "amount"]


def test_an_ambiguous_file_says_how_to_pass_the_setting(folder):
    files = save(folder, sales=pd.DataFrame({"day": ["01/02/2026", "02/02/2026", "03/02/2026"], "amount": [1, 2, 4]}))
    assert "--set sales.dates=day-first" in folder.json("init", *files, status=2)["error"]
    folder.json("init", *files, "--set", "sales.dates=day-first")
    assert folder.rows("amount", "--period", "2026-02") == [{"amount": 7}]


def test_a_german_export_beside_an_empty_file_and_a_saved_log(folder):
    rows = [
        f"{13 + n % 9}.03.2026;{n % 17};2.{(1, 9, 10)[n % 3]};1,50 €;3,00 €;{('ja', 'nein')[n % 2]}" for n in range(40)
    ]
    files = {
        "kasse.csv": "\n".join(["Datum;Kundennummer;Version;Einzelpreis;Umsatz;Storniert", *rows]).encode("cp1252"),
        "leer.csv": b"Datum;Umsatz\n",
        "log.csv": "Abfragen;\nuser;query\nbi;select max(Umsatz) as spitze from kasse\n".encode("utf-16"),
    }
    for name, content in files.items():
        (folder.write().path / name).write_bytes(content)
    assert "leer has no rows" in notes(folder.json("init", str(folder.path)))
    metrics, table = drafted(folder)["metrics"], drafted(folder)["tables"]["kasse"]
    assert metrics["Umsatz"] == {"table": "kasse", "sql": "sum(Umsatz)", "unit": "€"}
    assert metrics["Einzelpreis"]["sql"].startswith("avg") and {"spitze", "Storniert_rate"} <= {*metrics}
    assert not {"Kundennummer", "Version"} & {*metrics} and "attributes" not in table
    assert {row["Version"] for row in folder.rows("kasse", "--by", "Version")} == {"2.1", "2.9", "2.10"}
