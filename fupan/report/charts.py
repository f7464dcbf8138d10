"""The report's Plotly figures. Every mark carries the number of its claim, so a click can open it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate
from math import cos, radians

from fupan.brief import Brief, Windows
from fupan.claims import Claim
from fupan.findings.causes import Attribution, Bubble, Heat
from fupan.findings.effects import Effect
from fupan.findings.trends import Factor, Trend
from fupan.periods import DAY, MONTHS_IN, STEP_DAYS, midnight
from fupan.report.plots import (
    ACCENT,
    BAD,
    BAND,
    DOWN,
    GOOD,
    INK,
    LEGEND,
    MUTED,
    SHADE,
    UP,
    Chart,
    Trace,
    number_axis,
    plain_figure,
    plain_text,
    rows_axis,
    trace,
)
from fupan.voice import Voice

LABELLED_BUBBLES = 20


@dataclass(frozen=True)
class Charts:
    brief: Brief
    voice: Voice
    register: Callable[[Claim], int]

    def trend(self, metric: str, trend: Trend) -> Chart:
        points, windows = trend.points, self.brief.of(metric).windows
        days, banded = [str(point.day) for point in points], [point for point in points if point.low is not None]
        in_period = [point for point in points if point.day in windows.period]
        band = trace(
            "scatter",
            x=[str(point.day) for point in [*banded, *reversed(banded)]],
            y=[*(point.high for point in banded), *(point.low for point in reversed(banded))],
            name=self.voice.say("chart.band"),
            mode="none",
            fill="toself",
            fillcolor=BAND,
            hoverinfo="skip",
        )
        expected = trace(
            "scatter",
            x=[str(point.day) for point in in_period],
            y=[point.expected for point in in_period],
            name=self.voice.say("chart.baseline"),
            mode="lines" if len(in_period) > 1 else "markers",
            line={"color": MUTED, "dash": "dot", "width": 1.5},
            hoverinfo="skip",
        )
        colours = [ACCENT if point.day in windows.period else INK for point in points]
        actual = self._line(days, [point.value for point in points], "chart.actual", INK)
        actual.update(marker={"color": colours, "size": [7 if colour == ACCENT else 3 for colour in colours]})
        return self._over_time([band, expected, actual], trend.current, windows, windows.days[-1])

    def effect(self, metric: str, effect: Effect) -> Chart:
        days = [str(point.day) for point in effect.points]
        other = self._line(days, [point.counterfactual for point in effect.points], "chart.counterfactual", MUTED)
        other.update(mode="lines", line=other["line"] | {"dash": "dot"})
        actual = self._line(days, [point.actual for point in effect.points], "chart.treated", ACCENT)
        return self._over_time(
            [other, actual], effect.points[0].actual, self.brief.of(metric).windows, effect.points[-1].day
        )

    def causes(self, metric: str, trend: Trend, attribution: Attribution) -> Chart:
        """Without a cause to show, the first dimension's values make the steps."""
        voice = self.voice
        steps = [(f"{voice.segment(c.segment)}\n{voice.period(c.days)}", c.contribution) for c in attribution.causes]
        if steps or not attribution.overview:
            return self._waterfall(metric, trend, [*steps, (voice.say("chart.remainder"), attribution.remainder)])
        level = attribution.overview[0]
        steps = [(voice.value(row.value, row.others), row.contribution) for row in level.rows]
        return self._waterfall(
            metric, trend, steps + ([(voice.say("drill.overlap"), level.overlap)] if level.overlap else [])
        )

    def factors(self, metric: str, trend: Trend, factors: Sequence[Factor]) -> Chart:
        return self._waterfall(metric, trend, [(self.voice.factor(factor), factor.contribution) for factor in factors])

    def heat(self, metric: str, heat: Heat) -> Chart:
        cells = [row.cells for row in heat.rows]
        labels = [self.voice.day(time[:10], "date.short") + time[10:] for time in heat.times]
        drawn = trace(
            "heatmap",
            z=[[cell.value for cell in row] for row in cells],
            customdata=[list(map(self.register, row)) for row in cells],
            text=[[plain_text(self.voice.number(cell)) for cell in row] for row in cells],
            hoverinfo="text",
            colorscale=self._scale(metric),
            zmid=0,
            showscale=False,
            xgap=2,
            ygap=2,
        )
        every = -(-len(labels) // 10)
        times = {"tickvals": list(range(0, len(labels), every)), "ticktext": labels[::every]}
        names = rows_axis([plain_text(self.voice.value(row.value), 24, 1) for row in heat.rows])
        return plain_figure([drawn], 70 + 30 * len(cells), times, names, meta={"cells": len(labels)})

    def map(self, metric: str, attribution: Attribution) -> Chart:
        """Plain axes, since geographic traces fetch outlines from the network, and borders are not ours to draw."""
        bubbles = attribution.bubbles[::-1]
        names = [plain_text(self.voice.value(bubble.value), 24, 1) for bubble in bubbles]
        volumes = [max(bubble.share_of_volume.value or 0, 0) for bubble in bubbles]
        sides = _label_sides(attribution.bubbles)[::-1]
        drawn = trace(
            "scatter",
            x=[bubble.longitude for bubble in bubbles],
            y=[bubble.latitude for bubble in bubbles],
            mode="markers+text",
            text=[name if side else "" for name, side in zip(names, sides, strict=True)],
            textposition=[side or "top center" for side in sides],
            cliponaxis=False,
            hovertext=[
                f"{name}: {plain_text(self.voice.number(b.contribution))}"
                for name, b in zip(names, bubbles, strict=True)
            ],
            hoverinfo="text",
            customdata=[self.register(bubble.contribution) for bubble in bubbles],
            marker={
                "size": [6 + 26 * (volume / (max(volumes) or 1)) ** 0.5 for volume in volumes],
                "color": [bubble.contribution.value for bubble in bubbles],
                "colorscale": self._scale(metric),
                "cmid": 0,
                "line": {"color": MUTED, "width": 0.7},
            },
        )
        middle = sum(bubble.latitude for bubble in bubbles) / len(bubbles)
        north = {"ticksuffix": "°", "scaleanchor": "x", "scaleratio": 1 / max(cos(radians(middle)), 0.2)}
        margin = {"l": 8, "r": 16, "t": 24, "b": 8}  # The northernmost name stands above the axes.
        return plain_figure([drawn], 480, {"ticksuffix": "°", "showgrid": True}, north, margin=margin)

    def _line(self, days: list[str], claims: list[Claim], name: str, colour: str) -> Trace:
        return trace(
            "scatter",
            x=days,
            y=[claim.value for claim in claims],
            customdata=list(map(self.register, claims)),
            text=[
                f"{self.voice.day(day)}: {plain_text(self.voice.number(claim))}"
                for day, claim in zip(days, claims, strict=True)
            ],
            hoverinfo="text",
            name=self.voice.say(name),
            mode="lines+markers",
            line={"color": colour, "width": 1.5},
            marker={"size": 4},
        )

    def _over_time(self, traces: list[Trace], sample: Claim, windows: Windows, last: date) -> Chart:
        half = DAY * STEP_DAYS[windows.step] / 2
        edges = {"x0": str(midnight(windows.period.first) - half), "x1": str(midnight(last) + half), "y0": 0, "y1": 1}
        shade = {"type": "rect", "yref": "paper", "fillcolor": SHADE, "line": {"width": 0}, "layer": "below", **edges}
        dates = {
            "type": "date",
            "tickformat": "%Y-%m" if windows.step in MONTHS_IN else self.voice.phrase("chart.dates"),
        }
        return plain_figure(traces, 260, dates, number_axis(sample.unit), shapes=[shade], **LEGEND)

    def _waterfall(self, metric: str, trend: Trend, steps: list[tuple[str, Claim]]) -> Chart:
        bars = [
            (self.voice.say("column.baseline"), trend.baseline),
            *steps,
            (self.voice.say("column.current"), trend.current),
        ]
        values = [claim.value or 0 for _, claim in bars]
        rising, falling = self._colours(metric)
        drawn = trace(
            "waterfall",
            orientation="h",
            x=values,
            measure=["absolute", *["relative"] * len(steps), "absolute"],
            text=[plain_text(self.voice.number(claim)) for _, claim in bars],
            customdata=[self.register(claim) for _, claim in bars],
            textposition="outside",
            cliponaxis=False,
            hoverinfo="none",
            increasing={"marker": {"color": rising}},
            decreasing={"marker": {"color": falling}},
            totals={"marker": {"color": MUTED}},
            connector={"line": {"color": MUTED, "width": 0.7}},
        )
        levels = list(accumulate(values[:-1]))
        low, high = min(levels), max(levels)
        room = (high - low) or abs(high) or 1
        # From zero where the steps can be seen so; otherwise the axis starts near them.
        start = 0 if 0 <= low <= 2 * room else low - 0.6 * room
        numbers = number_axis(trend.current.unit) | {"range": [start, high + 0.4 * room]}
        labels = rows_axis([plain_text(label, 26, 3) for label, _ in bars])
        return plain_figure([drawn], 50 + 44 * len(bars), numbers, labels)

    def _colours(self, metric: str) -> tuple[str, str]:
        """For a rise and for a fall."""
        return {"higher": (GOOD, BAD), "lower": (BAD, GOOD), None: (UP, DOWN)}[
            self.brief.settings.metrics[metric].better
        ]

    def _scale(self, metric: str) -> list[tuple[float, str]]:
        rising, falling = self._colours(metric)
        return [(0, falling), (0.5, "#f6f8fa"), (1, rising)]


def _label_sides(bubbles: Sequence[Bubble]) -> list[str | None]:
    """Where each name goes, the largest contribution first. Neighbours take different sides, or go without."""
    places = [complex(bubble.longitude, bubble.latitude) for bubble in bubbles]
    near = max(abs(place - places[0]) for place in places) / 12
    sides: list[str | None] = []
    for index, place in enumerate(places):
        neighbours = [other for other, side in zip(places, sides, strict=False) if side and abs(other - place) < near]
        if index >= LABELLED_BUBBLES or len(neighbours) > 1:
            sides.append(None)
        else:
            across = "right" if neighbours and place.real > neighbours[0].real else "left"
            sides.append(f"middle {across}" if neighbours else "top center")
    return sides
