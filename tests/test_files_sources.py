"""Files and globs as the sources of a workspace's tables."""

import gzip
import json

import pandas as pd
import pytest

from fupan.warehouse.files import clean
from tests.saved_files import HEADER

YAML = """
tables:
  t: {{source: {source}, time: day, dimensions: [city]}}
metrics:
  fare: {{table: t, sql: sum(fare)}}
"""


@pytest.mark.parametrize("name", ["t.parquet", "t.JSONL", "t.csv.GZ"])
@pytest.mark.parametrize(("day", "fare"), [("2026年3月2日", "¥1,200"), (20260302, "1200")])
def test_each_kind_of_file_as_a_source(folder, name, day, fare):
    frame = pd.DataFrame({"day": [day], "city": "007", "fare": fare, "id": 20260303, "other": "01/02/2026"})
    file = folder.write(YAML.format(source=name).replace("[city]", "[city, id]")).path / name
    if name.endswith("parquet"):
        frame.to_parquet(file)
    elif name.endswith("JSONL"):
        file.write_text(json.dumps(frame.to_dict("records")[0]))
    else:
        file.write_bytes(gzip.compress(frame.to_csv(index=False).encode("utf-16")))
    assert folder.rows("fare", "--by", "city", "--by", "id", "--period", "2026-03-02") == [
        {"city": "007", "id": 20260303, "fare": 1200}
    ]


def test_an_ambiguous_time_is_settled_by_its_setting_or_by_sql(folder):
    folder.write(YAML.format(source="t.csv"), t=HEADER + "01/02/2026,a,1\n")
    error = folder.json("query", "fare", status=2)["error"]
    assert "column day" in error and "dates: day-first" in error
    folder.write(YAML.format(source="{path: t.csv, dates: day-first}"))
    assert folder.rows("fare", "--period", "2026-02-01") == [{"fare": 1}]
    own = YAML.format(source="t.csv").replace("time: day", "time: \"strptime(day, '%d/%m/%Y')\"")
    folder.write(own, t=HEADER + "01/02/2026,a,1\n13/02/2026,a,2\n")
    assert folder.rows("fare", "--period", "2026-02-01") == [{"fare": 1}]


def test_each_file_of_a_glob_is_parsed_once(folder):
    def parsed():
        return {(file.name, file.stat().st_mtime_ns) for file in (folder.path / ".fupan/files").glob("*.parquet")}

    folder.write(YAML.format(source='"t*.csv"'), t1=HEADER + "01/02/2026,a,1\nTotal,,1\n")
    folder.write(t2="Title\nFare; CITY ;Day\n2;a;13/02/2026\n")
    assert folder.rows("fare", "--period", "2026-02") == [{"fare": 3}]
    before = parsed()
    assert (folder.rows("fare"), parsed()) == ([{"fare": 3}], before)
    assert folder.write(t3=HEADER + "14/02/2026,a,4\n").rows("fare") == [{"fare": 7}]
    assert (len(before & parsed()), len(parsed())) == (2, 4)


@pytest.mark.parametrize(
    ("second", "setting", "expected"),
    [
        ("day;city;fare;tip\n2026-03-02;b;1.234;0,5\n", "", 1246.5),
        ("day;city;fare\n2026-03-02;b;1.234\n2026-03-02;b;1,5\n", "", 1248),
        ("day;city;fare\n2026-03-02;b;1.234\n", "", "`decimal: comma`"),
        ("day;city;fare\n2026-03-02;b;1.234\n", ", decimal: comma", 1246.5),
        ("day,city,fare\n2026-03-02,b,1.234\n", "", 13.734),
        ("day;city;fare\n2026-03-02;b;1,5 €\n", "", "one spelling and currency"),
        ("day,city,fare,paid\n03/02/2026,b,1,03/13/2026\n", "", 13.5),
    ],
)
def test_each_file_of_a_glob_keeps_its_own_conventions(folder, second, setting, expected):
    first = f"day,city,fare,paid\n02/03/2026,a,{'$' * ('€' in second)}12.5,13/03/2026\n"
    folder.write(YAML.format(source=f'{{path: "t*.csv"{setting}}}'), t1=first, t2=second)
    if isinstance(expected, str):
        assert expected in folder.json("query", "fare", status=2)["error"]
    else:
        assert folder.rows("fare", "--period", "2026-03-02") == [{"fare": pytest.approx(expected)}]


def test_no_point_is_assumed_in_a_glob_that_has_decimal_commas(folder):
    files = {"t1": "day;city;fare\n2026-03-02;a;1,5\n", "t2": "day\tcity\tfare\n2026-03-02\tb\t1.234\n"}
    assert (
        "`decimal: comma`"
        in folder.write(YAML.format(source="t*.csv"), **files).json("query", "fare", status=2)["error"]
    )
    assert folder.write(YAML.format(source="{path: t*.csv, decimal: comma}")).rows("fare") == [{"fare": 1235.5}]


@pytest.mark.parametrize("proposing", [2, 10_000])
def test_versions_stay_apart_and_amounts_add_up(folder, monkeypatch, proposing):
    monkeypatch.setattr(clean, "PROPOSING_ROWS", proposing)
    text = HEADER + "".join(f"2026-03-02,{each},{each}\n" for each in ("1.1", "1.2", "1.1", "1.10"))
    rows = folder.write(YAML.format(source="t.csv"), t=text).rows("fare", "--by", "city")
    assert {row["city"]: row["fare"] for row in rows} == {"1.1": 2.2, "1.2": 1.2, "1.10": 1.1}
