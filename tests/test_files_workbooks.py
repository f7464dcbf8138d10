"""Excel workbooks, with their sheets, merged cells and totals."""

import shutil
from pathlib import Path

import openpyxl
import pytest

from fupan.errors import InputError
from fupan.warehouse.files import workbooks
from fupan.warehouse.files.account import Account
from tests.saved_files import ROWS, converted, rows_of


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if "orders" in sheets:
        book["orders"].merge_cells("A1:C1")
        book["orders"].merge_cells("A3:A4")
    book.save(path)
    return path


def test_a_workbook(tmp_path, monkeypatch):
    names = ["day", "city", "fare"]
    orders = [["三月订单"], names, ROWS[0], [None, "苏州", " 30"], ["2026/3/13", "杭州", -4], ["合计", None, 1226.5]]
    parquet = converted(save_workbook(tmp_path / "a.XLSX", notes=[["Notes"], ["By", "ERP"]], orders=orders))
    assert rows_of(parquet) == ROWS
    notes = dict(Account.of(parquet).notes)
    assert notes["sheet"]["sheet"] == "orders" and "合计" in notes["totals"]["example"]
    two = save_workbook(tmp_path / "b.xlsx", orders=orders, april=[names, ROWS[1]])
    with pytest.raises(InputError, match=r"orders, april.*sheet:"):
        converted(two)
    assert rows_of(converted(two, sheet="april")) == [ROWS[1]]
    monkeypatch.setattr(workbooks, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="past the limit"):
        converted(two, sheet="orders")


def test_a_workbook_in_the_old_format(tmp_path):
    """It has a merged title, a day merged over two rows, a number saved as text, and a total."""
    assert rows_of(converted(Path(shutil.copy(Path(__file__).with_name("orders.xls"), tmp_path)))) == ROWS


def test_a_workbooks_own_numbers_keep_their_value_beside_decimal_commas(tmp_path):
    book = save_workbook(tmp_path / "t.xlsx", first=[["km", "fare"], [1.234, "1,5"], [2, "1.234"]])
    assert rows_of(converted(book, decimal="comma")) == [(1.234, 1.5), (2, 1234)]


def test_a_stray_cell_in_a_sheets_far_corner_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        converted(tmp_path / "t.xlsx")
