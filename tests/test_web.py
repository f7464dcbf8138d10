"""Who gets in, and who may do what."""

import io
import json
import re
import sqlite3
from concurrent.futures import Future
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from threading import Event
from unittest.mock import Mock
from uuid import uuid4

import httpx
import pytest
from argon2 import PasswordHasher, profiles

from fupan.app.web import chat, pending
from fupan.app.web.site import RATES, create_app
from fupan.errors import PrefectError, WarehouseError
from fupan.incidents import Incident, Signal
from fupan.review import accounts
from fupan.store.database import connect
from fupan.store.incidents import save_incidents
from fupan.store.users import ROLES
from fupan.workspace import Workspace
from tests.marketplace import YAML
from tests.site import PASSWORD, site_of

pytestmark = pytest.mark.xdist_group("web")

MATRIX = {
    None: """GET /sign-in, POST /sign-in, GET /language/{language}, GET /assets/{name},
        POST /api/retrospectives, GET /api/retrospectives/{flow_run}""",
    "viewer": """GET /, GET /drafts, GET /inspections, GET /reports/{name}, HEAD /reports/{name}, GET /incidents,
        GET /requests/{flow_run}, GET /runs/{run}/review, GET /runs/{run}/trace, GET /sign-offs, GET /actions,
        GET /actions/{number}, GET /cases, GET /cases/{run}, GET /account, POST /account, POST /sign-out,
        GET /evaluation, GET /evaluation/runs/{run}, GET /evaluation/drafts, GET /evaluation/grades,
        GET /evaluation/diagnoses, GET /ask, POST /ask, POST /ask/new, GET /ask/progress, POST /answers/{run}/thumb""",
    "reviewer": """GET /requests, POST /requests, POST /runs/{run}/review, POST /incidents/{name},
        POST /evaluation/drafts, POST /evaluation/drafts/{name}, POST /evaluation/grades/{run},
        POST /answers/{run}/verify, POST /actions/{number}""",
    "approver": "POST /runs/{run}/sign",
    "admin": "GET /users, POST /users, POST /users/change",
    "invited": "GET /setup, POST /setup",
}
ROUTES = {tuple(route.split()): role for role, routes in MATRIX.items() for route in routes.split(",")}


def filled(path):
    return path.format(language="en", flow_run=uuid4(), name="a", run="a", number=1)


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    monkeypatch.setattr(accounts, "_hasher", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture
def site(folder):
    with site_of(folder.write(YAML).path) as found:
        yield found


def test_every_route_holds_every_role_to_the_matrix(site):
    paths = create_app(site.service).openapi()["paths"]
    assert {(method.upper(), path) for path, methods in paths.items() for method in methods} == set(ROUTES)
    for role in (None, *ROLES):
        with site.visitor(role and site.add(role, role)) as visitor:
            visitor.open("/account" if role else "/sign-in")
            for (method, path), needed in sorted(ROUTES.items(), key=lambda route: route[0][1] == "/sign-out"):
                form = {"csrf": visitor.csrf} if method == "POST" else None
                answer = visitor.request(method, filled(path), data=form)
                if needed in ROLES and not role:
                    assert answer.headers["Location"].startswith("/sign-in"), (method, path)
                elif needed == "invited" or (needed and ROLES.index(role) < ROLES.index(needed)):
                    assert answer.status_code == 403, (role, method, path)
                else:
                    assert answer.status_code in (200, 303, 400, 404), (role, method, path)
                    assert path == "/sign-out" or "/sign-in" not in answer.headers.get("Location", "")


def test_every_form_needs_its_token_and_this_origin(site):
    with site.visitor(site.add("ann", "admin")) as ann, site.visitor(site.add("bo", "admin")) as bo:
        for path in [filled(path) for method, path in ROUTES if method == "POST" and not path.startswith("/api")]:
            for token in ("", "错", bo.csrf):
                assert "did not come from this site" in ann.post(path, data={"csrf": token}).text, path
            for origin in ("null", "http://127.0.0.1:1"):
                assert ann.post(path, data={"csrf": ann.csrf}, headers={"Origin": origin}).status_code == 403
    with site.visitor() as stranger:
        assert stranger.send_form("/sign-in", name="ann", password=PASSWORD).status_code == 403


def test_the_first_admin_comes_from_a_link_that_works_once(site, folder):
    with site.visitor() as visitor:
        assert "no user yet" in visitor.open("/sign-in").text
        fields = {"name": "ann", "password": PASSWORD, "again": PASSWORD}
        assert visitor.send_form("/setup?token=other", **fields).status_code == 403
        assert "differ" in visitor.send_form(site.setup, **fields | {"again": "other"}).text
        assert visitor.send_form(site.setup, **fields).headers["Location"] == "/"
        visitor.open("/users")
        assert visitor.send_form(site.setup, **fields | {"name": "bo"}).status_code == 403
    assert folder.json("users")["users"] == [{"name": "ann", "role": "admin", "data_role": None, "disabled": False}]
    with site_of(folder.path) as again:
        assert again.setup is None


def test_sign_in_stays_on_the_site_and_is_limited(site, monkeypatch):
    site.add("ann", "viewer")
    with site.visitor() as visitor:
        asked = visitor.get("/cases?q=取消率&page=2").headers["Location"]
        assert visitor.sign_in("ANN ", path=asked).headers["Location"] == "/cases?q=%E5%8F%96%E6%B6%88%E7%8E%87&page=2"
        for target in ("//a.example", "https://a.example", "/\\a.example", "/\t/a.example", "javascript:1", ""):
            assert visitor.get("/sign-in", params={"next": target}).headers["Location"] == "/"
    with site.visitor() as visitor:
        for name in ("ann", "nobody"):
            assert [visitor.sign_in(name, "not this one").status_code for _ in range(6)] == [400] * 5 + [429]
        assert visitor.sign_in("Ann").headers["Retry-After"] == "900"
        monkeypatch.setattr(accounts, "WINDOW_MINUTES", 0)
        assert visitor.sign_in("ann").is_redirect


def test_one_address_cannot_try_every_name_nor_lock_another_out():
    throttle = accounts.Throttle()
    for number in range(30):
        throttle.admit(f"user {number // 5}", "one")
    with pytest.raises(accounts.Declined):
        throttle.admit("ann", "one")
    throttle.admit("user 0", "two")


def test_sessions_end(site, folder, monkeypatch):
    def users(*arguments, password="", status=0):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{password}\n"))
        return folder.json("users", *arguments, status=status)

    def inside(visitor):
        return visitor.get("/").status_code == 200

    assert "10 to" in users("add", "ann", password="short", status=2)["error"]
    users("add", "ann", "--role", "admin", password=PASSWORD)
    assert "already" in users("add", "Ａnn", password=PASSWORD, status=2)["error"]
    assert "no user" in users("disable", "bo", status=2)["error"]
    with site.visitor("ann") as desk, site.visitor("ann") as phone:
        assert "cannot change your own" in desk.send_form("/users/change", user="ANN", disabled="yes").text
        new = {"password": "a newer password", "again": "a newer password"}
        assert desk.send_form("/account", current="not this one", **new).status_code == 400
        assert desk.send_form("/account", current=PASSWORD, **new).is_redirect
        assert (inside(desk), inside(phone)) == (True, False)
        users("role", "ann", "--role", "viewer")
        assert desk.get("/users").status_code == 403
        users("password", "ann", password=PASSWORD)
        assert (inside(desk), desk.sign_in("ann").status_code) == (False, 303)
        users("disable", "ann")
        assert phone.sign_in("ann").status_code == 400
        users("enable", "ann")
        assert (inside(desk), desk.sign_in("ann").status_code) == (False, 303)

        kept = dict(desk.cookies)
        desk.send_form("/sign-out")
        desk.cookies.update(kept)
        assert (inside(desk), phone.sign_in("ann").status_code) == (False, 303)
        with closing(sqlite3.connect(folder.path / ".fupan/store.sqlite")) as store, store:
            dump = "".join(store.iterdump())
            store.execute("UPDATE sessions SET expires_at = '2020-01-01 00:00:00.000000'")
        assert not [secret for secret in (PASSWORD, *phone.cookies.values()) if secret in dump]
        assert not inside(phone)


def test_an_admin_manages_users(site):
    with site.visitor(site.add("ann", "admin")) as ann:
        assert ann.send_form("/users", name="<i>李", password=PASSWORD, role="viewer").is_redirect
        assert "&lt;i&gt;李" in ann.get("/users").text
        with site.visitor("<i>李") as li:
            ann.send_form("/users/change", user="<i>李", role="reviewer")
            assert li.get("/requests").status_code == 200
            ann.send_form("/users/change", user="<i>李", disabled="yes")
            assert li.get("/requests").is_redirect


def test_language_cookies_and_links_follow_the_settings(site, folder):
    with site.visitor() as visitor:
        page = visitor.get("/sign-in")
        assert re.search("HttpOnly.*SameSite=lax$", page.headers["Set-Cookie"])
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        folder.write(YAML + "language: zh\n")
        site.reload()
        assert "用户名或密码不正确" in visitor.sign_in("nobody").text
        assert "Sign in" in visitor.get("/language/en?next=/sign-in", follow_redirects=True).text
        folder.write(YAML + f"public_url: {site.url.replace('http', 'https')}/fupan/\n")
        site.reload()
        assert visitor.get("/cases").headers["Location"] == "/fupan/sign-in?next=%2Fcases"
        assert visitor.get("/sign-in").headers["Set-Cookie"].endswith("Secure")


def test_the_operators_password_is_for_programs(folder):
    with site_of(folder.write(YAML).path, "op:sesame") as site, site.visitor(site.add("ann", "admin")) as ann:
        assert ann.get("/").status_code == 200
        assert ann.post("/api/retrospectives", json={}).status_code == 401
        with httpx.Client(base_url=site.url, auth=("op", "sesame")) as program:
            assert program.post("/api/retrospectives", json={"were": []}).status_code == 400
            assert [program.get("/", auth=auth).status_code for auth in (("op", "no"), program.auth)] == [401, 200]
            assert (program.get("/users").status_code, program.post("/account").status_code) == (403, 401)


def test_rates_count_users_by_name_and_strangers_by_address(folder, monkeypatch):
    monkeypatch.setitem(RATES, "request", 8)
    monkeypatch.setitem(RATES, "work", 0)
    with (
        site_of(folder.write(YAML).path) as site,
        site.visitor(site.add("ann", "reviewer")) as ann,
        site.visitor(site.add("bo", "viewer")) as bo,
        site.visitor() as stranger,
    ):
        for path, field in (("/ask", "question"), ("/requests", "words")):
            refused = ann.send_form(path, **{field: "what I typed"})
            assert refused.status_code == 429 and "what I typed" in refused.text and refused.headers["Retry-After"]
        assert stranger.post("/api/retrospectives", json={}).status_code == 429
        assert [ann.get("/account").status_code for _ in range(6)] == [200] * 5 + [429]
        assert [stranger.get("/sign-in").status_code for _ in range(4)] == [200] * 3 + [429]
        refused = stranger.get(f"/api/retrospectives/{uuid4()}")
        assert "8 requests a minute" in refused.json()["error"] and 0 < int(refused.headers["Retry-After"]) <= 60
        assert bo.get("/account").status_code == 200
        as_program = [stranger.get(f"/api/retrospectives/{uuid4()}", auth=("ops", str(n))) for n in range(9)]
        assert [each.status_code for each in as_program] == [404] * 8 + [429]


def test_a_body_past_the_limit_is_refused_with_or_without_a_length(site):
    with site.visitor(site.add("ann", "reviewer")) as ann:
        large = ann.send_form("/ask", question="a" * 70_000)
        assert large.status_code == 413 and "limit of 65,536 bytes" in large.text
        assert ann.send_form("/runs/a/review", version=0, note="a" * 70_000).status_code == 404
        assert ann.send_form("/runs/a/review", version=0, a="a" * 10**6, b="a" * 10**6).status_code == 413
        options = {"url": "/api/retrospectives", "headers": {"Content-Type": "application/json"}}
        assert "were" in ann.post(content=iter([b'{"were"', b": 1}"]), **options).json()["error"]
        assert "65,536" in ann.post(content=iter([b" " * 70_000]), **options).json()["error"]
        assert ann.get(f"/actions/{2**70}").status_code == 404


def test_a_slow_question_holds_up_no_other_until_the_desk_is_full(site, monkeypatch):
    released = Event()
    monkeypatch.setattr(chat, "ask", Mock(in_process=lambda question, **_: question == "quick" or released.wait(60)))
    monkeypatch.setattr(chat, "QUICK_SECONDS", 0)
    monkeypatch.setattr(pending, "MOST_AT_ONCE", 2)
    with ExitStack() as stack:
        ann, bo, cy = (stack.enter_context(site.visitor(site.add(name, "viewer"))) for name in ("ann", "bo", "cy"))
        stack.callback(released.set)
        assert ann.send_form("/ask", question="slow").is_redirect and bo.send_form("/ask", question="quick").is_redirect
        assert "event: done" in bo.get("/ask/progress").text and bo.send_form("/ask", question="slow").is_redirect
        assert cy.send_form("/ask", question="quick").status_code == 429


def test_a_service_that_is_gone_is_named_in_the_readers_language(site, folder, monkeypatch):
    def failing(error):
        monkeypatch.setattr(site.service.registry, "progress", Mock(side_effect=error))
        return ann.get(f"/requests/{uuid4()}")

    with site.visitor(site.add("ann", "viewer")) as ann:
        ann.get("/language/zh")
        page = failing(PrefectError("status 502."))
        assert page.status_code == 503 and "Prefect 服务没有响应" in page.text and "status 502" in page.text
        assert "磁盘可能已满" in failing(OSError(28, "No space left on device")).text
        for file in folder.path.glob(".fupan/store.sqlite*"):
            file.write_bytes(b"no database" * 1000)
        page = ann.get("/")
        assert page.status_code == 503 and "暂时无法访问" in page.text and "store.sqlite" not in page.text


def test_recovered_incidents_are_paged_as_a_role_sees_them(folder):
    workspace = Workspace.open(folder.write(YAML + "roles: {all: {}, north: {rows: {region: north}}}").path)
    made = []
    for number in range(50):
        end = datetime(2026, 3, 1, tzinfo=UTC) - timedelta(days=number)
        facts = {"places": ("metric:orders",), "tables": ("orders",), "actual": 1, "expected": 2, "direction": -1}
        segment = {"region": ["south" if number % 2 else "north"]}
        signal = Signal("anomaly", "orders", end - timedelta(hours=1), end, end, segment=segment, **facts)
        made.append(Incident(id=f"n{number}", strands=[signal], closed_at=end, ending="back"))
    with connect(workspace) as store, store.begin():
        save_incidents(store, made)
    with site_of(folder.path) as site:
        for role, step in (("all", 1), ("north", 2)):
            accounts.add_user(workspace, role, "viewer", PASSWORD, data_role=role)
            with site.visitor(role) as visitor:
                pages = [visitor.get(f"/incidents?ended=1&page={page}").text for page in (1, 2, 3)]
            assert re.findall(r'<article id="(\w+)"', "".join(pages)) == [each.id for each in made[::step]]
            assert ['rel="next"' in page for page in pages] == [True, step == 1, False]


def test_a_data_role_is_told_what_it_lacks_and_its_report_says_so(folder):
    tables = {"orders": {"source": "orders.csv", "time": "day", "dimensions": ["city"]}}
    settings = {"tables": tables, "metrics": {"orders": {"table": "orders", "sql": "count(*)"}}, "language": "zh"}
    rows = "".join(f"2026-03-0{day},{city}\n" for day in range(1, 10) for city in ("York", "Bath"))
    folder.write(json.dumps(settings | {"roles": {"north": {"rows": {"city": ["York"]}}}}), orders=f"day,city\n{rows}")
    draft = folder.json("retro", "orders", "--period", "2026-03-08..2026-03-09", "--role", "north")
    only = "仅含city「York」（数据角色 north）"
    with site_of(folder.path) as site:
        accounts.add_user(site.service.workspace, "ann", "viewer", PASSWORD, data_role="north")
        with site.visitor("ann") as ann, site.visitor(site.add("bob", "viewer")) as bob:
            assert only in draft["summary"] and only in ann.get(f"/reports/{draft['run']}.html?plain=1").text
            assert "你只能看到city「York」的数据" in ann.get("/ask").text
            assert [bob.get(path).text.count("你还没有数据角色") for path in ("/incidents", "/ask")] == [1, 1]


def test_a_large_dictionary_is_typed_from_and_a_failed_run_is_explained(folder):
    metrics = {f"m{number}": {"table": "orders", "sql": "count(*)"} for number in range(50)}
    tables = {"orders": {"source": "orders.csv", "time": "day", "dimensions": ["city"]}}
    settings = {"language": "zh", "labels": {"city": "城市"}, "tables": tables, "metrics": metrics}
    folder.write(json.dumps(settings), orders="day,city\n2026-03-01,杭州\n2026-03-02,杭州")
    with site_of(folder.path) as site, site.visitor(site.add("ann", "reviewer")) as ann:
        page = ann.send_form("/requests", metrics=["m7", " ", "m77"], first="2026-03-02").text
        assert "checkbox" not in page and re.findall(r'name="metrics" value="(\w*)"', page) == ["m7", "m77", "", ""]
        assert "指标字典里没有指标「m77」。是不是想写「m7」？" in page
        for slip, said in [
            ({"last": "2026-03-01"}, "结束日期早于开始日期"),
            ({"where": "杭州"}, "无法识别筛选条件「杭州」"),
            ({"where": "town=杭州"}, "没有维度「town」。可选：city。"),
            ({"where": "城市＝杭州，北京"}, "没有 city 为「北京」的记录。可选：杭州。"),
            ({"metrics": [], "recipe": "cost"}, "没有适合复盘模板 cost 的指标"),
        ]:
            assert said in ann.send_form("/requests", **{"metrics": "m7", "first": "2026-03-02"} | slip).text
        failed = site.service.registry.runs[flow_run := uuid4()] = Future()
        failed.set_exception(WarehouseError("connection dwh: timed out."))
        page = ann.get(f"/requests/{flow_run}").text
        assert "数据仓库连不上" in page and "connection dwh" in page and "Flow run" not in page
