"""Diagnoses with no model, from the question to the report."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import pandas as pd
import pytest
from prefect.settings import temporary_settings

from fupan.errors import InputError
from fupan.review.desk import may_open
from fupan.store import diagnoses
from fupan.store.runs import open_run
from fupan.store.traces import read_trace
from fupan.team.desk import Desk
from fupan.workspace import Workspace
from tests import hours
from tests.diagnoses import FAILED, FINE, LOADER, cause_of, diagnose, late, loaded, posts_of, store_of, usual

SECTIONS = ("chain", "reach", "timeline", "next_steps", "to_check", "also_found", "ruled_out")


def recent(frame):
    return frame["at"] >= hours.hour(-3)


def test_it_follows_a_drop_to_a_late_table_and_on_to_its_job(folder):
    with loaded(folder, late(), load_orders=FAILED | {"error": "<script>disk full</script>"}, send_mail=FAILED):
        found = folder.json("diagnose", "Why did orders drop today?", "--at", hours.stamp(0))
    evidence = {int(id): each for id, each in found["evidence"].items()}
    assert [evidence[each["citations"][0]]["kind"] for each in found["chain"]] == ["failed", "late", "incomplete"]
    assert found["root_cause"]["subject"] == {"kind": "job", "name": "load_orders"}
    assert found["next_steps"][0]["statement"] == "Run it again."
    assert [each["at"] for each in found["timeline"]] == [hours.stamp(-4)] * 3
    assert "send_mail" not in str(found) and not found["to_check"]

    before = [usual()["at"].between(hours.hour(h - 4), hours.hour(h), "left").sum() for h in (-168, -336, -504)]
    assert f"reads 0, against the usual {round(sum(before) / 3, 2):g}" in found["summary"]
    cited = [each["citations"] for name in SECTIONS for each in found[name]]
    assert all(ids and set(ids) <= set(evidence) for ids in cited)

    page = (folder.path / "reports" / f"{found['run']}.html").read_text(encoding="utf-8")
    assert "<script>disk" not in page and "&lt;script&gt;disk full" in page
    assert set(re.findall(r'href="#(post-\d+)"', page)) <= set(re.findall(r'id="(post-\d+)"', page))
    with store_of(folder) as store:
        assert diagnoses.recent_diagnoses(store, 5)[0].summary == found["summary"]
        spans = {span.id: span for span in read_trace(store, found["run"])}
    [check] = [span for span in spans.values() if span.name == "loader: job load_orders"]
    assert spans[check.parent].name == "follow_clues"
    asked, *tasks = posts_of(folder, found["run"], "task")
    at_once = [task.assignment.specialist for task in tasks if task.about == asked.id]
    assert at_once == ["metrics", "quality"], "behind a lock, they would wait in turn"


@pytest.mark.slow
def test_on_prefect_it_is_a_flow_with_the_same_answer(folder, prefect_server):
    with loaded(folder, late(), load_orders=FAILED):
        in_process = diagnose(folder, "Why did orders drop?")
        with temporary_settings({"api.url": prefect_server.api}):
            assert diagnose(folder, "Why did orders drop?").summary == in_process.summary
    assert "disk full" in str(prefect_server.post("/artifacts/filter", {"artifacts": {"key": {"any_": ["diagnosis"]}}}))


def test_a_real_drop_is_the_business_and_a_failure_behind_sound_data_is_not_blamed(folder):
    frame = hours.orders({(hour, "A"): 8 for hour in range(-4, 0)}, cities="AB", usual=40, days=22)
    with loaded(folder, frame, load_orders=FAILED):
        found = diagnose(folder, "今天巴黎的 orders 为什么上涨？")
    assert found.summary.startswith("各维度中都没有找到「巴黎」这个取值，因此排查的是全部数据。问题说的是上升，但")
    assert (found.outcome, cause_of(found), found.language) == ("business", ("metric", "orders", "business"), "zh")
    assert "city「A」（32，" in found.reach[-1].statement
    assert "load_orders" in found.also_found[0].statement and "load_orders" in found.to_check[0].statement


@pytest.mark.parametrize(
    ("spoil", "kind", "words"),
    [
        (lambda f: pd.concat([f, f[recent(f)]]), "duplicates", f"has {recent(usual()).sum()} duplicated rows"),
        (lambda f: f.assign(fare=f["fare"].mask(recent(f))), "nulls", "Column fare"),
        (lambda f: f.assign(fare=f["fare"].mask(recent(f), 5000)), "range", "from 5,000 to 5,000"),
        (lambda f: f.assign(fare=f["fare"].mask(recent(f), 0)), "range", "from 0 to 0"),
    ],
)
def test_bad_rows_are_the_cause(folder, spoil, kind, words):
    found = diagnose(hours.watch(folder, spoil(usual()), monitors="{}"), "gmv looks wrong since 9am")
    assert cause_of(found) == ("table", "orders", kind)
    assert words in found.root_cause.statement and found.timeline[0].at.isoformat() == hours.stamp(-3)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda days: pd.concat([days, days.tail(2)]), "has 2 duplicated rows"),
        (lambda days: days.drop([96, 97]), "lacks its rows from Wed 18 Feb 00:00 to Thu 19 Feb 00:00"),
    ],
)
def test_in_a_table_of_daily_totals_every_row_tells(folder, spoil, words):
    days = pd.DataFrame({"day": pd.date_range("2026-01-01", "2026-02-19").repeat(2).date, "city": ["A", "B"] * 50})
    yaml = "tables: {totals: {source: days.parquet, time: day}}\nmetrics: {sales: {table: totals, sql: sum(amount)}}"
    folder.write(yaml, days=spoil(days.assign(amount=1000 + days.index % 9)))
    assert words in diagnose(folder, "sales in the last 2 days", at="2026-02-20T09:00").root_cause.statement


def test_a_repeated_key_in_a_joined_table_is_the_cause(folder):
    yaml = """
        tables:
          orders: {source: orders.parquet, time: at, joins: {cities: city}}
          cities: {source: cities.csv, key: name, dimensions: [region]}
        metrics: {northern: {table: orders, sql: "count(*) filter (cities.region = 'north')"}}
    """
    folder.write(yaml, orders=usual().tail(500), cities="name,region\nA,north\nA,south\nB,south")
    assert cause_of(diagnose(folder, "northern", at="2026-03-18T12:00")) == ("table", "cities", "duplicates")


def test_nulls_that_usually_mean_something_are_not_blamed(folder):
    frame = usual().assign(fare=usual()["fare"].mask(recent(usual()) | (usual().index % 200 == 0)))
    found = diagnose(hours.watch(folder, frame, monitors="{}"), "gmv fell")
    assert found.outcome == "business" and "Column fare" in found.to_check[0].statement


def test_a_part_that_is_gone_is_a_fault_only_if_its_job_failed(folder):
    frame = usual()[~(recent(usual()) & (usual()["city"] == "B"))]
    with loaded(folder, frame, load_orders=FAILED) as loader:
        assert cause_of(diagnose(folder, "orders fell")) == ("job", "load_orders", "failed")
        loader.replies["/jobs/load_orders"] = FINE
        found = diagnose(folder, "orders fell")
    assert found.outcome == "business" and "no rows for city B" in found.to_check[0].statement.replace(" =", "")


def test_a_part_that_was_gone_for_a_while_is_no_business_change_and_an_added_column_hides_nothing(folder):
    diagnose(hours.watch(folder, usual().tail(50), monitors="{}"), "table orders")
    gone = usual()["at"].between(hours.hour(-9), hours.hour(-6), "left") & (usual()["city"] == "B")
    found = diagnose(folder.write(orders=usual()[~gone].assign(tip=1)), "orders fell")
    assert (found.outcome, found.root_cause) == ("unclear", None)
    assert found.summary.startswith("Table orders has no rows for city = B from Wed 18 Mar 03:00 to 06:00")
    assert "tip was added" in str(found.timeline)


def test_a_status_that_the_source_renamed_is_no_business_change(folder):
    yaml = """
        tables: {orders: {source: orders.parquet, time: at}}
        metrics: {lost: {table: orders, sql: "count(*) filter (status = 'lost')"}}
    """
    status = usual()["cancelled"].map({True: "lost", False: "paid"})
    folder.write(yaml, orders=usual().assign(status=status.mask(usual()["at"] >= hours.hour(-6), status.str.upper())))
    found = diagnose(folder, "lost", at="2026-03-18T12:00")
    assert found.outcome == "unclear" and "no rows for status = lost" in found.summary


def test_a_drop_in_one_segment_shows_through_noisy_days_and_an_earlier_storm(folder):
    days = pd.date_range("2026-01-01", "2026-03-17")
    amounts = np.random.default_rng(0).normal([1000, 100], [150, 4], (len(days), 2))
    amounts[-1], amounts[-15, 1] = (1000, 50), 900
    frame = pd.DataFrame({"day": days.repeat(2).date, "city": ["A", "B"] * len(days), "amount": amounts.ravel()})
    yaml = """
        tables: {totals: {source: days.parquet, time: day, dimensions: [city]}}
        metrics: {sales: {table: totals, sql: sum(amount)}}
    """
    found = diagnose(folder.write(yaml, days=frame), "sales on Tuesday")
    assert found.outcome == "business" and re.search(
        r"\(city = B\) fell to 50, against the usual (99|10\d)\b", found.summary
    )


def test_names_with_capitals_and_spaces_are_checked_and_stay_one_word_in_a_command(folder):
    yaml = """
        tables: {t: {source: t.parquet, time: at, dimensions: [City]}}
        metrics: {In A (all): {table: t, sql: "sum(FARE) filter (city = 'A')"}}
    """
    folder.write(yaml, t=usual().rename(columns={"city": "City", "fare": "Fare"}))
    found = diagnose(folder, "why did In A (all) drop yesterday?", at="2026-03-18T12:00")
    assert (found.outcome, found.to_check) == ("healthy", [])
    assert found.next_steps[0].statement.endswith("fupan retro 'In A (all)' --period 2026-03-17")


def test_a_change_of_unit_is_found_inside_a_computed_sum(folder):
    yaml = """
        timezone: Asia/Shanghai
        tables: {t: {source: t.parquet, time: at}}
        metrics: {sales: {table: t, sql: "sum(case when kind <> 0 and city <> 'C' then fare * 1.2 end)"}}
    """
    frame = usual().assign(kind=np.where(recent(usual()), 900, 1))
    assert diagnose(folder.write(yaml, t=frame), "sales").outcome == "healthy"
    found = diagnose(folder.write(yaml, t=frame.assign(fare=frame["fare"].mask(recent(frame), 2000))), "sales")
    assert found.outcome == "fault" and "from 2,000 to 2,000" in found.summary


def test_a_days_cause_is_not_called_broad_for_its_worst_hour(folder):
    rates = {(hour, "A"): 0.5 for hour in range(-36, -12)} | {(-20, city): 0.5 for city in "ABCDEFGH"}
    frame = hours.orders(rates=rates, cities="ABCDEFGH", usual=10, days=24)
    found = diagnose(hours.watch(folder, frame, monitors="{}"), "cancel_rate yesterday")
    assert "lies in city = A" in found.summary


def test_a_holiday_is_told_as_a_whole_and_not_by_its_worst_hours(folder):
    counts = dict.fromkeys(range(-60, -12), 20) | {(hour, "A"): 0 for hour in range(-20, -16)}
    frame = hours.orders(counts, cities="AB", usual=100, days=24)
    fair = "events: {fair: {period: 2026-03-16..2026-03-17}}"
    found = diagnose(hours.watch(folder, frame, more=fair), "orders during the fair")
    assert "Metric orders fell to 1,840" in found.summary


def test_nulls_in_a_dimension_that_nobody_picks_rows_by_explain_no_drop(folder):
    frame = usual()[~recent(usual()) | (usual().index % 4 == 0)]
    frame = frame.assign(line=frame["line"].mask(recent(frame)))
    found = diagnose(hours.watch(folder, frame, monitors="{}"), "orders fell")
    assert found.outcome == "business" and "Column line" in found.also_found[0].statement


def test_a_time_outside_the_data_is_told_so(folder):
    hours.watch(folder, usual().tail(500), monitors="{}")
    early = diagnose(folder, "table orders on 2025-06-01")
    assert early.outcome == "unclear" and "begin only on Wed 18 Mar" in early.summary
    after = diagnose(folder, "what about profit?", at="2026-09-01T09:00")
    assert "--at 2026-03-18T1" in after.summary and "names no metric" in after.summary


def test_a_misspelt_field_is_not_read_as_healthy_and_check_finds_a_broken_folder(folder):
    with loaded(folder, usual().tail(50), send_mail=FAILED):
        file = folder.path / "specialists/loader/specialist.yaml"
        file.write_text(LOADER.replace("run.error}", "run.eror != none}"))
        found = diagnose(folder, "job send_mail")
    assert found.outcome == "unclear" and "has the field eror" in found.to_check[0].statement
    file.write_text(LOADER.replace("given: {job: clue}, ", ""))
    problem = folder.json("check", status=2)["problems"][0]["message"]
    assert problem.startswith("specialists/loader/specialist.yaml:") and 'needs "job"' in problem


def test_an_incident_is_diagnosed_as_of_its_own_time_and_an_inspection_remembers_the_columns(folder):
    hours.inspect(hours.watch(folder, usual(), monitors="{m: {metric: gmv}}"), -1)
    folder.write(orders=usual().rename(columns={"fare": "amount"}))
    [incident] = hours.inspect(folder)["incidents"]
    found = folder.json("diagnose", "--incident", incident["id"])
    assert (found["root_cause"]["kind"], found["at"]) == ("schema", hours.stamp(0))
    assert "fare is gone, amount was added" in found["summary"] and not found["to_check"]


@pytest.mark.slow
def test_with_nothing_named_all_is_checked_in_parallel_and_a_check_that_fails_goes_to_a_person(folder, monkeypatch):
    together, check = Barrier(3, timeout=30), Desk.check
    monkeypatch.setattr(Desk, "check", lambda *arguments: (together.wait(), check(*arguments)))
    with loaded(folder, usual()) as loader:
        found = diagnose(folder, "Is anything wrong?")
        assert (found.outcome, found.root_cause, found.calls) == ("healthy", None, 4)
        del loader.replies["/jobs/send_mail"]
        found = diagnose(folder, "Is anything wrong?")
    assert (found.outcome, found.root_cause) == ("unclear", None)
    assert "send_mail" in found.to_check[0].statement and "404" in found.to_check[0].statement


def test_it_stops_at_its_budget_with_what_it_has(folder):
    with loaded(folder, late(), "diagnosis: {calls: 2}", load_orders=FAILED) as loader:
        found = diagnose(folder, "Why did orders drop?")
    assert (found.stopped_at_budget, found.calls, loader.requests) == (True, 2, [])
    assert cause_of(found) == ("table", "orders", "late") and "partial" in found.summary
    assert found.to_check[0].statement == "The budget ran out before job load_orders was checked."
    assert [post.kind for post in posts_of(folder, found.run) if "of 2 tool calls" in post.text] == [
        "warning",
        "stopped",
    ]


def test_what_a_user_adds_meanwhile_takes_effect(folder):
    def answer_and_remark(_):
        with store_of(folder) as store:
            diagnoses.add_remark(store, "mine", "Ann", "Try send mail. It began on 16 March")
            diagnoses.add_remark(store, "mine", "Ann", "It rained")
        loader.replies["/jobs/load_orders"] = FINE
        return FINE

    with loaded(folder, usual(), send_mail=FAILED, load_orders=answer_and_remark) as loader:
        found = diagnose(folder, "Is job load_orders well?", run="mine")
    assert cause_of(found) == ("job", "send_mail", "failed") and found.start.isoformat() == "2026-03-16T00:00:00+08:00"
    assert found.to_check[-1].statement.endswith("It rained")
    assert "has finished" in folder.json("diagnose", "--add", "mine", "too late", status=2)["error"]
    with pytest.raises(InputError, match="already"):
        diagnose(folder, "again", run="mine")


def test_posts_from_many_threads_are_numbered_in_order_and_no_remark_is_lost(folder):
    def remark(number):
        with store_of(folder) as store:
            diagnoses.add_remark(store, "run", "Ann", f"remark {number}")

    with store_of(hours.watch(folder)) as store:
        open_run(store, "run", "diagnosis", "")
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(remark, range(11)))
        assert folder.json("diagnose", "--add", "run", "one", "more")["text"] == "one more"
        assert [post.id for post in diagnoses.read_posts(store, "run", after=2)] == list(range(3, 13))
        assert not diagnoses.close_board(store, "run", "coordinator", "", remarks_read=11)
        assert diagnoses.close_board(store, "run", "coordinator", "", remarks_read=12)
    with pytest.raises(InputError, match="has finished"):
        remark(13)


def test_a_limited_role_sees_its_own_rows_no_job_and_no_wider_diagnosis(folder):
    roles = "roles: {a: {rows: {city: A}, hide: [orders.wait]}, b: {rows: {city: B}}}"
    with loaded(folder, late(), roles, load_orders=FAILED) as loader:
        found = diagnose(folder, "Why did orders drop? Is it load_orders?", role="a", user="Ann")
    told = found.model_dump_json(exclude={"question"}) + str(posts_of(folder, found.run)[1:]).replace(
        found.question, ""
    )
    assert cause_of(found) == ("table", "orders", "late") and "beyond your data role" in found.to_check[0].statement
    assert "load_orders" not in told and not loader.requests
    assert re.search(r"usual 1\d\d\b", found.summary), "two cities would have over 300"
    for role, may in {"a": True, "b": False}.items():
        assert may_open(Workspace.open(folder.path).acting(role), found.report.name) == may
        with store_of(folder, role) as store:
            assert (
                bool(diagnoses.read_posts(store, found.run)) == bool(diagnoses.read_diagnosis(store, found.run)) == may
            )
    assert "has no diagnosis" in folder.run("diagnose", "--add", found.run, "x", "--role", "b").err


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ([], "needs a question"),
        (["x" * 1001], "Shorten it"),
        (["--incident", "nope"], "fupan incidents"),
        (["orders", "--at", "soon"], "2026-03-02T14:00"),
        (["orders on 2031-01-01"], "has not come yet"),
        (["orders on 3/2/2026"], "not read as a day"),
        (["orders in 2025-01-01..2025-12-31"], "fupan retro"),
        (["--add", "nope", "hello"], "has no diagnosis"),
    ],
)
def test_bad_input_gets_one_error_and_leaves_no_run(folder, arguments, remedy):
    ran = hours.watch(folder).run("diagnose", *arguments)
    assert ran.status == 2 and remedy in ran.err and ran.err.count("\n") == 1
    assert not (folder.path / "reports").exists()
