"""Numbers and times as people spell them give their values, or a question that names the setting."""

from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fupan.settings.sources import Source
from fupan.warehouse.files.account import Account
from fupan.warehouse.files.cells import Cells
from fupan.warehouse.files.columns import read_columns


@pytest.fixture(scope="module")
def column():
    engine = duckdb.connect()

    def values(texts, semicolons=False, **options):
        """What a column of these is read as, or else the question about it."""
        engine.execute("CREATE OR REPLACE TABLE t AS SELECT unnest(?::varchar[]) AS x", [texts])
        account = Account()
        [reading] = read_columns(engine, Cells("t", ["x"], delimiter=";" * semicolons), Source(**options), account)
        if doubt := account.questions.get("x"):
            return doubt.message("x")
        return [x for (x,) in engine.sql(f"SELECT {reading.sql()} FROM t").fetchall()]

    return values


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["¥1,234.50", "(￥12)", "-¥3", "5元", "—", "１２"], [1234.5, -12, -3, 5, None, 12]),
        (["12.3%", "-5 %", "0", "#DIV/0!"], [0.123, -0.05, 0, None]),
        (["1.234,5 €", "1 000", "7-"], [1234.5, 1000, -7]),
        (["1,234", "12"], [1234, 12]),
        (["1.234", "12"], [1.234, 12]),
        (["1.5万", "2"], [15000, 2]),
        (["2026年3月2日", "2026.3.13"], [date(2026, 3, 2), date(2026, 3, 13)]),
        (
            ["2026年3月2日 下午6:05", "2026年3月2日0时5分7秒"],
            [datetime(2026, 3, 2, 18, 5), datetime(2026, 3, 2, 0, 5, 7)],
        ),
        (["3/2/2026 12:05 AM", "3/13/26 12:05:00 pm"], [datetime(2026, 3, 2, 0, 5), datetime(2026, 3, 13, 12, 5)]),
        (["02/03/2026", "13/03/2026"], [date(2026, 3, 2), date(2026, 3, 13)]),
        (["2-Mar-26", "13 March 2026"], [date(2026, 3, 2), date(2026, 3, 13)]),
        (["Monday, March 2, 2026"], [date(2026, 3, 2)]),
        (["20260302"], [20260302]),
    ],
)
def test_spellings(column, texts, expected):
    assert column(texts) == expected


@pytest.mark.parametrize(
    "texts",
    [
        ["007", "7"],
        ["1234567890123456", "1"],
        ["+8613800000000"],
        ["12E3", "10E5"],
        ["NO", "NA"],
        ["$1", "€1"],
        ["1,5", "1.5"],
        ["1.13.10", "1.2.10"],
        ["13/03/2026", "03/13/2026"],
        ["2026-02-30"],
    ],
)
def test_text_stays_text(column, texts):
    assert column(texts) == texts


@pytest.mark.parametrize(
    ("text", "setting", "choice", "expected"),
    [
        ("1.234", "decimal", "comma", 1234),
        ("1,234", "decimal", "comma", 1.234),
        ("1.234", "decimal", "point", 1.234),
        ("01/02/2026", "dates", "day-first", date(2026, 2, 1)),
        ("26/03/02", "dates", "year-first", date(2026, 3, 2)),
    ],
)
def test_an_ambiguous_column_names_its_setting(column, text, setting, choice, expected):
    question = column([text], semicolons=True)
    assert "column x" in question and f"`{setting}: {choice}`" in question
    assert column([text], semicolons=True, **{setting: choice}) == [expected]


@settings(max_examples=25)
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €"]),
    st.sampled_from(["-{}", "({})"]),
)
def test_any_amount_comes_back(column, cents, marks, money, negative):
    amounts = [Decimal(each) / 100 for each in cents]
    texts = [money.format(f"{abs(each):,.2f}".translate(str.maketrans(",.", marks))) for each in amounts]
    signed = [negative.format(text) if each < 0 else text for text, each in zip(texts, amounts, strict=True)]
    assert column(signed, semicolons=True) == list(map(float, amounts))


@settings(max_examples=25)
@given(
    st.lists(st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)), max_size=4),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%Y年%m月%d日 %H时%M分%S秒", "%d-%b-%y %H:%M:%S"]),
)
def test_any_time_comes_back(column, moments, spelling):
    moments = [each.replace(microsecond=0) for each in (*moments, datetime(2026, 3, 13))]
    assert column([each.strftime(spelling) for each in moments]) == moments
