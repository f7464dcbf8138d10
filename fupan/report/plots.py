"""What all charts share. They are Plotly's JSON, since its Python classes take longer than the rest of a report.

The tests hold every chart to Plotly's schema.
"""

from html import escape
from textwrap import wrap
from typing import Any

INK, MUTED, GRID, BAND, SHADE = "#1d2733", "#7b8794", "#e8ecf0", "rgba(123,135,148,0.16)", "rgba(47,111,237,0.07)"
ACCENT, BAD, GOOD, UP, DOWN = "#2f6fed", "#d1453b", "#1f9d6b", "#e08a1e", "#3f7fbf"
LEGEND: dict[str, Any] = {
    "showlegend": True,
    "legend": {"orientation": "h", "x": -0.01, "y": 1.02, "yanchor": "bottom"},
}

Chart = dict[str, Any]
Trace = dict[str, Any]
Axis = dict[str, Any]


def trace(kind: str, **properties: Any) -> Trace:
    return {"type": kind, **properties}


def plain_figure(traces: list[Trace], height: int, x: Axis, y: Axis, **layout: Any) -> Chart:
    axis = {
        "automargin": True,
        "fixedrange": True,
        "zeroline": False,
        "gridcolor": GRID,
        "ticklabelstandoff": 4,
        "tickfont": {"color": "#52606d"},
    }
    return {
        "data": traces,
        "layout": {
            "height": height,
            "margin": {"l": 8, "r": 16, "t": 8, "b": 8},
            "font": {"family": "inherit", "size": 12, "color": INK},
            "showlegend": False,
            "hovermode": "closest",
            "xaxis": axis | {"showgrid": False} | x,
            "yaxis": axis | y,
            **layout,
        },
    }


def number_axis(unit: str | None) -> Axis:
    return {"tickformat": ",.4~%" if unit == "percent" else ",.6~r", "showgrid": True}


def rows_axis(labels: list[str]) -> Axis:
    return {"tickvals": list(range(len(labels))), "ticktext": labels, "autorange": "reversed", "showgrid": False}


def plain_text(text: str, width: int = 200, lines: int = 1) -> str:
    """Plotly reads labels as markup."""
    wrapped = [line for part in text.splitlines() for line in wrap(part, width if part.isascii() else width * 2 // 3)]
    return "<br>".join(escape(line, quote=False) for line in wrapped[:lines]) + ("…" if wrapped[lines:] else "")
