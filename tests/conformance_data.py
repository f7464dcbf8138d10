"""The tables, dictionary and expressions that every warehouse must answer as DuckDB does."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from tests import marketplace

TEXTS = [
    "a",
    "A",
    "a ",
    "ä",
    "B",
    "",
    "it's",
    'say "hi"',
    "back\\slash\\",
    "100%",
    "%s ${x} {y} :z ?",
    "杭州 🚚",
    "x\ny",
    None,
]
DICTIONARY = """
timezone: America/New_York
tables:
  events:
    source: SOURCE(events)
    time: at
    joins: {kinds: kind}
    dimensions: [text, flag, n, day, price, {big: n > 2}]
  zoned: {source: SOURCE(events), time: instant}
  days: {source: SOURCE(events), time: day}
  written: {source: SOURCE(events), time: stamp}
  kinds: {source: SOURCE(kinds), key: kind, dimensions: [family]}
metrics:
  rows: {table: events, sql: "count(*)"}
  counted: {table: events, sql: "count(x)"}
  total: {table: events, sql: "sum(x)"}
  without_nan: {table: events, sql: "avg(odd)"}
  whole: {table: events, sql: "sum(n)"}
  money: {table: events, sql: "sum(price * 1.5)"}
  mean: {table: events, sql: "avg(n)"}
  share: {table: events, sql: "avg(flag::int)"}
  flags: {table: events, sql: "sum(flag::int)"}
  least: {table: events, sql: "min(x)"}
  most: {table: events, sql: "max(price) filter (flag)"}
  texts: {table: events, sql: "count(distinct text)"}
  pairs: {table: events, sql: "count(distinct (text, n)) filter (x > 0)"}
  middle: {table: events, sql: "median(x)"}
  middle_n: {table: events, sql: "median(n) filter (text = 'a')"}
  high: {table: events, sql: "quantile_cont(price, 0.9)"}
  step: {table: events, sql: "quantile_disc(x, 0.3)"}
  top: {table: events, sql: "quantile_disc(x, 1)"}
  bottom: {table: events, sql: "quantile_disc(x, 0)"}
  never: {table: events, sql: "sum(x) filter (n > 99) / count(*) filter (n > 99)"}
  per_row: {table: events, sql: "sum(7 / n) / count(*)"}
  weighted: {table: events, sql: "sum(n * kinds.weight)"}
  zoned_rows: {table: zoned, sql: "count(*)"}
  zoned_middle: {table: zoned, sql: "median(x)"}
  day_rows: {table: days, sql: "count(*)"}
  written_rows: {table: written, sql: "count(*)"}
"""
AGGREGATES = [
    *("rows", "counted", "total", "whole", "money", "mean", "share", "flags", "least", "most", "texts", "pairs"),
    *("middle", "middle_n", "high", "step", "top", "bottom", "never", "per_row", "weighted", "without_nan"),
]
EXPRESSIONS = {
    "numbers": """
        n / 2; n // 2; -n % 3; 7 // nullif(n, 0); x // 2; price / 3; price * n; x * price; round(x * 10) % 3
        -(n + 1) * 2; n - -1
        x::int; (n / 2)::int; price::int; round(n / 2); round(x, 1); round(price, 1); floor(x); ceil(x); abs(n); sign(n)
        sqrt(abs(n)); ln(price + 1); log(price + 1); exp(n); n ** 2; greatest(n, x, 0); least(n, 1); coalesce(x, n, 0)
        nullif(n, 2); x::decimal(10, 2); small = 0.1; small > 0.3; try_cast(text as double); n::varchar; n in (1, -2)
        n between 0 and 2; coalesce(price, 0); if(n > 0, x, 1); case n when 1 then 'one' when 2 then 'two' end""",
    "conditions": """
        flag; not flag; flag is true; flag is not false; flag and n > 0; flag or n > 0; flag = true; flag::int + 1
        (n > 0) = flag; n::boolean; (n > 0)::varchar; n is distinct from 1; text is null; n not in (1, 2)
        case when n then 1 else 0 end; coalesce(n > 0, false); if(flag, n > 0, n < 0); n = '1'""",
    "text": r"""
        text = 'a'; text in ('A', 'it''s'); text < 'a'; text like '%\%'; text like 'a_'; text not like '%s%'
        text ilike 'Ä%'; lower(text); upper(text); length(text); trim(text); ltrim(text); rtrim(text); text || '-' || n
        concat(text, n); substr(text, 2, 2); substr(text, 2); left(text, 1); right(text, 1); replace(text, 'a', '\')
        contains(text, '%'); starts_with(text, 'a'); ends_with(text, ' '); strpos(text, '州'); split_part(text, ' ', 2)
        regexp_matches(text, '^[a-z]+\\'); regexp_full_match(text, 'a|B'); list_position(['a', null, 'A'], text)
        greatest(text, 'B'); coalesce(text, 'none'); nullif(text, ''); day::varchar""",
    "times": """
        year(T); quarter(T); month(T); week(T); day(T); dayofyear(T); dayofweek(T); isodow(T); hour(T); minute(T)
        second(T); extract(hour from T); date_part('dow', T); T::date; T::timestamp; T::timestamptz; epoch(T)
        date_trunc('minute', T); date_trunc('day', T); date_trunc('week', T); date_trunc('month', T)
        date_trunc('quarter', T); date_trunc('year', T); T + interval 1 day; T - interval '90 minutes'
        T + interval 1 month; T + interval (n) hour; T at time zone 'Asia/Kolkata'; T >= '2025-11-02 01:30:00'
        T < day + 1; strftime(T, '%Y/%m/%d %H:%M'); date_diff('day', day - 3, T); date_diff('month', day - 40, T)
        date_diff('minute', at, T + interval 100 second); epoch(T - (T - interval 30 second))""",
    "dates": """
        day + n::int; day - date '2025-01-01'; date_trunc('month', day); dayofweek(day); day = '2025-11-02'
        strptime(dt, '%Y%m%d'); stamp::timestamp; to_timestamp(1762061400 + n * 1800); epoch_ms(1762061400000 + n)
        instant > at; day < current_date; day in ('2025-11-01', '2025-11-02'); date(at)""",
}
EXPRESSIONS |= {
    "times": EXPRESSIONS["times"].replace("T", '"at"'),
    "zoned times": EXPRESSIONS["times"].replace("T", "instant"),
}


def events():
    """Around both changes of the clocks and the year's end, with a null in every column but the times."""
    random = np.random.default_rng(6)
    starts = ["2025-03-08", "2025-11-01", "2025-12-30"]
    instants = pd.DatetimeIndex([t for s in starts for t in pd.date_range(s, periods=200, freq="23min", tz="UTC")])
    instants += pd.to_timedelta(random.integers(0, 60_000, size := len(instants)), "ms")
    local = instants.tz_convert("America/New_York").tz_localize(None)
    local = local.where(np.arange(size) != 80, pd.Timestamp("2025-03-09 02:30"))  # A time that never was.

    def some(values, kind=None):
        return pa.array(values, kind, mask=random.random(size) < 0.1)

    return pa.table(
        {
            "id": np.arange(size),
            "at": pa.array(local, pa.timestamp("us")),
            "instant": pa.array(instants, pa.timestamp("us", "UTC")),
            "day": pa.array(local.date),
            "stamp": list(local.strftime("%Y-%m-%d %H:%M:%S")),
            "dt": list(local.strftime("%Y%m%d")),
            "number": local.strftime("%Y%m%d").astype("int64"),
            "text": [TEXTS[index] for index in random.integers(0, len(TEXTS), size)],
            "kind": some(list(random.choice(["k", "K", "k ", "lost"], size))),
            "flag": some(random.random(size) < 0.5),
            "n": some(random.integers(-3, 6, size)),
            "x": some(random.normal(3, 5, size)),
            "odd": some(np.where(random.random(size) < 0.1, np.nan, random.normal(3, 5, size))),
            "small": some((random.integers(0, 5, size) / 10).astype("float32")),
            "price": some([Decimal(int(cents)) / 4 for cents in random.integers(0, 20, size)], pa.decimal128(10, 2)),
        }
    )


def orders():
    """One city goes wrong for the last three days."""
    frame = marketplace.orders(daily=500)
    wrong = marketplace.during(frame, "2026-03-06") & (frame["city"] == "C")
    frame.loc[wrong, ["fare", "wait"]] *= [0.3, 3]
    frame.loc[wrong & (frame.index % 4 > 0), "cancelled"] = True
    frame = frame.assign(at=frame["at"].dt.as_unit("us"), dt=frame["at"].dt.strftime("%Y%m%d"))
    return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()


def tables():
    kinds = pa.table({"kind": ["k", "K", "k "], "family": ["lower", "it's \\", None], "weight": [0.5, 2.0, None]})
    daily = (placed := orders()).to_pandas()["at"].dt.date.value_counts()
    platform = pa.table({"day": list(daily.index), "orders": daily.to_numpy()})
    return {"events": events(), "kinds": kinds, "orders": placed, "platform": platform}
