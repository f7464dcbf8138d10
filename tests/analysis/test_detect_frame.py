from datetime import date

import numpy as np
import pandas as pd
import pytest

import fupan
from fupan.errors import InputError


def steady(name="a", start="2025-01-06", periods=400, freq="h", spikes=(-1,), **settings):
    times = pd.date_range(start, periods=periods, freq=freq, **settings)
    values = np.random.default_rng(0).integers(99, 102, periods)
    values[list(spikes)] = 1000
    return pd.DataFrame({"series_id": name, "ts": times, "value": values})


def test_anomalous_rows_come_back_with_their_columns():
    frame = steady().assign(note="x").sample(frac=1, random_state=0)
    found = fupan.detect(frame)
    pd.testing.assert_frame_equal(found[frame.columns], frame.loc[[399]])
    row = found.iloc[0]
    assert row.low < 99 < row.expected < 101 < row.high < 1000 and row.score > 1


@pytest.mark.parametrize(
    "spell", [lambda ts: ts, lambda ts: ts.astype(str), lambda ts: ts.dt.tz_convert("Asia/Kolkata")]
)
@pytest.mark.parametrize(("start", "spike"), [("2013-02-24", 350), ("2013-10-20", 337), ("2013-10-20", 338)])
def test_zoned_times_across_a_change_of_clocks(spell, start, spike):
    frame = steady(start=start, tz="America/New_York", spikes=[spike])
    assert fupan.detect(frame.assign(ts=spell(frame.ts))).index.tolist() == [spike]


def test_series_differ_in_grain_span_and_gaps():
    parts = [
        steady("gaps").drop(range(340, 380)),
        steady("days", "2020-01-01", 60, "D"),
        steady("weeks", "2020-01-06", 30, "7D"),
        steady(None, "1970-01-01"),
        steady("new", "2025-01-22", 5),
    ]
    found = fupan.detect(pd.concat(parts, ignore_index=True))
    assert found.series_id.fillna("null").tolist() == ["gaps", "days", "weeks", "null"]
    assert (found.value == 1000).all()


def test_later_rows_change_nothing():
    random = np.random.default_rng(0)
    frame = pd.concat([steady(name, periods=500, spikes=()) for name in range(8)], ignore_index=True)
    frame["value"] = random.poisson(random.lognormal(1, 1, len(frame))) * np.where(
        random.random(len(frame)) < 0.01, 30, 1
    )
    later = [steady(name, "2025-01-27", 30).assign(value=0.5) for name in range(300)]
    then = fupan.detect(frame)
    assert len(then) > 5
    now = fupan.detect(pd.concat([frame, *later], ignore_index=True))
    pd.testing.assert_frame_equal(now[now.index < len(frame)], then, check_dtype=False)


def test_more_series_raise_the_bar():
    frame = pd.concat([steady(name, periods=340, spikes=()) for name in range(1000)], ignore_index=True)
    frame["value"] = np.random.default_rng(0).lognormal(4, 0.2, len(frame))
    frame.loc[339, "value"] = 1000
    together, alone = fupan.detect(frame), fupan.detect(frame[:340])
    assert len(together) <= 4
    assert together.high[339] > alone.high[339]


def test_volume_and_holidays():
    rates = steady(spikes=()).assign(value=0.1, volume=5000)
    rates.loc[[380, 390], ["value", "volume"]] = [[0.5, 2], [0.16, 5000]]
    assert fupan.detect(rates).index.tolist() == [390]
    assert fupan.detect(rates, holidays=[date(2025, 1, 22)]).empty
    assert fupan.detect(rates, holidays="2025-01-22").empty


def test_empty_values_and_repeated_rows_are_harmless():
    frame = steady().astype({"value": "Int64"})
    frame.loc[390, "value"] = None
    assert fupan.detect(pd.concat([frame, frame])).index.tolist() == [399]
    for nothing in (frame[:0], frame[:1], pd.DataFrame(columns=frame.columns)):
        assert fupan.detect(nothing).shape == (0, 7)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (steady().rename(columns={"value": "values"}), 'no column "value". Did you mean "values"'),
        (steady().assign(value="many"), '"many", which is not a finite number'),
        (steady().assign(value=np.inf), "not a finite number"),
        (steady().assign(series_id=[["a"]] * 400), "cannot be grouped"),
        (steady().assign(value=lambda frame: frame["ts"]), "must hold real numbers"),
        (steady().assign(volume=-1), "negative"),
        (steady().assign(ts="soon"), "not a time"),
        (steady().assign(ts=range(400)), "not a time"),
        (steady().assign(ts=None), "empty time"),
        (steady(freq="MS"), "28 days apart or more"),
        (steady(freq="5min"), "Aggregate the rows to hours or days"),
        (pd.concat([steady(), steady(spikes=())]), "different values at 2025-01-22 15:00"),
    ],
)
def test_bad_input_is_named(frame, message):
    with pytest.raises(InputError, match=message):
        fupan.detect(frame)


@pytest.mark.parametrize("weekdays", [(0, 1, 2, 3, 4), (0, 2, 4), (0,)])
@pytest.mark.parametrize("digits", [0, 2])
def test_closed_days_filled_with_zeros_change_nothing(weekdays, digits):
    days = pd.date_range("2026-01-05", "2026-04-13")
    is_open = days.day_of_week.isin(weekdays)
    values = np.random.default_rng(0).normal(1000, 60, len(days)).round(digits) * is_open
    values[-1] = 400
    frame = pd.DataFrame({"series_id": "a", "ts": days, "value": values})
    assert list(fupan.detect(frame).ts) == [days[-1]]
