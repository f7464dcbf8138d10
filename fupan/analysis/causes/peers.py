"""What segments of the same kind and size say about the noise of one.

A segment's own four weeks give too rough a variance to survive a search over hundreds of segments, so it is shrunk
towards its peers' by empirical Bayes, as limma does for genes (Smyth 2004).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, expit

from fupan.analysis.causes.segments import Ledger, Table
from fupan.analysis.noise import Past, Peers
from fupan.analysis.panel import Floats
from fupan.analysis.weekdays import UNUSUAL, Pattern, divide, fit_pattern, run_peaks, weekday_means

_PEERS = 30
_MOST_FREEDOM = 300
_TAIL_INDEX = 3.5
_T_FREEDOM = 10
"""Mild, because taking out weekday means and dividing by a series' own deviation hide most of a heavy tail."""
_BEYOND_FREAK = 20
"""Standard deviations. A day this far out is an event, however heavy the tails."""


@dataclass(frozen=True)
class PeerGroup:
    noise: Peers | None
    """With variances in the units of the amount, squared."""
    dispersion: float
    """Daily variance over daily amount: one for counts of independent events, zero for noise-free data."""
    freak_rate: float
    """How often a day lies beyond `UNUSUAL` deviations, leaving aside one earlier incident."""

    def freak_chance(self, deviations: float) -> float:
        if deviations > _BEYOND_FREAK:
            return 0.0
        return self.freak_rate * float((UNUSUAL / max(deviations, 3)) ** _TAIL_INDEX)


NO_PEERS = PeerGroup(None, 0.0, 0.0)


def fit_table(past: Past, table: Table, *, ratio: bool) -> Pattern:
    if ratio:
        return fit_pattern(past, divide(table.amount, table.exposure), table.exposure)
    return fit_pattern(past, table.amount, None)


def fit_relative(past: Past, inside: Table, outside: Table, *, ratio: bool) -> Pattern:
    """Each group less what the outside leads one to expect, which takes out the noise that all cells share."""
    if not ratio:
        ones = np.ones_like(inside.amount[:, past.days])
        level, beyond = (weekday_means(past, side[:, past.days], ones) for side in (inside.amount, outside.amount))
        share = np.sign(beyond) * divide(level, weekday_means(past, np.abs(outside.amount[:, past.days]), ones))
        return fit_pattern(past, inside.amount - share * outside.amount, None, inside.amount)
    rate, beyond = divide(inside.amount, inside.exposure), divide(outside.amount, outside.exposure)
    usual = divide(*(part[:, past.days].sum(axis=1, keepdims=True) for part in (outside.amount, outside.exposure)))
    beyond = np.where(outside.exposure != 0, beyond, usual)
    alike = (np.abs(beyond) * inside.exposure)[:, past.days].sum(axis=1, keepdims=True)
    multiple = np.sign(usual) * divide(inside.amount[:, past.days].sum(axis=1, keepdims=True), alike)
    # A segment with no past is expected to be like the rest.
    multiple[~inside.exposure[:, past.days].any(axis=1)] = 1
    return fit_pattern(past, (rate - multiple * beyond) * (inside.exposure != 0), inside.exposure, rate)


def amount_per_residual(past: Past, pattern: Pattern) -> Floats:
    """For each series, what turns its residuals into the units of the amount."""
    factor: Floats = np.sqrt(np.square((pattern.weight * pattern.scale)[:, past.days]).mean(axis=1))
    return factor


def find_peers(past: Past, ledger: Ledger, names: tuple[str, ...], own: int, size: float) -> PeerGroup:
    """The groups nearest to the given daily amount, other than that of the cell `own`."""
    grouping = ledger.grouping(names)
    sizes = grouping.sum(ledger.size)
    sizes[grouping.group[own]] = 0
    others = np.flatnonzero(sizes)
    if not len(others) or not size:
        return NO_PEERS
    groups = others[np.argsort(np.abs(np.log(sizes[others] / size)), kind="stable")[:_PEERS]]
    table = ledger.groups_by_day(names, groups)
    pattern = fit_relative(past, table, ledger.total - table, ratio=ledger.is_ratio)
    factor = amount_per_residual(past, pattern)
    dispersions = np.sort((pattern.deviation * factor) ** 2 / sizes[groups])
    dispersion = float(dispersions[: len(groups) - len(groups) // 10].mean())
    # Sampling noise has no freak days, so they are only as large as the noise that it leaves unexplained.
    # A gap to the outside holds the outside's sampling noise too.
    sampling = ledger.row_dispersion * float(divide(ledger.size.sum(), ledger.size.sum() - sizes[groups]).mean())
    beyond_sampling = max(1 - sampling / dispersion, 0) if dispersion else 1
    freak_rate = _freak_rate(past, pattern) * beyond_sampling ** (_TAIL_INDEX / 2)
    return PeerGroup(_pool(past, pattern, factor, sizes[groups] / size), dispersion, freak_rate)


def _freak_rate(past: Past, pattern: Pattern) -> float:
    """From the days on which any peer was unusual, less one run of them, which may be an incident.

    Heavy tails often leave no trace in a few weeks, so the rate is never zero. Where they do, few days cannot say how
    heavy they are, so it errs high.
    """
    runs = len(run_peaks(pattern.unusual.sum(axis=0).astype(np.float64)))
    return (0.2 + 5 * _heavy_tails(past, pattern) * max(runs - 1, 0.5)) / pattern.unusual.size


def _heavy_tails(past: Past, pattern: Pattern) -> float:
    """The probability, from even odds, that the days follow a t distribution and not a normal one."""
    squares, observed = pattern.departures[:, past.days] ** 2, pattern.scale[:, past.days] > 0
    variance = divide(squares.sum(axis=1, keepdims=True), observed.sum(axis=1, keepdims=True))
    squares = divide(squares, variance)[observed & (variance > 0)]
    spread = _T_FREEDOM - 2
    heavy = -betaln(0.5, _T_FREEDOM / 2) - (np.log(spread) + (_T_FREEDOM + 1) * np.log1p(squares / spread)) / 2
    return float(expit((heavy + (np.log(2 * np.pi) + squares) / 2).sum()))


def _pool(past: Past, pattern: Pattern, factor: Floats, relative_size: Floats) -> Peers | None:
    noisy = pattern.deviation > 0
    count = int(noisy.sum())
    # With two groups, each is the other's mirror image and adds nothing.
    if count < 2:
        return None
    log_likelihood, variance = past.log_likelihood(pattern.residuals[noisy] * factor[noisy, None])
    variance = variance * past.freedom / np.maximum(past.freedom - (~pattern.known[noisy]).sum(axis=1), 2)
    evidence = log_likelihood.sum(axis=1) * (count - 1) / count
    log_size, log_variance = np.log(relative_size[noisy]), np.log(variance)
    typical = log_variance[evidence.argmax()]

    # Variance grows with size to a power between 1 (counting noise) and 2 (proportional noise).
    centred = log_size - log_size.mean()
    precision = centred @ centred / (2 / past.freedom + 0.1) + 8
    power = np.clip((centred @ typical / (2 / past.freedom + 0.1) + 8 * 1.5) / precision, 1, 2)
    at_size = log_variance - power * log_size
    unlike = max(float(np.var(typical - power * log_size, ddof=1)) - 2 / past.freedom, 0)
    doubt = unlike + (unlike + 2 / past.freedom) / count + log_size.mean() ** 2 / precision + 0.3 / count**2
    # The mean of a log variance falls short of the log of the variance by about one over its degrees of freedom.
    pooled = np.exp(at_size.mean(axis=1) + 1 / past.freedom)
    return Peers(evidence * min(1, 15 / count), pooled, min(2 / float(doubt), _MOST_FREEDOM))
