"""Counts, weighed as counts. A move cannot pass 1, so it hides how far 30 is from 3."""

from math import sqrt

import numpy as np
from scipy.special import logsumexp, rel_entr

from fupan.analysis.localize.noise import ORDINARY_NOISE, TAIL_OF_FEW_COUNTS, USUAL_NOISE, surprise
from fupan.analysis.localize.tally import Tally

# Cells pass for counting noise with up to this many times its variance. One cell, a cause perhaps, adds at most this.
MOST_DISPERSION = 1.5
MOST_SQUARE = 9.0
# A segment this close to its due passes no bar, so the noises need not be weighed.
LEAST_DEVIANCE = 7.0
# What a few calm cells cannot rule out: events that come in clumps of these sizes, and this much proportional noise.
CLUMPS, DRIFTS = (axis.reshape(-1, 1) for axis in np.meshgrid([1, 2, 4, 8, 16], USUAL_NOISE * np.arange(1, 17)))
LOG_PRIOR = -3 * np.log(CLUMPS) - DRIFTS / ORDINARY_NOISE


def is_counting_noise(calm: Tally) -> bool:
    squares = np.minimum(calm.squares, MOST_SQUARE)
    return bool(len(squares) and squares.mean() < MOST_DISPERSION + 2 * sqrt(2 / len(squares)))


def counted_surprise(segment: Tally, calm: Tally) -> float:
    """Minus the log of a segment's p-value, averaged over the noises that the calm cells leave open (Meng 1994)."""
    deviance, precision = _departure(segment) if segment.events.any() else (0.0, 0.0)
    if deviance < LEAST_DEVIANCE or not is_counting_noise(calm):
        return 0.0
    spread = CLUMPS + DRIFTS**2 * calm.variance
    misfit = (np.minimum(calm.squares / spread, MOST_SQUARE) + np.log(spread)).sum(axis=1, keepdims=True)
    belief = LOG_PRIOR - misfit / 2
    spread = CLUMPS + (drift := DRIFTS**2 * precision)
    # Only the proportional part has heavy tails.
    freedom = TAIL_OF_FEW_COUNTS * (spread / np.maximum(drift, 0.01)) ** 2
    return float(logsumexp(belief) - logsumexp(belief - np.vectorize(surprise)(deviance / spread, freedom)))


def _departure(segment: Tally) -> tuple[float, float]:
    """The binomial deviance of the segment's total, and the precision of its log odds ratio that this implies."""
    events, now, due = segment.events.sum(), segment.now.sum(), segment.events @ segment.chance
    seen, usual = np.array([now, events - now]), np.array([due, events - due])
    room = segment.events @ segment.room / events
    deviance = max(2 * rel_entr(seen, usual).sum() / room, 0.0)
    [shift] = np.diff(np.log((seen + 0.5) / (usual + 0.5))) / room
    return deviance, deviance / shift**2 if shift else 0.0
