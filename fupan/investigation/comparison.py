"""Exact figures for the period and its baseline, in total or by group."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from fupan.analysis.panel import Floats, Timeline
from fupan.brief import Brief
from fupan.claims import Citation, Claim, Style
from fupan.findings import Sides
from fupan.periods import DAY, midnight
from fupan.semantic import terms
from fupan.semantic.algebra import evaluate
from fupan.semantic.compiler import Selection
from fupan.semantic.dictionary import Measure
from fupan.semantic.parts import Part
from fupan.semantic.terms import Term
from fupan.settings.fields import Value
from fupan.warehouse.door import Result, Warehouse, steadied

PERIOD = "period"

Group = dict[str, Value]
Values = dict[str, Floats]
"""An array for each part."""
Labels = dict[str, tuple[tuple[date, ...], float]]
"""The baseline's windows, each with its days and its weight."""


@dataclass(frozen=True)
class Figures:
    """Parts in the period and in the baseline scaled to it, with one entry per group."""

    groups: list[Group]
    current: Values
    baseline: Values
    queries: tuple[str, ...]
    earlier: Values = field(default_factory=dict)
    """The baseline's windows before weighting, one row each."""
    method: str | None = None

    def sources(self, index: int) -> tuple[Citation, ...]:
        match = {name: [value] for name, value in self.groups[index].items()}
        return tuple(Citation(query=query, match=match) for query in self.queries)

    def without(self, key: str, values: Collection[Value]) -> "Figures":
        kept = [index for index, group in enumerate(self.groups) if group[key] not in values]
        current, baseline = (
            {name: each[kept] for name, each in side.items()} for side in (self.current, self.baseline)
        )
        return Figures([self.groups[index] for index in kept], current, baseline, self.queries)

    def total(self, *keys: str) -> "Figures":
        """The groups added up, by these keys or all as one. Only the parts that add up are right."""
        labels = [tuple(group[key] for key in keys) for group in self.groups]
        position = {label: index for index, label in enumerate(sorted(set(labels) if keys else [()], key=repr))}
        rows = np.array([position[label] for label in labels], np.intp)
        current, baseline = (
            {name: np.bincount(rows, each, len(position)).astype(float) for name, each in side.items()}
            for side in (self.current, self.baseline)
        )
        return Figures([dict(zip(keys, label, strict=True)) for label in position], current, baseline, self.queries)


@dataclass(frozen=True)
class Series:
    """Parts by group (rows) and by day of the timeline (columns)."""

    groups: list[Group]
    values: Values
    query: str
    blanks: dict[str, float]
    """Each part's value where there are no rows."""

    def filled(self, groups: list[Group]) -> "Series":
        """Exactly these groups, whether or not they have rows."""
        position = {tuple(group.values()): index for index, group in enumerate(self.groups)}
        rows = [position.get(tuple(group.values()), -1) for group in groups]
        values = {
            name: np.vstack([each, np.full(each.shape[1], self.blanks[name])])[rows]
            for name, each in self.values.items()
        }
        return replace(self, groups=groups, values=values)


@dataclass(frozen=True)
class Comparison:
    warehouse: Warehouse
    brief: Brief
    pools: bool
    """Whether baseline rows are pooled, as for a ratio, or weighted by like weekdays, as for a sum."""

    @cached_property
    def days(self) -> list[date]:
        windows = self.brief.windows
        start = min(windows.history, default=windows.period.first).toordinal()
        recent = map(date.fromordinal, range(start, windows.days[-1].toordinal() + 1))
        return sorted({*recent, *windows.baseline_days})

    @cached_property
    def timeline(self) -> Timeline:
        windows, position = self.brief.windows, {day: index for index, day in enumerate(self.days)}
        weights = np.zeros((len(windows.days), len(self.days)))
        for row, day in enumerate(windows.days):
            for other, weight in self._weights([day]).items():
                weights[row, position[other]] = weight
        ordinals = np.array([day.toordinal() for day in self.days], dtype=np.intp)
        period, history = (
            np.array([position[day] for day in days], np.intp) for days in (windows.days, windows.history)
        )
        return Timeline(ordinals, period, weights, history)

    def select(
        self, parts: Iterable[Part], days: Iterable[date], keys: Mapping[str, Term], where: Sequence[Term] = ()
    ) -> Selection:
        """Every selection of a retrospective is made here, so none leaves its scope."""
        return Selection(list(parts), self.brief.windows.spans(days), keys, [terms.inside(self.brief.scope), *where])

    def figures(
        self,
        parts: Iterable[Part],
        *,
        days: Sequence[date] | None = None,
        by: Mapping[str, Term] | None = None,
        where: Sequence[Term] = (),
        cited: bool = True,
        as_they_are: bool = False,
    ) -> Figures:
        """`days` narrows the period, and the baseline with it. `as_they_are` takes the baseline's rows unweighted."""
        days, by = days or self.brief.windows.days, by or {}
        batches: dict[str, tuple[Labels, list[Part]]] = {}
        for _, part in sorted({part.name: part for part in parts}.items()):
            labels = {"baseline": (self.brief.windows.baseline_days, 1.0)} if as_they_are else self._labels(part, days)
            batches.setdefault(repr(labels), (labels, []))[1].append(part)

        results = []
        for labels, batch in batches.values():
            windows = {PERIOD: tuple(days)} | {label: own for label, (own, _) in labels.items()}
            key = terms.labelled({label: terms.during(self.brief.windows.spans(own)) for label, own in windows.items()})
            selection = self.select(
                batch, [day for own in windows.values() for day in own], {"_window": key, **by}, where
            )
            results.append(self.warehouse.cite(selection) if cited else self.warehouse.fetch(selection))

        groups = _groups(results, by)
        figures = Figures(groups, {}, {}, tuple(result.id for result in results))
        for (labels, batch), result in zip(batches.values(), results, strict=True):
            weights = np.array([weight for _, weight in labels.values()])
            spread = _spread(result, batch, groups, "_window", [PERIOD, *labels])
            for part in batch:
                figures.current[part.name], earlier = spread[part.name][:, 0], spread[part.name][:, 1:]
                figures.baseline[part.name] = _baseline(part, earlier, weights)
                figures.earlier[part.name] = earlier.T
        return figures

    def series(
        self,
        parts: Iterable[Part],
        *,
        days: Iterable[date] | None = None,
        by: Mapping[str, Term] | None = None,
        where: Sequence[Term] = (),
    ) -> Series:
        """`days` saves reading the whole timeline; the other days are then empty."""
        listed, by = list(parts), by or {}
        result = self.warehouse.cite(self.select(listed, days or self.days, {"_day": terms.day, **by}, where))
        groups = _groups([result], by)
        values = _spread(result, listed, groups, "_day", [str(day) for day in self.days])
        return Series(groups, values, result.id, {part.name: _blank(part) for part in listed})

    def by_day(self, series: Series, group: int, parts: Mapping[str, Part]) -> Figures:
        """One group of a series as figures, with an entry for each day of the period."""
        timeline, values = self.timeline, {name: series.values[name][group] for name in parts}
        return Figures(
            [series.groups[group] | {"_day": str(day)} for day in self.brief.windows.days],
            {name: each[timeline.period] for name, each in values.items()},
            {name: _baseline(parts[name], each, timeline.weights) for name, each in values.items()},
            (series.query,),
            method="like_days",
        )

    def sources(self, figures: Figures, index: int) -> tuple[Citation, ...]:
        """The rows behind one entry. For a day, they include the days that stand for it."""
        sources = figures.sources(index)
        if (day := figures.groups[index].get("_day")) is None:
            return sources
        days: list[Value] = [day, *map(str, self.brief.windows.like[date.fromisoformat(str(day))])]
        return tuple(Citation(query=source.query, match=source.match | {"_day": days}) for source in sources)

    def sides(self, measure: Measure, figures: Figures, index: int = 0, *, side_of_ratio: bool = False) -> Sides:
        pooled = self.pools and (measure.pools or side_of_ratio)
        kinds = {part.kind for part in measure.parts.values()}
        averaged = bool(kinds & {"distinct", "min", "max"})
        method = figures.method or ("averaged" if averaged else "pooled" if pooled else "scaled")
        current, baseline = (
            {name: side[name][index] for name in measure.parts} for side in (figures.current, figures.baseline)
        )
        if method == "pooled":  # Show the pooled rows as they are: 525 of 24,260.
            baseline = {
                name: steadied(value / self._pooled_scale) if measure.parts[name].adds else value
                for name, value in baseline.items()
            }
        sources = self.sources(figures, index)
        return Sides(
            current=claim_of(measure, current, "period", sources), baseline=claim_of(measure, baseline, method, sources)
        )

    def is_hourly(self, measure: Measure) -> bool:
        return all(self.brief.loadings[table].hourly for table in measure.tables)

    def clock_allowance(self, days: Sequence[date]) -> float:
        """The share by which a sum over these days may differ just because one day had 23 or 25 hours."""

        def odd(day: date) -> bool:
            return len({self.brief.aware(midnight(each)).utcoffset() for each in (day, day + DAY)}) > 1

        hours = sum(map(odd, days)) + sum(weight for day, weight in self._weights(days).items() if odd(day))
        return 0 if self.pools else float(hours) / (23 * len(days))

    def without(self, days: Collection[date]) -> "Comparison":
        """The comparison with these days left out of the baseline, wherever others can stand in."""
        windows = self.brief.windows
        like = {day: tuple(d for d in others if d not in days) or others for day, others in windows.like.items()}
        changed = windows.model_copy(update={"like": like})
        return replace(self, brief=self.brief.model_copy(update={"windows": changed}))

    @cached_property
    def _uses(self) -> Counter[date]:
        return Counter(other for others in self.brief.windows.like.values() for other in others)

    @cached_property
    def _pooled_scale(self) -> Fraction:
        return Fraction(len(self.brief.windows.like), len(self._uses))

    def _weights(self, days: Iterable[date]) -> dict[date, Fraction]:
        weights: dict[date, Fraction] = defaultdict(Fraction)
        for others, times in Counter(self.brief.windows.like[day] for day in days).items():
            for other in others:
                weights[other] += times * (
                    self._pooled_scale / self._uses[other] if self.pools else Fraction(1, len(others))
                )
        return weights

    def _labels(self, part: Part, days: Sequence[date]) -> Labels:
        windows, weights = self.brief.windows, self._weights(days)
        if not part.adds and part.kind != "quantile":
            offsets = [(day - windows.period.first).days for day in days]
            earlier = [tuple(window.first + DAY * offset for offset in offsets) for window in windows.earlier]
            return {f"baseline {own[0]}": (own, 1 / len(earlier)) for own in earlier}
        classes = sorted(set(weights.values()))
        if part.kind == "quantile" or (self.pools and len(classes) == 1):
            return {"baseline": (tuple(sorted(weights)), float(classes[0]))}
        return {
            f"baseline × {weight}": (tuple(sorted(day for day in weights if weights[day] == weight)), float(weight))
            for weight in classes
        }


def claim_of(
    measure: Measure, parts: Mapping[str, Any], method: str, sources: tuple[Citation, ...], style: Style = "value"
) -> Claim:
    return Claim(
        value=evaluate(measure.tree, parts),
        style=style,
        unit=measure.definition.unit,
        method=method,
        expression=measure.expression,
        operands={name: parts[name] for name in measure.parts},
        sources=sources,
    )


def day_claim(measure: Measure, series: Series, group: int, index: int, day: date) -> Claim:
    match = {name: [value] for name, value in (series.groups[group] | {"_day": str(day)}).items()}
    parts = {name: series.values[name][group, index] for name in measure.parts}
    return claim_of(measure, parts, "day", (Citation(query=series.query, match=match),))


def _blank(part: Part) -> float:
    return 0.0 if part.counts else np.nan


def _groups(results: Iterable[Result], keys: Collection[str]) -> list[Group]:
    found = dict.fromkeys(tuple(row[key] for key in keys) for result in results for row in result.rows)
    return [dict(zip(keys, values, strict=True)) for values in found] if keys else [{}]


def _spread(result: Result, parts: list[Part], groups: list[Group], across: str, columns: Sequence[str]) -> Values:
    """Each part as groups by `columns`."""
    row_of = {tuple(group.values()): index for index, group in enumerate(groups)}
    column_of: dict[Value, int] = {column: index for index, column in enumerate(columns)}
    rows = np.array([row_of[tuple(row[key] for key in groups[0])] for row in result.rows], np.intp)
    places = np.array([column_of[row[across]] for row in result.rows], np.intp)
    spread = {part.name: np.full((len(groups), len(columns)), _blank(part)) for part in parts}
    for part in parts:
        values = np.array([row[part.name] for row in result.rows], dtype=float)
        spread[part.name][rows, places] = list(map(steadied, values.tolist())) if part.kind == "sum" else values
    return spread


def _baseline(part: Part, values: Floats, weights: Floats) -> Floats:
    """Along the last axis: the weighted sum of counts and sums, or else the weighted mean of what is known."""
    if not values.shape[-1]:
        return np.full(values.shape[:-1], np.nan)
    if part.counts:
        return np.asarray(np.where(weights > 0, values * weights, 0).sum(axis=-1))
    weights = weights * np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.asarray((np.nan_to_num(values) * (weights / weights.sum(axis=-1, keepdims=True))).sum(axis=-1))
