"""Rules for dates and times.

In a warehouse every timestamp is a reading of some clock: a zoned one of UTC's, and any other of the workspace's. So no
setting of the server, and none of its habits with zones, has a say. A difference of two is a number of microseconds.
"""

import re
from typing import TYPE_CHECKING

from sqlglot import Dialect, exp
from sqlglot.time import format_time

from fupan.warehouse.remote.forms import enclosed, spelled
from fupan.warehouse.remote.rules import name_of, operands, rule
from fupan.warehouse.remote.values import TIMES, arithmetic, converted

if TYPE_CHECKING:
    from fupan.warehouse.remote.translation import Translator

MICROS = 1_000_000
SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}
MONTHS = {"month": 1, "quarter": 3, "year": 12}
_PARTS = ("year", "quarter", "month", "week", "day", "dayofyear", "hour", "minute", "second")
_SYNONYMS = {"dow": "dayofweek", "doy": "dayofyear", "isodow": "isodow", "epoch": "epoch"}


@rule("attimezone")
def _at_zone(to: "Translator", node: exp.AtTimeZone) -> exp.Expr:
    write, zone, zoned = to.grammar.write, node.args["zone"], to.family(node.this) == "zoned"
    if not zone.is_string:
        raise to.untranslatable(node)
    time = to(node.this) if zoned else converted(to, node.this, "local")
    if zone.name == "UTC":
        return time
    if (name := "local" if zoned else "instant") in to.grammar.forms:
        return write(name, time, zone.copy())

    def moved(by: int, offset_at: exp.Expr) -> exp.Expr:
        return write("shift", time, spelled(f":a * {by * MICROS}", _whole(to, write("offset", offset_at, zone.copy()))))

    # As in DuckDB, a time that happens twice is the later one, and one that is skipped moves on by the gap.
    return moved(1, time) if zoned else moved(-1, moved(-1, write("shift", time, exp.convert(86400 * MICROS))))


@rule(*_PARTS, "dayofweekiso")
def _part(to: "Translator", node: exp.Func) -> exp.Expr:
    if to.family(node.this) not in TIMES:
        raise to.untranslatable(node)
    return enclosed(to.grammar.write(node.key.replace("dayofweekiso", "isodow"), converted(to, node.this, "local")))


@rule("extract", "date_part", "datepart")
def _extract(to: "Translator", node: exp.Func) -> exp.Expr:
    part, time = operands(node)
    if (name := part.name.lower()) not in (*_PARTS, *_SYNONYMS, *_SYNONYMS.values()):
        raise to.untranslatable(node)
    return to.expand(f"{_SYNONYMS.get(name, name)}(:a)", time)


@rule("timestamptrunc", "datetrunc")
def _truncate(to: "Translator", node: exp.Func) -> exp.Expr:
    if (unit := _unit(node)) not in SECONDS | MONTHS:
        raise to.untranslatable(node)
    if to.family(node.this) == "zoned":
        local = to.say(":a AT TIME ZONE :b", node.this, to.zone)
        start = to.say(f"date_trunc('{unit}', :a)", local)
        if SECONDS.get(unit, 86400) < 86400:
            return to.expand(":a - (:b - :c)", node.this, local, start)
        return converted(to, start, "zoned")
    truncated = to.grammar.write("truncate", converted(to, node.this, "local"), exp.convert(unit))
    return to.grammar.cast(truncated, to.family(node))


@rule("add", "sub")
def _add(to: "Translator", node: exp.Binary) -> exp.Expr:
    (time, other), sign = (node.left, node.right), "-" if isinstance(node, exp.Sub) else "+"
    if sign == "+" and to.family(other) in TIMES:
        time, other = other, time
    first, second, other = to.family(time), to.family(other), other.unnest()
    if first not in TIMES:
        if "interval" in (first, second):
            raise to.untranslatable(node)
        return arithmetic(to, node)
    if second in TIMES:
        if first == second == "date":
            return to.expand("date_diff('day', :b, :a)", time, other)
        clock = "zoned" if "zoned" in (first, second) else "local"
        return _elapsed(to, converted(to, other, clock), converted(to, time, clock))
    if second == "integer":
        return to.expand(f"CAST(:a {sign} INTERVAL (:b) DAY AS DATE)", time, other)

    start = to(time) if first == "zoned" else converted(to, time, "local")
    if not isinstance(other, exp.Interval):
        return enclosed(to.grammar.write("shift", start, spelled(f"0 {sign} :a", to(other))))
    if (unit := _unit(other)) not in SECONDS | MONTHS or to.family(
        count := exp.cast(other.this, "bigint")
    ) != "integer":
        raise to.untranslatable(node)
    if first == "zoned" and SECONDS.get(unit, 86400) >= 86400:  # A day is not always 24 hours.
        return to.expand(f"((:a AT TIME ZONE :b) {sign} :c) AT TIME ZONE :b", time, to.zone, other)
    name, step = ("shift_months", MONTHS[unit]) if unit in MONTHS else ("shift", SECONDS[unit] * MICROS)
    return enclosed(to.grammar.write(name, start, to.expand(f"0 {sign} :a * {step}", count)))


@rule("timetounix")
def _epoch(to: "Translator", node: exp.Func) -> exp.Expr:
    if (kind := to.family(node.this)) == "interval":
        micros = to(node.this)
    else:
        time = to(node.this) if kind == "zoned" else converted(to, node.this, "local")
        micros = _elapsed(to, to.expand("TIMESTAMP '1970-01-01'"), time)
    return enclosed(exp.Div(this=to.grammar.cast(micros, "float"), expression=exp.convert(MICROS), typed=True))


@rule("unixtotime")
def _from_epoch(to: "Translator", node: exp.UnixToTime) -> exp.Expr:
    if to.family(node) not in TIMES:
        raise to.untranslatable(node)
    step = 10 ** (6 - int(node.text("scale") or 0))
    whole = "CAST(:a AS BIGINT) * :b" if to.family(node.this) == "integer" else "CAST(:a * :b AS BIGINT)"
    micros = to.expand(whole, node.this, exp.convert(step))
    return enclosed(to.grammar.write("shift", to.expand("TIMESTAMP '1970-01-01'"), _whole(to, micros)))


@rule("datediff")
def _date_diff(to: "Translator", node: exp.DateDiff) -> exp.Expr:
    """DuckDB counts the boundaries between two times, and not whole units."""
    unit, ends = _unit(node), [node.this, node.expression]
    if unit in MONTHS:
        count = f"(year(:a) * 12 + month(:a) - 1) // {MONTHS[unit]}"
    elif unit == "day":
        count = "CAST(floor(epoch(CAST(:a AS TIMESTAMP)) / 86400) AS BIGINT)"
    elif unit in ("hour", "minute", "second"):
        count = f"CAST(floor(epoch(:a) / {SECONDS[unit]}) AS BIGINT)"
        if "zoned" in map(to.family, ends):
            ends = [exp.cast(end, "timestamptz") for end in ends]
    else:
        raise to.untranslatable(node)
    return enclosed(
        to.expand(":a - :b", *(to.say(count, exp.cast(end, "timestamp") if end.is_string else end) for end in ends))
    )


@rule("strtotime", "timetostr")
def _formatted(to: "Translator", node: exp.Func) -> exp.Expr:
    if not re.fullmatch(r"(%[YmdHMS]|[-/:. ])+", codes := node.text("format")):
        raise to.untranslatable(node)
    mapping = Dialect.get_or_raise(to.grammar.time_format).INVERSE_TIME_MAPPING
    own = exp.convert(re.sub("%.", lambda code: format_time(code[0], mapping) or "", codes))
    if name_of(node) == "timetostr":
        return to.grammar.write("strftime", converted(to, node.this, "local"), own)
    return to.grammar.cast(to.grammar.write("strptime", to(node.this), own), "local")


def _elapsed(to: "Translator", start: exp.Expr, end: exp.Expr) -> exp.Expr:
    return enclosed(to.grammar.write("elapsed", start, end))


def _whole(to: "Translator", number: exp.Expr) -> exp.Expr:
    return to.grammar.cast(number, "integer")


def _unit(node: exp.Expr) -> str:
    return node.text("unit").lower().removesuffix("s")
