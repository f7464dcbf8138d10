"""A newcomer's tables, and what `fupan init` makes of them."""

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

CITIES = {"Lyon": "South", "Nice": "South", "Lille": "North", "Rouen": "North", "Metz": "East"}
STORES = pd.DataFrame(
    {"id": range(1, 9), "name": list("abcdefgh"), "city": list("uuvvwwxx"), "zone": list("ppppqqqq"), "amount": 7}
)


def make_orders(rows=900):
    random = np.random.default_rng(0)
    placed = pd.Timestamp("2026-02-02") + pd.to_timedelta(np.sort(random.integers(0, 42 * 86400, rows)), unit="s")
    city = random.choice(list(CITIES), rows)
    return pd.DataFrame(
        {
            "order_id": np.arange(rows) + 5000,
            "updated_at": placed + pd.Timedelta(days=3),
            "created_at": placed,
            "customerID": random.integers(1, 300, rows),
            "phone": random.integers(13_000_000_000, 13_900_000_000, rows),
            "zip": random.choice([69001, 59000, 76000], rows),
            "model_year": random.integers(2019, 2024, rows),
            "lat": random.uniform(43, 50, rows),
            "region": [CITIES[each] for each in city],
            "city": city,
            "store_id": random.integers(1, 9, rows),
            "status": random.choice(["paid", "void"], rows),
            "comment": [f"note {each}" for each in range(rows)],
            "amount": random.uniform(5, 90, rows).round(2),
            "Unit Price ($)": random.uniform(1, 9, rows).round(2),
            "order": random.integers(1, 4, rows),
            "wait_s": random.integers(1, 400, rows),
            "is_cancelled": random.integers(0, 2, rows),
        }
    )


def save(folder, **tables):
    for name, table in tables.items():
        table.to_csv(folder.path.parent / f"{name}.csv", index=False)
    return [str(folder.path.parent / f"{name}.csv") for name in tables]


def drafted(folder):
    return YAML(typ="safe").load(folder.path / "fupan.yaml")


def notes(outcome):
    return " ".join(problem["message"] for problem in outcome["problems"] if problem["severity"] == "note")
