"""The chart that fits an answer's rows: lines over time, bars across values, or none."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from plotly.offline import get_plotlyjs

from fupan.replies import Reply
from fupan.report.answers import cell, figures_of, measures_of, voice_of
from fupan.report.page import Page
from fupan.report.plots import (
    ACCENT,
    BAD,
    GOOD,
    INK,
    LEGEND,
    MUTED,
    UP,
    Axis,
    Chart,
    Trace,
    number_axis,
    plain_figure,
    plain_text,
    rows_axis,
    trace,
)
from fupan.settings import Settings
from fupan.settings.fields import Value
from fupan.voice import Voice

COLOURS = [ACCENT, UP, GOOD, BAD, "#7a5cc9", "#1aa3b8", MUTED, INK]
MOST_BARS = 25

Series = dict[str, dict[Value, Value]]


def figure(reply: Reply, settings: Settings) -> Chart | None:
    """Columns in another unit than the first's are left to the table."""
    measures, voice = measures_of(reply), voice_of(reply, settings)
    if len(reply.rows) < 2 or not measures or not 1 <= len(reply.splits) <= 2:
        return None
    figures, rank = figures_of(reply), reply.lookup and reply.lookup.rank
    if reply.lookup and rank and rank.figure != "value":
        measures = [reply.lookup.column(rank.metric, rank.figure)]
    else:
        measures = [name for name in measures if figures.get(name, "value") in ("value", "baseline")] or measures
    unit = reply.units.get(measures[0])
    measures = [name for name in measures if reply.units.get(name) == unit]
    timed = [name for name in reply.splits if all(re.match(r"\d{4}-\d\d\b", str(row[name])) for row in reply.rows)]
    # Days in order of their size are a ranking, not a trend.
    times = [str(row[timed[0]]) for row in reply.rows] if timed else []
    over_time = bool(times) and not rank and (len(reply.splits) == 2 or times == sorted(times))
    along = timed[0] if over_time else reply.splits[0]
    series = _series(reply, along, measures, voice)
    if len(series) > len(COLOURS):
        return None
    if over_time:
        return _lines(series, number_axis(unit))
    numbers = number_axis(unit)
    if (count := len({row[along] for row in reply.rows})) > MOST_BARS:
        numbers["title"] = {"text": voice.say("answer.first_bars", shown=MOST_BARS, count=count)}
    return _bars(series, numbers, partial(cell, reply, along, voice=voice))


def chart_page(reply: Reply, settings: Settings) -> str:
    """One offline file, with the sentence and the chart."""
    page = Page(voice_of(reply, settings), "html")
    page.figures += filter(None, [figure(reply, settings)])
    return page.document(reply.sentence, page.render("answer.jinja", reply=reply), {}, get_plotlyjs())


def _series(reply: Reply, along: str, measures: list[str], voice: Voice) -> Series:
    across = next((name for name in reply.splits if name != along), None)
    series: Series = {}
    for row in reply.rows:
        for name in measures[:1] if across else measures:
            label = cell(reply, across, row[across], voice) if across else reply.labels.get(name, name)
            series.setdefault(label, {})[row[along]] = row[name]
    return series


def _lines(series: Series, numbers: Axis) -> Chart:
    def line(name: str, points: dict[Value, Value]) -> Trace:
        times = sorted(points, key=str)
        mode = "lines+markers" if len(times) <= 40 else "lines"
        local = [str(each)[:19] for each in times]  # Plotly has no zones.
        return trace("scatter", x=local, y=[points[each] for each in times], name=plain_text(name, 30), mode=mode)

    stops = [_stop(None, 864e5 - 1, "%m-%d %H:%M"), _stop(864e5, None)]
    times = {"type": "date", "tickformatstops": stops, "nticks": 4}  # More would be slanted on a phone.
    return plain_figure([line(*each) for each in series.items()], 260, times, numbers, colorway=COLOURS, **LEGEND)


def _stop(low: float | None, high: float | None, form: str = "%Y-%m-%d") -> dict[str, Any]:
    return {"dtickrange": [low, high], "value": form}


def _bars(series: Series, numbers: Axis, label: Callable[[Value], str]) -> Chart:
    values = list(dict.fromkeys(value for points in series.values() for value in points))[:MOST_BARS]
    bars = [
        trace(
            "bar",
            x=[points.get(value) for value in values],
            name=plain_text(name, 30),
            orientation="h",
            hoverinfo="x+name",
        )
        for name, points in series.items()
    ]
    labels = [plain_text(label(value), 24) for value in values]
    height = 70 + (14 + 10 * len(bars)) * len(values)
    return plain_figure(bars, height, numbers, rows_axis(labels), colorway=COLOURS, **LEGEND)
