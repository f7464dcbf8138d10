"""Exact figures for the period and its baseline, in total or by group."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from fractions import Fraction
from functools import cached_property

import numpy as np

from fupan.analysis.panel import Timeline
from fupan.brief import Brief
from fupan.claims import Citation
from fupan.findings.trends import Sides
from fupan.investigation.figures import Figures, Series, blank, claim_of, groups_in, lay_out, weigh_baseline
from fupan.periods import DAY, Period, midnight
from fupan.semantic import terms
from fupan.semantic.compiler import Selection
from fupan.semantic.dictionary import Measure
from fupan.semantic.parts import Part
from fupan.semantic.terms import Term
from fupan.settings.fields import Value
from fupan.warehouse.door import Warehouse, steadied

PERIOD = "period"

Labels = dict[str, tuple[tuple[date, ...], float]]
"""The baseline's windows, each with its days and its weight."""


@dataclass(frozen=True)
class Comparison:
    warehouse: Warehouse
    brief: Brief
    pools: bool
    """Whether baseline rows are pooled, as for a ratio, or weighted by like weekdays, as for a sum."""

    @cached_property
    def days(self) -> list[date]:
        windows = self.brief.windows
        recent = windows.steps(Period(min(windows.history, default=windows.period.first), windows.days[-1]))
        return sorted({*recent, *windows.baseline_days})

    @property
    def day(self) -> Term:
        """Which of `days` a row belongs to."""
        return terms.first_day(self.brief.windows.step, self.brief.windows.period.first.weekday())

    @cached_property
    def timeline(self) -> Timeline:
        windows, position = self.brief.windows, {day: index for index, day in enumerate(self.days)}
        weights = np.zeros((len(windows.days), len(self.days)))
        for row, day in enumerate(windows.days):
            for other, weight in self._weights([day]).items():
                weights[row, position[other]] = weight
        numbers = windows.period.first.toordinal() - np.array(list(map(windows.steps_before, self.days)), np.intp)
        period, history = (
            np.array([position[day] for day in days], np.intp) for days in (windows.days, windows.history)
        )
        return Timeline(numbers, period, weights, history, has_weekdays=windows.step == "day")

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

        groups = groups_in(results, by)
        figures = Figures(groups, {}, {}, tuple(result.id for result in results))
        for (labels, batch), result in zip(batches.values(), results, strict=True):
            weights = np.array([weight for _, weight in labels.values()])
            spread = lay_out(result, batch, groups, "_window", [PERIOD, *labels])
            for part in batch:
                figures.current[part.name], earlier = spread[part.name][:, 0], spread[part.name][:, 1:]
                figures.baseline[part.name] = weigh_baseline(part, earlier, weights)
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
        result = self.warehouse.cite(self.select(listed, days or self.days, {"_day": self.day, **by}, where))
        groups = groups_in([result], by)
        values = lay_out(result, listed, groups, "_day", [str(day) for day in self.days])
        return Series(groups, values, result.id, {part.name: blank(part) for part in listed})

    def by_day(self, series: Series, group: int, parts: Mapping[str, Part]) -> Figures:
        """One group of a series as figures, with an entry for each day of the period."""
        timeline, values = self.timeline, {name: series.values[name][group] for name in parts}
        return Figures(
            [series.groups[group] | {"_day": str(day)} for day in self.brief.windows.days],
            {name: each[timeline.period] for name, each in values.items()},
            {name: weigh_baseline(parts[name], each, timeline.weights) for name, each in values.items()},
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
        averaged = any(map(_is_averaged, measure.parts.values()))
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
        return 0 if self.pools or self.brief.windows.step != "day" else float(hours) / (23 * len(days))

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
        if _is_averaged(part):
            places = [-windows.steps_before(day) for day in days]
            earlier = [
                tuple(own[min(place, len(own) - 1)] for place in places) for own in map(windows.steps, windows.earlier)
            ]
            return {f"baseline {own[0]}": (own, 1 / len(earlier)) for own in earlier}
        classes = sorted(set(weights.values()))
        if part.kind == "quantile" or (self.pools and len(classes) == 1):
            return {"baseline": (tuple(sorted(weights)), float(classes[0]))}
        return {
            f"baseline × {weight}": (tuple(sorted(day for day in weights if weights[day] == weight)), float(weight))
            for weight in classes
        }


def _is_averaged(part: Part) -> bool:
    """Whether its baseline is the mean of earlier windows, since it neither adds up over days nor pools."""
    return not part.adds_by_day and part.kind != "quantile"
