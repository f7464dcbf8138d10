"""A small workspace with joins and data roles, in which whatever a role may not see carries a mark."""

import numpy as np
import pandas as pd

HIDDEN_ROW, HIDDEN_COLUMN, HIDDEN_TABLE = "Sanya", "tel-", "wage-"
YAML = """
timezone: Asia/Shanghai
tables:
  orders:
    source: orders.parquet
    time: created_at
    key: id
    joins: {cities: city, drivers: driver_id, places: to_city}
    dimensions: [city, status]
  cities: {source: cities.parquet, key: city, dimensions: [region]}
  places: {source: places.parquet, key: place}
  drivers: {source: drivers.parquet, key: id, joins: {mentor: {table: drivers, columns: mentor_id}}}
  weather: {source: weather.parquet, time: day, joins: {cities: city}, dimensions: [city]}
  payroll: {source: payroll.parquet}
metrics:
  orders: {table: orders, sql: "count(*)", description: Rides that were booked., synonyms: [订单量]}
  gmv: {table: orders, sql: "sum(fare)", unit: CNY, better: higher}
  phones: {table: orders, sql: "count(distinct phone)"}
roles:
  everything: {}
  north: {rows: {region: north}, hide: [orders.phone, payroll]}
  harbin: {rows: {city: Harbin}, hide: [orders.phone, payroll]}
"""


def tables(rows=3000):
    rng, cities = np.random.default_rng(7), ["Harbin", "Dalian", HIDDEN_ROW]
    city = rng.choice(cities, rows)
    days = pd.date_range("2026-02-02", periods=42)
    return {
        "orders": pd.DataFrame(
            {
                "id": np.arange(rows),
                "created_at": days[0] + pd.to_timedelta(rng.integers(0, 42 * 24, rows), "h"),
                "city": city,
                "to_city": rng.choice(["port", "station"], rows),
                "driver_id": rng.integers(0, 8, rows),
                "status": rng.choice(["done", "cancelled", None], rows),
                "fare": rng.integers(5, 90, rows),
                "code": np.where(city == HIDDEN_ROW, HIDDEN_ROW, rng.integers(0, 9, rows).astype(str)),
                "phone": [f"{HIDDEN_COLUMN}{n}" for n in range(rows)],
            }
        ),
        "cities": pd.DataFrame({"city": cities, "region": ["north", "north", "south"], "people": [10, 7, 1]}),
        "places": pd.DataFrame({"place": ["port", "station"], "toll": [3, 0]}),
        "drivers": pd.DataFrame({"id": range(8), "name": list("abcdefgh"), "mentor_id": [0, 0, 0, 1, 1, 2, 2, 2]}),
        "weather": pd.DataFrame(
            [{"day": day, "city": each, "rain": int(rng.integers(0, 30))} for day in days for each in cities]
        ),
        "payroll": pd.DataFrame({"wage": [f"{HIDDEN_TABLE}1"]}),
    }


def marks(*shown):
    return {mark for mark in (HIDDEN_ROW, HIDDEN_COLUMN, HIDDEN_TABLE) if mark in " ".join(map(str, shown))}
