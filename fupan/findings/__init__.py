"""What a retrospective found: frozen, serialisable and free of wording. Each step fills one section."""

from typing import Literal

from fupan.brief import Brief, Occasion
from fupan.cases import Decision, Memory, Review
from fupan.claims import Frozen
from fupan.findings.causes import Attribution, Cause, Evidence, Level
from fupan.findings.checks import Check, Checks, Outcome
from fupan.findings.effects import Effect, Effects
from fupan.findings.trends import Factor, Trend
from fupan.judgement import Advice, Judgement
from fupan.prose import Prose
from fupan.segments import lies_within

Status = Literal["running", "failed", "draft", "blocked", "approved", "rejected"]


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

    def behind_baseline(self, metric: str, cause: Cause) -> list[Occasion]:
        """The holidays and events that make up a good part of what the cause is compared with."""
        windows = self.brief.of(metric).windows
        like = (other for day in windows.days if day in cause.days for other in windows.like[day])
        days = [day for other in like for day in windows.step_at(other).days]
        # A holiday is everywhere, so it does not explain why one segment stands out.
        there = (
            each
            for each in self.brief.occasions_in(days)
            if (lies_within(self.brief.scope | cause.segment, each.scope) if each.scope else not cause.segment)
        )
        return [each for each in there if sum(day in each.period for day in days) >= len(days) / 3]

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
