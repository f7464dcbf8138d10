"""`fupan init` on tables that are summed up already. Expected values come from pandas."""

import shlex

import numpy as np
import pandas as pd
import pytest
from ruamel.yaml import YAML

from tests.newcomer import drafted, save

pytestmark = pytest.mark.usefixtures("in_utc")


def make_summary():
    random = np.random.default_rng(0)
    index = pd.MultiIndex.from_product(
        [pd.date_range("2026-03-01", periods=20).date, list("ab")], names=["day", "plan"]
    )
    visitors = random.integers(50, 90, 40) * np.tile([1, 30], 20)
    signups = random.binomial(visitors, np.tile([0.5, 0.1], 20))
    columns = {"visitors": visitors, "sign-ups": signups, "signup rate (%)": (100 * signups / visitors).round(1)}
    columns |= {"bounce_rate": random.random(40).round(3), "MRR (USD)": random.integers(900, 999, 40)}
    return pd.DataFrame(columns, index).reset_index()


def test_a_summary_weighs_its_rates_and_does_not_add_up_its_levels(folder):
    days = make_summary()
    outcome = folder.json("init", *save(folder, **{"kpis_20260321 (2)": days}))
    assert outcome["tables"] == ["kpis"] and "kpis" not in shlex.split(outcome["next"])
    expected = {
        "signup rate (%)": 100 * days["sign-ups"].sum() / days.visitors.sum(),
        "bounce_rate": days.bounce_rate.mean(),
        "MRR (USD)": days.groupby("day")["MRR (USD)"].sum().mean(),
    }
    assert folder.rows("signup rate", "bounce_rate", "mrr") == [pytest.approx(expected)]
    assert "kept by day" in folder.json("query", "visitors", "--grain", "hour", status=1)["error"]
    settings = (folder.path / "fupan.yaml").read_text().replace("# monitors:\n#", "monitors:\n")
    assert YAML().load(settings)["monitors"] == {"visitors": {"metric": "visitors", "by": ["plan"]}}


def test_a_small_percentage_is_not_multiplied_twice_and_a_level_has_days_that_are_numbers(folder):
    days = make_summary()[["day", "plan", "visitors", "sign-ups", "MRR (USD)"]]
    days = days.assign(visitors=days.visitors * 100, day=np.repeat(range(46082, 46102), 2))
    days["signup rate (%)"] = (100 * days["sign-ups"] / days.visitors).round(3)
    folder.json("init", *save(folder, kpis=days.rename(columns={"day": "date"})))
    assert drafted(folder)["metrics"]["signup rate (%)"]["unit"] == "%"
    assert folder.rows("mrr") == [{"MRR (USD)": pytest.approx(days["MRR (USD)"].sum() / 20)}]


def test_a_ratio_that_a_late_row_breaks_is_not_declared(folder, monkeypatch):
    monkeypatch.setattr("fupan.onboarding.profile.SAMPLE_ROWS", 30)
    days = make_summary()
    days.loc[39, "signup rate (%)"] += 1
    folder.json("init", *save(folder, kpis=days))
    assert drafted(folder)["metrics"]["signup rate (%)"]["sql"].startswith("avg(")


def test_a_monthly_summary_has_months(folder):
    months = pd.DataFrame({"月份": [f"2026年{n // 2}月" for n in range(2, 12)], "部门": list("ab") * 5, "成本": 7})
    outcome = folder.json("init", *save(folder, costs=months.assign(库存=range(10, 20))))
    assert outcome["next"].startswith("fupan retro 成本 库存 costs --period 2026-05 --baseline 2026-04")
    cost, stock = folder.retro("成本", "库存", "--period", "2026-05")["metrics"]
    assert (cost["baseline"], cost["causes"], stock["current"], stock["baseline"]) == (14, [], 37, 33)
    table = drafted(folder)["tables"]["costs"]
    assert (table["grain"], table["key"]) == ("month", ["月份", "部门"])


def test_a_duration_is_averaged_if_only_its_unit_tells(folder):
    rows = "".join(
        f"2026-03-{day:02} 1{hour}:30,{day + hour}.5,{hour}.5\n" for day in range(1, 20) for hour in range(4)
    )
    folder.write(calls=f"Opened,First Reply (min),Total Talk (min)\n{rows}")
    folder.json("init", str(folder.path / "calls.csv"))
    assert folder.rows("First Reply", "Total Talk") == [{"First Reply (min)": 12, "Total Talk (min)": 152}]
