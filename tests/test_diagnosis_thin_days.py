"""A table with no time of day, whose newest day may be loaded only in part."""

import numpy as np
import pandas as pd
import pytest

from fupan.team.builtin.buckets import find_thinning
from tests.diagnoses import FAILED, FINE, cause_of, diagnose, loaded

DAYS = pd.date_range("2026-02-01", "2026-03-17")
YAML = """
tables: {{orders: {{source: orders.parquet, time: day, dimensions: [city], {table}}}}}
metrics: {{orders: {{table: orders, sql: "count(*)"}}}}
{more}
"""


def orders(thin=DAYS[-1], cities="ABC"):
    """On the thin day, these cities lack 60% of their rows."""
    random = np.random.default_rng(0)
    days = DAYS.repeat(random.poisson(600, len(DAYS)))
    frame = pd.DataFrame({"day": days.date, "city": random.choice(list("ABC"), len(days)), "id": range(len(days))})
    return frame[~((days == thin) & frame["city"].isin(list(cities)) & (random.random(len(days)) < 0.6))]


def test_it_is_not_called_a_business_change(folder):
    folder.write(YAML.format(table="", more=""), orders=orders())
    found = diagnose(folder, "Why did orders drop yesterday?")
    assert (found.outcome, found.root_cause) == ("unclear", None)
    assert "Tue 17 Mar" in found.summary and "partly loaded" in found.summary and "orders fell to" in found.summary


def test_its_job_settles_it(folder):
    with loaded(folder, None, load_orders=FAILED) as loader:
        yaml = (folder.path / "fupan.yaml").read_text().replace("time: at", "time: day").replace(", line]", "]")
        folder.write(yaml, orders=orders().assign(fare=1, wait=1, cancelled=False))
        assert cause_of(diagnose(folder, "orders fell yesterday")) == ("job", "load_orders", "failed")
        loader.replies["/jobs/load_orders"] = FINE
        assert diagnose(folder, "orders fell yesterday").outcome == "business"


@pytest.mark.parametrize(
    ("fall", "table", "more"),
    [
        ({"cities": "A"}, "", ""),
        ({"thin": DAYS[-2]}, "", ""),
        ({}, "loaded_through: max(day)", ""),
        ({}, "", "events: {storm: {period: 2026-03-17}}"),
    ],
    ids=["one city", "a later day has come", "a watermark", "a known event"],
)
def test_a_fall_that_no_cut_load_fits_is_still_the_business(folder, fall, table, more):
    folder.write(YAML.format(table=table, more=more), orders=orders(**fall))
    assert diagnose(folder, f"orders on {fall.get('thin', DAYS[-1]):%Y-%m-%d}").outcome == "business"


def test_a_day_before_a_closed_weekend_is_not_the_newest(folder):
    frame = orders(thin=pd.Timestamp("2026-03-13"))
    folder.write(YAML.format(table="", more=""), orders=frame[pd.DatetimeIndex(frame["day"]).day_of_week < 5])
    assert diagnose(folder, "orders on 2026-03-13").outcome == "business"


@pytest.mark.parametrize("noise", [0.02, 0.1])
def test_chance_seldom_makes_a_day_thin_and_a_lost_half_mostly_does(noise):
    random, whole, halved = np.random.default_rng(1), 0, 0
    for _ in range(100):
        counts = pd.DataFrame(random.poisson(200 * random.lognormal(0, noise, (29, 1)), (29, 4)), DAYS[-29:])
        whole += bool(find_thinning(counts.sum(axis=1), [counts]))
        counts.iloc[-1] = random.binomial(counts.iloc[-1], 0.5)
        halved += bool(find_thinning(counts.sum(axis=1), [counts]))
    assert whole <= 2 and halved >= 70
