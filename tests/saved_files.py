"""A small clean file, and reading any file as fupan does."""

from datetime import date

import duckdb

from fupan.settings.sources import Source
from fupan.warehouse.files.cache import as_parquet

HEADER = "day,city,fare\n"
BODY = "2026-03-02,杭州,1200.5\n2026-03-02,苏州,30\n2026-03-13,杭州,-4\n"
ROWS = [(date(2026, 3, 2), "杭州", 1200.5), (date(2026, 3, 2), "苏州", 30), (date(2026, 3, 13), "杭州", -4)]


def converted(file, **options):
    return as_parquet([file], Source(**options), file.parent / "cache", {"TimeZone": "Asia/Shanghai"}, typed=True)


def rows_of(parquet):
    return [tuple(row.values()) for row in duckdb.read_parquet(str(parquet)).to_arrow_table().to_pylist()]
