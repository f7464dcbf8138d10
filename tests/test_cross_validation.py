"""Evidence, from the workspace to the stance."""

import pandas as pd
import pytest

from tests import marketplace
from tests.marketplace import REGIONS, WEEK, during

YAML = (
    marketplace.YAML.replace("better: lower", "evidence: [rain]").replace(
        "tables:", "tables:\n  weather: {source: weather.parquet, time: at, dimensions: [city]}"
    )
    + "  rain: {table: weather, sql: avg(mm)}\n"
)
WEEKEND = ("2026-03-07", "2026-03-08")


@pytest.mark.parametrize("scope", [[], ["--where", "region=north"]])
@pytest.mark.parametrize(
    ("cities", "days", "stance"),
    [("AB", WEEKEND, "supports"), ("EF", WEEKEND, "unrelated"), ("AB", ("2026-03-02", "2026-03-03"), "unrelated")],
)
def test_rain_must_fall_there_and_then(folder, scope, cities, days, stance):
    frame = marketplace.orders(daily=1500)
    frame.loc[during(frame, *WEEKEND) & (frame["region"] == "north") & (frame.index % 3 == 0), "cancelled"] = True
    hours = pd.date_range("2026-01-26", "2026-03-08 23:00", freq="h")
    weather = pd.MultiIndex.from_product([hours, REGIONS], names=["at", "city"]).to_frame(index=False)
    weather["mm"] = 8.0 * (during(weather, *days) & weather["city"].isin(list(cities)))
    report = folder.write(YAML, orders=frame, weather=weather).retro("cancel_rate", "--period", WEEK, *scope)
    [cause] = report.metric["causes"]
    assert cause["segment"] == ({} if scope else {"region": ["north"]})
    assert [each["stance"] for each in cause["evidence"]] == [stance]
    assert ("Unrelated: rain" in report.text()) == (stance == "unrelated")
