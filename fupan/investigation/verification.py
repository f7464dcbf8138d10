"""Comparing a run's stored findings with those of a replay."""

import math

from fupan.claims import Claim, Frozen
from fupan.findings import Findings
from fupan.grounding.facts import claims_in
from fupan.settings import Settings
from fupan.settings.fields import Value

RELATIVE_TOLERANCE = 1e-9


class Difference(Frozen):
    claim: str
    stored: Value
    now: Value
    found: bool
    """False where the replay has no such figure at all, as when a cause is no longer named."""


class Verification(Frozen):
    run: str
    claims: int
    failed: list[Difference]
    notes: list[str] = []

    @property
    def ok(self) -> bool:
        return not self.failed


def with_live_references(stored: Findings, live: Settings) -> Settings:
    """A run stores no reference, so the metrics that it reconciled take today's."""
    settings = stored.brief.settings
    reconciled = {
        name: settings.metrics[name].model_copy(update={"reference": live.metrics[name].reference})
        for name in _reconciled(stored) & live.metrics.keys()
    }
    return settings.model_copy(update={"metrics": settings.metrics | reconciled})


def compare_findings(stored: Findings, replayed: Findings) -> Verification:
    before, after = (dict(claims_in(findings)) for findings in (stored, replayed))
    failed = [
        Difference(claim=name, stored=_value(claim), now=_value(after.get(name)), found=name in after)
        for name, claim in before.items()
        if name not in after or not _same(claim, after[name])
    ]
    notes = []
    if failed:
        same = _conclusions(stored) == _conclusions(replayed)
        notes.append(f"The verdicts and causes {'are the same' if same else 'have changed too'}.")
    metrics = replayed.brief.settings.metrics
    if lost := sorted(name for name in _reconciled(stored) if not metrics[name].reference):
        notes.append(f"A replay takes references from fupan.yaml, which no longer has one for {', '.join(lost)}.")
    if stored.brief.version != replayed.brief.version:
        notes.append(f"The run was made by fupan {stored.brief.version}, and replayed by {replayed.brief.version}.")
    return Verification(run=stored.brief.run, claims=len(before), failed=failed, notes=notes)


def _reconciled(findings: Findings) -> set[str]:
    return set(findings.checks.reconciliations if findings.checks else ())


def _conclusions(findings: Findings) -> list[object]:
    return [
        (findings.tone(metric), [cause.incident for cause in findings.causes_of(metric)])
        for metric in findings.brief.metrics
    ]


def _value(claim: Claim | str | None) -> Value:
    return claim.value if isinstance(claim, Claim) else claim


def _same(before: Claim | str, after: Claim | str) -> bool:
    if not (isinstance(before, Claim) and isinstance(after, Claim)) or before.value is None or after.value is None:
        return _value(before) == _value(after)
    # A difference of large numbers is only as exact as they are.
    size = (
        max((abs(operand or 0) for operand in before.operands.values()), default=0) if before.style == "change" else 0
    )
    return math.isclose(before.value, after.value, rel_tol=RELATIVE_TOLERANCE, abs_tol=1e-12 * max(1, size))
