"""Amounts such as fares have heavy tails, so among many thin segments some always hold one very large row."""

from dataclasses import replace

import numpy as np
from scipy.special import pdtrc

from fupan.analysis.causes.segments import Ledger
from fupan.analysis.weekdays import Flags, divide

_THIN_ROWS = 20
_KEPT = 0.95
_CROWD = 1e-3
_UNPRECEDENTED = 4
"""A row this many times the largest in the history is news, and stays."""


def trim_whales(ledger: Ledger) -> Ledger:
    """Winsorise the entries that hold few rows. Many large rows in one segment still add up to a cause."""
    panel = ledger.panel
    if ledger.counts_events or not ledger.rows_are_events:
        return ledger
    in_history = np.zeros(len(ledger.timeline.days), dtype=bool)
    in_history[ledger.timeline.history] = True
    before, thin = in_history[panel.day], panel.rows <= _THIN_ROWS
    if np.count_nonzero(before & thin & (panel.numerator != 0)) < 50:
        return ledger

    amount, exposure = (ledger.by_cell(part * before) for part in (panel.numerator, ledger.exposure))
    overall = divide(amount.sum(), exposure.sum())
    # A cell with enough rows of its own, or with one on most days, may simply be a dear or a cheap one.
    enough = np.clip(0.7 * len(ledger.timeline.history), 10, 30)
    usual = np.where(ledger.by_cell(panel.rows * before) >= enough, divide(amount, exposure), overall)[panel.cell]
    scale = np.sqrt(panel.rows) * (np.maximum(np.abs(divide(usual, overall)), 1) if panel.numerator.min() >= 0 else 1)
    excess = divide(panel.numerator - usual * ledger.exposure, scale)
    bound, record = np.quantile(np.abs(excess[before & thin & (panel.numerator != 0)]), [_KEPT, 1])
    # An amount that cannot be negative has no whales on the low side.
    beyond = thin & ((excess if panel.numerator.min() >= 0 else np.abs(excess)) > bound)
    whale = beyond & (np.abs(excess) <= _UNPRECEDENTED * record) & ~_in_a_crowd(ledger, beyond, thin)
    trimmed = panel.numerator - whale * (excess - np.clip(excess, -bound, bound)) * scale
    return Ledger(replace(panel, numerator=trimmed), ledger.timeline, ledger.dimensions)


def _in_a_crowd(ledger: Ledger, large: Flags, thin: Flags) -> Flags:
    """Whales come alone. Far more large entries than usual under one value on one day are a change of price."""
    days, crowd, entries = len(ledger.timeline.days), np.zeros_like(large), np.flatnonzero(large)
    usual = ledger.by_cell(thin.astype(np.float64)) * (1 - _KEPT) / days
    for name in ledger.dimensions:
        grouping = ledger.grouping((name,))
        group = grouping.group[ledger.panel.cell[entries]]
        _, place, counts = np.unique(group * days + ledger.panel.day[entries], return_inverse=True, return_counts=True)
        expected = np.maximum(grouping.sum(usual), np.bincount(group, minlength=len(grouping)) / days)[group]
        # The plain ratio keeps busy days out, and spares most entries the slower test.
        many = np.flatnonzero(counts[place] > 3 * expected)
        crowd[entries[many]] |= pdtrc(counts[place[many]] - 1, expected[many]) < _CROWD / len(grouping)
    return crowd
