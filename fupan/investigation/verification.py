"""Comparing a run's stored findings with those of a replay."""

import math
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from fupan.claims import Claim, Frozen
from fupan.findings import Cause, Check, Findings
from fupan.settings.fields import Value

RELATIVE_TOLERANCE = 1e-9
_SECTIONS = ("trends", "effects", "attributions", "factors", "checks")
_JUDGEMENTS = ("verdict", "stance", "outcome")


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


def compare_findings(stored: Findings, replayed: Findings) -> Verification:
    before, after = (dict(claims_in(findings)) for findings in (stored, replayed))
    failed = [
        Difference(claim=name, stored=_value(claim), now=_value(after.get(name)), found=name in after)
        for name, claim in before.items()
        if name not in after or not _same(claim, after[name])
    ]
    notes = []
    if stored.brief.version != replayed.brief.version:
        notes.append(f"The run was made by fupan {stored.brief.version}, and replayed by {replayed.brief.version}.")
    return Verification(run=stored.brief.run, claims=len(before), failed=failed, notes=notes)


def claims_in(findings: Findings) -> Iterator[tuple[str, Claim | str]]:
    """Every number and judgement, under a name that says what it is about and stays the same from run to run."""
    for section in _SECTIONS:
        yield from _walk(section, getattr(findings, section))


def _walk(path: str, node: Any) -> Iterator[tuple[str, Claim | str]]:
    if isinstance(node, Claim) or (path.endswith(_JUDGEMENTS) and isinstance(node, str)):
        yield path, node
    elif isinstance(node, BaseModel | dict):
        for name, child in dict(node).items():
            yield from _walk(f"{path}.{name}", child)
    elif isinstance(node, list):
        for index, child in enumerate(node):
            yield from _walk(f"{path}[{_label(child, index)}]", child)


def _label(node: Any, index: int) -> str:
    if isinstance(node, Cause):
        segment = " ".join(f"{name}={','.join(map(str, values))}" for name, values in node.segment.items())
        return f"{segment or 'everywhere'} from {node.start:%Y-%m-%d %H:%M}"
    if isinstance(node, Check):
        return f"{node.kind} {node.subject}"
    fields = dict(node) if isinstance(node, BaseModel) and not isinstance(node, Claim) else {}
    if fields.get("others"):
        return "others"
    if "day" in fields:
        return f"{fields['day']} {fields.get('part', '')}".strip()
    if "value" in fields:
        return repr(fields["value"])
    return str(next((fields[key] for key in ("name", "metric", "dimension") if key in fields), index))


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
