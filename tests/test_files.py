"""Text files as people save them give the clean file's rows, or a message with the column and the setting."""

import gzip
import json
from datetime import date, timedelta

import pytest

from fupan.errors import InputError
from fupan.warehouse.files import clean
from fupan.warehouse.files.account import Account
from fupan.warehouse.files.conversion import Conversion
from tests.saved_files import BODY, HEADER, ROWS, converted, rows_of


@pytest.fixture
def read(tmp_path):
    def rows(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return rows_of(converted(tmp_path / name, **options))

    return rows


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16", "utf-16-le"])
def test_encodings(read, encoding):
    assert read((HEADER + BODY).encode(encoding)) == ROWS


def test_utf16_without_a_mark_is_not_taken_for_utf8(read):
    assert read("city,x\n上海,1\n".encode("utf-16-le")) == [("上海", 1)]


def test_text_that_is_nothing_like_prose(read):
    assert read("a;b\n" + "é;à\nÉÈ;ÇÙ\n" * 100)[:2] == [("é", "à"), ("ÉÈ", "ÇÙ")]
    assert read(("city\x01x\n" + "北京\x011\n" * 50).encode("gbk"), delimiter="\x01")[0] == ("北京", 1)


def test_western_text_and_a_named_encoding(read):
    assert read("city;x\nMünchen;1\nKöln;2\n".encode("cp1252")) == [("München", 1), ("Köln", 2)]
    assert read("city,x\n" + "Duë Lövô-Ruçlüsé,1\n" * 40) == [("Duë Lövô-Ruçlüsé", 1)] * 40
    assert read("city,x\n臺北,1\n".encode("big5"), encoding="big5") == [("臺北", 1)]
    with pytest.raises(InputError, match="not utf-8 text"):
        read((HEADER + BODY).encode("gbk"), encoding="utf-8")


@pytest.mark.parametrize(
    "text",
    [
        "Sales,,\n,,\n" + HEADER + BODY,
        '"销售\n报表"\n导出时间,2026-03-14\n单位,元\n\n' + HEADER + BODY + "制表人：系统\n",
        "Order,Order,Money\n" + HEADER + ",,CNY\n" + BODY + ",,\nRows:,3,\n",
        "sep=;\n" + (HEADER + BODY).replace(",", ";").replace(".", ","),
        (HEADER + BODY).replace(",", "\t").replace("\n", "\r"),
        HEADER + BODY.replace("\n", ",\r\n  \n").replace(",杭州", ', " 杭州\u3000"'),
        HEADER + BODY.replace("30\n", "30\n" + HEADER),
        "```csv\n" + HEADER + BODY + "```\n",
        ",day,city,fare,Fare\n" + "".join(f",{row},{row.split(',')[2]}\n" for row in BODY.split()),
        HEADER + BODY + "Total,,1226.5\n",
        HEADER + BODY + ",合 计,999\n注：不含退款\n",
        HEADER + BODY + ",,1226.5\n",
        HEADER + "-,,-\n" + BODY + "2026-03-02,All,1230.5\n",
        HEADER + "2026-03-13,Total,1226.5\n" + BODY,
        HEADER + BODY.replace("30\n", "30\n2026-03-02,小计,1230.5\n") + "2026-03-13,小计,-4\n总计,,1226.5\n",
        HEADER + BODY + "2026-03-02,Total,1230.5\n2026-03-13,Total,-4\n",
        HEADER + BODY + ",杭州 汇总,1196.5\n,苏州 Total,30\n,Grand Total,1226.5\n",
    ],
)
def test_rows_that_are_no_data_are_left_out(read, text):
    assert read(text) == ROWS


@pytest.mark.parametrize(
    "row",
    [
        (date(2026, 3, 14), "Total Wine", 1226.5),
        (date(2026, 3, 14), "上海", 1226.5),
        (date(2026, 3, 14), "Total", 7),
        (date(2026, 3, 14), "Note: new\nstore", None),
        (None, "Total Wine", 7),
        (None, "上海", None),
        (None, None, 7),
    ],
)
def test_a_real_last_row_stays(read, row):
    assert read(HEADER + BODY + ",".join(f'"{cell or ""}"' for cell in row)) == [*ROWS, row]


@pytest.mark.parametrize("text", ["sku,name\nA1,a\n10,b\n11,c\n12,d\nB2,\n", "sku\nA1\n10\n11\n12\nB2\n"])
def test_codes_among_numbers_are_no_remarks(read, text):
    assert [row[0] for row in read(text)] == ["A1", "10", "11", "12", "B2"]


def test_a_total_that_does_not_add_up_is_asked_about(read):
    text = HEADER + BODY + "2026-03-13,Total,1210\n"
    with pytest.raises(InputError, match=r"column city .* totals: drop"):
        read(text)
    assert (read(text, totals="drop"), len(read(text, totals="keep"))) == (ROWS, 4)


def test_a_row_with_too_many_fields_is_refused(read):
    with pytest.raises(InputError, match=r"row 5 of t\.csv has more fields"):
        read(HEADER + BODY + "2026-03-14,上海,1,200\n")


@pytest.mark.parametrize("rows", [10, 10_000])
@pytest.mark.parametrize("row", ['2026-03-14,"上海,1\n', '2026-03-14,上海,"1\n'])
def test_a_quote_that_is_never_closed_is_refused(read, monkeypatch, rows, row):
    monkeypatch.setattr(clean, "PROPOSING_ROWS", rows)
    with pytest.raises(InputError, match="quote"):
        read("day,city,note\n" + "2026-03-02,a,b\n" * 20 + row + BODY)


def test_neither_of_two_different_columns_gets_their_name(tmp_path):
    (tmp_path / "t.csv").write_text("x,,X\n1,a,2\n")
    assert list(Account.of(converted(tmp_path / "t.csv")).types) == ["x_1", "column2", "X_2"]


def test_one_column_settles_another(read):
    assert read("a;b;c;d\n1.234;0,5;01/02/2026;13/02/2026\n") == [(1234, 0.5, date(2026, 2, 1), date(2026, 2, 13))]


@pytest.mark.parametrize(
    ("last", "is_clean"),
    [
        ("2026-03-02, Total Wine ,NA,", True),
        ("2026-03-02 10:00,b,1.6,5", True),
        ("2026-03-02,b,007,", True),
        ("2026-03-02,b,1.10,2.5\n2026-03-02,b,1.1,2.25", True),
        ('2026-03-02,b,"1,200",', False),
        ("2026-03-02,合计,190,", False),
        (",,190,", False),
        ("Source: ERP,,,", False),
        ("Source: ERP", False),
    ],
)
def test_one_pass_gives_what_whole_columns_give(read, monkeypatch, last, is_clean):
    text = "day,city,x,rare\n" + "".join(f"{date(2026, 3, 1) + timedelta(n)},a,{n},\n" for n in range(20)) + last
    whole = read(text)
    monkeypatch.setattr(clean, "PROPOSING_ROWS", 10)
    if is_clean:
        monkeypatch.delattr(Conversion, "_data_of_csv")
    assert read(text, "again.csv") == whole


@pytest.mark.parametrize("name", ["t.xlsx", "t.xls", "t.jsonl", "t.csv.gz"])
def test_a_broken_file_is_named(read, name):
    with pytest.raises(InputError, match=name):
        read(b"{cut short", name)


def test_records_with_rare_keys(read):
    rows = read("\n".join(json.dumps({f"k{n}": n}) for n in range(12)), "t.jsonl")
    assert [row[n] for n, row in enumerate(rows)] == list(range(12))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.csv", lambda: "a,b\n1," + "x" * 2_000_000, "limit of 2,000,000 bytes"),
        ("t.csv", lambda: "a,b\n" + f"1,{'y' * 2000}\n" * 600 + "1," + "x" * 2_000_001, "row 602 .* limit of"),
        ("t.csv", lambda: ",".join(f"c{n}" for n in range(2001)) + "\n" + "1," * 2000 + "1", "2,001 columns"),
        ("t.csv.gz", lambda: gzip.compress(b"a,b\n" + b"1,2\n" * 300_000), "250 times its size"),
        ("t.csv", lambda: bytes(range(256)) * 9, "not plain text"),
    ],
)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, name, content, words):
    monkeypatch.setattr("fupan.warehouse.files.texts.LEAST_UNPACKED", 1_000_000)
    with pytest.raises(InputError, match=words):
        read(content(), name)


@pytest.mark.parametrize("end", ["2026-03-14,上", "2026-03-14", "2026-0"])
def test_a_file_that_breaks_off_is_refused(read, end):
    with pytest.raises(InputError, match=r"t\.csv seems to be cut short"):
        read(HEADER + BODY + end)


@pytest.mark.parametrize("rows", ["2026-03-14,上海\n", "2026-03-14,上海\n2026-03-14,上海"])
def test_rows_may_omit_their_empty_last_cells(read, tmp_path, rows):
    assert read(HEADER + BODY + rows) == ROWS + [(date(2026, 3, 14), "上海", None)] * rows.count("上海")
    assert "short_rows" in dict(Account.of(converted(tmp_path / "t.csv")).notes)
