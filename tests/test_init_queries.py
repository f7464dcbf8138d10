"""`fupan init` with saved queries and query logs."""

import json

import pandas as pd
import pytest

from fupan.onboarding.origins import sort_origins
from fupan.onboarding.statements import read_statements
from tests.newcomer import STORES, make_orders, notes, save

pytestmark = pytest.mark.usefixtures("in_utc")

QUERIES = [
    *["SELECT city, SUM(o.amount) AS revenue FROM dw.orders o WHERE status = 'paid' AND created_at > '2026-02-01'"] * 2,
    "select sum(`amount`) `revenue` from `orders` where `status` = \"paid\" and city = 'Lyon' limit 0, 10",
    "select sum(amount) as revenue from orders",
    "select s.zone, round(sum(case when o.status = 'void' then 1 else 0 end) * 1.0 / nullif(count(1), 0), 4) void_rate "
    "from orders o left join stores s on s.id = o.store_id where o.city = {{city}} group by 1",
    "select stddev(amount) as spread from orders",
    "select sum(amount from orders where a = 'unclosed",
    "select count(*) from elsewhere",
]
LOGS = {
    "saved.sql": ";\n".join(QUERIES),
    "log.csv": pd.DataFrame({"user": "a", "query_text": QUERIES}).to_csv(),
    "log.jsonl": "\n".join(json.dumps({"sql": sql}) for sql in QUERIES),
    "log.json": json.dumps({"cards": [{"native": {"query": sql}} for sql in QUERIES]}, indent=1),
}


@pytest.mark.parametrize("log", LOGS)
def test_each_kind_of_log_gives_its_statements(tmp_path, log):
    (file := tmp_path / log).write_text(LOGS[log])
    (searches := tmp_path / "searches.csv").write_text("query,clicks\nred shoes,3\nselect comfort bed,1\n")
    assert sort_origins([str(file), str(searches)]).logs == [file]
    assert list(read_statements(file)) == QUERIES


def test_queries_propose_what_people_use(folder):
    file, orders = folder.path.parent / "saved.sql", make_orders(200)
    file.write_text(LOGS["saved.sql"])
    outcome = folder.json("init", *save(folder, orders=orders, stores=STORES), str(file))
    assert outcome["metrics"][:2] == ["revenue", "void_rate"]
    paid = orders.status == "paid"
    expected = {"revenue": orders.amount[paid].sum(), "void_rate": 1 - paid.mean()}
    assert folder.rows("revenue", "void_rate") == [pytest.approx(expected)]
    for told in ('"revenue" has conflicting', "(uses: 3)", "skipped 1", "Left out, spread", "given: elsewhere"):
        assert told in notes(outcome)
