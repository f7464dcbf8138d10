"""Data checks, and reconciliation with a metric platform."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest

from tests import marketplace
from tests.marketplace import WEEK, YAML, during

ORDERS = marketplace.orders(daily=400).rename_axis("id").reset_index()


def daily(frame=ORDERS):
    days = frame["cancelled"].groupby(frame["at"].dt.strftime("%Y-%m-%d").rename("day"))
    return days.agg(rate="mean", num="sum", den="size").reset_index()


def with_reference(folder, settings="", source="platform.csv", platform=None):
    reference = f'reference: {{source: "{source}", time: day, value: rate{settings}}}'
    tables = {} if platform is None else {"platform": platform.to_csv(index=False)}
    return folder.write(YAML.replace("better: lower}", f"better: lower, {reference}}}"), orders=ORDERS, **tables)


def changed(platform, column, factor, day="2026-03-04"):
    return platform.assign(**{column: platform[column].where(platform["day"] != day, platform[column] * factor)})


def retro(folder, *more, status=0):
    return folder.retro("cancel_rate", "--period", WEEK, *more, status=status)


def test_a_gap_blocks_the_report_which_still_says_why_first(folder):
    report = retro(with_reference(folder, platform=changed(daily(), "rate", 1.05)), status=1)
    assert (report["status"], report.problems) == ("blocked", {("reference", "blocked")})
    text = report.text()
    assert text.index("disagrees with the metric platform. On 2026-03-04") < text.index("did not move")
    assert "Decide nothing on these figures" in text


@pytest.mark.parametrize(
    ("settings", "platform"),
    [
        ("", changed(daily(), "rate", 1.015)),
        (", tolerance: 0.1", changed(daily(), "rate", 1.05)),
        ("", daily().round(2)),
        (", scale: 0.01", daily().assign(rate=lambda frame: (frame["rate"] * 100).round())),
        (", rounding: 0.05", daily().assign(rate=lambda frame: (frame["rate"] * 20).round() / 20)),
        (", scope: {region: north}", daily(ORDERS[ORDERS["region"] == "north"])),
    ],
)
def test_a_gap_within_the_tolerance_or_the_rounding_is_a_match(folder, settings, platform):
    report = retro(with_reference(folder, settings, platform=platform), "--where", "city=C")
    assert report.problems == set()
    assert len(report.findings["checks"]["reconciliations"]["cancel_rate"]["days"]) == 35


def test_a_right_rate_from_wrong_counts_blocks(folder):
    platform = daily().assign(num=lambda frame: frame["num"] * 24, den=lambda frame: frame["den"] * 24)
    report = retro(with_reference(folder, ", numerator: num, denominator: den", platform=platform), status=1)
    assert (
        "the numerator is" in report["problems"][0]["message"]
        or "the denominator is" in report["problems"][0]["message"]
    )


def test_only_complete_days_that_the_platform_has_are_compared(folder):
    with_reference(folder, platform=daily().query("day != '2026-03-03'"))
    report = retro(folder.write(orders=ORDERS[ORDERS["at"] < "2026-03-06 12:00"]))
    reconciliation = report.findings["checks"]["reconciliations"]["cancel_rate"]
    assert reconciliation["not_checked"] == ["2026-03-03", "2026-03-06", "2026-03-07", "2026-03-08"]
    assert "Not checked" in report.text()


def test_a_table_as_the_reference(folder):
    with_reference(folder, source="official", platform=changed(daily(), "rate", 2))
    yaml = (folder.path / "fupan.yaml").read_text().replace("tables:", "tables:\n  official: {source: platform.csv}")
    assert retro(folder.write(yaml), status=1).problems == {("reference", "blocked")}


@pytest.fixture
def platform():
    """A loopback endpoint that gives its `replies` in turn, and the last one from then on."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, self.headers["Authorization"]))
            status, body = server.replies.pop(0) if server.replies[1:] else server.replies[0]
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/daily"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def as_json(frame):
    return 200, json.dumps({"code": 0, "data": {"rows": frame.to_dict("records")}})


@pytest.mark.parametrize(
    ("replies", "requests", "problems"),
    [
        ([as_json(daily())], 1, set()),
        ([(200, daily().to_csv(index=False))], 1, set()),
        ([as_json(changed(daily(), "rate", 2)), as_json(daily())], 2, set()),
        ([as_json(changed(daily(), "rate", 2))], 2, {("reference", "blocked")}),
        ([as_json(changed(daily(), "rate", 2)), (503, "")], 2, {("reference", "blocked")}),
        ([(503, "")], 1, {("reference", "not_checked")}),
        ([(200, "<html>Sign in</html>\n<p>")], 1, {("reference", "not_checked")}),
        ([(200, "[]")], 1, {("reference", "not_checked")}),
    ],
)
def test_an_endpoint_is_asked_again_once(folder, platform, monkeypatch, replies, requests, problems):
    monkeypatch.setenv("TOKEN", "s3cr3t")
    platform.replies = list(replies)
    with_reference(
        folder, ', headers: {Authorization: "Bearer ${TOKEN}"}', platform.url + "?from={start}&to={end}&k=${TOKEN}"
    )
    report = retro(folder, status=int(("reference", "blocked") in problems))
    assert report.problems == problems
    assert platform.requests == [("/daily?from=2026-02-02&to=2026-03-08&k=s3cr3t", "Bearer s3cr3t")] * requests
    assert not [file for file in folder.path.rglob("*") if file.is_file() and b"s3cr3t" in file.read_bytes()]


TYPED_IN = """
model: {base_url: "${UNSET_URL}", name: m, api_key: typed-in}
tracing: {headers: {Authorization: typed-in}}
connections: {dwh: "postgresql://u:typed-in@127.0.0.1/dwh"}
services: {flink: {url: "http://u:typed-in@127.0.0.1", headers: {Authorization: typed-in}}}
channels: {ops: {kind: webhook, url: "http://127.0.0.1/typed-in", secret: typed-in}}
feishu: {app_id: a, app_secret: typed-in, encrypt_key: typed-in, verification_token: typed-in}
"""


def test_a_typed_in_secret_is_not_kept_and_a_replay_takes_todays_reference(folder, platform):
    platform.replies = [as_json(daily())]
    address = platform.url.replace("//", "//u:typed-in@") + "/typed-in?to=a@b&k=typed-in"
    yaml = with_reference(folder, ", headers: {X-Key: typed-in}", address).path / "fupan.yaml"
    run = retro(folder.write(yaml.read_text() + TYPED_IN))["run"]
    assert folder.json("verify", run)["ok"] and len(platform.requests) == 2
    assert [file for file in folder.path.rglob("*") if file.is_file() and b"typed-in" in file.read_bytes()] == [yaml]
    assert "no longer has one for cancel_rate" in folder.write(YAML).json("verify", run, status=1)["notes"][-1]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tables:", "tables:\n  unused: {source: 'http://127.0.0.1/a.csv?key=typed-in'}"),
        ("better: lower}", "reference: {source: 's3://id:typed-in@bucket/a.csv', time: day, value: rate}}"),
    ],
)
def test_an_address_that_cannot_be_read_is_not_repeated(folder, old, new):
    folder.write(YAML.replace(old, new), orders=ORDERS)
    error = folder.json("retro", "cancel_rate", "--period", WEEK, status=2)["error"]
    assert "Download the file" in error and "typed-in" not in error


def test_a_duplicated_key_blocks(folder):
    frame = pd.concat([ORDERS, ORDERS[during(ORDERS)][:1]])
    report = retro(folder.write(YAML.replace("time: at", "time: at\n    key: id"), orders=frame), status=1)
    assert report.problems == {("key", "blocked")}
    assert f"id = {frame['id'].iloc[-1]} is in 2 rows" in report.text()
    assert folder.json("check", status=1)["problems"][0]["severity"] == "failure"


def test_a_duplicated_lookup_key_blocks_and_gives_no_figure(folder):
    yaml = YAML.replace("[region, city, channel]", "[city]\n    joins: {cities: city}")
    yaml = yaml.replace("tables:", "tables:\n  cities: {source: cities.csv, key: city, dimensions: [region]}")
    folder.write(yaml, orders=ORDERS.drop(columns="region"), cities="city,region\nA,north\nA,south\nB,north\n")
    report = retro(folder, status=1)
    assert (report.problems, report.metric["current"]) == ({("key", "blocked")}, None)


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        (["--period", "2026-06-01..2026-06-07"], "has_data"),
        (["--period", "2020-01-06"], "has_data"),
        (["--period", "2099-01-01"], "has_data"),
        (["--period", WEEK, "--where", "city=A", "--where", "region=south"], "has_data"),
        (["--period", WEEK, "--baseline", "last-year"], "has_baseline"),
    ],
)
def test_a_window_without_data_blocks(folder, options, kind):
    report = folder.write(YAML, orders=ORDERS).retro("orders", "wait", *options, status=1)
    assert (kind, "blocked") in report.problems
    assert [metric["verdict"] for metric in report["metrics"]] == ["unclear"] * 2
    assert "no data" in report.text(".html")


@pytest.mark.parametrize(
    ("kind", "spoil", "words"),
    [
        (
            "buckets",
            lambda f: f[~f["at"].between("2026-03-04 10:00", "2026-03-04 11:59:59")],
            "2026-03-04 10:00, 2026-03-04 11:00",
        ),
        ("buckets", lambda f: f[~during(f, "2026-03-04", "2026-03-05")], "2026-03-04..2026-03-05"),
        (
            "nulls",
            lambda f: f.assign(channel=f["channel"].mask(during(f) & (f.index % 4 == 0))),
            "orders.channel is null in 25",
        ),
        ("range", lambda f: f.assign(fare=f["fare"].mask(f.index == len(f) - 9, -5)), "orders.fare has the value -5"),
        ("range", lambda f: f.assign(wait=f["wait"].mask(f.index == len(f) - 9, 901)), "901, outside [0, 900]"),
    ],
)
def test_other_checks_warn(folder, kind, spoil, words):
    folder.write(YAML.replace("time: at", "time: at\n    ranges: {wait: [0, 900]}"), orders=spoil(ORDERS))
    report = folder.retro("gmv", "--period", WEEK)
    assert (report["status"], report.problems) == ("draft", {(kind, "warning")})
    assert words in report["problems"][0]["message"]


def test_rows_that_arrive_during_the_run_break_the_sums(folder, monkeypatch):
    from fupan.investigation import cube

    def late_rows(*arguments, fetch=cube.fetch_cells):
        folder.write(orders=pd.concat([ORDERS, ORDERS[-50:]]))
        arguments[0].warehouse.forget()
        return fetch(*arguments)

    monkeypatch.setattr(cube, "fetch_cells", late_rows)
    assert folder.write(YAML, orders=ORDERS).retro("orders", "--period", WEEK).problems == {("sums", "warning")}


@pytest.mark.parametrize("written", ["0", "0.0000", "0.1000"])
def test_a_platform_stuck_on_one_figure_is_not_rounding(folder, written):
    assert retro(with_reference(folder, platform=daily().assign(rate=written)), status=1).problems == {
        ("reference", "blocked")
    }
