"""Recipes, shipped and a workspace's own."""

import shutil
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from fupan.investigation.calendar import report_at
from fupan.investigation.confirm import confirm
from fupan.warehouse.door import open_warehouse
from fupan.workspace import Workspace

YAML = """
tables:
  bill: {source: bill.parquet, time: day, dimensions: [zone_name, team, serviceName]}
  meter: {source: bill.parquet, time: day, dimensions: [team, serviceName]}
metrics:
  coffee: {table: bill, sql: count(*)}
  net_spend: {table: bill, sql: sum(paid), unit: USD}
  cpu_hours: {table: meter, sql: sum(used)}
"""


@pytest.fixture
def bill(folder):
    axes = [pd.date_range("2025-11-01", "2026-03-31"), ["a", "b"], ["web", "data"], ["compute", "disk"]]
    frame = pd.MultiIndex.from_product(axes, names=["day", "zone_name", "team", "serviceName"]).to_frame(index=False)
    burst = frame["day"].between("2026-03-10", "2026-03-12") & (frame["team"] == "data")
    used = np.random.default_rng(0).normal(100, 2, len(frame)) * (1 + 2 * burst)
    return folder.write(YAML, bill=frame.assign(used=used, paid=used / 2))


def write(folder, name, text):
    (folder.path / "recipes" / name).mkdir(parents=True)
    (folder.path / "recipes" / name / "recipe.yaml").write_text(text, encoding="utf-8")


def listed(folder):
    return {each["recipe"]: each for each in folder.json("recipes")["recipes"]}


def test_shipped_recipes_fit_a_strange_workspace_or_say_why_not(bill):
    found = listed(bill)
    cost = found["cost"]
    assert (cost["metrics"], cost["evidence"]) == (["net_spend"], ["cpu_hours"])
    assert cost["drill"] == ["serviceName", "team", "zone_name"]
    assert found["weekly"]["metrics"] == ["coffee", "net_spend", "cpu_hours"]
    assert "has none" in found["campaign"]["problem"]
    read = bill.json("retro", "--recipe", "cost", "--today", "2026-04-02", "--dry-run")["understood"]
    assert (read["period"], read["baseline"]) == ("2026-03-01..2026-03-31", "2026-02-01..2026-02-28")
    assert read["style"] == "monthly"
    bill.write(YAML.replace("net_spend", "takings"))
    assert "no metric of this workspace fits" in bill.json("retro", "--recipe", "cost", status=2)["error"]


def test_drill_order_and_evidence_take_effect_and_are_replayed(bill):
    write(bill, "weekly", "metrics: [net_spend]\ndrill: [serviceName, team]\nevidence: cpu_hours\nperiod: last week\n")
    report = bill.retro("--recipe", "weekly", "--today", "2026-03-16", "--style", "brief")
    [cause] = report.of("attributions")["causes"]
    assert cause["segment"] == {"team": ["data"]}
    assert [level["dimension"] for level in cause["path"]] == ["serviceName", "team", "zone_name"]
    assert [(each["metric"], each["stance"]) for each in cause["evidence"]] == [("cpu_hours", "supports")]
    assert (report.findings["brief"]["recipe"], report.findings["brief"]["style"]) == ("weekly", "brief")
    shutil.rmtree(bill.path / "recipes")
    assert bill.json("verify", report["run"])["ok"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("metrics: [coffee]\ndril: [team]", '2: the file has no setting "dril". Did you mean "drill"?'),
        ("metrics:\n  - coffee\n  - net_spnd", '3: metric "net_spnd" is not defined'),
        ("metrics:\n  - {lik: cost}", '2: metrics.0 has no setting "lik". Did you mean "like"?'),
        ("style: brief\ndrill: [tema]", '2: drill names "tema"'),
        ("style: long", "1: style: input should be 'full'"),
        ("style: brief\nperiod: soon", '2: period: "soon" is not understood'),
        ("style: brief\nstyle: full", "2: found duplicate key"),
    ],
)
def test_a_wrong_recipe_names_its_line(bill, text, message):
    write(bill, "mine", text)
    assert bill.json("check", status=2)["error"].startswith(f"recipes/mine/recipe.yaml:{message}")


def test_a_scheduled_report_may_name_a_recipe(bill):
    opened = Workspace.open(bill.write(YAML + "reports: {monday: {recipe: weekly}}\n").path)
    with open_warehouse(opened) as warehouse:
        brief = confirm(warehouse, report_at(opened.settings, "monday", datetime(2026, 3, 16, 9)).request)
    assert (len(brief.metrics), brief.style, brief.windows.baseline) == (3, "brief", "previous")
