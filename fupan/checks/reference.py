"""Reading the metric platform's daily figures from a file, a table or an HTTP endpoint."""

import csv
import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from time import perf_counter
from typing import Any

from sqlglot import exp

from fupan.errors import InputError, ServiceError, suggest
from fupan.logs import withholding_logs
from fupan.periods import Period
from fupan.semantic.dictionary import Measure
from fupan.semantic.expressions import column
from fupan.settings.dictionary import Reference
from fupan.settings.fields import Value
from fupan.warehouse.door import Result, Warehouse
from fupan.warehouse.files.cells import MISSING

TIMEOUT_SECONDS = 20
MOST_BYTES = 20_000_000


@dataclass(frozen=True)
class Platform:
    query: str
    days: dict[date, dict[str, Decimal]]
    """The value, and the numerator and denominator where given, with the decimal places that the platform wrote."""
    stamps: dict[date, Value]


def describe_source(reference: Reference) -> str:
    """Of a URL only the host, since its login, path and query may each hold a secret."""
    path = reference.source.path or reference.source.table or "SQL"
    return reference.label or re.sub(r"(?s)://(?:[^/?#]*@)?([^/?#:]*).*", r"://\1", path)


def require_reference(warehouse: Warehouse, measure: Measure) -> None:
    """A file or table is read now, so that a mistake in it stops the run before it starts."""
    reference, place = _reference(measure)
    if (reference.numerator or reference.denominator) and measure.shape != "ratio":
        raise warehouse.workspace.error(place, f"{measure.name} is not a ratio. Remove numerator and denominator.")
    for value in reference.headers.values():
        warehouse.workspace.expand(value, (*place, "headers"))
    if not _url(warehouse, measure):
        read_platform(warehouse, measure, None)


def read_platform(warehouse: Warehouse, measure: Measure, period: Period | None) -> Platform:
    reference, place = _reference(measure)
    named = {"value": reference.value, "numerator": reference.numerator, "denominator": reference.denominator}
    columns = {"time": reference.time} | {role: name for role, name in named.items() if name}
    with warehouse.dictionary.blaming(place, f"the reference of {measure.name}"):
        if (url := _url(warehouse, measure)) and period:
            result = _ask(warehouse, measure, url, period, columns)
        else:
            query = warehouse.engine.source(reference.source, place, as_written=True)
            found = _match_columns(columns, warehouse.engine.describe(query))
            select = exp.select(*(column(name).as_(role, quoted=True) for role, name in found.items()))
            result = warehouse.run(select.from_(query.subquery("platform")).order_by("1"), cited=bool(period))
        platform = Platform(result.id, {}, {})
        for row in result.rows:
            figures = {role: _number(row[role], columns[role]) for role in columns if role != "time"}
            known = {role: number for role, number in figures.items() if number is not None}
            if row["time"] is not None and known:
                day = _day(row["time"], warehouse)
                if platform.days.setdefault(day, known) != known:
                    raise InputError(f"it has different figures for {day}. Give one row a day, with `source: {{sql}}`.")
                platform.stamps[day] = row["time"]
    return platform


def _reference(measure: Measure) -> tuple[Reference, tuple[str, ...]]:
    assert measure.definition.reference
    return measure.definition.reference, ("metrics", measure.name, "reference")


def _url(warehouse: Warehouse, measure: Measure) -> str | None:
    reference, place = _reference(measure)
    path = warehouse.workspace.expand(reference.source.path or "", place)
    return path if path.startswith(("http://", "https://")) else None


def _ask(warehouse: Warehouse, measure: Measure, url: str, period: Period, columns: Mapping[str, str]) -> Result:
    import httpx  # Here, since most workspaces have no endpoint.

    reference, place = _reference(measure)
    headers = {name: warehouse.workspace.expand(value, place) for name, value in reference.headers.items()}
    url, started = url.replace("{start}", str(period.first)).replace("{end}", str(period.last)), perf_counter()
    body = bytearray()
    try:
        with withholding_logs(), httpx.stream("GET", url, headers=headers, timeout=TIMEOUT_SECONDS) as response:
            if not response.is_success:
                raise ServiceError(f"HTTP {response.status_code}")
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > MOST_BYTES or perf_counter() - started > TIMEOUT_SECONDS:
                    raise ServiceError(f"the reply is past {MOST_BYTES:,} bytes or {TIMEOUT_SECONDS} seconds")
        records = _records(body.decode("utf-8-sig"))
        found = _match_columns(columns, records[0]) if records else {}
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, json.JSONDecodeError, RecursionError, csv.Error) as error:
        raise ServiceError(type(error).__name__) from None  # The message may repeat the URL.
    rows = [
        {role: None if (v := record.get(name)) is None else str(v) for role, name in found.items()}
        for record in records
    ]
    return warehouse.record(f"-- GET {describe_source(reference)} ({period})", rows, perf_counter() - started)


def _records(text: str) -> list[dict[str, Any]]:
    """CSV, a JSON list of objects, or an envelope such as {"data": [...]} around one."""
    if not text.lstrip().startswith(("[", "{")):
        return list(csv.DictReader(io.StringIO(text)))
    waiting = [json.loads(text, parse_float=str, parse_int=str)]
    for node in waiting:
        if isinstance(node, list) and node and all(isinstance(entry, dict) for entry in node):
            return node
        waiting += node.values() if isinstance(node, dict) else []
    return []


def _match_columns(columns: Mapping[str, str], present: Mapping[str, object]) -> dict[str, str]:
    known = {str(name).strip().casefold(): name for name in present}
    for name in columns.values():
        if name.casefold() not in known:
            raise InputError(f'it has no column "{name}". {suggest(name, map(str, present))}')
    return {role: known[name.casefold()] for role, name in columns.items()}


def _number(value: Value, name: str) -> Decimal | None:
    try:
        # A lone ".0" is how programs print a whole number, and says nothing of its rounding.
        number = None if value is None or value in ("", *MISSING) else Decimal(str(value).removesuffix(".0"))
        return number if number is not None and number.is_finite() else None
    except InvalidOperation:
        raise InputError(
            f'{name} has "{value}", which is no plain number. For percent, drop the sign and set `scale: 0.01`.'
        ) from None


def _day(value: Value, warehouse: Warehouse) -> date:
    try:
        moment = datetime.fromisoformat(str(value))
    except ValueError:
        try:
            period = Period.parse(str(value))
        except InputError:
            period = None
        if period is None or len(period) > 1:
            raise InputError(f'"{value}" is not a day such as 2026-03-02. Convert it with `source: {{sql}}`.') from None
        return period.first
    return (moment.astimezone(warehouse.workspace.settings.zone) if moment.tzinfo else moment).date()
