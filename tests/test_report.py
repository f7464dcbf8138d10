"""Reports in a real browser, and as text."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from string import Formatter

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from plotly.graph_objects import Figure

from fupan.report.page import Page
from fupan.wording import phrases
from tests import marketplace
from tests.marketplace import WEEK, YAML, during

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
HOSTILE = [
    "</script><script>window.hit=1</script>",
    "<img src=x onerror=window.hit=1>",
    "'; drop table orders; --",
    "[a](http://x) | {b}",
]

pytestmark = pytest.mark.xdist_group("flights")


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@contextmanager
def opened(browser, report, width=1200, **options):
    """The page, which must make no request and log no error."""
    url, faults = Path(report["report"]).as_uri(), []
    page = browser.new_page(viewport={"width": width, "height": 800}, **options)
    page.on("request", lambda request: request.url.startswith((url, "data:")) or faults.append(request.url))
    page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.goto(url)
    yield page
    page.close()
    assert faults == []


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(node => node.open = true)")
    page.wait_for_function("[...document.querySelectorAll('.chart')].every(node => node.querySelector('svg'))")


def test_the_flights_report(browser, flights):
    with opened(browser, flights[1]) as page:
        sections = ["What happened", "Evidence", "Attribution", "Recommendations", "Risks", "Windows and definitions"]
        assert page.locator("section > h2").all_inner_texts() == sections
        verdicts = page.locator(".verdict")
        assert verdicts.count() == 4
        assert verdicts.last.bounding_box()["y"] + verdicts.last.bounding_box()["height"] < 800
        unfold(page)
        for chart in page.evaluate("JSON.parse(document.getElementById('data').textContent).figures"):
            Figure(chart)  # It refuses what Plotly's schema lacks.
        assert {chart.get_attribute("data-kind") for chart in page.locator(".chart").all()} == {
            "trend",
            "causes",
            "heat",
            "map",
        }


def test_a_click_on_a_number_shows_its_formula_sql_and_rows(browser, flights):
    with opened(browser, flights[1]) as page:
        page.get_by_role("button", name="2.16%").first.click()
        shown = page.locator("dialog").inner_text()
        assert all(text in shown for text in ("cancelled / flights", "SELECT", "525", "24260"))
        assert [row.split()[0] for row in page.locator("dialog tr.marked").all_inner_texts()] == ["baseline"]
        page.keyboard.press("Escape")
        point = page.locator(".chart").first.locator(".points path").nth(-3)
        point.scroll_into_view_if_needed()
        point.click(force=True)
        assert page.locator("dialog h2").inner_text() == "50.75%"
        [row] = page.locator("dialog tr.marked").all_inner_texts()
        assert row.split()[:3] == ["2013-02-08", "472", "930"]


@pytest.mark.slow
def test_chinese_on_a_phone_and_on_paper(browser, flights):
    report = flights[0].retro(
        "cancel_rate", "miles_flown", "aircraft", "--period", "2013-02-04..2013-02-10", "--language", "zh"
    )
    with opened(browser, report, width=375) as page:
        assert "取消率升至 15.22%，基线 2.16%" in page.locator(".verdict").first.inner_text()
        assert len(page.pdf()) > 50_000
        unfold(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.evaluate("[...document.querySelectorAll('.cards')].every(table => table.scrollWidth <= 375)")


def test_values_from_the_data_stay_text(browser, folder):
    frame = marketplace.orders()
    frame.loc[during(frame) & (frame["city"] == "A"), "fare"] *= 2
    frame["city"] = frame["city"].replace(dict(zip("ABCD", HOSTILE, strict=True)))
    folder.write(YAML.replace("unit: CNY", 'unit: "<i>¥", description: "<b onmouseover=x>"'), orders=frame)
    report = folder.retro("gmv", "--period", WEEK)
    assert report.metric["causes"][0]["segment"] == {"city": HOSTILE[:1]}
    with opened(browser, report) as page:
        unfold(page)
        page.locator(".verdict .n").last.click()
        assert HOSTILE[0] in page.locator(".verdict").inner_text()
        assert HOSTILE[0] in page.locator("dialog").inner_text()
        assert (page.evaluate("window.hit"), page.locator("main img, main i, main b, svg a").count()) == (None, 0)
    scoped = folder.retro("gmv", "--period", WEEK, "--where", f"city={','.join(HOSTILE)}").text()
    assert not any(markup in scoped for markup in ("<script", "<img", "<i>", "[a](", ") | {b}"))


def test_times_are_local_whatever_the_browsers_zone(browser, folder):
    days = pd.date_range("2025-04-03 10:00", "2025-05-01 10:00", tz="UTC")
    frame = marketplace.orders(weeks=1)[: 2 * len(days) + 40]
    frame["at"] = days.append(days - pd.Timedelta(hours=9)).append(days[-1:].repeat(40))
    report = folder.write(YAML, orders=frame).retro("orders", "--period", "2025-05-01")
    assert report.metric["causes"][0]["start"] == "2025-05-01T18:00:00+08:00"
    with opened(browser, report, timezone_id="America/Los_Angeles") as page:
        assert "Thu 1 May 18:00–19:00" in page.locator(".verdict").inner_text()
        assert "1 May 18:00" in page.locator("[data-kind=heat] .xtick").all_text_contents()


def test_a_place_without_sound_coordinates_is_left_off_the_map(folder):
    frame = marketplace.orders(weeks=2, daily=60)
    located = "hierarchy: [region, city]\n    coordinates: {city: [lat, lon]}"
    frame = frame.assign(lat=frame["city"].map({"A": float("inf"), "B": 30, "C": 31}), lon=120.0)
    report = folder.write(YAML.replace("hierarchy: [region, city]", located), orders=frame).retro(
        "gmv", "--period", WEEK
    )
    assert {bubble["value"] for bubble in report.of("attributions")["bubbles"]} == {"B", "C"}


def test_both_languages_have_the_same_phrases():
    def fields(language):
        return {
            key: {name for _, name, _, _ in Formatter().parse(text) if name} for key, text in phrases(language).items()
        }

    assert fields("en") == fields("zh")


@pytest.mark.parametrize(
    ("text", "written"), [("- a", r"\- a"), ("12. a", r"12\. a"), ("---", r"\---"), ("-2.5 min", "-2.5 min")]
)
def test_text_opens_no_list_or_rule_in_markdown(text, written):
    assert Page(None, "markdown").opening(text) == written
