"""Is the history any guide to the period's noise? Not if it is a smooth plan or forecast, and the period is real.

Then every segment differs from its past, and only `localize`, which compares cells, can tell causes from noise.
"""

import numpy as np

from fupan.analysis.causes.peers import amount_per_residual, fit_relative, fit_table
from fupan.analysis.causes.segments import Ledger, Table
from fupan.analysis.change import daily_gaps
from fupan.analysis.noise import Past
from fupan.analysis.panel import Flags, Ints
from fupan.analysis.weekdays import divide

_SAMPLE = 200
_FEW_CELLS = 12


def history_misleads(past: Past, ledger: Ledger, unexplained: Flags) -> bool:
    if len(unexplained) < _FEW_CELLS:
        return False
    return _noisier_than_history(past, ledger, unexplained) or (not unexplained.all() and _smooth(past, ledger))


def _smooth(past: Past, ledger: Ledger) -> bool:
    """No noise at all, or for a rate, far less than its trials alone would cause."""
    _, table = _sample_regular(past, ledger, ledger.size > 0)
    if not len(table.amount):
        return False
    pattern = fit_table(past, table, ratio=ledger.is_ratio)
    variance = (pattern.deviation * amount_per_residual(past, pattern)) ** 2
    dispersion = np.quantile(divide(variance, np.abs(table.amount[:, past.days]).mean(axis=1)), 0.75)
    is_rate = ledger.is_ratio and 0 < table.amount.sum() < table.exposure.sum()
    return bool(dispersion <= (0.1 if is_rate else 0))


def _noisier_than_history(past: Past, ledger: Ledger, cells: Flags) -> bool:
    sides = ledger.sides(slice(None))
    sample, table = _sample_regular(past, ledger, cells & sides.amount.any(axis=1) & sides.exposure.all(axis=1))
    if len(table.amount) < (8 if cells.all() else 3):
        return False
    pattern = fit_relative(past, table, ledger.by_day(cells) - table, ratio=ledger.is_ratio)
    gaps, deviations = daily_gaps(past, pattern)
    level = np.abs(fit_table(past, table, ratio=ledger.is_ratio).level[:, past.timeline.period])
    # Half of all ordinary gaps are within 0.75 deviations.
    slack = 1.3 + 3 / np.sqrt(len(gaps))
    # The baseline's own noise counts too, and in a long period it is most of the noise.
    weights = past.timeline.weights
    noise = np.linalg.norm(deviations, axis=1) * np.sqrt(1 + np.square(weights.sum(axis=0)).sum() / len(weights))

    def noisy(group: Ints) -> bool:
        """A cause that is still among these cells shifts whole groups of them alike."""
        left = gaps.copy()
        for members in (group == each for each in np.unique(group)):
            left[members] -= level[members] * np.median(divide(gaps, level)[members], axis=0)
        by_day = np.abs(left) > slack * 0.75 * deviations + pattern.rounding[:, None]
        in_all = np.abs(left.sum(axis=1)) > 3.1 * noise + pattern.rounding
        return bool(by_day.mean() > 0.5 or in_all.mean() > 0.3)

    groups = (ledger.grouping((name,)).group[sample] for name in ledger.dimensions)
    large = (group for group in groups if len(np.unique(group)) <= len(sample) / 4)
    return noisy(np.zeros_like(sample)) and all(map(noisy, large))


def _sample_regular(past: Past, ledger: Ledger, cells: Flags) -> tuple[Ints, Table]:
    """A cell that is seldom there has no noise on record. If most are like that, the sample is empty."""
    sample = np.flatnonzero(cells)[:: int(cells.sum()) // _SAMPLE + 1]
    row = np.full(len(cells), -1)
    row[sample] = np.arange(len(sample))
    table = ledger.tabulate(row, len(sample))
    regular = np.count_nonzero(table.exposure[:, past.days], axis=1) >= 0.7 * len(past.days)
    regular &= regular.sum() >= len(sample) / 4
    return sample[regular], table[regular]
