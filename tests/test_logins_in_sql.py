"""Reports keep a table's SQL, so it may hold no login."""

import json

import pytest

from fupan.settings.dictionary import Table

LOGINS = [
    "select * from dblink('host=db user=u password=typed-in', 'select 1') as t(a int)",
    "select * from dblink('postgresql://u:typed-in@db/shop', 'select 1') as t(a int)",
    "select * from mysql('db:3306', 'shop', 'orders', 'u', 'typed-in')",
    "select * from remoteSecure('db', shop, orders, 'u', 'typed-in')",
    "select * from s3('https://bucket.example/a.csv', 'AKIA0000000000000000', 'typed-in', 'CSV')",
    """select * from FILES("path" = "s3://bucket/a", "aws.s3.secret_key" = "typed-in")""",
    "select * from read_csv('https://bucket.example/a.csv?sig=typed-in')",
]


@pytest.mark.parametrize(
    "table", [*({"source": {"sql": sql}} for sql in LOGINS), {"source": "a.csv", "loaded_through": LOGINS[0]}]
)
def test_a_login_is_refused_by_its_line_and_not_repeated(folder, table):
    folder.write(f"tables:\n  unused: {json.dumps(table)}")
    error = folder.json("check", status=2)["error"]
    assert "fupan.yaml:2" in error and "password or key" in error and "typed-in" not in error


@pytest.mark.parametrize(
    "sql",
    [
        "select * from logins where event = 'password=reset' and password = ''",
        "select * from visits where referrer like 'https://shop.example/?token=%' or url like '%://%:%@%'",
        "select * from dblink('shop_server', 'select 1') as t(a int)",
        "select * from mysql(shop, table = 'orders')",
        "select * from remote('db', shop, orders)",
        "select * from s3('https://bucket.example/a.csv', 'CSVWithNames', 'a Int32')",
        "select * from read_csv('orders_??.csv')",
    ],
)
def test_sql_that_only_looks_like_one_is_kept(sql):
    assert Table.model_validate({"source": {"sql": sql}}).source.sql == sql
