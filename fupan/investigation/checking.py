"""Step 2: is the data fit to draw conclusions from? Queries observe, and Great Expectations judges."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

import numpy as np

from fupan.brief import Brief, Loading
from fupan.checks.expectations import Expect
from fupan.claims import Citation, Claim
from fupan.findings.checks import Check, CheckKind, Checks, Outcome
from fupan.investigation.columns import check_columns
from fupan.investigation.comparison import Comparison
from fupan.investigation.cube import Cells, Cube
from fupan.investigation.factors import Decomposer
from fupan.investigation.reading import Reading
from fupan.investigation.reconciliation import reconcile
from fupan.periods import hull, midnight, runs
from fupan.semantic.algebra import FORMULA_TOLERANCE
from fupan.semantic.joins import Route, days_joined, routes
from fupan.warehouse.door import DuplicatedKey, Warehouse
from fupan.warehouse.probes import duplicated_keys

MOST_LISTED = 12


def check_data(warehouse: Warehouse, brief: Brief, cube: Cube) -> Checks:
    expect, results, reconciliations = Expect(), [], {}
    for group in brief.groups:
        readings = {name: cube.readings[name] for name in group.metrics if name in cube.readings}
        keys = list(_check_keys(warehouse, group, expect))
        results += [*keys, *_check_presence(warehouse, group, cube, expect, keys)]
        for table in dict.fromkeys(t for name in group.metrics for t in warehouse.dictionary.measure(name).tables):
            results += _check_loading(group, group.loadings[table], expect)
        results += check_columns(warehouse, group, list(readings.values()), expect)
        for name, reading in readings.items():
            comparison = Comparison(warehouse, group, reading.measure.pools)
            results += _check_sums(comparison, reading, cube.cells[name], expect)
            with suppress(DuplicatedKey):  # It has a check of its own.
                results += _check_formulas(Decomposer(comparison, reading, cube.cells[name]), expect)
            if reading.measure.definition.reference:
                check, reconciliations[name] = reconcile(warehouse, group, reading.measure, expect)
                results.append(check)
    unique = {(check.kind, check.subject, check.outcome): check for check in results}
    return Checks(results=list(unique.values()), reconciliations=reconciliations)


def _check(
    kind: CheckKind, subject: str, failed: object, severity: Outcome, detail: str = "", **figures: Claim
) -> Check:
    if not failed:
        return Check(kind=kind, outcome="passed", subject=subject)
    return Check(kind=kind, outcome=severity, subject=subject, detail=detail, figures=figures)


def _check_keys(warehouse: Warehouse, brief: Brief, expect: Expect) -> Iterator[Check]:
    dictionary, windows = warehouse.dictionary, brief.windows
    read = dict.fromkeys(table for name in dictionary.metrics for table in dictionary.measure(name).tables)
    ways = [route for table in read for route in routes(warehouse.workspace, Route(table, table))[1:]]
    spans = windows.spans([*windows.days, *windows.baseline_days])
    for table in read | dict.fromkeys(route.table for route in ways):
        if key := dictionary.tables[table].key:
            joined = [days_joined(warehouse.workspace, route, spans) for route in ways if route.table == table]
            near = hull([each for days in joined for each in days]) if joined and all(joined) else None
            found = duplicated_keys(
                warehouse, table, None if joined or not dictionary.tables[table].time else spans, near
            )
            counts = [float(row["_rows"] or 0) for row in found.rows]
            failed = expect.between(counts, highest=1)
            worst = found.rows[0] if failed else dict.fromkeys([*key, "_rows"])
            rows = Claim(value=worst["_rows"], style="number", method="rows", sources=(Citation(query=found.id),))
            yield _check(
                "key", table, failed, "blocked", ", ".join(f"{name} = {worst[name]}" for name in key), rows=rows
            )


def _check_presence(
    warehouse: Warehouse, brief: Brief, cube: Cube, expect: Expect, keys: list[Check]
) -> Iterator[Check]:
    """Why a metric could not be computed, or could not be compared."""
    windows = brief.windows
    for name in brief.metrics:
        loadings = [brief.loadings[table] for table in warehouse.dictionary.measure(name).tables]
        in_period = sum(loading.rows[day] for loading in loadings for day in windows.period.days)
        if reading := cube.readings.get(name):
            rows = [reading.row_counts(side)[0] for side in (reading.totals.current, reading.totals.baseline)]
            # A scope with no earlier rows, such as a city that has just opened, can still be reported.
            yield _check("has_data", name, False, "blocked")
            if not (reading.adds_by_day or windows.earlier):
                yield _check("has_window", name, True, "warning")
            yield from [_check("has_baseline", name, True, "warning")] if expect.between(rows[1:], lowest=1e-9) else []
        elif expect.between([in_period], lowest=1):
            yield _check("has_data", name, True, "blocked")
        elif late := [loading.table for loading in loadings if loading.through <= windows.period.span[0]]:
            yield _check("loaded", name, True, "blocked", ", ".join(late))
        elif not windows.baseline_days:
            yield _check("has_baseline", name, True, "blocked")
        elif all(check.outcome == "passed" for check in keys):
            yield _check("has_data", name, True, "blocked")


def _check_loading(brief: Brief, loading: Loading, expect: Expect) -> Iterator[Check]:
    windows, table = brief.windows, loading.table
    start, end = windows.period.span
    if loading.through > start:
        stale = expect.at_most([end], [loading.through])
        yield _check("freshness", table, stale, "warning", _moment(loading.through))
    compared = {
        *windows.calendar(windows.days),
        *(day for left_out in windows.left_out for day in left_out.period.days),
    }
    days = [day for day in loading.busy_days if day in compared and midnight(day) < loading.through]
    days = [day for day in days if loading.first_day and day >= loading.first_day]
    failing = expect.between([*(loading.rows[day] for day in days), *loading.busy_hours.values()], lowest=1)
    hours = list(loading.busy_hours)
    empty = [str(run) for run in runs(days[index] for index in failing if index < len(days))]
    empty += [_moment(hours[index - len(days)]) for index in failing if index >= len(days)]
    yield _check(
        "buckets", table, empty, "warning", ", ".join(empty[:MOST_LISTED]) + (", …" if empty[MOST_LISTED:] else "")
    )


def _check_sums(comparison: Comparison, reading: Reading, cells: Cells, expect: Expect) -> Iterator[Check]:
    """The cube went through every join and dimension, and the totals through none."""
    in_period = np.isin(cells.day, comparison.timeline.period)
    parts = [name for name, part in reading.driving.items() if part.adds]
    parts = [name for name in parts if np.isfinite(reading.totals.current[name][0])]
    added = np.array([cells.values[name][in_period].sum() for name in parts])
    totals = np.array([reading.totals.current[name][0] for name in parts])
    sizes = np.array([np.abs(cells.values[name][in_period]).sum() for name in parts])
    failing = expect.at_most(np.abs(added - totals).tolist(), (1e-9 * sizes).tolist())
    worst, sources = next(iter(failing), 0), reading.totals.sources(0)
    figures = {
        "parts": Claim(value=added[worst], style="number", method="cells", sources=sources),
        "total": Claim(value=totals[worst], style="number", method="period", expression=parts[worst], sources=sources),
    }
    yield _check("sums", reading.measure.name, failing, "warning", parts[worst], **figures)


def _check_formulas(decomposer: Decomposer, expect: Expect) -> Iterator[Check]:
    for name, measure in decomposer.measures.items():
        if not (formula := measure.definition.formula):
            continue
        identity = decomposer.identity(name)
        if identity is None or np.isnan(identity.gaps).any():
            yield Check(kind="formula", outcome="not_checked", subject=name, detail=formula)
            continue
        failing = expect.between(identity.gaps.tolist(), highest=FORMULA_TOLERANCE)
        side = ("current", "baseline")[next(iter(failing), 0)]
        figures = {"metric": getattr(identity.metric, side), "formula": getattr(identity.formula, side)}
        yield _check("formula", name, failing, "warning", formula, **figures)


def _moment(local: datetime) -> str:
    return f"{local:%Y-%m-%d %H:%M}"
