"""Whether two results say the same, whatever their columns are called and however their times are written."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, tzinfo
from decimal import Decimal

from fupan.settings.fields import Value

TOLERANCE = 1e-6
FEWEST_DIGITS = 3
"""A typed 0.5 is not taken for anything that rounds to it, but 0.512 is."""

_SHOWN = re.compile(r"-?\d{1,3}(,\d{3})*(\.\d+)?%?")

Row = dict[str, Value]
Alike = Callable[[Value, Value], bool]


def within(tolerance: float | None = None, *, typed: bool = False) -> Alike:
    """Whole numbers must be equal, unless a tolerance is given. A `typed` number may be as an answer shows it."""

    def alike(expected: Value, actual: Value) -> bool:
        if typed and isinstance(expected, str) and isinstance(actual, int | float) and _SHOWN.fullmatch(expected):
            expected = float(Decimal(expected.replace(",", "").replace("%", "e-2")))
        if not (isinstance(expected, int | float) and isinstance(actual, int | float)):
            return str(expected) == str(actual) and (expected is None) == (actual is None)
        if tolerance is None and isinstance(expected, int) and isinstance(actual, int):
            return expected == actual
        _, digits, exponent = Decimal(repr(float(expected))).as_tuple()
        rounded = typed and isinstance(expected, float) and len(digits) >= FEWEST_DIGITS and isinstance(exponent, int)
        slack = 0.5 * 10.0 ** min(int(exponent), 0) if rounded else 1e-12
        return math.isclose(expected, actual, rel_tol=TOLERANCE if tolerance is None else tolerance, abs_tol=slack)

    return alike


def same_rows(
    expected: Sequence[Row], actual: Sequence[Row], zone: tzinfo, alike: Alike | None = None, *, ordered: bool = False
) -> bool:
    """Each expected column must be among the actual ones, of which there may be more."""
    if len(expected) != len(actual) or not expected:
        return len(expected) == len(actual)
    wanted, given, alike = _columns(expected, zone), _columns(actual, zone), alike or within()

    def fits(chosen: list[int]) -> bool:
        ours, theirs = zip(*wanted[: len(chosen)], strict=True), zip(*(given[at] for at in chosen), strict=True)
        if ordered:
            return all(all(map(alike, *pair)) for pair in zip(ours, theirs, strict=True))
        return _paired(sorted(ours, key=_order), sorted(theirs, key=_order), alike)

    def choices(chosen: list[int]) -> Iterator[list[int]]:
        if len(chosen) == len(wanted):
            yield chosen
            return
        # Of columns that are equal, one stands for all. Trying each would take factorial time.
        for at in {column: at for at, column in enumerate(given) if at not in chosen}.values():
            if fits([*chosen, at]):
                yield from choices([*chosen, at])

    return any(choices([]))


def _paired(ours: list[tuple[Value, ...]], theirs: list[tuple[Value, ...]], alike: Alike) -> bool:
    """Sorted rows mostly pair off in order. Numbers that nearly tie may have changed places."""
    for row in ours:
        if (at := next((at for at, other in enumerate(theirs) if all(map(alike, row, other))), None)) is None:
            return False
        del theirs[at]
    return True


def _order(row: tuple[Value, ...]) -> list[tuple[float, str]]:
    return [(cell, "") if isinstance(cell, int | float) else (math.inf, str(cell)) for cell in row]


def _columns(rows: Sequence[Row], zone: tzinfo) -> list[tuple[Value, ...]]:
    return [tuple(_local(row[name], zone) for row in rows) for name in rows[0]]


def _local(cell: Value, zone: tzinfo) -> Value:
    """A month, a day and a time with or without its offset all become the local time at which they start."""
    if not (isinstance(cell, str) and re.match(r"\d{4}-\d\d(-\d\d|$)", cell)):
        return cell
    try:
        moment = datetime.fromisoformat(cell if len(cell) > len("2026-03") else f"{cell}-01")
    except ValueError:
        return cell
    return (moment.astimezone(zone) if moment.tzinfo else moment).replace(tzinfo=None).isoformat()
