"""What a retrospective found: frozen, serialisable and free of wording. Each step fills one section."""

from datetime import date, datetime
from typing import Literal

from fupan.brief import Brief, Occasion
from fupan.cases import Decision, Memory, Review
from fupan.claims import Claim, Frozen, Number
from fupan.judgement import Advice, Judgement
from fupan.prose import Prose
from fupan.settings.fields import Segment, Value

Status = Literal["running", "failed", "draft", "blocked", "approved", "rejected"]
Verdict = Literal["moved", "steady", "unclear"]
Outcome = Literal["passed", "warning", "blocked", "not_checked"]
CheckKind = Literal[
    "has_data",
    "has_baseline",
    "has_window",
    "loaded",
    "freshness",
    "buckets",
    "nulls",
    "key",
    "range",
    "formula",
    "sums",
    "reference",
]


class Check(Frozen):
    kind: CheckKind
    outcome: Outcome
    subject: str
    """A table, a column or a metric."""
    detail: str = ""
    part: str = ""
    figures: dict[str, Claim] = {}


class ReconciledDay(Frozen):
    day: date
    part: Literal["value", "numerator", "denominator"]
    ours: Claim
    theirs: Claim
    gap: Claim
    matches: bool


class Reconciliation(Frozen):
    source: str
    days: list[ReconciledDay] = []
    not_checked: list[date] = []
    fetched_again: bool = False


class Checks(Frozen):
    results: list[Check]
    reconciliations: dict[str, Reconciliation] = {}


class Sides(Frozen):
    current: Claim
    baseline: Claim


class Point(Frozen):
    day: date
    value: Claim
    expected: Number = None
    low: Number = None
    high: Number = None


class Alternative(Frozen):
    """The comparison again, without the baseline's unusual days."""

    days: list[date]
    baseline: Claim
    change: Claim
    survives: bool


class Trend(Sides):
    change: Claim
    growth: Claim
    margin: Claim
    verdict: Verdict
    shape: Literal["spike", "step", "drift"] | None
    start: datetime | None
    end: datetime | None
    points: list[Point]
    parts: dict[str, Sides] = {}
    """A ratio's numerator and denominator."""
    coverage: dict[str, Sides] = {}
    """For each column that is averaged or ranked, the share of rows that have a value, where some lack one."""
    alternative: Alternative | None = None
    settled_by_causes: bool = False
    """Whether it is called moved though within the margin, because segments that clearly moved account for it."""
    sparse: bool = False
    """Whether there are too few rows to conclude anything."""

    @property
    def comparable(self) -> bool:
        return self.change.value is not None and not self.sparse

    @property
    def distorted(self) -> bool:
        """Whether unusual days in the baseline make the plain change misleading."""
        return self.alternative is not None and not self.alternative.survives

    @property
    def direction(self) -> float:
        return float(self.alternative.change if self.alternative and self.distorted else self.change)


class Factor(Frozen):
    name: str
    kind: Literal["metric", "term", "rate", "mix", "new", "gone", "residual"]
    contribution: Claim
    sides: Sides | None = None
    dimension: str | None = None
    factors: list["Factor"] = []


class Row(Sides):
    """One day or one value of a dimension, within its level."""

    value: Value
    others: bool = False
    chosen: bool = False
    state: Literal["new", "gone"] | None = None
    contribution: Claim
    share_of_change: Claim
    share_of_volume: Claim
    amplification: Claim


class Level(Frozen):
    dimension: str | None
    """None for the split by day."""
    within: Segment = {}
    rows: list[Row]
    overlap: Claim | None = None
    """What the rows' contributions leave over, for a figure that does not add up."""

    @property
    def broad(self) -> bool:
        return not any(row.chosen for row in self.rows)


class CounterExample(Frozen):
    day: date
    signal: Claim
    outcome: Claim


class Evidence(Frozen):
    metric: str
    stance: Literal["supports", "contradicts", "unrelated"]
    reason: str
    matched: Segment
    """The part of the cause's segment that the evidence can be matched on."""
    during: Claim
    usual: Claim
    elsewhere: Claim
    correlation: Claim
    precedent: bool | None
    counter_examples: list[CounterExample] = []
    same_as: str | None = None
    """An earlier signal that this one is correlated with. They count once."""


class Cause(Sides):
    segment: Segment
    start: datetime
    end: datetime
    kind: str
    contribution: Claim
    share_of_change: Claim
    share_of_volume: Claim
    amplification: Claim
    strength: Number
    tested: bool
    is_campaign: bool = False
    """Whether it lies where the campaign ran, for most of the time that it ran."""
    path: list[Level] = []
    occasions: list[Occasion] = []
    confidence: Literal["high", "medium", "low"] = "low"
    evidence: list[Evidence] = []

    @property
    def incident(self) -> tuple[Segment, date, date]:
        """The same for one incident seen in several metrics."""
        return self.segment, self.start.date(), self.end.date()


class HeatRow(Frozen):
    value: Value
    cells: list[Claim]


class Heat(Frozen):
    """Contributions by time, for the values of one dimension that contribute most."""

    dimension: str
    times: list[str]
    rows: list[HeatRow]


class Bubble(Frozen):
    value: Value
    latitude: float
    longitude: float
    contribution: Claim
    share_of_volume: Claim


class Attribution(Frozen):
    causes: list[Cause]
    remainder: Claim
    days: Level
    overview: list[Level] = []
    """The first levels, where there is no cause to follow."""
    heat: Heat | None = None
    map_dimension: str | None = None
    bubbles: list[Bubble] = []
    calm: list[str] = []
    """Dimensions that were searched, and in which nothing stands out."""
    effects: list[str] = []
    """Dimensions that follow from the outcome, and so cannot explain it."""
    coarse: bool = False

    @property
    def ruled_out(self) -> list[str]:
        """The signals that had data, and bear on none of the causes."""
        every = [evidence for cause in self.causes for evidence in cause.evidence if evidence.reason != "no_data"]
        related = {evidence.metric for evidence in every if evidence.stance != "unrelated"}
        return list(dict.fromkeys(evidence.metric for evidence in every if evidence.metric not in related))


class EffectPoint(Frozen):
    day: date
    actual: Claim
    counterfactual: Claim


class Disturbance(Frozen):
    """Something else that hit part of the campaign, and is kept out of its effect."""

    segment: Segment
    start: datetime
    end: datetime
    because: list[str]


class Effect(Frozen):
    lift: Claim
    low: Claim
    high: Claim
    detectable: Claim
    fit: Claim
    method: Literal["controls", "history"]
    controls: list[str]
    extra: Claim | None = None
    cost_per_extra: Claim | None = None
    points: list[EffectPoint]
    gaps: dict[str, list[str]] = {}
    """Each rule for missing values, with the units and days that it was applied to."""

    @property
    def conclusive(self) -> bool:
        return float(self.low) > 0 or float(self.high) < 0


class Effects(Frozen):
    metrics: dict[str, Effect] = {}
    unmeasured: dict[str, str] = {}
    """Metrics whose effect cannot be estimated, with the reason."""
    disturbances: list[Disturbance] = []

    @property
    def gaps(self) -> dict[str, list[str]]:
        """Those of all metrics together, since they are mostly the same."""
        found: dict[str, list[str]] = {}
        for rule, gaps in (entry for effect in self.metrics.values() for entry in effect.gaps.items()):
            found[rule] = sorted({*found.get(rule, []), *gaps})
        return found


class Further(Frozen):
    """One more look at a cause, which a model chose: another signal, or a split by another dimension."""

    metric: str
    cause: int
    kind: Literal["evidence", "drill"]
    name: str
    evidence: Evidence | None = None
    level: Level | None = None


class Findings(Frozen):
    """A section that is None belongs to a step that has not finished."""

    status: Status = "running"
    error: str | None = None
    brief: Brief
    checks: Checks | None = None
    trends: dict[str, Trend] | None = None
    factors: dict[str, list[Factor]] | None = None
    attributions: dict[str, Attribution] | None = None
    effects: Effects | None = None
    memory: Memory | None = None
    further: list[Further] | None = None
    judgement: Judgement | None = None
    advice: list[Advice] | None = None
    review: Review | None = None

    def checks_with(self, outcome: Outcome) -> list[Check]:
        return [check for check in self.checks.results if check.outcome == outcome] if self.checks else []

    def causes_of(self, metric: str) -> list[Cause]:
        found = (self.attributions or {}).get(metric)
        return found.causes if found else []

    def decision(self, metric: str | None, cause: int | None) -> Decision | None:
        decided = self.review.decisions if self.review else []
        return next((each for each in reversed(decided) if (each.metric, each.cause) == (metric, cause)), None)

    def account(self, metric: str) -> Prose | None:
        """A reviewer's words, or else the model's unless a reviewer has overturned a cause that they rest on."""
        if self.review and f"finding:{metric}" in self.review.edits:
            return self.review.edits[f"finding:{metric}"]
        decided = (self.decision(metric, index) for index in range(len(self.causes_of(metric))))
        overturned = any(each and each.verdict != "confirmed" for each in decided)
        return self.judgement.wording.get(metric) if self.judgement and not overturned else None

    @property
    def proses(self) -> list[Prose]:
        found = [each.text for each in self.advice or []]
        if self.judgement:
            found += [*self.judgement.wording.values(), *(each.reason for each in self.judgement.ranking)]
        if self.review:
            found += [*self.review.edits.values(), *(each.note for each in self.review.decisions)]
        return [prose for prose in found if prose]

    def is_good(self, metric: str, change: float) -> bool | None:
        """None where the dictionary gives no good direction, or nothing changed."""
        better = self.brief.settings.metrics[metric].better
        return (change > 0) == (better == "higher") if better and abs(change) > 0 else None

    def effect_on(self, metric: str | None) -> Effect | None:
        return self.effects.metrics.get(metric or "") if self.effects else None

    def tone(self, metric: str) -> str:
        """The verdict in a word: on the campaign's effect if there is one, and as better or worse if that is known."""
        trend, effect = (self.trends or {}).get(metric), self.effect_on(metric)
        if effect and not effect.conclusive:
            return "inconclusive"
        if not trend or (not effect and trend.verdict != "moved"):
            return trend.verdict if trend else "unclear"
        good = self.is_good(metric, float(effect.lift) if effect else trend.direction)
        return "moved" if good is None else "better" if good else "worse"
