"""Cross-validation: did another signal move where and when the metric did, and has it gone with the metric before?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from fupan.analysis.panel import Floats, Ints, Timeline

Stance = Literal["supports", "contradicts", "unrelated"]
Reason = Literal[
    "moved_together",
    "moved_opposite",
    "did_not_move",
    "moved_elsewhere",
    "never_together",
    "metric_steady",
    "no_data",
]
Confidence = Literal["high", "medium", "low"]

STANCES: dict[Reason, Stance] = {"moved_together": "supports", "moved_opposite": "contradicts"}
FEWEST_DAYS = 7
MAD_TO_SD = 1.4826
MOVED_ERRORS = 2.5
# One-sided 5% for a link that the user expects, 1% before telling them that it runs the other way.
LINKED_ERRORS, OPPOSED_ERRORS = 1.645, 2.326
SAME_SIGNAL = 0.7
FAR_STRONGER = 3
MOST_COUNTER_EXAMPLES = 3
CLEAR_STRENGTH, WEAK_STRENGTH = 5.0, 3.0


@dataclass(frozen=True)
class Weight:
    """What one signal says about one cause. A figure is None where there are no data for it."""

    stance: Stance
    reason: Reason
    during: float | None
    """The signal's daily mean in the cause's segment and stretch."""
    usual: float | None
    """Its daily mean there on history days: like weekdays only, if it has a weekly rhythm."""
    elsewhere: float | None
    """Its daily mean in the stretch, outside the segment."""
    precedent: bool | None
    """Whether such a move of the signal went with such a move of the metric before. None: history cannot tell."""
    correlation: float | None
    counter_examples: tuple[int, ...]
    """Indexes of earlier days, strongest first, with about as strong a signal and a far calmer metric."""


@dataclass(frozen=True)
class Movement:
    """How far a series lay from its ordinary level, in a stretch and on each history day."""

    shift: float
    days: int
    level: float
    usual: float
    earlier: Floats
    """One deviation per timeline day, NaN outside the history."""

    @property
    def noise(self) -> float:
        return MAD_TO_SD * float(np.nanmedian(np.abs(self.earlier)))

    @property
    def stands_out(self) -> bool:
        # The quarter stands for noise that a longer stretch does not average away: spells, and the baseline's error.
        beyond_noise = abs(self.shift) > MOVED_ERRORS * self.noise * np.sqrt(1 / self.days + 1 / 4)
        # Rain is zero on most days and so has no noise, yet a drizzle is nothing beside earlier downpours.
        large_earlier = np.nanquantile(np.abs(self.earlier), 0.95, method="nearest")
        return bool(beyond_noise and abs(self.shift) > large_earlier / 3)

    @property
    def shares(self) -> Floats:
        """Each history day's deviation as a share of the shift: 1 is as far in the same direction."""
        return self.earlier / self.shift


def weigh_evidence(
    metric: Floats,
    inside: Floats,
    outside: Floats | None,
    timeline: Timeline,
    first: int,
    last: int,
    metric_outside: Floats | None = None,
) -> Weight:
    """Weigh a signal against a cause that covers the days `first` to `last`, both included.

    Each array has a value per timeline day, NaN where unknown. `metric` and `inside` are the metric and the signal in
    the cause's segment; `metric_outside` and `outside` are the same everywhere else.
    """
    stretch = np.arange(first, last + 1)
    outcome, signal, outcome_outside, signal_outside = (
        None if values is None else measure_movement(values, timeline, stretch)
        for values in (metric, inside, metric_outside, outside)
    )
    reason: Reason
    examples: tuple[int, ...] = ()
    precedent = correlation = None
    if outcome is None or signal is None:
        reason = "no_data"
    else:
        correlation = correlate(outcome, signal)
        if not signal.stands_out:
            reason = "did_not_move"
        elif abs(outcome.shift) <= outcome.noise / np.sqrt(outcome.days):
            reason = "metric_steady"
        else:
            agreement = measure_agreement(outcome, signal, correlation)
            precedent = find_precedent(outcome, signal, agreement)
            examples = find_counter_examples(outcome, signal)
            if agreement < -OPPOSED_ERRORS:
                reason = "moved_opposite"
            elif precedent is False or too_weak(outcome, signal):
                reason = "never_together"
            elif harmless_elsewhere(outcome, signal, outcome_outside, signal_outside):
                reason = "moved_elsewhere"
            else:
                reason = "moved_together"
    return Weight(
        stance=STANCES.get(reason, "unrelated"),
        reason=reason,
        during=known_mean(inside[stretch]),
        usual=known_mean(inside[timeline.history]) if signal is None else signal.usual,
        elsewhere=None if outside is None else known_mean(outside[stretch]),
        precedent=precedent,
        correlation=correlation,
        counter_examples=examples,
    )


def known_mean(values: Floats) -> float | None:
    known = values[np.isfinite(values)]
    return float(known.mean()) if known.size else None


def measure_movement(values: Floats, timeline: Timeline, stretch: Ints) -> Movement | None:
    history, stretch = (days[np.isfinite(values[days])] for days in (timeline.history, stretch))
    if len(history) < FEWEST_DAYS or not len(stretch):
        return None
    peers = choose_peers(values, timeline, history)
    expected = np.nanmedian(peers, axis=1)
    # Sums of floats differ in their last digits, which a noise-free series would show as a move.
    deviations = np.where(np.isclose(values, expected, rtol=1e-9, atol=0), 0.0, values - expected)
    earlier = np.full(len(values), np.nan)
    earlier[history] = deviations[history]
    return Movement(
        shift=float(deviations[stretch].mean()),
        days=len(stretch),
        level=float(expected[stretch].mean()),
        usual=float(np.nanmean(peers[stretch], axis=1).mean()),
        earlier=earlier,
    )


def choose_peers(values: Floats, timeline: Timeline, history: Ints) -> Floats:
    """Days by history days: the values that each day is compared with, never its own, and NaN for the rest.

    Like weekdays serve only where they predict clearly better: a median of four Fridays is a poor guide to rain.
    """
    others = np.arange(len(values))[:, None] != history
    alike = others & (timeline.weekdays[:, None] == timeline.weekdays[history])
    alike = np.where(alike.any(axis=1, keepdims=True), alike, others)
    all_days, like_days = (np.where(chosen, values[history], np.nan) for chosen in (others, alike))

    def error(peers: Floats) -> float:
        misses = np.abs(values[history] - np.nanmedian(peers[history], axis=1))
        return float(np.minimum(misses, np.quantile(misses, 0.9)).mean())

    return like_days if error(like_days) < 0.85 * error(all_days) else all_days


def correlate(outcome: Movement, signal: Movement) -> float | None:
    """Correlation over the history, such that neither an old incident nor a faulty reading decides it.

    The metric enters by its normal scores (van der Waerden 1952). The signal keeps its size, since ranks would make a
    drizzle count nearly as a storm, but is capped.
    """
    both = np.isfinite(outcome.earlier + signal.earlier)
    if both.sum() < FEWEST_DAYS:
        return None
    cap = max(abs(signal.shift), np.nanquantile(np.abs(signal.earlier), 0.95, method="nearest"))
    scores = ndtri(pd.Series(outcome.earlier[both]).rank().to_numpy() / (both.sum() + 1))
    capped = np.clip(signal.earlier[both], -cap, cap)
    return float(np.corrcoef(scores, capped)[0, 1]) if np.ptp(scores) and np.ptp(capped) else None


def measure_agreement(outcome: Movement, signal: Movement, correlation: float | None) -> float:
    """The correlation in its standard errors: positive if it has the sign that the two present moves imply."""
    if correlation is None:
        return 0.0
    days = np.isfinite(outcome.earlier + signal.earlier).sum()
    return float(correlation * np.sqrt(days - 1) * np.sign(outcome.shift) * np.sign(signal.shift))


def find_precedent(outcome: Movement, signal: Movement, agreement: float) -> bool | None:
    if agreement < -OPPOSED_ERRORS:
        return False
    linked = agreement > LINKED_ERRORS
    similar = (signal.shares >= 1 / 2) & (np.abs(signal.earlier) > MOVED_ERRORS * signal.noise)
    similar &= np.isfinite(outcome.earlier)
    if not similar.any():
        return True if linked else None
    if linked and outcome.shares[similar].mean() * abs(outcome.shift) > outcome.noise:
        return True
    # Without a proven link, the earlier occasions rule the signal out only if the metric lagged well behind it.
    return False if np.median(outcome.shares[similar] / np.minimum(signal.shares[similar], 1)) < 1 / 2 else None


def too_weak(outcome: Movement, signal: Movement) -> bool:
    """Whether days with several times the signal left the metric far calmer: a drizzle does not explain a flood."""
    stronger = (signal.shares >= FAR_STRONGER) & np.isfinite(outcome.earlier)
    # One such day may be a faulty reading.
    return bool(stronger.sum() > 1 and outcome.shares[stronger].max() < 1 / 2)


def find_counter_examples(outcome: Movement, signal: Movement) -> tuple[int, ...]:
    days = np.flatnonzero((signal.shares >= 0.8) & (outcome.shares < 1 / 3))
    strongest = days[np.argsort(-signal.shares[days], kind="stable")]
    return tuple(strongest[:MOST_COUNTER_EXAMPLES].tolist())


def harmless_elsewhere(
    outcome: Movement, signal: Movement, outcome_outside: Movement | None, signal_outside: Movement | None
) -> bool:
    """Whether the signal also hit the other segments, with nothing to show that the metric followed there."""
    return echoes(signal_outside, signal, 1 / 2) and not echoes(outcome_outside, outcome, 1 / 4)


def echoes(outside: Movement | None, inside: Movement, share: float) -> bool:
    if outside is None or not outside.stands_out:
        return False
    # Drivers in two cities and in twenty compare in proportion. Rain has no level to be in proportion to.
    has_level = all(side.level > 2 * side.noise for side in (inside, outside))
    scale = outside.level / inside.level if has_level else 1.0
    return outside.shift / (inside.shift * scale) >= share


def group_signals(series: Mapping[str, Floats]) -> list[list[str]]:
    """Group the signals that a chain of strong rank correlations joins, in the order given: one storm counts once."""
    correlations = pd.DataFrame(dict(series)).corr(method="spearman", min_periods=FEWEST_DAYS).abs().to_numpy()
    labels = np.arange(len(series))
    for one, other in combinations(range(len(series)), 2):
        if correlations[one, other] >= SAME_SIGNAL:
            labels[labels == labels[other]] = labels[one]
    groups: dict[int, list[str]] = {}
    for name, label in zip(series, labels.tolist(), strict=True):
        groups.setdefault(label, []).append(name)
    return list(groups.values())


def rate_confidence(strength: float, tested: bool, weights: Sequence[Weight]) -> Confidence:
    """Rate a cause by its size in its own historical standard errors, and one weight per group of signals.

    High takes both a clear "where" and a corroborated "why". The rule is set out in docs/methods.md.
    """
    supporting = [weight for weight in weights if weight.stance == "supports"]
    contradicting = sum(weight.stance == "contradicts" for weight in weights)
    if not (tested and abs(strength) >= WEAK_STRENGTH) or contradicting > len(supporting):
        return "low"
    corroborated = len(supporting) > 1 or any(weight.precedent for weight in supporting)
    return "high" if abs(strength) >= CLEAR_STRENGTH and corroborated and not contradicting else "medium"
