"""Step 4: the change by the factors of the metric's formula, level by level, and a ratio by rate and mix."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

import numpy as np
from sqlglot import exp

from fupan.analysis.decompose import MOST_FACTORS, split_product, split_ratio, split_sum
from fupan.analysis.panel import Floats
from fupan.claims import Citation, Claim, distinct_sources
from fupan.findings import Factor, Sides
from fupan.investigation.comparison import Comparison
from fupan.investigation.cube import Cells
from fupan.investigation.reading import Reading
from fupan.semantic import algebra, terms
from fupan.semantic.dictionary import Measure
from fupan.semantic.expressions import column

MOST_MIX_VALUES = 200
TELLING_MIX = 0.2


@dataclass(frozen=True)
class Identity:
    """A metric beside what its formula gives."""

    metric: Sides
    formula: Sides

    @property
    def gaps(self) -> Floats:
        """The relative gap in the period and in the baseline. NaN where the formula is undefined."""
        own, given = (np.array([float(sides.current), float(sides.baseline)]) for sides in (self.metric, self.formula))
        sizes = np.maximum(np.abs(own), np.abs(given))
        return np.asarray(np.abs(own - given) / np.where(sizes == 0, 1, sizes))


class Decomposer:
    """All factors share the top metric's baseline weights, or its formula would not hold in the baseline."""

    def __init__(self, comparison: Comparison, reading: Reading, cells: Cells, effects: Collection[str] = ()) -> None:
        self.comparison, self.reading, self.cells, self.effects = comparison, reading, cells, effects
        self.dictionary, self.unit = comparison.warehouse.dictionary, reading.measure.definition.unit
        related = map(self.dictionary.measure, self.dictionary.related(reading.measure.name))
        self.measures = {measure.name: measure for measure in related if self._in_scope(measure)}
        parts = [part for measure in self.measures.values() for part in measure.parts.values()]
        known = all(part.name in reading.totals.current for part in parts)
        self.totals = reading.totals if known else comparison.figures(parts)

    def identity(self, name: str) -> Identity | None:
        """None where the metric has no formula, or a factor cannot be limited to the scope."""
        formula = self.dictionary.formula(name)
        if formula is None or not set(algebra.names(formula)) <= set(self.measures):
            return None
        return Identity(self._sides(column(name)), self._sides(formula, self.measures[name].definition.unit))

    def factors(self, name: str, worth: float = 1, above: tuple[str, ...] = ()) -> list[Factor]:
        """`worth` is what one unit of this metric's change contributes to the top metric."""
        measure, identity = self.measures[name], self.identity(name)
        if measure.shape == "ratio" and measure.adds and not measure.definition.formula:
            return self._rate_and_mix(measure, worth)
        formula = self.dictionary.formula(name)
        if formula is None or identity is None or name in above or not identity.gaps.max() <= algebra.FORMULA_TOLERANCE:
            return []
        found = self._split(formula, worth, (*above, name))
        own, given = (float(sides.current) - float(sides.baseline) for sides in (identity.metric, identity.formula))
        if found and abs(own - given) > 1e-10 * abs(own):
            claim = self._claim(
                worth * (own - given), "residual", {"metric": own, "formula": given}, self.totals.sources(0)
            )
            found.append(Factor(name="residual", kind="residual", contribution=claim))
        return found

    def _split(self, tree: exp.Expr, worth: float, above: tuple[str, ...]) -> list[Factor]:
        added = [(sign, term) for sign, term in algebra.terms(tree) if algebra.names(term)]
        pieces = [term for _, term in added] if len(added) > 1 else _multiplied(tree)
        sides = [self._sides(piece) for piece in pieces]
        before, after = (np.array([float(getattr(each, side)) for each in sides]) for side in ("baseline", "current"))
        if len(added) > 1:
            split = split_sum(before, after, np.array([float(sign) for sign, _ in added]))
        elif len(pieces) <= MOST_FACTORS:
            split = split_product(algebra.as_function(tree, pieces), before, after)
        else:
            return []
        if not np.isfinite(split.contributions).all():
            return []
        found = []
        for piece, both, contribution, slope in zip(pieces, sides, split.contributions, split.slopes, strict=True):
            operands = {"current": float(both.current), "baseline": float(both.baseline), "slope": worth * slope}
            method = "additive" if len(added) > 1 else "multiplicative"
            named = isinstance(piece, exp.Column)
            deeper = (
                self.factors(piece.name, worth * slope, above) if named else self._split(piece, worth * slope, above)
            )
            found.append(
                Factor(
                    name=algebra.written(piece),
                    kind="metric" if named else "term",
                    contribution=self._claim(worth * contribution, method, operands, both.current.sources),
                    sides=both,
                    factors=deeper,
                )
            )
        return found

    def _rate_and_mix(self, measure: Measure, worth: float) -> list[Factor]:
        """By the dimension whose mix matters most, or else by the first."""
        [component] = measure.components
        assert component.denominator
        trees, splits = (component.numerator, component.denominator), {}
        for name in self._mix_dimensions(measure):
            figures = self.comparison.figures(measure.parts.values(), by={name: terms.dimension(name)})
            before, after = (
                np.array([algebra.evaluate(t, side) for t in trees]) for side in (figures.baseline, figures.current)
            )
            if before[1].sum() and after[1].sum():
                splits[name] = (split_ratio(before, after), figures)
        if not splits:
            return []

        def mix_matters(name: str) -> float:
            split = splits[name][0]
            shifted = abs(split.mix + split.new + split.gone)
            return round(shifted / (shifted + abs(split.rate)), 2) if shifted > TELLING_MIX * abs(split.rate) else 0

        split, figures = splits[dimension := max(splits, key=mix_matters)]
        sources = tuple(Citation(query=query) for query in figures.queries)
        return [
            Factor.model_validate(
                {"name": kind, "kind": kind, "dimension": dimension}
                | {"contribution": self._claim(worth * value, kind, {} if worth == 1 else {"slope": worth}, sources)}
            )
            for kind, value in asdict(split).items()
            if value or kind in ("rate", "mix")
        ]

    def _mix_dimensions(self, measure: Measure) -> list[str]:
        """The first dimension, and the few whose volumes shifted most. Many small values would all be new or gone."""
        cells, timeline = self.cells, self.comparison.timeline
        rows = self.reading.row_counts(cells.values)
        weights = np.isin(np.arange(len(timeline.days)), timeline.period), timeline.weights.sum(axis=0)
        after, before = (np.bincount(cells.cell, rows * weight[cells.day], len(cells.frame)) for weight in weights)
        shifts = {}
        for name in self.dictionary.dimensions(measure):
            if (
                name in cells.frame
                and name not in self.effects
                and len(cells.frame[name].cat.categories) <= MOST_MIX_VALUES
            ):
                codes = cells.frame[name].cat.codes.to_numpy(np.intp) + 1
                shifts[name] = np.abs(np.bincount(codes, after / after.sum() - before / (before.sum() or 1))).sum()
        ranked = sorted(shifts, key=lambda name: -shifts[name])[: 2 if cells.coarse else 6]
        return [name for position, name in enumerate(shifts) if position == 0 or name in ranked]

    def _sides(self, tree: exp.Expr, unit: str | None = None) -> Sides:
        each = {name: self.comparison.sides(self.measures[name], self.totals) for name in algebra.names(tree)}
        if isinstance(tree, exp.Column):
            return each[tree.name]

        def side(which: str) -> Claim:
            operands: dict[str, Claim] = {name: getattr(sides, which) for name, sides in each.items()}
            return Claim(
                value=algebra.evaluate(tree, {name: float(claim) for name, claim in operands.items()}),
                style="value",
                unit=unit,
                method="formula",
                expression=algebra.written(tree),
                operands={name: claim.value for name, claim in operands.items()},
                sources=distinct_sources(source for claim in operands.values() for source in claim.sources),
            )

        return Sides(current=side("current"), baseline=side("baseline"))

    def _claim(self, value: float, method: str, operands: dict[str, float], sources: tuple[Citation, ...]) -> Claim:
        return Claim(
            value=value, style="change", unit=self.unit, method=method, operands=dict(operands), sources=sources
        )

    def _in_scope(self, measure: Measure) -> bool:
        timed = all(self.dictionary.tables[table].time for table in measure.tables)
        return timed and set(self.comparison.brief.scope) <= set(self.dictionary.dimensions(measure))


def _multiplied(tree: exp.Expr) -> list[exp.Expr]:
    """A product's factors. For any other function, the metrics that it takes."""
    found = [factor for _, factor in algebra.factors(tree) if algebra.names(factor)]
    return list(dict.fromkeys(found)) if found != [tree.unnest()] else list(map(column, algebra.names(tree)))
