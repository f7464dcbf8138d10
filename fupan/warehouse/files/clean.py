"""One pass over a large CSV file that turns out to be clean.

Its first rows propose the types, and the pass tests every value against them. One that differs ends the pass, so the
result is the one that whole columns give, or there is none.
"""

import re
from dataclasses import replace
from pathlib import Path

import duckdb

from fupan.settings.sources import Source
from fupan.warehouse.files import rows, spellings, totals
from fupan.warehouse.files.account import Account
from fupan.warehouse.files.cells import UNTIDY, Cells, contains, literal, matches, present, quoted, tidied
from fupan.warehouse.files.columns import PADDED, SHORTEST, Reading, read_columns

PROPOSING_ROWS = 10_000
MOST_PASSES = 4
MOST_LABELS = 1000
_WRITING = "FORMAT parquet, DICTIONARY_SIZE_LIMIT 4000, WRITE_BLOOM_FILTER false"
_IRREGULAR = "error('irregular')"
_USUAL = {"DATE": "____-__-__", "TIMESTAMP": "____-__-__ __:__:__"}
"""These, and a look-up of the labels that were seen already, spare most values a regular expression."""


def convert_clean(
    engine: duckdb.DuckDBPyConnection, cells: Cells, source: Source, target: Path, account: Account
) -> bool:
    """False if the file needs the whole treatment."""
    try:
        engine.execute(f"CREATE OR REPLACE TABLE head AS FROM {cells.sql} LIMIT {PROPOSING_ROWS}")
    except duckdb.InvalidInputException:
        return False
    proposal = Account()
    grid = rows.load(engine, replace(cells, sql="head"), "", proposal, cells.names)
    rows.drop_headers(grid)
    rows.drop_remarks(grid)
    is_whole = engine.execute("SELECT count(*) FROM cells").fetchall() == [(PROPOSING_ROWS,)]
    if not is_whole or cells.twins or grid.cells.names != cells.names or totals.has_labels(engine, grid.cells):
        return False
    for _ in range(MOST_PASSES):
        proposal = Account()
        readings = read_columns(engine, grid.cells, source, proposal)
        if proposal.questions or any(reading.spelling and reading.spelling.label for reading in readings):
            return False
        try:
            engine.execute(f"COPY ({_tested(cells, readings)}) TO {literal(str(target))} ({_WRITING})")
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            if not (misfit := re.search(r"misfit (\d+): (.*)", str(error), re.DOTALL)):
                return False
            # A fraction among whole numbers, a code, or the first value of a sparse column: propose again with it.
            reading, value = readings[int(misfit[1])], misfit[2]
            if reading.spelling and not re.fullmatch(rf"[-+\d.]+|{spellings.ISO_TIME}", value):
                return False
            engine.execute(f"INSERT INTO cells ({quoted(reading.column.name)}) VALUES (?)", [value])
        else:
            account.strays |= proposal.strays
            for reading in filter(lambda each: each.is_uneven, readings):
                account.keep_code(reading.column.name)
            return True
    return False


def _tested(cells: Cells, readings: list[Reading]) -> str:
    blank = {reading.column.name: f"{quoted(reading.column.name)} IS NULL" for reading in readings}
    kinds = {reading.column.name: reading.spelling.type for reading in readings if reading.spelling}
    # Empty rows and footers have no values, and a total without a label has nothing but numbers.
    groups = [list(kinds) or cells.names, [name for name in cells.names if kinds.get(name) not in ("BIGINT", "DOUBLE")]]
    odd = [" AND ".join(blank[name] for name in group) for group in groups if group]
    odd += [] if kinds else [f"lower({quoted(cells.names[0])}) = lower({literal(cells.names[0])})"]
    gaps = rows.any_of([blank[each.column.name] for each in readings if not each.column.is_empty()])
    columns = ", ".join(
        f"{_value(index, reading, gaps)} AS {quoted(reading.column.name)}" for index, reading in enumerate(readings)
    )
    return f"SELECT {columns} FROM {cells.sql} WHERE CASE WHEN {' OR '.join(odd)} THEN {_IRREGULAR} ELSE true END"


def _value(index: int, reading: Reading, gaps: str) -> str:
    cell = quoted(reading.column.name)
    misfit = f"error('misfit {index}: ' || {cell})"
    if reading.spelling is spellings.REAL:
        places, real = reading.column.places(), matches(cell, spellings.REAL.pattern)
        if places is None:
            return f"CASE WHEN {real} THEN {cell} WHEN {present(cell)} THEN {misfit} END"
        uneven = matches(cell, PADDED) if places == SHORTEST else contains(cell, "^[0-9]+[.]")
        is_number = f"WHEN {matches(cell, places)} THEN {cell}::DOUBLE WHEN {real} AND NOT {uneven} THEN {cell}::DOUBLE"
        return f"CASE {is_number} WHEN {present(cell)} THEN {misfit} END"
    if spelling := reading.spelling:
        fits = [f"{cell} LIKE '{_USUAL[spelling.type]}'"] if spelling.type in _USUAL else []
        casts = " ".join(f"WHEN {fit} THEN {cell}::{spelling.type}" for fit in [*fits, matches(cell, spelling.pattern)])
        return f"CASE {casts} WHEN {present(cell)} THEN {misfit} END"
    if reading.column.is_empty():
        return f"CASE WHEN {cell} IS NOT NULL THEN {misfit}::integer END"
    if reading.column.example() is None:
        return f"CASE WHEN {present(cell)} THEN {misfit} ELSE {cell} END"
    total = f"{matches(tidied(cell), totals.LABEL)} OR ({contains(tidied(cell), totals.HINT)} AND ({gaps}))"
    careful = f"CASE WHEN {total} THEN {_IRREGULAR} ELSE {tidied(cell)} END"
    is_odd = contains(cell, f"{UNTIDY}|{totals.HINT}")
    seen = f"SELECT DISTINCT {cell} FROM cells WHERE NOT {is_odd} LIMIT {MOST_LABELS}"
    labels = [label for (label,) in reading.column.engine.execute(seen).fetchall() if "\0" not in label]
    is_seen = "false"
    if 0 < len(labels) < MOST_LABELS:
        is_seen = f"try_cast({cell} AS ENUM({', '.join(map(literal, labels))})) IS NOT NULL"
    return f"CASE WHEN {is_seen} THEN {cell} WHEN {is_odd} THEN {careful} ELSE {cell} END"
