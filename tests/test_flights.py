"""The demo's week, against figures computed separately with pandas."""

import errno
import os
from importlib.resources import files
from pathlib import Path

import pandas as pd
import pytest

from fupan.report.draft import Draft

WEEK = "2013-02-04..2013-02-10"

pytestmark = pytest.mark.xdist_group("flights")


@pytest.fixture(scope="module")
def windows():
    frame = pd.read_parquet(files("fupan.data") / "flights/flights.parquet")
    frame = frame.assign(day=frame["scheduled_at"].dt.floor("D"), cancelled=frame["dep_time"].isna())
    return frame[frame["day"].between("2013-02-04", "2013-02-10")], frame[
        frame["day"].between("2013-01-07", "2013-02-03")
    ]


def metrics(report):
    return {metric["metric"]: metric for metric in report["metrics"]}


def test_the_values(flights, windows):
    found, (period, baseline) = metrics(flights[1]), windows
    assert (len(baseline), baseline["cancelled"].sum(), len(period), period["cancelled"].sum()) == (
        24_260,
        525,
        6104,
        929,
    )
    assert (found["flights"]["current"], found["flights"]["baseline"]) == (6104, 24_260 / 4)
    assert (found["cancelled"]["current"], found["cancelled"]["baseline"]) == (929, 525 / 4)
    assert found["cancel_rate"]["current"] == pytest.approx(0.152195, abs=5e-7)
    assert found["cancel_rate"]["baseline"] == pytest.approx(0.021641, abs=5e-7)
    assert (found["median_delay"]["current"], found["median_delay"]["baseline"]) == (-2, -2)


def test_these_two_days_everywhere_and_the_weather_supports_it(flights):
    report = flights[1]
    rate = metrics(report)["cancel_rate"]
    [cause] = rate["causes"]
    assert (report["status"], rate["verdict"], rate["shape"]) == ("draft", "moved", "spike")
    assert (cause["segment"], cause["start"], cause["end"]) == (
        {},
        "2013-02-08T00:00:00-05:00",
        "2013-02-10T00:00:00-05:00",
    )
    assert cause["contribution"] / rate["change"] == pytest.approx(1.057, abs=0.001)
    assert cause["contribution"] + rate["remainder"] == pytest.approx(rate["change"], abs=1e-12)
    assert {"precipitation", "visibility"} <= {
        each["metric"] for each in cause["evidence"] if each["stance"] == "supports"
    }
    assert all(0.52 <= row["current"] <= 0.55 for row in report.level("origin").values())


def test_the_median_and_the_schedule_did_not_move(flights):
    for name in ("median_delay", "flights"):
        assert (metrics(flights[1])[name]["verdict"], metrics(flights[1])[name]["causes"]) == ("steady", [])


def test_the_traps_are_told_or_avoided(flights):
    report = flights[1]
    assert report.of("attributions")["effects"] == ["tail_known"]
    assert report.metric["factors"][0]["dimension"] != "tail_known"
    assert report.of("trends", "median_delay")["growth"]["value"] is None
    assert report.of("trends", "median_delay")["coverage"]["dep_delay"]["current"]["value"] == pytest.approx(
        1 - 929 / 6104
    )
    assert {"2013-01-28", "2013-01-30", "2013-01-31"} <= set(report.of("trends")["alternative"]["days"])
    assert report.of("trends")["alternative"]["survives"]
    assert report.problems == {("nulls", "warning")}, "quiet nights are no gap, and the reference agrees"
    evidence = {each["metric"]: each for each in report.of("attributions")["causes"][0]["evidence"]}
    assert evidence["humidity"]["same_as"] == "visibility"
    assert "2013-01-16" in [example["day"] for example in evidence["precipitation"]["counter_examples"]]
    assert "computed separately with pandas: 35 days match" in report.text()
    assert "Retired, and not used here" in report.text()


def test_a_distinct_count_is_compared_with_windows_as_long(flights, windows):
    aircraft = flights[0].retro("aircraft", "--period", WEEK).metric
    weekly = windows[1].groupby(pd.Grouper(key="day", freq="7D"))["tailnum"].nunique()
    assert (aircraft["current"], aircraft["baseline"]) == (1948, weekly.mean())


def test_a_nested_formula(flights):
    miles = flights[0].retro("miles_flown", "--period", WEEK).metric
    flown, length = miles["factors"]
    assert (flown["name"], length["name"]) == ("flights - cancelled", "stage_length")
    assert flown["contribution"] + length["contribution"] == pytest.approx(miles["change"], rel=1e-9)
    assert [factor["name"] for factor in flown["factors"]] == ["flights", "cancelled"]
    assert sum(factor["contribution"] for factor in flown["factors"]) == pytest.approx(flown["contribution"], rel=1e-9)


def test_python_gives_what_the_command_does(flights):
    from fupan.flows import retrospective

    draft = retrospective(metrics=["取消率"], period=WEEK, workspace=flights[0].path)
    assert isinstance(draft, Draft)
    assert draft.model_dump(mode="json")["metrics"] == flights[1]["metrics"][:1]


def test_the_demo_checks_clean_and_keeps_what_is_not_its_own(flights, folder):
    assert {problem["severity"] for problem in flights[0].json("check")["problems"]} <= {"suggestion"}
    folder.write("tables: {}")
    assert "stays as it is" in folder.json("demo", status=2)["error"]
    assert [file.name for file in folder.path.iterdir()] == ["fupan.yaml"]


def test_a_demo_on_a_full_disk_writes_nothing_and_spares_other_files(folder, monkeypatch):
    (own := folder.write().path / ".staging-notes").mkdir()
    os.utime(own, (0, 0))
    write = Path.write_bytes

    def filling(file, content):
        write(file, content[:10])
        if file.name == "fupan.yaml":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", filling)
    assert "Make room" in folder.json("demo", status=3)["error"]
    assert list(folder.path.iterdir()) == [own]


def test_the_storm_is_not_lost_in_its_month(flights):
    metric = flights[0].retro("cancel_rate", "--period", "2013-02").metric
    causes = [(each["segment"], each["start"][:10], each["end"][:10]) for each in metric["causes"]]
    assert (metric["verdict"], causes) == ("moved", [({}, "2013-02-08", "2013-02-10")])
