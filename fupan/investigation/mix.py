"""A ratio's change as rate, mix, and new and gone segments, by the dimension whose mix matters most."""

from dataclasses import dataclass

import numpy as np

from fupan.analysis.causes import find_effects
from fupan.analysis.decompose import RatioSplit, split_ratio
from fupan.claims import Citation
from fupan.investigation.comparison import Comparison
from fupan.investigation.cube import Cells
from fupan.investigation.reading import Reading
from fupan.semantic import terms
from fupan.semantic.algebra import evaluate
from fupan.semantic.dictionary import Measure

MOST_VALUES = 200
"""Among more values than this, many are new or gone in any week."""
MOST_TRIED, LEAST_SHIFT = 4, 0.01
TELLING_MIX = 0.2


@dataclass(frozen=True)
class Mix:
    dimension: str
    split: RatioSplit
    sources: tuple[Citation, ...]

    @property
    def weight(self) -> float:
        """The share of the movement that is not rate, or none if it is slight."""
        shifted, rate = abs(self.split.mix + self.split.new + self.split.gone), abs(self.split.rate)
        return round(shifted / (shifted + rate), 2) if shifted > TELLING_MIX * rate else 0


def split_by_mix(comparison: Comparison, reading: Reading, cells: Cells, ratio: Measure) -> Mix | None:
    """`ratio` is the reading's metric, or a factor of it. Where no mix matters, the first dimension serves."""
    [component] = ratio.components
    assert component.denominator
    trees, found = (component.numerator, component.denominator), []
    for name in _candidates(comparison, reading, cells, ratio):
        figures = comparison.figures(ratio.parts.values(), by={name: terms.dimension(name)})
        before, after = (
            np.array([evaluate(tree, side) for tree in trees]) for side in (figures.baseline, figures.current)
        )
        if before[1].sum() and after[1].sum() and np.isfinite([before, after]).all():
            found.append(
                Mix(name, split_ratio(before, after), tuple(Citation(query=query) for query in figures.queries))
            )
    return max(found, key=lambda mix: mix.weight, default=None)


def _candidates(comparison: Comparison, reading: Reading, cells: Cells, ratio: Measure) -> list[str]:
    """The first dimension, and those whose volumes shifted most. One that follows from the outcome would be all mix."""
    timeline = cells.timeline(comparison)
    effects = find_effects(cells.panel(reading, 0), timeline)
    rows = reading.row_counts(cells.values)
    weights = np.isin(np.arange(len(timeline.days)), timeline.period), timeline.weights.sum(axis=0)
    after, before = (np.bincount(cells.cell, rows * weight[cells.day], len(cells.frame)) for weight in weights)
    moved, shifts = after / after.sum() - before / (before.sum() or 1), {}
    for name in comparison.warehouse.dictionary.dimensions(ratio):
        if name in cells.frame and name not in effects and len(cells.frame[name].cat.categories) <= MOST_VALUES:
            shifts[name] = np.abs(np.bincount(cells.frame[name].cat.codes.to_numpy(np.intp) + 1, moved)).sum()
    # Where volumes hardly shifted there is no mix to find, and each try is a scan.
    ranked = sorted((name for name in shifts if shifts[name] > LEAST_SHIFT), key=lambda name: -shifts[name])
    return [name for position, name in enumerate(shifts) if position == 0 or name in ranked[:MOST_TRIED]]
